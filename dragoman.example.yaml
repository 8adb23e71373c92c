# Copy this to dragoman.yaml, and set the environment variables that it names.
# Delete any provider that you lack, and its targets under `models`.
# Every setting is in docs/configuration.md, and every vendor in docs/providers.md.

providers:
  claude:
    vendor: anthropic
    accounts:
      main:
        apiKey: "${ANTHROPIC_API_KEY}"
      # A second account takes over while the first is limited or failing:
      # spare:
      #   apiKey: "${ANTHROPIC_SPARE_KEY}"
      #   priority: 1

  openai:
    vendor: openai
    accounts:
      main:
        apiKey: "${OPENAI_API_KEY}"

  # Other vendors, such as groq, mistral and openrouter, are added in the same way.
  # Any other server that is compatible with OpenAI takes a `baseUrl` in place of `vendor`.
  # deepseek:
  #   vendor: deepseek
  #   accounts:
  #     main:
  #       apiKey: "${DEEPSEEK_API_KEY}"

# Aliases: the model names that clients ask for. Each lists provider/model targets in fallback order.
models:
  smart: [claude/claude-sonnet-4-6, openai/gpt-5]
  fast: [openai/gpt-5-mini, claude/claude-haiku-4-5]
  # The long form is described in docs/routes.md:
  # support:
  #   targets:
  #     - split: { claude/claude-haiku-4-5: 3, openai/gpt-5-mini: 1 }
  #   onOverflow: [smart]
  #   defaults: { maxOutputTokens: 2000 }
  #   instructions: Answer in English.
  #   cacheSeconds: 300
  # A wildcard, for the Claude models that Claude Code asks for by name:
  "claude-*": [claude/claude-*]

# The keys that clients send to the gateway. Make a secret with: openssl rand -hex 24
# `dragoman key create` makes more keys without this file.
keys:
  laptop:
    secret: "${LAPTOP_KEY}"
    limits:
      requestsPerMinute: 120
      monthlyBudget: 50 # US dollars

# Web search for providers that have none (docs/search.md):
# search:
#   engine: tavily
#   apiKey: "${TAVILY_API_KEY}"

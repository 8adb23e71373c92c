# Copy this to dragoman.yaml, keep the providers that you have, and set their variables.
# Every setting is in docs/configuration.md, and every runtime in docs/providers.md.

providers:
  claude:
    runtime: anthropic
    accounts:
      main:
        apiKey: "${ANTHROPIC_API_KEY}"
      # A second account takes over while the first rests:
      # spare:
      #   apiKey: "${ANTHROPIC_SPARE_KEY}"
      #   priority: 1

  openai:
    runtime: openai
    accounts:
      main:
        apiKey: "${OPENAI_API_KEY}"

  # Any vendor that is compatible with OpenAI:
  # deepseek:
  #   baseUrl: https://api.deepseek.com/v1
  #   accounts:
  #     main:
  #       apiKey: "${DEEPSEEK_API_KEY}"

# The names that clients ask for, each with its targets in fallback order.
models:
  smart: [claude/claude-sonnet-4-6, openai/gpt-5]
  fast: [openai/gpt-5-mini, claude/claude-haiku-4-5]
  "claude-*": [claude/claude-*]

# Make a secret with: openssl rand -hex 24
# `dragoman key create` makes more keys without this file.
keys:
  laptop:
    secret: "${LAPTOP_KEY}"
    limits:
      requestsPerMinute: 120
      monthlyBudget: 50

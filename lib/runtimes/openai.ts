import { httpSpec } from "./http-spec.ts";
import type { Runtime } from "./runtime.ts";

/** OpenAI, and every vendor that is compatible with it. */
export const openai: Runtime = {
  protocols: ["openai-chat", "openai-responses"],
  api: "openai",
  accountFields: { apiKey: "required" },
  // At OpenAI only Responses carries reasoning state. Elsewhere only Chat can be counted on.
  speaks: ({ provider }) => (provider.baseUrl ? ["openai-chat"] : ["openai-responses", "openai-chat"]),
  // Some vendors refuse OpenAI's `user`, `safety_identifier` and `prompt_cache_key`.
  quirks: (_, { provider }) => (provider.baseUrl ? { rules: { metadata: [] } } : {}),
  request: (call, upstream) => httpSpec(call, upstream, { baseUrl: "https://api.openai.com/v1" }),
};

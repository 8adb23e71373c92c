import { httpSpec } from "./http-spec.ts";
import type { Runtime } from "./runtime.ts";

export const anthropic: Runtime = {
  protocols: ["anthropic"],
  api: "anthropic",
  accountFields: { apiKey: "required" },
  request: (call, upstream) =>
    httpSpec(call, upstream, { baseUrl: "https://api.anthropic.com", authHeader: "x-api-key" }),
};

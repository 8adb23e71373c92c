import { httpSpec } from "./http-spec.ts";
import type { Runtime } from "./runtime.ts";

export const gemini: Runtime = {
  protocols: ["gemini"],
  api: "gemini",
  accountFields: { apiKey: "required" },
  request: (call, upstream) =>
    httpSpec(call, upstream, { baseUrl: "https://generativelanguage.googleapis.com", authHeader: "x-goog-api-key" }),
};

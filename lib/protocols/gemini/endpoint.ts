import { invalid } from "../../errors.ts";
import type { UpstreamEndpoint } from "../protocol.ts";

export function endpoint(model: string, stream: boolean): UpstreamEndpoint {
  // Escaping is not enough for these: a proxy may unescape the slashes and then resolve the dots.
  if (model.split(/[/\\]/).includes("..")) throw invalid("model", 'must not have ".." between slashes');
  // Google's own lists name a model with this prefix.
  const name = encodeURIComponent(model.replace(/^models\//, "").toWellFormed());
  return stream
    ? { path: `v1beta/models/${name}:streamGenerateContent`, query: { alt: "sse" } }
    : { path: `v1beta/models/${name}:generateContent` };
}

import { JsonDocument } from "../../json/document.ts";
import { patched } from "../../json/patch.ts";
import type { JsonObject } from "../../json/value.ts";
import type { UpstreamCall } from "../../runtimes/runtime.ts";

/** A call with its provider's `body` merged in. Only the members that it names are written again. */
export function withProviderBody(call: UpstreamCall, members: JsonObject | undefined): UpstreamCall {
  if (!members || call.body === undefined || !(call.headers?.["content-type"] ?? "json").includes("json")) return call;
  const document = new JsonDocument(typeof call.body === "string" ? call.body : Buffer.from(call.body).toString());
  const merged = patched(document.value, members);
  return {
    ...call,
    body: document.edited(Object.fromEntries(Object.keys(members).map((name) => [name, merged[name]]))),
  };
}

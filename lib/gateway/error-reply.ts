import type { GatewayError } from "../errors.ts";
import { type HttpReply, JSON_TYPE } from "../http/messages.ts";
import { asObject, parseObject } from "../json/value.ts";
import type { Surface } from "./surface.ts";

/** SDKs wait at most about this long for a `retry-after`. Past it, their retries would only repeat the failure. */
const LONGEST_WAIT_MS = 60_000;

export function errorReply(surface: Pick<Surface, "encodeError">, error: GatewayError): HttpReply {
  const { upstream, retryAfterMs, allow, isFinal } = error.details;
  if (error.code === "invalid_request" && upstream?.body && upstream.status >= 400 && isErrorShaped(upstream.body)) {
    return { status: upstream.status, headers: JSON_TYPE, body: upstream.body };
  }
  // Only some SDKs heed `x-should-retry`, but none retries a 400.
  const { status, body } = surface.encodeError(isFinal ? error.with({ code: "invalid_request" }) : error);
  const hinted = retryAfterMs !== undefined && (status === 429 || status >= 500);
  const headers = {
    ...JSON_TYPE,
    ...(allow && { allow: allow.join(", ") }),
    ...(hinted && { "retry-after": String(Math.ceil(retryAfterMs / 1000)) }),
    ...(hinted && retryAfterMs > LONGEST_WAIT_MS && { "x-should-retry": "false" }),
  };
  return { status, headers, body: JSON.stringify(body) };
}

/** Compatible vendors often fail in a shape of their own, which their protocol's SDK could not read. */
const isErrorShaped = (body: string) => typeof asObject(parseObject(body)?.error).message === "string";

import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { admitAndRead } from "../../gateway/accept.ts";
import type { Call } from "../../gateway/call.ts";
import { findEndpoint } from "../../gateway/surface.ts";
import { FUNCTIONS } from "../../http/functions.ts";
import { JSON_TYPE } from "../../http/messages.ts";
import { replyTooLarge } from "../../json/size.ts";
import type { JsonObject } from "../../json/value.ts";
import { LIMITS } from "../../limits.ts";
import { providerObject } from "../../protocols/shared/sse.ts";
import { openaiSurface } from "../openai.ts";

/** Posts `body`, or without one gets the path. A failure is thrown as a `GatewayError`. */
export type OpenaiApi = (path: string, body?: JsonObject) => Promise<JsonObject>;

/** The OpenAI surface's own endpoints, in process, under the caller's key, trace and ledger. */
export function openaiApi(call: Call): OpenaiApi {
  return async (path, body) => {
    const method = body ? "POST" : "GET";
    const { endpoint, params } = findEndpoint(openaiSurface, method, path);
    const request = {
      ...call.request,
      method,
      path: `${FUNCTIONS.openai.basePath}/${path}`,
      query: new URLSearchParams(),
      headers: { ...call.request.headers, ...JSON_TYPE, "content-encoding": "identity" },
      body: body ? JSON.stringify(body) : "",
    };
    const inner = { ...call, request, params };
    const reply = await endpoint.serve(inner, await (body ? admitAndRead(inner, endpoint) : endpoint.read?.(inner)));
    const answer = reply.body instanceof Readable ? await buffer(reply.body) : reply.body;
    if (answer.length > LIMITS.replyBytes) throw replyTooLarge(`${LIMITS.replyBytes} bytes`);
    return providerObject(Buffer.from(answer).toString());
  };
}

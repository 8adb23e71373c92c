import { isUtf8 } from "node:buffer";
import { type IncomingMessage, ServerResponse } from "node:http";
import type { Writable } from "node:stream";
import { hungUp } from "../errors.ts";
import type { UrlEvent } from "../lambda/function-url.ts";
import type { StreamingHandler } from "../lambda/streaming-handler.ts";
import { LIMITS } from "../limits.ts";

const TEXT_TYPES = /^text\/|^application\/(json|xml|javascript)/;

/** The global that Lambda's runtime provides. middy needs it before a handler is made. */
export function imitateLambdaRuntime(): void {
  const from = (response: Writable, head: { statusCode: number; headers: Record<string, string> }) =>
    response instanceof ServerResponse ? response.writeHead(head.statusCode, head.headers) : response;
  Object.assign(globalThis, {
    awslambda: { streamifyResponse: (handler: unknown) => handler, HttpResponseStream: { from } },
  });
}

/** Serves a request as a streaming Function URL would. It ends with the invocation, which outlasts the reply. */
export async function invoke(
  handler: StreamingHandler,
  request: IncomingMessage,
  response: ServerResponse,
  timeoutMs: number,
): Promise<void> {
  const event = await eventOf(request);
  if (!event) {
    const message = `The request is larger than Lambda's limit of ${LIMITS.requestBytes} bytes.`;
    response.writeHead(413, { "content-type": "application/json" }).end(JSON.stringify({ error: { message } }));
    return;
  }
  const deadline = Date.now() + timeoutMs;
  const client = new AbortController();
  response.once("close", () => response.writableFinished || client.abort(hungUp()));
  await handler(event, response, { getRemainingTimeInMillis: () => deadline - Date.now(), interrupted: client.signal });
}

/** Nothing if the request is too large. */
async function eventOf(request: IncomingMessage): Promise<UrlEvent | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  // Read to the end even so: a client that is cut off in mid-upload never sees the refusal.
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= LIMITS.requestBytes) chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  const isBase64Encoded = !TEXT_TYPES.test(request.headers["content-type"] ?? "") || !isUtf8(bytes);
  const body = bytes.toString(isBase64Encoded ? "base64" : "utf8");
  // Lambda's limit is on its event, which holds the body as a JSON string.
  if (size > LIMITS.requestBytes || Buffer.byteLength(JSON.stringify(body)) > LIMITS.requestBytes) return undefined;
  const [rawPath = "", ...query] = (request.url ?? "").split("?");
  const headers = Object.entries(request.headersDistinct).map(([name, values]) => [name, values?.join(",")]);
  return {
    rawPath,
    rawQueryString: query.join("?"),
    headers: { ...Object.fromEntries(headers), "x-forwarded-proto": "http" },
    requestContext: { http: { method: request.method ?? "GET" } },
    body,
    isBase64Encoded,
  };
}

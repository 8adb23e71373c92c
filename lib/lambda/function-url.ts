import { Readable } from "node:stream";
import type { MiddlewareObj } from "@middy/core";
import type { Context, LambdaFunctionURLEvent } from "aws-lambda";
import type { HttpReply, HttpRequest } from "../http/messages.ts";

export type UrlEvent = Pick<
  LambdaFunctionURLEvent,
  "rawPath" | "rawQueryString" | "headers" | "body" | "isBase64Encoded"
> & {
  readonly requestContext: { readonly http: { readonly method: string } };
};

export interface InvocationContext extends Pick<Context, "getRemainingTimeInMillis"> {
  /** Lambda never tells of a client that has gone. The local server does, through this. */
  readonly interrupted?: AbortSignal;
}

/** The outermost middleware. All within it see an `HttpRequest` as the event, and an `HttpReply` as the response. */
export const functionUrl = (): MiddlewareObj<UrlEvent | HttpRequest, HttpReply | UrlResponse> => ({
  before(invocation) {
    if ("rawPath" in invocation.event) invocation.event = requestOf(invocation.event, invocation.context);
  },
  after(invocation) {
    if (invocation.response && "status" in invocation.response) invocation.response = urlResponse(invocation.response);
  },
});

function requestOf(event: UrlEvent, context: InvocationContext): HttpRequest {
  const { body = "", isBase64Encoded } = event;
  const headers: Record<string, string> = {};
  for (const name in event.headers) headers[name.toLowerCase()] = event.headers[name] ?? "";
  return {
    method: event.requestContext.http.method,
    path: event.rawPath,
    query: new URLSearchParams(event.rawQueryString),
    headers,
    body: isBase64Encoded ? Buffer.from(body, "base64") : body,
    deadline: Date.now() + context.getRemainingTimeInMillis(),
    interrupted: context.interrupted,
  };
}

export type UrlResponse = ReturnType<typeof urlResponse>;

/** A 204 becomes a 200, since it could not have the byte that `streamOf` adds. */
export const urlResponse = ({ status, headers, body }: HttpReply) => ({
  statusCode: status === 204 ? 200 : status,
  headers,
  body: streamOf(body),
});

/**
 * middy cuts a long string between the halves of an emoji, and takes no buffer, so all bodies go as
 * streams. A Function URL can hang on a reply without a single byte.
 */
function streamOf(body: HttpReply["body"]): Readable {
  if (body instanceof Readable) return body;
  return Readable.from([body.length === 0 ? Buffer.from("\n") : typeof body === "string" ? Buffer.from(body) : body]);
}

import type { Writable } from "node:stream";
import middy from "@middy/core";
import { executionModeStreamifyResponse } from "@middy/core/StreamifyResponse";
import type { HttpReply, HttpRequest } from "../http/messages.ts";
import { functionUrl, type InvocationContext, type UrlEvent } from "./function-url.ts";
import { garbageCollector } from "./garbage.ts";
import { requestEnd } from "./telemetry.ts";

export type StreamingHandler = (event: UrlEvent, response: Writable, context: InvocationContext) => Promise<void>;

/** Puts `serve` behind a Function URL in `RESPONSE_STREAM` mode. The first of the `middleware` is the outermost. */
export function streamingHandler(
  serve: (request: HttpRequest) => Promise<HttpReply>,
  middleware: readonly object[] = [],
): StreamingHandler {
  const collectIfLarge = garbageCollector();
  const handler = middy(serve, {
    executionMode: executionModeStreamifyResponse,
    // The gateway keeps its own deadline: middy's does not cover a stream that has begun.
    timeoutEarlyInMillis: 0,
    async requestEnd(invocation) {
      await requestEnd(invocation);
      collectIfLarge(invocation.context);
    },
  }).use([functionUrl(), ...middleware]);
  // middy's typings describe a handler as its author writes it, not as Lambda calls it.
  return handler as unknown as StreamingHandler;
}

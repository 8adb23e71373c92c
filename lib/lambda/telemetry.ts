import type { MiddlewareObj, Request } from "@middy/core";
import type { Context } from "aws-lambda";
import { timeToAnswer } from "../gateway/interruptions.ts";
import type { Platform } from "../gateway/platform.ts";
import type { HttpRequest, ServiceReply } from "../http/messages.ts";

type Internal = { afterLastByte?: () => Promise<void> };

/** Hands each request's report to `publish`. Its `after` runs before the first byte, so it leaves that to `requestEnd`. */
export function telemetry<Report>(
  publish: (report: Report) => void,
  holdExit?: Platform["holdExit"],
): MiddlewareObj<HttpRequest, ServiceReply<Report>, Error, Context, Internal> {
  function ending(reply: ServiceReply<Report>, deadline: number) {
    const { promise: due, resolve } = Promise.withResolvers<void>();
    // If Lambda stops reading the stream, the last byte never comes.
    const stalled = setTimeout(resolve, timeToAnswer(deadline));
    const published = due.then(async () => publish(await reply.finish()));
    holdExit?.(published);
    return () => {
      clearTimeout(stalled);
      resolve();
      return published;
    };
  }
  return {
    after({ event, response, internal }) {
      // V8 puts a closure that is written into a property assignment in the old generation, and its request with it.
      if (response) internal.afterLastByte = ending(response, event.deadline);
    },
  };
}

/** middy's one hook that runs after the last byte and is still awaited. */
export function requestEnd({ internal }: Request<unknown, unknown, Error, Context, Internal>) {
  const { afterLastByte } = internal;
  // Nothing else then holds what the request has made.
  internal.afterLastByte = undefined;
  return afterLastByte?.();
}

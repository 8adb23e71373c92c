import type { IncomingMessage } from "node:http";
import type { Sink } from "../flow.ts";
import { Silence } from "../silence.ts";
import { networkError, timedOut } from "./failures.ts";

/** How long a body may take to end after its reader has all that it needs. */
const DRAIN_MS = 1000;

interface Limits {
  readonly signal: AbortSignal;
  readonly idleMs: number;
}

/** Hands a response's bytes to `sink`, only as fast as it takes them. */
export function readBody(
  response: IncomingMessage,
  { signal, idleMs }: Limits,
  sink: Sink<Uint8Array>,
): Promise<boolean> {
  const { promise, resolve, reject } = Promise.withResolvers<boolean>();
  // Time spent waiting for a slow client is not the provider's silence.
  let isPaused = false;
  const silence = new Silence(idleMs, () => isPaused || response.destroy(timedOut("send more", idleMs)));

  function proceed(more: boolean): void {
    isPaused = !more;
    if (more) drain();
    else resolve(false);
  }

  function drain(): void {
    silence.break();
    try {
      while (!isPaused) {
        if (response.destroyed && !response.readableEnded) throw networkError(response.errored, signal);
        const chunk = response.read();
        if (!chunk) break;
        const more = sink(chunk);
        isPaused = more !== true;
        if (isPaused) Promise.resolve(more).then(proceed, reject);
      }
      if (!isPaused && response.readableEnded) resolve(true);
    } catch (error) {
      isPaused = true;
      reject(error);
    }
  }

  response.on("readable", drain).on("close", () => {
    silence.stop();
    drain();
  });
  drain();
  return promise.finally(() => {
    isPaused = true;
    silence.stop();
    release(response.off("readable", drain));
  });
}

export function destroyUnfinished(response: IncomingMessage, ms: number): void {
  setTimeout(() => response.complete || response.destroy(), ms).unref();
}

/** Lets the last bytes arrive, so that the socket can serve again. */
function release(response: IncomingMessage): void {
  if (response.destroyed || response.readableEnded) return;
  if (response.resume().complete) return;
  const timer = setTimeout(() => response.destroy(), DRAIN_MS).unref();
  response.once("close", () => clearTimeout(timer));
}

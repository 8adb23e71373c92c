import { GatewayError } from "../errors.ts";
import { REPLY_SECONDS_HEADER } from "../http/functions.ts";
import type { HttpRequest } from "../http/messages.ts";

/** Time kept back from a limit, to tell the client and to write the log. */
const RESERVE_MS = 3000;

/** How long from now a request may still work on its reply. */
export function timeToAnswer(deadline: number): number {
  const timeLeft = deadline - Date.now();
  return Math.max(timeLeft - RESERVE_MS, timeLeft / 2, 0);
}

export interface Interruptions {
  readonly signal: AbortSignal;
  abort(reason: GatewayError): void;
  stop(): void;
}

/** Watches for the two things that end a request from outside: the edge giving it up, and its deadline. */
export function watchInterruptions({ deadline, interrupted }: HttpRequest): Interruptions {
  const control = new AbortController();
  const abort = (reason: GatewayError) => control.abort(reason);
  const outOfTime = () => abort(new GatewayError("timeout", "The gateway's function reached its time limit."));
  const timer = setTimeout(outOfTime, timeToAnswer(deadline));
  if (interrupted?.aborted) abort(interrupted.reason);
  interrupted?.addEventListener("abort", () => abort(interrupted.reason));
  return { signal: control.signal, abort, stop: () => clearTimeout(timer) };
}

/** CloudFront ends a reply that is slow to begin with a 504, which SDKs retry at full price. This timer comes first. */
export function limitWaitForReply({ headers }: HttpRequest, abort: Interruptions["abort"]): NodeJS.Timeout | undefined {
  const seconds = Number(headers[REPLY_SECONDS_HEADER]);
  if (!(seconds > 0 && seconds < 900)) return undefined;
  const message = `The reply was not ready within the ${seconds} s for which CloudFront waits. Ask for a stream, call the stack's output that ends in DirectUrl, or raise domain.readTimeoutSeconds.`;
  const giveUp = () => abort(new GatewayError("timeout", message, { isFinal: true }));
  return setTimeout(giveUp, timeToAnswer(Date.now() + seconds * 1000));
}

/** Stops waiting for the work, and leaves it running. */
export function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  const { promise, resolve, reject } = Promise.withResolvers<Value>();
  // A call that the abort has ended gets a turn to enter itself in the ledger.
  const giveUp = () => setImmediate(reject, signal.reason);
  if (signal.aborted) giveUp();
  signal.addEventListener("abort", giveUp);
  Promise.resolve(work).then(resolve, reject);
  return promise.finally(() => signal.removeEventListener("abort", giveUp));
}

/** The work's outcome, or nothing if that takes longer than `ms`. The work goes on either way. */
export function within<Value>(ms: number, work: Promise<Value>): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, Math.max(0, ms), undefined);
    work.then(resolve, reject).then(() => clearTimeout(timer));
  });
}

import { type Chunk, oversizedReply, type Progress } from "../../conversion/relays/relay.ts";
import { Flow, type More, type Sink } from "../../flow.ts";
import { LIMITS } from "../../limits.ts";

/**
 * Buffers a stream until it has real output or has ended, and then gives all of it. A failure before
 * that is thrown here, so that another candidate can take over unnoticed. A later one ends the result.
 *
 * At `releaseAt`, in milliseconds since the epoch, a preamble is let go although no output has followed it.
 */
export async function untilFirstOutput(
  chunks: Flow<Chunk>,
  progress: Readonly<Progress>,
  releaseAt: number | undefined,
): Promise<Flow<Chunk>> {
  const buffered: Chunk[] = [];
  const released = Promise.withResolvers<void>();
  /** The source waits for this while what is buffered goes to the reader. */
  const caughtUp = Promise.withResolvers<boolean>();
  let reader: Sink<Chunk> | undefined;
  let isReleased = false;
  let timer: NodeJS.Timeout | undefined;
  let size = 0;

  function release(): void {
    isReleased = true;
    released.resolve();
  }

  function buffer(chunk: Chunk): More {
    buffered.push(chunk);
    size += chunk.length;
    if (progress.output) release();
    if (isReleased) return caughtUp.promise;
    if (releaseAt !== undefined) timer ??= setTimeout(release, Math.max(0, releaseAt - Date.now()));
    return size <= LIMITS.replyBytes || progress.ended;
  }

  const running = chunks.into((chunk) => (reader ?? buffer)(chunk));
  running.then((isWhole) => (isWhole ? released.resolve() : released.reject(oversizedReply())), released.reject);
  await released.promise.finally(() => clearTimeout(timer));
  if (progress.error && !progress.output) throw progress.error;

  return new Flow(async (sink) => {
    let more = true;
    for (let at = 0; more && at < buffered.length; at++) more = await sink(buffered[at] ?? "");
    buffered.length = 0;
    reader = more ? sink : () => false;
    caughtUp.resolve(more);
    // After a stop it is not awaited: a read that is still pending ends only when the attempt aborts its call.
    if (!more || !(await running)) return false;
    if (progress.error) throw progress.error;
    return true;
  });
}

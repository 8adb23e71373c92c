import { GatewayError } from "../../errors.ts";
import { Flow, type More } from "../../flow.ts";
import type { Plan } from "../plan.ts";
import type { Chunk, Relay } from "./relay.ts";
import { SniffingRelay } from "./sniffing.ts";

/** Runs after each turn of a relay. If it returns work, that turn's output waits for it. */
export type BeforeSending = () => Promise<void> | undefined;

/**
 * Runs a provider's bytes through a relay. A failure of the reply is not thrown, but put in the relay's `progress`.
 *
 * With `hangUpSoon`, a stream that has failed is read on for its usage, until it ends or that call has ended it.
 */
export function pump(
  body: AsyncIterable<Uint8Array>,
  relay: Relay,
  beforeSending?: BeforeSending,
  hangUpSoon?: () => void,
): Flow<Chunk> {
  return new Flow(async (sink) => {
    const { progress } = relay;
    let isWanted = true;
    let isHangingUp = false;
    let broken: GatewayError | undefined;

    function send(chunk: Chunk): More {
      const work = beforeSending?.();
      if (chunk.length === 0) return work?.then(() => true) ?? true;
      return work?.then(() => sink(chunk)) ?? sink(chunk);
    }

    function readsOn(more: boolean): boolean {
      isWanted = more;
      if (!more || !progress.ended) return more;
      if (!progress.awaitsUsage || !hangUpSoon) return false;
      if (!isHangingUp) hangUpSoon();
      isHangingUp = true;
      return true;
    }

    try {
      await Flow.from(body).into((bytes) => {
        const more = send(relay.push(bytes));
        return typeof more === "boolean" ? readsOn(more) : more.then(readsOn);
      });
    } catch (thrown) {
      // The reply was whole, so it is its last bytes that could not be sent.
      if (progress.ended && !progress.error) throw thrown;
      broken = GatewayError.from(thrown);
    }
    return isWanted && (progress.ended || send(relay.end(broken)));
  });
}

/** All of a reply that is not streamed to the client. Throws if it failed. */
export async function pumpWhole(...[body, relay, ...hooks]: Parameters<typeof pump>): Promise<Chunk> {
  const chunks: Chunk[] = [];
  await pump(body, relay, ...hooks).into((chunk) => chunks.push(chunk) > 0);
  if (relay.progress.error) throw relay.progress.error;
  const [first = "", second] = chunks;
  return second === undefined ? first : Buffer.concat(chunks.map((chunk) => Buffer.from(chunk)));
}

/**
 * The relay for the way in which the provider really answers. Providers answer a request for a stream with a JSON
 * error, a few stream unasked, and some give either the other's content type, so only the bytes count.
 */
export const relayFor = (plan: Plan): Relay => new SniffingRelay(plan);

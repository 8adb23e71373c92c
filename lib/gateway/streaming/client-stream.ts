import { Readable } from "node:stream";
import type { Chunk } from "../../conversion/relays/relay.ts";
import { hungUp } from "../../errors.ts";
import type { More } from "../../flow.ts";
import { Silence } from "../../silence.ts";
import type { Call } from "../call.ts";
import type { StreamFormat } from "../operation.ts";

const KEEP_ALIVE_MS = 15_000;

/** The client's end of a stream. It fills silence with keep-alives, applies backpressure, and never fails. */
export class ClientStream {
  /** In object mode, so that text reaches the socket without a copy. */
  readonly readable = new Readable({ objectMode: true, highWaterMark: 1, read: () => this.#wake?.(true) });
  readonly #format: Omit<StreamFormat, "encodeError">;
  readonly #signal: AbortSignal;
  readonly #silence = new Silence(KEEP_ALIVE_MS, () => this.keepAlive());
  #wake: ((more: true) => void) | undefined;
  #opened = false;

  constructor({ keepAlive, framing }: StreamFormat, { signal, abort }: Pick<Call, "signal" | "abort">) {
    this.#format = { keepAlive, framing };
    this.#signal = signal;
    signal.addEventListener("abort", () => this.#wake?.(true));
    this.readable.once("close", () => {
      if (!this.readable.readableEnded) abort(hungUp());
    });
  }

  /** Takes whole events. False asks the writer to wait for `drained`. */
  write(events: Chunk): boolean {
    this.#opened = true;
    this.#silence.break();
    return this.#push(events);
  }

  keepAlive(): void {
    this.#push(this.#format.keepAlive(this.#opened));
  }

  /** Also settles when the request is aborted, or a reader that has stalled would keep it waiting forever. */
  drained(): More {
    if (this.#signal.aborted) return true;
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  end(): void {
    this.#silence.stop();
    const closing = this.#format.framing?.end();
    if (closing) this.readable.push(closing);
    this.readable.push(null);
  }

  #push(events: Chunk): boolean {
    const { framing } = this.#format;
    const chunk = framing ? framing.push(Buffer.from(events).toString()) : events;
    return chunk.length === 0 || this.readable.push(chunk);
  }
}

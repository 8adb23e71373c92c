import { Readable } from "node:stream";
import type { Chunk } from "../../conversion/relays/relay.ts";
import { hungUp } from "../../errors.ts";
import type { Call } from "../call.ts";
import type { StreamFormat } from "../operation.ts";

const KEEP_ALIVE_MS = 15_000;

/** The client's end of a stream. It fills silence with keep-alives, applies backpressure, and never fails. */
export class ClientStream {
  readonly readable = new Readable({ read: () => this.#wake() });
  readonly #format: Omit<StreamFormat, "encodeError">;
  readonly #signal: AbortSignal;
  readonly #silence = setInterval(() => this.keepAlive(), KEEP_ALIVE_MS);
  #wake = () => {};
  #opened = false;

  constructor({ keepAlive, framing }: StreamFormat, { signal, abort }: Pick<Call, "signal" | "abort">) {
    this.#format = { keepAlive, framing };
    this.#signal = signal;
    signal.addEventListener("abort", () => this.#wake());
    this.readable.once("close", () => {
      if (!this.readable.readableEnded) abort(hungUp());
    });
  }

  /** Takes whole events. False asks the writer to wait for `drained`. */
  write(events: Chunk): boolean {
    this.#opened = true;
    this.#silence.refresh();
    return this.#push(events);
  }

  keepAlive(): void {
    this.#push(this.#format.keepAlive(this.#opened));
  }

  /** Also settles when the request is aborted, or a reader that has stalled would keep it waiting forever. */
  async drained(): Promise<void> {
    if (this.#signal.aborted) return;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
    });
  }

  end(): void {
    clearInterval(this.#silence);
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

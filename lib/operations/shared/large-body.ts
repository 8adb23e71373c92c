import { GatewayError } from "../../errors.ts";
import { Flow } from "../../flow.ts";
import { replyTooLarge } from "../../json/size.ts";

/** Up to this size, joining the chunks at the end is quicker than reserving memory. */
const SMALL_BODY = 8 * 1024 * 1024;

/**
 * Gathers a body that may be too large to hold twice, as joining its chunks would. Past a small size it grows in place,
 * in memory that is reserved up to the limit and takes no room until it is written.
 */
export class LargeBody {
  readonly #limit: number;
  readonly #chunks: Uint8Array[] = [];
  #memory: ArrayBuffer | undefined;
  #size = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  push(chunk: Uint8Array): void {
    this.#size += chunk.length;
    if (this.#size > this.#limit) throw replyTooLarge(`${this.#limit} bytes`);
    this.#chunks.push(chunk);
    if (this.#size <= SMALL_BODY) return;
    this.#memory ??= new ArrayBuffer(0, { maxByteLength: this.#limit });
    for (const waiting of this.#chunks.splice(0)) {
      const end = this.#memory.byteLength;
      this.#memory.resize(end + waiting.length);
      new Uint8Array(this.#memory).set(waiting, end);
    }
  }

  bytes(): Buffer {
    return this.#memory ? Buffer.from(this.#memory, 0, this.#size) : Buffer.concat(this.#chunks);
  }
}

export async function largeBody(chunks: AsyncIterable<Uint8Array>, limit: number): Promise<Buffer> {
  const body = new LargeBody(limit);
  await Flow.from(chunks).into((chunk) => {
    body.push(chunk);
    return true;
  });
  return body.bytes();
}

/** Such a reply has been paid for. A provider's own 413 has not. */
export const isReplyTooLarge = (thrown: unknown) =>
  thrown instanceof GatewayError && thrown.code === "too_large" && !thrown.details.upstream;

/** Gives a large body's memory back now, and not at some later garbage collection. Nothing may read it after this. */
export function release({ buffer }: Buffer): void {
  if (buffer instanceof ArrayBuffer && buffer.resizable) buffer.resize(0);
}

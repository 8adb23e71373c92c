import { pipeline, Readable, Transform } from "node:stream";
import type { HttpReply } from "../http/messages.ts";

/** How much of each body the history keeps. Two of them fit in an item. */
export const KEPT_BODY_BYTES = 128 * 1024;

/** Keeps the start of a reply's body as it passes to the client. */
export class ReplyCopy {
  /** What to send in place of the original. */
  readonly body: HttpReply["body"];
  readonly chunks: Uint8Array[] = [];
  /** Of the whole body. */
  bytes = 0;

  constructor(body: HttpReply["body"]) {
    if (body instanceof Readable) {
      const tap = new Transform({ transform: (chunk, _, done) => done(null, this.#keep(chunk)) });
      // It passes on backpressure and a client's leaving, which is the only way in which it can fail.
      this.body = pipeline(body, tap, () => {});
    } else this.body = this.#keep(typeof body === "string" ? Buffer.from(body) : body);
  }

  #keep(chunk: Uint8Array): Uint8Array {
    if (this.bytes < KEPT_BODY_BYTES) this.chunks.push(chunk.subarray(0, KEPT_BODY_BYTES - this.bytes));
    this.bytes += chunk.length;
    return chunk;
  }
}

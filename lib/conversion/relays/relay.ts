import type { Usage } from "../../canonical/usage.ts";
import type { GatewayError } from "../../errors.ts";
import { Flow } from "../../flow.ts";
import { replyTooLarge } from "../../json/size.ts";
import { LIMITS } from "../../limits.ts";

export type Chunk = string | Uint8Array;

/** A synchronous machine from a provider's bytes to the client's. Each method returns what to send. */
export interface Relay {
  readonly progress: Readonly<Progress>;
  push(bytes: Uint8Array): Chunk;
  /** The provider's bytes have ended: cleanly, or else for `cause`. */
  end(cause?: GatewayError): Chunk;
  /** The client's form of a failure in mid-stream. A relay stops at an error, and leaves telling it to this. */
  encodeError(error: GatewayError): string;
}

export interface Progress {
  /** The client's reply has real output. Until then, another provider can take over unnoticed. */
  output: boolean;
  /** The provider has said why it stopped, so a break after this loses nothing. */
  finished: boolean;
  /** A content filter has stopped the reply before any output. */
  filtered?: boolean;
  /** There is nothing more to relay. */
  ended: boolean;
  error?: GatewayError;
  usage?: Usage;
  /** Although the reply has failed, `usage` counts all of it. */
  counted?: boolean;
  /** The reply has failed in a stream that may still bring its usage. More bytes are read for that alone. */
  awaitsUsage?: boolean;
  /** A guess at the output so far, for a reply that ends without usage. */
  outputTokens: number;
  /** The id under which the provider stored the reply. */
  storedId?: string;
}

export const noProgress = (): Progress => ({ output: false, finished: false, ended: false, outputTokens: 0 });

export const oversizedReply = (limit = `${LIMITS.replyBytes} bytes`) => replyTooLarge(limit);

/** Gathers a reply that is only of use whole. */
export class WholeBody {
  readonly #chunks: Uint8Array[] = [];
  #size = 0;

  push(bytes: Uint8Array): void {
    this.#size += bytes.length;
    if (this.#size > LIMITS.replyBytes) throw oversizedReply();
    this.#chunks.push(bytes);
  }

  /** Lets go of the pieces, so call it once. */
  bytes(): Buffer {
    return Buffer.concat(this.#chunks.splice(0));
  }
}

/** All the bytes of a reply, within the limit on its size. */
export async function wholeBody(body: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const whole = new WholeBody();
  await Flow.from(body).into((bytes) => {
    whole.push(bytes);
    return true;
  });
  return whole.bytes();
}

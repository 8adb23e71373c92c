import type { IncomingMessage, ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { GatewayError, hungUp } from "../errors.ts";
import type { HttpReply, HttpRequest } from "../http/messages.ts";
import { LIMITS } from "../limits.ts";
import { footprintOf, type Memory } from "./memory.ts";

const tooLarge = () => new GatewayError("too_large", `The request is larger than ${LIMITS.requestBytes} bytes.`);

const noRoom = () =>
  new GatewayError("unavailable", "This instance of the gateway has no memory to spare. Try again.", {
    retryAfterMs: 1000,
  });

/** One request and its reply, on a connection of the server's. */
export class Exchange {
  readonly #incoming: IncomingMessage;
  readonly #response: ServerResponse;
  readonly #memory: Memory;
  readonly #deadline: number;
  readonly #control = new AbortController();
  readonly #closed = Promise.withResolvers<void>();
  #held = 0;

  constructor(incoming: IncomingMessage, response: ServerResponse, memory: Memory, timeoutMs: number) {
    this.#incoming = incoming;
    this.#response = response;
    this.#memory = memory;
    this.#deadline = Date.now() + timeoutMs;
    // A client that stops reading would otherwise keep its request from ever being billed.
    const limit = setTimeout(() => response.destroy(), timeoutMs);
    response.on("close", () => {
      clearTimeout(limit);
      if (!response.writableFinished) this.interrupt(hungUp());
      this.#closed.resolve();
    });
  }

  /** The gateway then ends the request with this error, in its client's own protocol. */
  interrupt(reason: GatewayError): void {
    this.#control.abort(reason);
  }

  /** A request that is refused is still read to its end, unkept, since the platform takes no reply before that. */
  async read(): Promise<HttpRequest> {
    const { method = "GET", url = "", headers } = this.#incoming;
    const chunks: Buffer[] = [];
    const isCompressed = (headers["content-encoding"] ?? "identity").toLowerCase() !== "identity";
    let size = 0;
    const admit = (total: number) => {
      if (total > LIMITS.requestBytes) this.interrupt(tooLarge());
      const more = footprintOf(total, isCompressed) - this.#held;
      if (!this.#memory.hasRoom(this.#held, more)) this.interrupt(noRoom());
      return !this.#control.signal.aborted;
    };
    // Until the body is whole only its bytes are committed, or a caller without a key could book it all and stall.
    if (headers["content-length"]) admit(Number(headers["content-length"]));
    await new Promise((resolve) => {
      this.#incoming.on("end", resolve).on("close", resolve);
      this.#incoming.on("data", (chunk: Buffer) => {
        size += chunk.length;
        if (this.#control.signal.aborted || !admit(size)) chunks.length = 0;
        else chunks.push(chunk);
        this.#hold(chunks.length > 0 ? size : 0);
      });
    });
    if (!this.#incoming.complete) this.interrupt(hungUp());
    if (chunks.length > 0 && !admit(size)) chunks.length = 0;
    this.#hold(chunks.length > 0 ? footprintOf(size, isCompressed) : 0);
    const [path = "", ...query] = url.split("?");
    return {
      method,
      path,
      query: new URLSearchParams(query.join("?")),
      // Only `set-cookie` can be a list, and no request has one.
      headers: headers as Record<string, string>,
      body: Buffer.concat(chunks.splice(0)),
      deadline: this.#deadline,
      interrupted: this.#control.signal,
      commitMemory: this.#commit.bind(this),
    };
  }

  /** Settles when the reply has gone or its connection has. */
  send({ status, headers, body }: HttpReply): Promise<void> {
    const response = this.#response;
    if (!(body instanceof Readable)) {
      response.writeHead(status, { ...headers, "content-length": Buffer.byteLength(body) }).end(body);
      return this.#closed.promise;
    }
    const closed = this.#closed.promise.then(() => void body.destroy());
    body.on("error", () => response.destroy()).pipe(response.writeHead(status, headers));
    return closed;
  }

  /** Breaks off a reply that has not ended. */
  hangUp(): void {
    if (!this.#response.writableFinished) this.#response.destroy();
  }

  /** Also gives back the request's memory. */
  end(): void {
    this.hangUp();
    this.#hold(0);
  }

  #commit(bytes: number): void {
    if (!this.#memory.hasRoom(this.#held, bytes)) throw noRoom();
    this.#hold(this.#held + bytes);
  }

  #hold(bytes: number): void {
    this.#memory.commit(bytes - this.#held);
    this.#held = bytes;
  }
}

import https from "node:https";
import { type HttpRequest, HttpResponse } from "@smithy/core/protocols";

// Imported, it would load all of fetch into the cold start.
const http = process.getBuiltinModule("node:http");

/**
 * The time-out takes out of the pool the idle sockets that a long freeze has outlived.
 * A web function has only 1,024 descriptors, and its clients and providers need theirs.
 */
const POOL = { keepAlive: true, timeout: 30_000, maxSockets: 256, maxFreeSockets: 64 };

/** The SDK decides by an error's name whether to retry. */
const namedError = (name: "TimeoutError" | "AbortError", message: string) =>
  Object.assign(new Error(message), { name });

const closed = () => namedError("AbortError", "The client was closed.");

/**
 * Carries an SDK client's requests. The SDK's own handler stops its time-out when the headers
 * arrive, and after a freeze can spend each retry on another dead socket.
 */
export class RequestHandler {
  readonly #timeoutMs: number;
  readonly #plain = new http.Agent(POOL);
  readonly #secure = new https.Agent(POOL);
  #isClosed = false;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  handle({ method, protocol, hostname, port, path, headers, body }: HttpRequest): Promise<{ response: HttpResponse }> {
    const [{ request: start }, agent] = protocol === "https:" ? [https, this.#secure] : [http, this.#plain];
    return new Promise((resolve, reject) => {
      if (this.#isClosed) throw closed();
      const request = start(
        { method, host: hostname.replace(/^\[|\]$/g, ""), port, path, headers, agent },
        (answer) => {
          const chunks: Buffer[] = [];
          answer.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
          answer.on("end", () => {
            // Only `set-cookie` can be a list, and AWS sends none.
            const parts = { statusCode: answer.statusCode ?? 0, headers: answer.headers as Record<string, string> };
            resolve({ response: new HttpResponse({ ...parts, body: Buffer.concat(chunks) }) });
          });
        },
      );
      const timeOut = () => request.destroy(namedError("TimeoutError", "AWS did not answer in time."));
      const timer = setTimeout(timeOut, this.#timeoutMs);
      request.on("close", () => clearTimeout(timer));
      request.on("error", (error) => {
        // The pool's other sockets have been idle just as long, so the SDK's retry should open a new one.
        if (request.reusedSocket) for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
        reject(this.#isClosed ? closed() : error);
      });
      request.end(body);
    });
  }

  /** The client calls this when it is destroyed. */
  destroy(): void {
    this.#isClosed = true;
    this.#plain.destroy();
    this.#secure.destroy();
  }
}

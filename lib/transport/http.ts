import { transcode } from "node:buffer";
import type { Agent, ClientRequest, IncomingMessage } from "node:http";
import https from "node:https";
import type { LookupFunction } from "node:net";
import { Flow } from "../flow.ts";
import { destroyUnfinished, readBody } from "./body.ts";
import { networkError, noSocket, timedOut } from "./failures.ts";

// An import would read every export, and the one for WebSocket loads all of fetch into the cold start.
const http = process.getBuiltinModule("node:http");

export interface HttpSpec {
  readonly method: string;
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
}

export interface HttpResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  /** Read only as fast as it is consumed. It throws a `GatewayError`, and leaving it early frees the socket. */
  readonly body: AsyncIterable<Uint8Array>;
  /** Breaks the body off if it has not ended by then. */
  hangUpIn(ms: number): void;
}

export interface SendOptions {
  /** Its reason is what the call throws. */
  readonly signal: AbortSignal;
  readonly connectMs: number;
  /** The longest wait between two pieces of the body. */
  readonly idleMs: number;
  /** Is told once the request has an open connection, and again if that turns out to have died idle. */
  onConnection?(isOpen: boolean): void;
}

/**
 * Without a time-out, an idle socket that a frozen instance has outlived would stay in the pool.
 * Few are kept idle, since a web function has only 1,024 descriptors.
 */
const POOL = { keepAlive: true, timeout: 30_000, maxFreeSockets: 64 };

/** Makes HTTP calls over connections that it keeps open between them. */
export class HttpClient {
  readonly #plain = new http.Agent(POOL);
  readonly #secure = new https.Agent(POOL);
  readonly #maxCalls: number;

  constructor(maxCalls = Infinity) {
    this.#maxCalls = maxCalls;
  }

  /** One exchange. Redirects are not followed: they would carry the credential elsewhere. */
  async send(spec: HttpSpec, options: SendOptions): Promise<HttpResponse> {
    if (busySockets(this.#plain) + busySockets(this.#secure) >= this.#maxCalls) throw noSocket();
    const response = await open(spec.url.protocol === "https:" ? this.#secure : this.#plain, spec, options, true);
    const headers: Record<string, string> = {};
    for (const name in response.headers) headers[name] = String(response.headers[name]);
    const hangUpIn = destroyUnfinished.bind(undefined, response);
    const body = new Flow<Uint8Array>((sink) => readBody(response, options, sink));
    return { status: response.statusCode ?? 0, headers, body, hangUpIn };
  }
}

const busySockets = ({ sockets }: Agent) => Object.values(sockets).reduce((sum, some) => sum + (some?.length ?? 0), 0);

export const isEventStream = ({ headers }: HttpResponse) =>
  headers["content-type"]?.startsWith("text/event-stream") ?? false;

function open(agent: Agent, spec: HttpSpec, options: SendOptions, mayRetry: boolean): Promise<IncomingMessage> {
  const { signal } = options;
  const { method, url, headers, body } = spec;
  const start = url.protocol === "https:" ? https.request : http.request;
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    let answered = false;
    // By default Node leaves an address for the next after 250 ms, which a distant provider can miss.
    const connecting = { lookup: ipv4First, autoSelectFamilyAttemptTimeout: Math.ceil(options.connectMs) };
    const settings = { ...connecting, method, agent, headers: { ...headers, "accept-encoding": "identity" } };
    const request = start(url, settings, (response) => {
      answered = true;
      resolve(response);
    });
    const abort = () => request.destroy(signal.reason);
    signal.addEventListener("abort", abort);
    request.on("close", () => signal.removeEventListener("abort", abort));
    request.on("error", (error: NodeJS.ErrnoException) => {
      const diedIdle = request.reusedSocket && !answered && (error.code === "ECONNRESET" || error.code === "EPIPE");
      if (!diedIdle || !mayRetry || signal.aborted) return reject(networkError(error, signal));
      // The pool's other sockets have been idle just as long, so they are probably dead too.
      for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
      options.onConnection?.(false);
      resolve(open(agent, spec, options, false));
    });
    limitConnect(request, url, options);
    request.end(typeof body === "string" ? utf8(body) : body);
  });
}

/** Node's usual encoder takes three times as long over a prompt that has a single character beyond Latin-1. */
const utf8 = (text: string) => transcode(Buffer.from(text.toWellFormed(), "utf16le"), "utf16le", "utf8");

/** A network that cannot carry IPv6 may swallow it unanswered, and the first address gets all the time. */
const ipv4First: LookupFunction = (host, options, done) =>
  process.getBuiltinModule("node:dns").lookup(host, { ...options, order: "ipv4first" }, done);

function limitConnect(request: ClientRequest, url: URL, { connectMs, onConnection }: SendOptions): void {
  request.on("socket", (socket) => {
    if (request.reusedSocket) return onConnection?.(true);
    const timer = setTimeout(() => request.destroy(timedOut("accept a connection", connectMs)), connectMs);
    socket.once(url.protocol === "https:" ? "secureConnect" : "connect", () => {
      clearTimeout(timer);
      onConnection?.(true);
    });
    request.once("close", () => clearTimeout(timer));
  });
}

/** Reads a small body, such as an error's, and stops at `limit` bytes. */
export async function readText({ body }: HttpResponse, limit: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > limit) break;
  }
  return Buffer.concat(chunks).toString();
}

import type { IncomingMessage, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { GatewayError } from "../errors.ts";
import { gateway } from "../gateway/gateway.ts";
import { Instance } from "../gateway/instance.ts";
import { type Platform, publish } from "../gateway/platform.ts";
import { CorsPolicy } from "../http/cors.ts";
import { functionAt, type SurfaceName } from "../http/functions.ts";
import type { Service } from "../http/messages.ts";
import { strayReply } from "../http/stray.ts";
import { SURFACE_LOADERS } from "../surfaces/registry.ts";
import type { RequestLine } from "../telemetry/request-line.ts";
import { BillingRounds } from "./billing-rounds.ts";
import { Exchange } from "./exchange.ts";
import { logFault } from "./faults.ts";
import { Memory } from "./memory.ts";

const shuttingDown = () =>
  new GatewayError("unavailable", "This instance of the gateway is shutting down. Try again.", { retryAfterMs: 0 });

export interface WebOptions {
  readonly surfaces: readonly SurfaceName[];
  /** The longest that a request may take. */
  readonly timeoutMs: number;
  /** What requests may take in all before new ones are refused. By default it suits a web function. */
  readonly memoryBytes?: number;
}

/** Serves client surfaces over plain HTTP, many requests at once, from one instance. */
export class WebServer {
  readonly #platform: Platform;
  readonly #options: WebOptions;
  readonly #instance: Instance;
  readonly #memory: Memory;
  readonly #cors: CorsPolicy | undefined;
  readonly #services = new Map<SurfaceName, Service<RequestLine>>();
  /** Not a Map, since V8 keeps all that has passed through an old one until a full collection. */
  readonly #running: { readonly exchange: Exchange; readonly ended: Promise<void> }[] = [];
  readonly #rounds = new BillingRounds();
  #isStopping = false;

  constructor(platform: Platform, options: WebOptions) {
    this.#platform = platform;
    this.#options = options;
    this.#instance = new Instance({ ...platform, nextBilling: this.#nextBilling.bind(this) });
    this.#memory = new Memory(options.memoryBytes);
    this.#cors = platform.corsOrigins?.length ? new CorsPolicy(platform.corsOrigins) : undefined;
    this.#instance.snapshots.preload();
  }

  /** A listener for `node:http`. */
  handle(incoming: IncomingMessage, response: ServerResponse): void {
    const exchange = new Exchange(incoming, response, this.#memory, this.#options.timeoutMs);
    if (this.#isStopping) exchange.interrupt(shuttingDown());
    this.#running.push({ exchange, ended: this.#run(exchange) });
  }

  /**
   * Ends each request with an error that its client retries, and returns once all have been billed. Clients get
   * `lastBytesMs` to take it.
   */
  async stop(lastBytesMs: number): Promise<void> {
    const allEnded = () => Promise.all(this.#running.map(({ ended }) => ended));
    this.#isStopping = true;
    this.#rounds.beginNow();
    for (const { exchange } of this.#running) exchange.interrupt(shuttingDown());
    await Promise.race([allEnded(), sleep(lastBytesMs, undefined, { ref: false })]);
    for (const { exchange } of this.#running) exchange.hangUp();
    await allEnded();
    await this.#platform.store.totals.catchUp();
  }

  #nextBilling(): Promise<void> {
    const round = this.#rounds.next();
    // With no other request under way, there is nobody to wait for.
    if (this.#isStopping || this.#rounds.waiting === this.#running.length) this.#rounds.beginNow();
    return round;
  }

  async #run(exchange: Exchange): Promise<void> {
    try {
      await this.#answer(exchange);
    } catch (thrown) {
      logFault(this.#platform.log, thrown);
    }
    exchange.end();
    this.#running.splice(
      this.#running.findIndex((one) => one.exchange === exchange),
      1,
    );
  }

  async #answer(exchange: Exchange): Promise<void> {
    const request = await exchange.read();
    const preflight = this.#cors?.preflight(request);
    if (preflight) return exchange.send(preflight);
    const { surfaces } = this.#options;
    const asked = functionAt(request.path);
    const surface = surfaces.find((name) => name === asked);
    if (!surface) return exchange.send(strayReply(request, surfaces));

    const serve = this.#services.get(surface) ?? (await this.#load(surface));
    const reply = await serve(request);
    try {
      await exchange.send(this.#cors?.grant(request, reply) ?? reply);
    } finally {
      // If sending has failed, this stops the stream that the bill would wait for.
      exchange.hangUp();
      publish(this.#platform, await reply.finish());
    }
  }

  async #load(name: SurfaceName): Promise<Service<RequestLine>> {
    const service = gateway(await SURFACE_LOADERS[name](), this.#instance);
    this.#services.set(name, service);
    return service;
  }
}

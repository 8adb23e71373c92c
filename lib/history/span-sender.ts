// Loaded only where tracing is on. It registers nothing with OpenTelemetry's global API, which a plug-in may use.
import { defaultTextMapGetter, ROOT_CONTEXT } from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { type ReadableSpan, TracerProvider } from "@opentelemetry/sdk-trace";
import type { Features } from "../config/settings.ts";
import type { HttpRequest } from "../http/messages.ts";
import type { Catalog } from "../routing/catalog.ts";
import type { HttpClient } from "../transport/http.ts";
import type { RequestRecord } from "./record.ts";
import { recordSpans } from "./spans.ts";

const TRACES_PATH = "/v1/traces";
/** A function is billed while it waits for the collector. */
const TIME_LIMIT_MS = 1500;
/** How long a collector is left alone after it has failed twice in a row. */
const PAUSE_MS = 30_000;
/** The spans that wait for a collector which has failed. Beyond these, the oldest are dropped. */
const MAX_WAITING = 500;

/** Sends each request's spans at once, since Lambda freezes a timer. */
export class SpanSender {
  readonly #waiting: ReadableSpan[] = [];
  readonly #propagator = new W3CTraceContextPropagator();
  readonly #tracer = new TracerProvider({
    resource: resourceFromAttributes({ "service.name": "dragoman" }),
    spanProcessors: [
      { onStart() {}, onEnd: (span) => this.#waiting.push(span), async forceFlush() {}, async shutdown() {} },
    ],
  }).getTracer("dragoman");
  #failures = { otlp: "", count: 0, at: 0 };

  async send(
    http: HttpClient,
    tracing: NonNullable<Features["tracing"]>,
    record: RequestRecord,
    { headers, catalog }: Pick<HttpRequest, "headers"> & { readonly catalog: Catalog | undefined },
  ): Promise<void> {
    const { otlp } = tracing;
    recordSpans(this.#tracer, this.#propagator.extract(ROOT_CONTEXT, headers, defaultTextMapGetter), record, catalog);
    const dropped = this.#waiting.splice(0, this.#waiting.length - MAX_WAITING);
    if (this.#failures.otlp !== otlp) this.#failures = { otlp, count: 0, at: 0 };
    const isPaused = this.#failures.count > 1 && Date.now() < this.#failures.at + PAUSE_MS;
    if (!isPaused && this.#waiting.length > 0) await this.#flush(http, tracing);
    if (dropped.length > 0) throw Object.assign(new Error("Spans were dropped."), { code: "dropped" });
  }

  async #flush(http: HttpClient, { otlp, headers }: NonNullable<Features["tracing"]>): Promise<void> {
    const spans = this.#waiting.splice(0);
    const url = new URL(otlp.endsWith(TRACES_PATH) ? otlp : otlp + TRACES_PATH);
    const body = JsonTraceSerializer.serializeRequest(spans);
    const limits = { signal: AbortSignal.timeout(TIME_LIMIT_MS), connectMs: TIME_LIMIT_MS, idleMs: TIME_LIMIT_MS };
    const before = this.#failures;
    let status: number | undefined;
    try {
      const response = await http.send(
        { method: "POST", url, headers: { ...headers, "content-type": "application/json" }, body },
        limits,
      );
      status = response.status;
      // Reading frees the socket.
      for await (const _ of response.body) break;
      if (status >= 300) throw Object.assign(new Error("The spans were refused."), { code: status });
      this.#failures.count = 0;
    } catch (error) {
      // Calls that were under way together have met one failure.
      if (this.#failures === before) this.#failures = { otlp, count: before.count + 1, at: Date.now() };
      // What a collector has refused for good would be refused again, with the spans that join it.
      if (status === undefined || status === 429 || status >= 500) this.#waiting.unshift(...spans);
      throw error;
    }
  }
}

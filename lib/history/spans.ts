// A record as spans, in OpenTelemetry's conventions for generative AI. They hold no prompt, reply or error's message.
import { type Attributes, type Context, SpanKind, SpanStatusCode, type Tracer, trace } from "@opentelemetry/api";
import { totalInput, totalOutput } from "../canonical/usage.ts";
import type { LedgerLine } from "../metering/billing.ts";
import { vendorNameOf } from "../models/vendor.ts";
import type { Catalog } from "../routing/catalog.ts";
import { wasCalled } from "../telemetry/trace.ts";
import { endOf, hasFailed, type RecordedAttempt, type RequestRecord, totalsOf } from "./record.ts";

/** By endpoint. Any other goes by its own name. */
const OPERATIONS: Readonly<Record<string, string>> = {
  anthropic: "chat",
  "openai-chat": "chat",
  "openai-responses": "chat",
  gemini: "generate_content",
  "openai-completions": "text_completion",
  "openai-embeddings": "embeddings",
  "gemini-embeddings": "embeddings",
};

/** The vendors and runtimes that the conventions have another name for. */
const PROVIDERS: Readonly<Record<string, string>> = {
  azure: "azure.ai.openai",
  bedrock: "aws.bedrock",
  gemini: "gcp.gemini",
  vertex: "gcp.vertex_ai",
  mistral: "mistral_ai",
  xai: "x_ai",
};

/** One span for the request, and below it one for each call. Only those have tokens, so that no viewer counts them twice. */
export function recordSpans(
  tracer: Tracer,
  caller: Context,
  record: RequestRecord,
  catalog: Catalog | undefined,
): void {
  const { endpoint = "unknown", requestedModel, session } = record;
  const arrival = Date.parse(record.at);
  const operation = OPERATIONS[endpoint] ?? endpoint;
  const nameOf = (model: string | undefined) => (model === undefined ? operation : `${operation} ${model}`);
  const shared = { "gen_ai.conversation.id": session, "session.id": session, "user.id": record.key };

  function span(name: string, kind: SpanKind, parent: Context, times: [number, number], attributes: Attributes) {
    const made = tracer.startSpan(
      name,
      { kind, startTime: new Date(times[0]), attributes: { ...shared, ...attributes } },
      parent,
    );
    if (attributes["error.type"]) made.setStatus({ code: SpanStatusCode.ERROR });
    made.end(new Date(times[1]));
    return trace.setSpan(parent, made);
  }

  const request = span(nameOf(requestedModel), SpanKind.SERVER, caller, [arrival, endOf(record)], {
    "gen_ai.operation.name": operation,
    "gen_ai.request.model": requestedModel,
    "gen_ai.request.stream": record.stream,
    "gen_ai.response.model": record.upstreamModel,
    "http.response.status_code": record.status,
    "error.type": hasFailed(record) ? (record.error ?? String(record.status)) : undefined,
    // Langfuse would take a span that names a model for a further call to it.
    "langfuse.observation.type": "span",
    "dragoman.request.id": record.id,
    "dragoman.team": record.team,
    "dragoman.tags": [...record.tags],
    "dragoman.cost": totalsOf(record).cost,
    "dragoman.adjusted": record.adjustments.map(({ field }) => field),
  });

  const calls = record.attempts.filter(wasCalled);
  const paid = linesByAttempt(calls, record.ledger);
  for (const attempt of calls) {
    const { model, outcome, startMs, firstOutputMs, ms = record.totalMs - startMs } = attempt;
    const ledger = paid.get(attempt) ?? [];
    const { usage, cost, unpriced } = totalsOf({ ...record, ledger });
    const provider = catalog?.providers.get(attempt.provider);
    const vendor = (provider && vendorNameOf(provider)) ?? provider?.runtime ?? attempt.provider;
    span(nameOf(model), SpanKind.CLIENT, request, [arrival + startMs, arrival + startMs + ms], {
      "gen_ai.operation.name": operation,
      "gen_ai.provider.name": PROVIDERS[vendor] ?? vendor,
      "gen_ai.request.model": model,
      "gen_ai.request.stream": record.stream,
      "gen_ai.response.model": ledger[0]?.model,
      "gen_ai.response.time_to_first_chunk":
        record.stream && firstOutputMs !== undefined ? (firstOutputMs - startMs) / 1000 : undefined,
      ...(usage && {
        "gen_ai.usage.input_tokens": totalInput(usage),
        "gen_ai.usage.output_tokens": totalOutput(usage),
        "gen_ai.usage.cache_read.input_tokens": usage.cacheRead,
        "gen_ai.usage.cache_write.input_tokens": usage.cacheWrite + usage.cacheWrite1h,
        // The conventions' earlier name, which viewers still read.
        "gen_ai.usage.cache_creation.input_tokens": usage.cacheWrite + usage.cacheWrite1h,
        "gen_ai.usage.reasoning.output_tokens": usage.reasoning,
        "gen_ai.usage.cost": unpriced ? undefined : cost,
      }),
      "http.response.status_code": attempt.upstreamStatus,
      "error.type": outcome === "ok" || outcome === "cancelled" ? undefined : outcome,
      "dragoman.provider": attempt.provider,
      "dragoman.account": attempt.account,
      "dragoman.mode": attempt.mode,
      "dragoman.repairs": attempt.repairs && [...attempt.repairs],
      "dragoman.upstream.request.id": attempt.requestId,
    });
  }
}

/**
 * A line is that of the first call to its provider that ended as it did and has none yet. A search's fee, and another
 * model's work within a call, go with the line before them.
 */
function linesByAttempt(calls: readonly RecordedAttempt[], ledger: readonly LedgerLine[]) {
  const waiting = new Set(calls);
  let latest = calls.at(-1);
  return Map.groupBy(ledger, ({ provider, outcome, requests }) => {
    const own = requests > 0 && waiting.values().find((one) => one.provider === provider && one.outcome === outcome);
    if (own && waiting.delete(own)) latest = own;
    return latest;
  });
}

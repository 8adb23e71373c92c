import { cutShort } from "../../../canonical/collector.ts";
import {
  NO_USAGE,
  totalInput,
  totalOutput,
  type Usage,
  type UsageDetail,
  withDetail,
} from "../../../canonical/usage.ts";
import { GatewayError } from "../../../errors.ts";
import { skim } from "../../../json/pieces.ts";
import { asCount, asNumber, asObject, asString, isObject, type JsonObject, parseObject } from "../../../json/value.ts";
import type { Observation, Watcher } from "../../../protocols/passthrough.ts";
import { embeddedFailure } from "../../../protocols/shared/failure.ts";
import { modalitiesOf, readOpenaiUsage } from "../../../protocols/shared/openai-usage.ts";
import { statedCost } from "../../../protocols/shared/stated-cost.ts";
import type { WholeReply } from "./format.ts";

export const jsonBody = (value: JsonObject): WholeReply => ({
  body: Buffer.from(JSON.stringify(value)),
  contentType: "application/json",
});

export const notAnAnswer = (wanted: string) =>
  new GatewayError("upstream_failed", `The provider's reply holds no ${wanted}.`);

/** The reply's object, skimmed, if it is JSON. Throws if the body is an error or a proxy's HTML page. */
export function checkedPayload({ body }: WholeReply): JsonObject | undefined {
  const opening = body.toString("latin1", 0, 100).trimStart();
  if (/^<(!doctype html|html)/i.test(opening)) throw notAnAnswer("answer, only a web page");
  const payload = opening.startsWith("{") ? skim(body) : undefined;
  if (!isObject(payload)) return undefined;
  if (payload.error) throw embeddedFailure(payload);
  return payload;
}

/** All of a reply that has been checked, if it is JSON. */
export const wholePayload = ({ body }: WholeReply) => parseObject(body.toString(), JSON.parse);

export function readUsage({ usage, svg_usage }: JsonObject): Usage | undefined {
  const counts = asObject(usage);
  const sum = (name: string) => (asNumber(counts[name]) ?? 0) + (asNumber(asObject(svg_usage)[name]) ?? 0);
  const [input, output] = [sum("input_tokens"), sum("output_tokens")];
  const cost = statedCost(counts);
  // Compatible vendors often count as Chat does, and some state only a cost.
  if (input + output === 0) return readOpenaiUsage(counts) ?? (cost ? withDetail(NO_USAGE, { cost }) : undefined);
  // Transcripts spell it without the plural.
  const prompt = asObject(counts.input_tokens_details ?? counts.input_token_details);
  const cacheRead = Math.min(asCount(prompt.cached_tokens), input);
  const detail = { cost, modalities: modalitiesOf(prompt, counts.output_tokens_details) };
  return { ...NO_USAGE, input: input - cacheRead, cacheRead, output, detail };
}

/** What the reply has counted, with what only the request tells, such as the length of a text that is spoken. */
export function measured(counted: Usage | undefined, estimate: Usage): Usage {
  if (!counted) return estimate;
  const { serviceTier, units } = estimate.detail ?? {};
  const counts = totalInput(counted) + totalOutput(counted) > 0 ? counted : estimate;
  const detail = { ...counted.detail, units: { ...units, ...counted.detail?.units } };
  return withDetail(counts, { ...detail, serviceTier: detail.serviceTier ?? serviceTier });
}

export const writeUsage = (usage: Usage) => ({
  input_tokens: totalInput(usage),
  output_tokens: totalOutput(usage),
  total_tokens: totalInput(usage) + totalOutput(usage),
});

export const estimated = (input: number, output: number, detail: UsageDetail): Usage => ({
  ...NO_USAGE,
  input: Math.ceil(input),
  output: Math.ceil(output),
  estimated: true,
  detail,
});

/** Watches image, speech and transcript events alike. Each result ends with a `.completed` or a `.done`. */
export class MediaWatcher implements Watcher {
  readonly notable = /\.(completed|done)"|\[DONE\]|"(error|usage)"/;
  #awaited: number;
  #hasOutput = false;

  constructor(results: number) {
    this.#awaited = results;
  }

  inspect(data: string): Observation {
    if (data === "[DONE]") return this.#hasOutput ? { last: true } : { error: cutShort() };
    const event = parseObject(data, JSON.parse);
    if (!event) return {};
    if (event.error || event.type === "error") return { error: embeddedFailure(event), unnoticed: !event.error };
    this.#hasOutput = true;
    if (/\.(completed|done)$/.test(asString(event.type) ?? "")) this.#awaited--;
    return { output: true, finished: this.#awaited <= 0, usage: readUsage(event) };
  }
}

import type { Adjustments } from "../canonical/adjustments.ts";
import { isObject, type JsonObject } from "../json/value.ts";
import { oneChoiceOnly } from "../protocols/choices.ts";
import type { Destination, Inbound } from "./plan.ts";

/** A cap is sent under its other name rather than dropped. */
const OTHER_NAME: Readonly<Record<string, string>> = {
  max_tokens: "max_completion_tokens",
  max_completion_tokens: "max_tokens",
};

/** Nothing is lost without these values. */
const DEFAULTS: JsonObject = { store: false, n: 1, logprobs: false, presence_penalty: 0, frequency_penalty: 0 };

/** The IR's name for a field, by its last step on the wire, so that the report can have the client's own. */
const SETTINGS = new Map(
  Object.entries({
    maxOutputTokens: ["max_tokens", "max_completion_tokens", "max_output_tokens"],
    temperature: ["temperature"],
    topP: ["top_p", "topP"],
    topK: ["top_k", "topK"],
    seed: ["seed"],
    presencePenalty: ["presence_penalty", "presencePenalty"],
    frequencyPenalty: ["frequency_penalty", "frequencyPenalty"],
    parallelToolCalls: ["parallel_tool_calls", "disable_parallel_tool_use"],
    verbosity: ["verbosity"],
    logprobs: ["logprobs", "responseLogprobs"],
    effort: ["reasoning_effort", "effort", "thinkingLevel"],
    reasoning: ["reasoning", "thinking", "enable_thinking", "thinkingConfig", "reasoningConfig", "summary"],
    userId: ["user", "safety_identifier"],
    cacheKey: ["prompt_cache_key"],
    cache: ["cache_control"],
    "tools.strict": ["strict"],
  }).flatMap(([setting, fields]) => fields.map((field) => [field, setting] as const)),
);

/** The edits that fit a body to its provider: the vendor's own members in, and the refused fields out. */
export function fitBody(
  body: JsonObject,
  inbound: Inbound,
  { protocol, traits, quirks }: Destination,
  adjustments: Adjustments,
) {
  const edits: Record<string, unknown> = { ...quirks?.fit?.(body, traits, adjustments) };
  if (traits.thinkingBudget && protocol.name === "openai-chat") {
    // Alibaba refuses an effort beside a budget.
    Object.assign(edits, { thinking_budget: traits.thinkingBudget, reasoning_effort: undefined });
    adjustments.changed("reasoning", `it got a budget of ${traits.thinkingBudget} tokens`);
  }
  for (const field of traits.refusedFields) {
    const [head = "", ...path] = field.split(".");
    const value = Object.hasOwn(edits, head) ? edits[head] : Object.hasOwn(body, head) ? body[head] : undefined;
    const kept = without(value, path);
    if (kept === value) continue;
    if (field === "n" && Number(value) > 1) throw oneChoiceOnly();
    edits[head] = kept;
    const otherName = OTHER_NAME[field];
    if (otherName && !traits.refusedFields.includes(otherName)) edits[otherName] = value;
    else if (value !== null && value !== DEFAULTS[field]) report(field, inbound, adjustments);
  }
  return edits;
}

/** It is the value itself if nothing stands at the path. */
export function without(value: unknown, [step, ...path]: readonly string[]): unknown {
  if (step === undefined) return undefined;
  if (Array.isArray(value)) {
    const items = value.map((item) => without(item, [step, ...path]));
    return items.every((item, position) => item === value[position]) ? value : items;
  }
  if (!isObject(value) || !Object.hasOwn(value, step)) return value;
  const kept = without(value[step], path);
  return kept === value[step] ? value : { ...value, [step]: kept };
}

function report(field: string, { document }: Inbound, adjustments: Adjustments): void {
  const reason = "the provider refuses it";
  const path = field.split(".");
  const setting = field.startsWith("messages.reasoning") ? "messages.reasoning" : SETTINGS.get(path.at(-1) ?? "");
  if (setting) adjustments.dropped(setting, reason);
  // Any other that the client has not sent is the gateway's own, such as its request for usage.
  else if (Object.hasOwn(document.value, path[0] ?? "")) adjustments.droppedUnmapped(field, reason);
}

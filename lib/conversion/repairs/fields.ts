import { asArray, asNumber, asObject, type JsonObject } from "../../json/value.ts";
import {
  anyOf,
  CONDITIONAL,
  leavesOf,
  numbersIn,
  type Refusal,
  type Repair,
  type RepairRule,
  valuesAt,
} from "./repair.ts";

/** What a request can do without, on any protocol. Nothing else is ever taken out. */
const OPTIONAL = `
  temperature top_p top_k min_p seed presence_penalty frequency_penalty repetition_penalty logit_bias logprobs
  top_logprobs stop stop_sequences parallel_tool_calls verbosity reasoning_effort reasoning thinking enable_thinking
  reasoning_split reasoning_format
  max_tokens max_completion_tokens max_output_tokens user safety_identifier prompt_cache_key
  prompt_cache_retention metadata client_metadata store service_tier stream_options prediction include truncation
  cache_control context_management reasoning.summary reasoning.effort reasoning.context text.verbosity thinking.display
  output_config output_config.effort tool_choice.disable_parallel_tool_use
  messages.reasoning_content messages.reasoning messages.reasoning_details messages.name messages.refusal
  messages.annotations messages.cache_control messages.content.cache_control messages.content.image_url.detail
  messages.tool_calls.extra_content messages.tool_calls.index system.cache_control input.phase input.status
  tools.function.strict tools.strict tools.cache_control tools.eager_input_streaming tools.input_examples
  generationConfig.temperature generationConfig.topP generationConfig.topK generationConfig.seed
  generationConfig.presencePenalty generationConfig.frequencyPenalty generationConfig.stopSequences
  generationConfig.responseLogprobs generationConfig.logprobs generationConfig.thinkingConfig
  generationConfig.thinkingConfig.thinkingLevel generationConfig.thinkingConfig.thinkingBudget
  inferenceConfig.temperature inferenceConfig.topP inferenceConfig.stopSequences
  additionalModelRequestFields.top_k additionalModelRequestFields.thinking additionalModelRequestFields.reasoning
  additionalModelRequestFields.reasoning_effort additionalModelRequestFields.reasoningConfig
`.match(/\S+/g) as string[];

/** These are also ordinary words, so a message must mark one as a field's name. */
const WORDS =
  /^(stop|user|store|seed|name|strict|include|metadata|reasoning|thinking|summary|context|display|detail|index|status|phase|refusal|effort|prediction)$/;
const MARK = "(?:^|['\"`.[]|(?:parameter|argument|field|key|property|supplied|model)s?:? |, )";

const UNSUPPORTED = anyOf(
  "unsupported|(not|n't) (\\w+ )?(support|allowed|permitted|enabled|available|accept)\\w*|deprecated",
  "unrecognized|unknown (parameter|name|field|argument)|extra(neous key|_forbidden)|unexpected (keyword|field|parameter)",
  "only [\\d.]+ is allowed|only the default",
);
const CONFLICT =
  /cannot both|only be set to|must be (set to )?\S+ (when|for|if)|only (allowed|supported|valid) (when|if|with)/i;
const UPPER_LIMIT = /less than|at most|<=|between|range|above max|be in \[/i;

/** The model's own output, or a schema that the caller wrote, can hold any name. */
const ABOUT_CONTENT = /tool call validation|failed.generation|(invalid|json) schema|\.parameters|input_schema/i;

/** The list that a path, or the first path in a message, leads into. */
const listOf = (text: string) => /\b(messages|input|contents|tools|system)[.[]/.exec(text)?.[1];

/** Matches a field's last step in any spelling: `top_p`, `topP`, `top-p`, `Top P`. */
function spellings(path: string): RegExp {
  const name = path.split(".").at(-1) ?? "";
  // Gemini has one word for both penalties.
  const words = name
    .replace(/(?=[A-Z])/g, "_")
    .replaceAll("_", "[_ -]?")
    .replace(/^\w+\[_ -\]\?Penalty$/, "($&|^penalty)");
  const before = WORDS.test(name) ? `(?:${MARK}|the (?=\\w+ (parameter|field)))` : "(?<![a-z_])";
  return new RegExp(`${before}${words}(?![a-z_]|\\.[a-z]| mode\\b)`, "i");
}

/** The optional fields of the request that the message names. */
function namedFields({ text, body }: Refusal): string[] {
  // A hint names a field that is not at fault.
  const blame = text.replace(/did you mean.*|\buse (\S+ instead|['"`]).*|supported (values|levels|types).*/is, "");
  const list = listOf(blame);
  const named = OPTIONAL.filter(
    (path) => (!list || listOf(path) === list) && spellings(path).test(blame) && valuesAt(body, path).length > 0,
  );
  // An object that is named together with its member only says where that is.
  const innermost = named.filter((path) => !named.some((other) => other.startsWith(`${path}.`)));
  const outsideLists = innermost.filter((path) => !listOf(path));
  return outsideLists.length > 0 ? outsideLists : innermost;
}

/** Takes out the optional fields that the provider does not take. */
export const dropFields: RepairRule = (refusal) => {
  const { text } = refusal;
  const fields = ABOUT_CONTENT.test(text) ? [] : namedFields(refusal);
  const drop = (refusedFields: string[], lasting: boolean): Repair => ({
    subject: refusedFields.join(", "),
    traits: { refusedFields },
    lasting,
  });
  if (fields.length === 0) return [];
  // Of two fields that exclude each other, one is enough.
  const separately = fields.toReversed().map((field) => drop([field], false));
  if (CONFLICT.test(text)) return separately;
  if (!UNSUPPORTED.test(text)) return UPPER_LIMIT.test(text) ? lowerTemperature(refusal, fields) : [];
  if (CONDITIONAL.test(text)) return separately;
  const isAlwaysRefused = (path: string) => !mayBlameValue(refusal, path) && !mayBlamePlace(refusal, path);
  return [drop(fields, fields.every(isAlwaysRefused) && !refusal.echoes(text.slice(-40)))];
};

/** Whether another value of the same field might be taken. */
function mayBlameValue({ text, body }: Refusal, path: string): boolean {
  const values = valuesAt(body, path);
  if (/only ([\d.]+ is allowed|the default)/i.test(text) && values.every((value) => typeof value === "number"))
    return false;
  const leadsInside = new RegExp(`${path.split(".").at(-1)}(\\.\\S|\\[)`).test(text);
  if (leadsInside || UNSUPPORTED.test(JSON.stringify(values))) return true;
  // This wording quotes the value of any field that it refuses. A name inside an object may still be what it means.
  if (/extra inputs are not permitted/i.test(text))
    return values.some((value) => typeof value === "object" && isQuotedIn(text, value));
  return /\bvalues?\b| > \d/i.test(text) || isQuotedIn(text, values);
}

function isQuotedIn(text: string, value: unknown): boolean {
  const numbers = numbersIn(text);
  return leavesOf(value).some((leaf) =>
    typeof leaf === "number" ? numbers.includes(leaf) : typeof leaf === "string" && leaf !== "" && text.includes(leaf),
  );
}

/** Whether the same field might be taken in another kind of message, tool or object than the caller has put it in. */
function mayBlamePlace({ text, body }: Refusal, path: string): boolean {
  const [head = "", ...steps] = path.split(".");
  if (steps.length === 0) return false;
  // As in "thinking.disabled.display".
  if (!listOf(path)) return text.includes(`.${asObject(body[head]).type}.`);
  // Each kind of block has its own rule for cache marks.
  if (path.endsWith("cache_control")) return true;
  const holders = asArray(body[head])
    .map(asObject)
    .filter((item) => valuesAt(item, steps.join(".")).length > 0);
  const isUsual = ({ role, type = "function" }: JsonObject) =>
    head === "tools" ? type === "function" : role === "assistant";
  return !holders.every(isUsual);
}

function lowerTemperature({ text, body }: Refusal, fields: readonly string[]): Repair[] {
  const [sent] = fields
    .filter((path) => path.endsWith("temperature"))
    .flatMap((path) => valuesAt(body, path).map(asNumber));
  if (sent === undefined) return [];
  const excluded = Number(/, ?([\d.]+)\)/.exec(text)?.[1] ?? Number.NaN);
  const limit = excluded <= sent ? excluded - 0.01 : Math.max(...numbersIn(text).filter((number) => number < sent));
  return limit >= 0.5
    ? [{ subject: "temperature", traits: { maxTemperature: limit }, lasting: !CONDITIONAL.test(text) }]
    : [];
}

import { describe, expect, test } from "vitest";
import { refusalOf } from "../../lib/conversion/repairs/repair.ts";
import { repairsFor } from "../../lib/conversion/repairs/rules.ts";
import { UNKNOWN_MODEL } from "../../lib/models/families.ts";
import { readFailure } from "../../lib/protocols/shared/failure.ts";

const BODY = {
  messages: [
    { role: "user", content: "Hello" },
    { role: "assistant", content: "Hi", reasoning_content: "Greet." },
  ],
  tools: [{ type: "function", function: { name: "tide", strict: true } }],
  max_tokens: 128_000,
  temperature: 1.8,
  top_p: 0.9,
  presence_penalty: 0.5,
  reasoning_effort: "xhigh",
  stop: ["END"],
  store: false,
  prompt_cache_key: "conversation-key",
};

/** The first repair for an error, which is a message or a whole body. */
function first(error, changes = {}) {
  const body = JSON.stringify(typeof error === "string" ? { error: { message: error } } : error);
  const failure = readFailure({ status: 400, headers: {}, body }, 0);
  const [repair] = repairsFor(refusalOf(failure, { body: JSON.stringify({ ...BODY, ...changes }) }, UNKNOWN_MODEL));
  return repair && { ...repair.traits, ...(repair.protocol && { protocol: repair.protocol }), lasting: repair.lasting };
}

const refused = (...refusedFields) => ({ refusedFields });
const cap = (maxOutputTokens) => ({ maxOutputTokens });
const extra = (...loc) => ({ loc: ["body", ...loc], msg: "Extra inputs are not permitted" });

describe("a refusal that holds for every request is repaired and remembered", () => {
  test.each([
    [
      "`max_tokens` must be less than or equal to `16384`, the maximum value for `max_tokens` is less than the `context_window` for this model",
      cap(16_384),
    ],
    ["<400> InternalError.Algo.InvalidParameter: Range of max_tokens should be [1, 8192]", cap(8192)],
    ["Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", cap(8192)],
    ["invalid params, model[MiniMax-M3] does not support max tokens > 40000 (2013)", cap(40_000)],
    [
      "max_tokens is too large: 128000. This model supports at most 16384 completion tokens, whereas you provided 128000.",
      cap(16_384),
    ],
    [
      "max_tokens: 128000 > 4096, which is the maximum allowed number of output tokens for claude-3-5-sonnet-20240620",
      cap(4096),
    ],
    [
      "max_tokens (128000) exceeds model's maximum output tokens (65,536) for model deepseek-v4-flash:0731",
      cap(65_536),
    ],
    ["Input validation error: `max_new_tokens` must be <= 2048. Given: 128000", cap(2048)],
    [
      "The maximum tokens you requested exceeds the model limit of 8192. Try again with a maximum tokens value that is lower than 8192.",
      cap(8192),
    ],
    [
      "it has a maxOutputTokens value of 128000 but the supported range is from 1 (inclusive) to 65537 (exclusive).",
      cap(65_536),
    ],
    [
      "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
      refused("max_tokens"),
    ],
    [
      "Unsupported value: 'temperature' does not support 1.8 with this model. Only the default (1) value is supported.",
      refused("temperature"),
    ],
    ["invalid top_p: only 0.95 is allowed for this model", refused("top_p")],
    ["Unrecognized request arguments supplied: prompt_cache_key, store", refused("prompt_cache_key", "store")],
    ["property 'store' is unsupported, did you mean 'stop'?", refused("store")],
    [
      "'messages.1' : for 'role:assistant' the following must be satisfied[('messages.1' : property 'reasoning_content' is unsupported)]",
      refused("messages.reasoning_content"),
    ],
    [{ object: "error", message: { detail: [extra("store"), extra("top_p")] } }, refused("top_p", "store")],
    [{ detail: [extra("tools", 0, "function", "strict")] }, refused("tools.function.strict")],
    [
      { code: "invalid-argument", error: "Model grok-4.6 does not support parameter presencePenalty." },
      refused("presence_penalty"),
    ],
    ["Argument not supported on this model: stop", refused("stop")],
    ['Invalid JSON payload received. Unknown name "store": Cannot find field.', refused("store")],
    ["reasoning_effort is not enabled for this model", refused("reasoning_effort")],
    [
      { detail: [{ loc: ["body", "temperature"], msg: "Input should be less than or equal to 1.5" }] },
      { maxTemperature: 1.5 },
    ],
    ["`reasoning_effort` must be one of `low`, `medium`, or `high`", { efforts: ["low", "medium", "high"] }],
    [
      "This model does not support effort level 'xhigh'. Supported levels: high, low, max.",
      { efforts: ["low", "high", "max"] },
    ],
    ['"llama3.2" does not support thinking', { reasoningControls: [], efforts: [], reasonsByDefault: false }],
    ["Reasoning is mandatory for this endpoint and cannot be disabled.", { reasoningOff: "never" }],
    ["The `reasoning_content` in the thinking mode must be passed back to the API.", { reasoningReplay: true }],
    [
      "Function tools with reasoning_effort are not supported for m in /v1/chat/completions.",
      { protocol: "openai-responses" },
    ],
    ['model "m" is not accessible via the /chat/completions endpoint', { protocol: "openai-responses" }],
    ["Requests with max_tokens > 4096 must have stream=true", { streams: true }],
    ["parameter.enable_thinking must be set to false for non-streaming calls", { streams: true }],
    ["This model doesn't support tool use in streaming mode.", { streams: false }],
    [
      "Thinking is not enabled for models/gemma-3-27b-it",
      { reasoningControls: [], efforts: [], reasonsByDefault: false },
    ],
    [
      "The thinking budget 31999 is invalid. Please choose a value between 0 and 24576.",
      { minBudget: 1, maxBudget: 24_576 },
    ],
    ["Budget 0 is invalid. This model only works in thinking mode.", { reasoningOff: "never" }],
    ["The value of the enable_thinking parameter is restricted to True.", { reasoningOff: "never" }],
    ['"thinking.type.disabled" is not supported for this model.', { reasoningOff: "never" }],
    ['"thinking.type.enabled" is not supported for this model.', { reasoningControls: ["effort"] }],
    [
      "adaptive thinking is not supported on this model",
      { reasoningControls: ["budget"], efforts: [], reasonsByDefault: false },
    ],
    ["json mode cannot be combined with tool/function calling", { formatWithTools: false }],
    ["Conversation blocks and tool result blocks cannot be provided in the same turn.", { userAfterResult: false }],
    ["The last message of deepseek-reasoner must be a user message", { prefill: false }],
    ["System message must be at the beginning.", { systemMessages: false }],
    ["Unexpected role 'user' after role 'tool'", { userAfterResult: false }],
    ["Tool call id was toolu_01 but must be a-z, A-Z, 0-9, with a length of 9.", { shortCallIds: true }],
    ["Thinking mode does not support this tool_choice", { forcedTools: "without-reasoning" }],
    ["this model does not support image input (ref: b8bd630e)", { unreadableMedia: ["image"] }],
    ["No endpoints found that support image input", { unreadableMedia: ["image"] }],
    ["Invalid content type. image_url is only supported by certain models.", { unreadableMedia: ["image"] }],
    ["This model doesn't support documents.", { unreadableMedia: ["file"] }],
    ["audio input is not supported - hint: provide the mmproj", { unreadableMedia: ["audio"] }],
  ])("%j", (error, learned) => expect(first(error)).toEqual({ ...learned, lasting: true }));
});

describe("a refusal that depends on the request is repaired and forgotten", () => {
  test.each([
    [
      "This model's maximum context length is 131072 tokens. However, you requested 228000 tokens (100000 in the messages, 128000 in the completion).",
      cap(31_072),
    ],
    [
      "'max_tokens' is too large: 128000. This model's maximum context length is 64001 tokens and your request has 24235 input tokens (128000 > 64001 - 24235).",
      cap(39_766),
    ],
    [
      "This model's maximum context length is 131072 tokens. However, you requested 128000 output tokens and your prompt contains at least 3073 input tokens.",
      cap(32_000),
    ],
    [
      "input length and `max_tokens` exceed context limit: 188240 + 128000 > 200000, decrease input length",
      cap(11_760),
    ],
    [
      "This endpoint's maximum context length is 200000 tokens. However, you requested about 318000 tokens (150000 of text input, 40000 of tool input, 128000 in the output).",
      cap(10_000),
    ],
    ["Your request exceeded model token limit: 262144 (requested: 270000)", cap(120_144)],
    ["max_completion_tokens [128000] must be greater than thinking_budget [131072]", { thinkingBudget: 96_000 }],
    ["The thinking_budget parameter must be a positive integer and not greater than 38912", { thinkingBudget: 38_912 }],
    [
      "The thinking_budget parameter must be a positive integer and not greater than 0",
      refused("enable_thinking", "thinking_budget", "reasoning_effort"),
    ],
    ["Your organization must be verified to generate reasoning summaries.", refused("reasoning.summary")],
    ["Your organization must be verified to stream this model.", { streams: false }],
    ["This model doesn't support the toolConfig.toolChoice.tool field.", { toolChoices: ["none", "auto", "required"] }],
    ["This model doesn't support the outputConfig field.", { structuredOutput: false }],
    ["Multimodal function responses are not supported for this model.", { resultMedia: false }],
    ["You invoked an unsupported model or your request did not allow prompt caching.", { cacheMarks: false }],
    ["`temperature` and `top_p` cannot both be specified for this model.", refused("top_p")],
    ["`temperature` is not supported when thinking is enabled.", refused("temperature")],
    ["prompt_cache_key 'conversation-key' is not allowed", refused("prompt_cache_key")],
    ["`reasoning_effort` must be one of `none` or `default`", refused("reasoning_effort")],
    ["This response_format type is unavailable now", { structuredOutput: false }],
  ])("%j", (error, learned) => expect(first(error)).toEqual({ ...learned, lasting: false }));

  test.each([
    ["bad stop: 'stop' is not supported", { stop: ["'stop' is not supported"] }],
    ["Invalid user 'system message must be first'", { user: "system message must be first" }],
    ["Invalid tool: does not support image input", { tools: [{ name: "does not  support IMAGE input" }] }],
    ["max_tokens must be at most 2000", { top_k: 2000 }],
  ])("and so is the caller's own text in %j", (error, changes) => expect(first(error, changes).lasting).toBe(false));
});

describe("what a caller can bring about is repaired, and not remembered", () => {
  const marked = { type: "thinking", thinking: "Hm.", cache_control: { type: "ephemeral" } };

  test.each([
    ["Unknown parameter: 'stream_options.1 temperature'.", { stream_options: { "1 temperature": 1 } }],
    ["output_config._: Extra inputs are not permitted", { output_config: { _: 1 } }],
    ["thinking.disabled.display: Extra inputs are not permitted", { thinking: { type: "disabled", display: "full" } }],
    [
      "messages.0.content.0.thinking.cache_control: Extra inputs are not permitted",
      { messages: [{ role: "assistant", content: [marked] }] },
    ],
    [
      "'messages.0' : property 'reasoning_content' is unsupported",
      { messages: [{ role: "user", content: "Hello", reasoning_content: "Greet." }] },
    ],
    ["Unknown parameter: 'tools[0].strict'.", { tools: [{ type: "web_search", strict: true }] }],
    ["Invalid 'tool_choice': there is no function 'thinking'", {}],
    ["Invalid value for reasoning.summary: 'cannot be disabled'", { reasoning: { summary: "cannot be disabled" } }],
    ["Invalid user: effort must be one of low", { user: "effort must be one of low" }],
    ["Invalid user: temperature at most 0.6", { user: "temperature at most 0.6" }],
    ["The web_search tool is only supported in v1/responses", {}],
    ["Unexpected message role.", {}],
    ["SVG images are not supported.", {}],
    ["Encrypted PDFs are not supported", {}],
    ["This model does not support images over 5 MB", {}],
    ["Images are not supported above 8000 pixels", {}],
  ])("%j", (error, changes) => expect(first(error, changes).lasting).toBe(false));

  test("also in words that the request spells with escapes", () => {
    const failure = readFailure({ status: 400, headers: {}, body: "Bad name: system message must be first, a" }, 0);
    const body = '{"user":"\\u0073ystem message must be first, and so on"}';
    expect(repairsFor(refusalOf(failure, { body }, UNKNOWN_MODEL))).toMatchObject([{ lasting: false }]);
  });
});

test.each([
  [{ detail: [extra("max_tokens")] }, {}, refused("max_tokens")],
  [
    "This model does not support the effort parameter.",
    { output_config: { effort: "low" } },
    refused("output_config.effort"),
  ],
  ['"top_p" is not supported for this model. Use "temperature" and "stop" to steer it.', {}, refused("top_p")],
  ["Error code: 400 - max_tokens is too large", {}, cap(4096)],
  [
    "Unexpected reasoning effort high. Supported types are xhigh (default), medium, and low.",
    { reasoning_effort: "high" },
    { efforts: ["low", "medium", "xhigh"] },
  ],
  [
    "Unknown name \"thinkingLevel\" at 'generation_config.thinking_config': Cannot find field.",
    { reasoning_effort: undefined, generationConfig: { thinkingConfig: { thinkingLevel: "low" } } },
    refused("generationConfig.thinkingConfig.thinkingLevel"),
  ],
  [
    "This model doesn't support the image content block that you provided.",
    {},
    { unreadableMedia: ["image"], lasting: true },
  ],
])("%j changes only what it blames", (error, changes, repair) => expect(first(error, changes)).toMatchObject(repair));

test.each([
  "This model's maximum context length is 8192 tokens. However, you requested 140000 tokens (12000 in the messages, 128000 in the completion).",
  "prompt is too long: 3333404 tokens > 200000 maximum",
  "Range of input length should be [1, 129024]",
  "Invalid 'max_tokens': integer below minimum value. Expected a value >= 1, but got 0 instead.",
  "`max_tokens` must be greater than `thinking.budget_tokens`.",
  "Request too large for model m on tokens per minute (TPM): Limit 8000, Requested 70000, max_tokens",
  "Tool call validation failed: additionalProperties 'temperature' not allowed",
  "Unknown name \"temperature\" at 'tools[0].function_declarations[0].parameters'",
  "Invalid image data.",
  "The model does not support image format bmp",
  "Images are not supported in tool messages",
  "The tool call is not supported.",
  "The user is not allowed to stop here.",
  "Unsupported parameter: 'seed'",
  "temperature must be a number",
])("%j suggests no repair", (error) => expect(first(error)).toBeUndefined());

import { spelling } from "./catalogue.ts";
import { type ModelTraits, mergeTraits } from "./traits.ts";

/** The traits of a model of no known family. They change little in a request, and leave the checks to the provider. */
export const UNKNOWN_MODEL: ModelTraits = {
  reasoningControls: ["effort"],
  efforts: ["low", "medium", "high"],
  minBudget: 1024,
  maxBudget: 128_000,
  reasoningOff: "omit",
  reasonsByDefault: true,
  signedToolLoops: false,
  reasoningReplay: false,
  signedCalls: false,
  sampling: "free",
  samplingWhileReasoning: true,
  maxTemperature: 2,
  needsOutputCap: false,
  outputCapField: "max_tokens",
  forcedTools: "always",
  prefill: true,
  cacheMarks: false,
  structuredOutput: true,
  formatWithTools: true,
  resultMedia: true,
  unreadableMedia: [],
  reasoningWithTools: true,
  toolChoices: ["none", "auto", "required", "tool"],
  instructions: true,
  developerRole: true,
  shortCallIds: false,
  richTools: true,
  userAfterResult: true,
  checksSchemas: false,
  refusedFields: [],
  claude: false,
  openai: false,
};

type Traits = Partial<ModelTraits>;

const NO_REASONING: Traits = { reasoningControls: [], efforts: [], reasonsByDefault: false };

const CLAUDE_4: Traits = {
  reasoningControls: ["budget"],
  efforts: [],
  reasoningOff: "explicit",
  reasonsByDefault: false,
  signedToolLoops: true,
  sampling: "exclusive",
  samplingWhileReasoning: false,
  maxTemperature: 1,
  maxOutputTokens: 64_000,
  forcedTools: "without-budget",
  cacheMarks: true,
  systemMessages: false,
  claude: true,
};
const CLAUDE_3: Traits = { ...CLAUDE_4, ...NO_REASONING, sampling: "free", structuredOutput: false };
const CLAUDE_4_6: Traits = {
  ...CLAUDE_4,
  reasoningControls: ["effort", "budget"],
  efforts: ["low", "medium", "high", "max"],
  maxOutputTokens: 128_000,
  prefill: false,
};
const CLAUDE_4_7: Traits = {
  ...CLAUDE_4_6,
  reasoningControls: ["effort"],
  efforts: ["low", "medium", "high", "xhigh", "max"],
  sampling: "none",
};
const CLAUDE_5: Traits = { ...CLAUDE_4_7, reasonsByDefault: true, systemMessages: true };

const OPENAI: Traits = { openai: true, systemMessages: true, outputCapField: "max_completion_tokens" };
const GPT_4: Traits = { ...OPENAI, ...NO_REASONING };
const O_SERIES: Traits = { ...OPENAI, reasoningOff: "never", sampling: "none" };
const GPT_5: Traits = { ...O_SERIES, maxOutputTokens: 128_000 };
const GPT_5_1: Traits = {
  ...GPT_5,
  reasoningOff: "explicit",
  reasonsByDefault: false,
  sampling: "free",
  samplingWhileReasoning: false,
};

const GEMINI: Traits = {
  maxOutputTokens: 65_536,
  maxBudget: 32_768,
  minBudget: 128,
  reasoningOff: "never",
  prefill: false,
  formatWithTools: false,
  resultMedia: false,
};
const GEMINI_2_5: Traits = { ...GEMINI, reasoningControls: ["budget"], efforts: [] };
const GEMINI_2_5_FLASH: Traits = { ...GEMINI_2_5, minBudget: 1, maxBudget: 24_576, reasoningOff: "explicit" };
const GEMINI_3: Traits = {
  ...GEMINI,
  reasoningControls: ["effort", "budget"],
  signedCalls: true,
  formatWithTools: true,
  resultMedia: true,
};

/** DeepSeek's own API has JSON mode, and refuses a schema. */
const DEEPSEEK: Traits = { structuredOutput: false };

/**
 * What no catalogue has: the rules of each family, and the limits of models that are too old or too new for one.
 * The first match wins. A vendor's old models come first and its bare name last, so that a model
 * newer than this table behaves as the newest one in it. Dots in ids are read as dashes.
 */
const FAMILIES: readonly (readonly [RegExp, Traits])[] = [
  [/claude-3-7/, { ...CLAUDE_4, sampling: "free", structuredOutput: false }],
  [/claude-3-5/, { ...CLAUDE_3, maxOutputTokens: 8192 }],
  [/claude-(3|v?2|instant)/, { ...CLAUDE_3, maxOutputTokens: 4096 }],
  [/claude-opus-4-5/, { ...CLAUDE_4, efforts: ["low", "medium", "high"] }],
  [/claude-\w+-4-5/, CLAUDE_4],
  [/claude-\w+-4-6/, CLAUDE_4_6],
  [/claude-\w+-4-([7-9]|\d\d\b)/, CLAUDE_4_7],
  [/claude-opus-4/, { ...CLAUDE_4, maxOutputTokens: 32_000, structuredOutput: false }],
  [/claude-sonnet-4/, { ...CLAUDE_4, structuredOutput: false }],
  [/claude-(opus|sonnet)-5(?!-\d\d?\b)|claude-haiku-5/, CLAUDE_5],
  [/claude/, { ...CLAUDE_5, reasoningOff: "never", forcedTools: "never" }],

  [/gpt-oss/, { reasoningOff: "never" }],
  [/gpt-(4o|4-1\b|audio|5[-\d]*-chat)/, { ...GPT_4, maxOutputTokens: 16_384 }],
  [/gpt-(35?|4)\b/, { ...NO_REASONING, maxOutputTokens: 4096, structuredOutput: false }],
  [/(^|[/:])o[134]\b/, { ...O_SERIES, maxOutputTokens: 100_000 }],
  [/gpt-5-pro/, { ...GPT_5, efforts: ["high"] }],
  [/gpt-5(-\d)?-(codex|pro)/, GPT_5],
  [/gpt-5-[1-4]\b/, GPT_5_1],
  [/gpt-5-([5-9]|\d\d)\b/, { ...GPT_5_1, reasonsByDefault: true }],
  [/gpt-5\b/, { ...GPT_5, efforts: ["minimal", "low", "medium", "high"] }],
  [/(^|[/:-])gpt-(\d|[a-z]{4})/, { ...GPT_5_1, reasonsByDefault: true, reasoningOff: "never" }],

  [/gemini-(1\b|2-0)/, { ...GEMINI, ...NO_REASONING, maxOutputTokens: 8192 }],
  [/gemini-2-5-flash-lite/, { ...GEMINI_2_5_FLASH, minBudget: 512, reasonsByDefault: false }],
  [/gemini-2-5-flash/, GEMINI_2_5_FLASH],
  [/gemini-2-5/, GEMINI_2_5],
  [/gemini-3-pro/, { ...GEMINI_3, efforts: ["low", "high"] }],
  [/gemini/, GEMINI_3],

  [/deepseek-chat/, { ...DEEPSEEK, ...NO_REASONING }],
  [
    /deepseek/,
    { ...DEEPSEEK, efforts: ["low", "medium", "high", "max"], reasoningReplay: true, forcedTools: "without-reasoning" },
  ],
  [/kimi-k2-(instruct|0\d{3})/, { ...NO_REASONING, maxTemperature: 1 }],
  [/kimi/, { reasoningReplay: true, forcedTools: "without-reasoning", maxTemperature: 1 }],
  [/glm-/, { maxTemperature: 1 }],
  [/amazon-nova-(micro|lite|pro|premier)/, { ...NO_REASONING, maxTemperature: 1, maxOutputTokens: 10_000 }],
  // At its high effort it refuses an output cap and sampling settings.
  [/amazon-nova-2/, { efforts: ["low", "medium"], reasonsByDefault: false, maxTemperature: 1 }],
  [/llama-?[2-4]|gemma-?[1-3]|mixtral|ministral|codestral|mistral-large|non-reasoning/, NO_REASONING],
];

/** A model's family, with each of the `overrides` over the last. It is `UNKNOWN_MODEL` itself if nothing is known. */
export function traitsOf(model: string, ...overrides: readonly (Traits | undefined)[]): ModelTraits {
  const id = spelling(model);
  return mergeTraits(UNKNOWN_MODEL, FAMILIES.find(([pattern]) => pattern.test(id))?.[1], ...overrides);
}

import { asEffort, EFFORTS } from "../../canonical/request.ts";
import { outputCapOf } from "../../protocols/openai-chat/decode-request.ts";
import { DERIVED_SHARE } from "../reasoning/fit.ts";
import { anyOf, CONDITIONAL, NOT, numbersIn, onWords, type Repair, type RepairRule, valuesAt } from "./repair.ts";

const EFFORT_FIELDS = [
  ...["reasoning_effort", "reasoning.effort", "output_config.effort"],
  "generationConfig.thinkingConfig.thinkingLevel",
];

const NAMES_EFFORT = /effort|reasoning value|thinking.?level|input should be '(none|minimal|low)'/i;
const LISTS_LEVELS = /(?:one of|must be|should be|(?<!un)supported (?:values|levels|types)|\bexpected)(.*)/is;

/** Fits an effort to the levels that the provider lists, or avoids the one that it names. */
const fitEffort: RepairRule = ({ text, body, traits }) => {
  const [field] = EFFORT_FIELDS.filter((path) => valuesAt(body, path).length > 0);
  if (!field || !NAMES_EFFORT.test(text) || CONDITIONAL.test(text)) return [];
  const sent = String(valuesAt(body, field)[0]).toLowerCase();
  // Any other word is the caller's own, and the message may be quoting it.
  if (sent !== "none" && !asEffort(sent)) return [];
  const has = (words: string, level: string) => new RegExp(`(?<![a-z])${level}(?![a-z_])`, "i").test(words);
  const listed = LISTS_LEVELS.exec(text)?.[1]?.replace(/\b(got|received|input)\b.*/is, "");
  if (listed === undefined && !has(text, sent)) return [];

  const repair = (learned: Repair["traits"], lasting = true): Repair => ({ subject: field, traits: learned, lasting });
  const leftOut = repair({ refusedFields: [field] }, false);
  if (sent === "none") return [repair({ reasoningOff: "never" }), leftOut];
  const efforts =
    listed === undefined
      ? traits.efforts.filter((level) => level !== sent)
      : EFFORTS.filter((level) => has(listed, level));
  return efforts.length > 0 ? [repair({ efforts }), leftOut] : [leftOut];
};

/** Fits a budget to the range that Gemini names. */
const fitBudget: RepairRule = ({ text, echoes }) => {
  const [words, least, most] = /thinking.budget.{0,80}(?:between|from) (\d+) (?:and|to) (\d+)/i.exec(text) ?? [];
  if (!words) return [];
  const traits = { minBudget: Math.max(Number(least), 1), maxBudget: Number(most) };
  return [{ subject: "thinking budget", traits, lasting: !echoes(words) }];
};

/** Alibaba has a budget even for a request that sets none, and refuses an output cap that is not above it. */
const fitAlibabaBudget: RepairRule = ({ text, body }) => {
  const repair = (traits: Repair["traits"]): Repair => ({ subject: "thinking budget", traits, lasting: false });
  const cap = outputCapOf(body);
  // A reseller may pass on an effort and no budget.
  if (cap && /must be greater than thinking_budget/.test(text))
    return [repair({ thinkingBudget: Math.floor(cap * DERIVED_SHARE) }), repair({ efforts: ["low"] })];
  const [most] = numbersIn(/thinking_budget .{0,60} not greater than (.*)/.exec(text)?.[1] ?? "");
  if (most === undefined) return [];
  const withoutThinking = { refusedFields: ["enable_thinking", "thinking_budget", "reasoning_effort"] };
  return [repair(most > 0 ? { thinkingBudget: most } : withoutThinking)];
};

/** For refusals of reasoning, and of the way in which it is steered. */
export const REASONING_RULES: readonly RepairRule[] = [
  onWords(
    "reasoning",
    anyOf(
      `${NOT} (thinking|reasoning)(?![\\w.]| (effort|level|budget|mode))`,
      `(^|because )thinking is ${NOT}(?! (with|when|in|for (?!models/|this model)))`,
    ),
    {
      traits: { reasoningControls: [], efforts: [], reasonsByDefault: false },
    },
  ),
  onWords(
    "reasoning",
    anyOf(
      "(reasoning|thinking).{0,50}(is mandatory|cannot be (disabled|turned off))",
      `only works in thinking mode|setting thinking_budget to 0|type.disabled. is ${NOT}|enable_thinking.{0,20}restricted to true`,
    ),
    {
      traits: { reasoningOff: "never" },
    },
  ),
  onWords("reasoning_content", /reasoning_content.{0,40}(must be passed back|is missing)/i, {
    traits: { reasoningReplay: true },
  }),
  onWords("reasoning", anyOf(`adaptive thinking is ${NOT}|thinking.{0,20}input tag .adaptive`), {
    traits: { reasoningControls: ["budget"], efforts: [], reasonsByDefault: false },
  }),
  onWords("reasoning", anyOf(`thinking.type.enabled. is ${NOT}`), { traits: { reasoningControls: ["effort"] } }),
  fitEffort,
  fitBudget,
  fitAlibabaBudget,
];

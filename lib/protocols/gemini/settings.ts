import { asEffort, type Reasoning } from "../../canonical/request.ts";
import type { ToolChoice } from "../../canonical/tools.ts";
import { asNumber, asString, type JsonObject } from "../../json/value.ts";
import { field, listOf } from "./proto-json.ts";

// The two settings that conversion and passthrough both read and write.

/** The budget that leaves the amount of thinking to the model. */
const DYNAMIC_BUDGET = -1;

export function readThinking(config: unknown): Reasoning | undefined {
  const budget = asNumber(field(config, "thinkingBudget"));
  const level = asString(field(config, "thinkingLevel"))?.toLowerCase();
  const effort = asEffort(level);
  const visible = field(config, "includeThoughts");
  const reasoning: Reasoning = {
    // A level asks for thinking, except that the lowest is the nearest that Gemini 3 has to none.
    ...(effort && effort !== "minimal" && { enabled: true }),
    ...(budget !== undefined && { enabled: budget !== 0 }),
    ...(budget !== undefined && budget > 0 && { budgetTokens: budget }),
    ...(effort && { effort }),
    ...(typeof visible === "boolean" && { visible }),
  };
  return Object.keys(reasoning).length > 0 ? reasoning : undefined;
}

/** Sets a thinking budget or a level, never both, since Gemini refuses the two together. */
export function thinkingAmount({ enabled, budgetTokens, effort }: Reasoning): JsonObject {
  const thinkingLevel = enabled === false || budgetTokens !== undefined ? undefined : effort?.toUpperCase();
  if (thinkingLevel || enabled === undefined) return { thinkingBudget: undefined, thinkingLevel };
  return { thinkingBudget: enabled ? (budgetTokens ?? DYNAMIC_BUDGET) : 0, thinkingLevel };
}

export function readToolChoice(config: unknown): ToolChoice | undefined {
  const names = listOf(field(config, "allowedFunctionNames")).filter((name) => typeof name === "string");
  const narrowing = names.length > 0 ? { allowed: names.map((name) => ({ name })) } : undefined;
  const [first] = names;
  switch (asString(field(config, "mode"))?.toUpperCase()) {
    case "NONE":
      return { type: "none" };
    case "ANY":
      return first && names.length === 1 ? { type: "tool", name: first } : { type: "required", ...narrowing };
    case "AUTO":
    case "VALIDATED":
      return { type: "auto", ...narrowing };
    default:
      return narrowing && { type: "auto", ...narrowing };
  }
}

export function callingConfig(choice: ToolChoice): JsonObject {
  if (choice.type === "none") return { mode: "NONE", allowedFunctionNames: undefined };
  if (choice.type === "tool") return { mode: "ANY", allowedFunctionNames: [choice.name] };
  const allowedFunctionNames = choice.allowed?.map(({ name }) => name);
  // AUTO takes no list of names.
  const free = allowedFunctionNames ? "VALIDATED" : "AUTO";
  return { mode: choice.type === "required" ? "ANY" : free, allowedFunctionNames };
}

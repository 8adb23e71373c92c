import type { Adjustments } from "../../canonical/adjustments.ts";
import { EFFORTS, type Effort, type Reasoning } from "../../canonical/request.ts";
import type { ModelTraits } from "../../models/traits.ts";

const BUDGET: Record<Effort, number> = {
  minimal: 1024,
  low: 2048,
  medium: 8192,
  high: 24_576,
  xhigh: 32_768,
  max: 49_152,
};

/** A budget that the gateway derives leaves a quarter of the output cap to the answer. */
export const DERIVED_SHARE = 0.75;

export interface ReasoningTarget {
  readonly traits: ModelTraits;
  /** What the protocol can express. */
  readonly controls: ModelTraits["reasoningControls"];
  readonly adjustments: Adjustments;
}

/** Turns what the caller asked for into the one concrete setting that the model takes. */
export function fitReasoning(
  asked: Reasoning | undefined,
  outputCap: number | undefined,
  target: ReasoningTarget,
): Reasoning | undefined {
  if (!asked) return undefined;
  const { traits, adjustments } = target;
  if (traits.reasoningControls.length === 0 || target.controls.length === 0) {
    const reason = "the model takes no reasoning settings";
    if (asked.enabled || asked.visible) adjustments.dropped("reasoning", reason);
    else if (asked.effort) adjustments.dropped("effort", reason);
    return undefined;
  }
  if (asked.enabled === false) return reasoningOff(asked, target);

  const controls = sharedControls(target);
  const byBudget = controls.includes("budget") && (asked.budgetTokens !== undefined || !controls.includes("effort"));
  if (byBudget) return withBudget(asked, outputCap ?? traits.maxOutputTokens, target);
  // Claude shows its thinking only where a request turns it on, even if it thinks anyway.
  const shown = asked.visible && traits.claude && traits.reasonsByDefault;
  const { budgetTokens, effort, ...rest } = shown ? { ...asked, enabled: true } : asked;
  if (effort && budgetTokens !== undefined) adjustments.dropped("budgetTokens", "the model takes an effort instead");
  if (effort) return { ...rest, effort: allowedEffort(effort, target) };
  return budgetTokens === undefined ? rest : { ...rest, effort: nearestEffort(effortFor(budgetTokens), traits) };
}

export function reasoningOff(asked: Reasoning, target: ReasoningTarget): Reasoning | undefined {
  const { traits, adjustments } = target;
  switch (traits.reasoningOff) {
    case "explicit":
      return { enabled: false, effort: separateEffort(asked, target) };
    case "omit":
      if (traits.reasonsByDefault) adjustments.dropped("reasoning", "the model is not known to have an off switch");
      if (asked.effort) adjustments.dropped("effort", "the model takes no effort with this reasoning setting");
      return undefined;
    case "never":
      adjustments.changed("reasoning", "the model always reasons, so it got its lowest setting");
      return sharedControls(target).includes("effort")
        ? { enabled: true, effort: nearestEffort("minimal", traits) }
        : { enabled: true, budgetTokens: traits.minBudget };
  }
}

/**
 * The controls that both the model and the protocol have. If there are none, as with an older Claude behind Chat, the
 * protocol's are used and the provider translates.
 */
function sharedControls({ traits, controls }: ReasoningTarget) {
  const shared = traits.reasoningControls.filter((control) => controls.includes(control));
  return shared.length > 0 ? shared : controls;
}

function withBudget(asked: Reasoning, cap = Infinity, target: ReasoningTarget): Reasoning | undefined {
  const { traits, adjustments } = target;
  const { enabled, visible, budgetTokens } = asked;
  const unsteered = budgetTokens === undefined && asked.effort === undefined;
  if (unsteered && traits.reasonsByDefault) return asked;
  // An effort alone does not turn reasoning on.
  if (!enabled && budgetTokens === undefined && !traits.reasonsByDefault) {
    const effort = separateEffort(asked, target);
    return effort && { effort };
  }

  const wanted = budgetTokens ?? BUDGET[asked.effort ?? "medium"];
  const room = budgetTokens !== undefined && budgetTokens < cap ? budgetTokens : Math.floor(cap * DERIVED_SHARE);
  const budget = Math.max(traits.minBudget, Math.min(wanted, room, traits.maxBudget));
  if (budget >= cap) {
    adjustments.changed("reasoning", "the output cap leaves no room to reason");
    return reasoningOff({}, target);
  }
  if (budget !== wanted && !unsteered) {
    adjustments.changed(
      budgetTokens === undefined ? "effort" : "budgetTokens",
      "fitted to the model and the output cap",
    );
  }
  const effort = budgetTokens === undefined ? undefined : separateEffort(asked, target);
  return { enabled: true, budgetTokens: budget, visible, effort };
}

/** Claude's effort steers the whole reply, so it can stand beside a budget, or without reasoning. */
function separateEffort({ effort }: Reasoning, target: ReasoningTarget): Effort | undefined {
  if (!effort) return undefined;
  const { traits, controls, adjustments } = target;
  if (traits.claude && traits.efforts.length > 0 && controls.includes("budget")) return allowedEffort(effort, target);
  adjustments.dropped("effort", "the model takes no effort with this reasoning setting");
  return undefined;
}

function allowedEffort(effort: Effort, { traits, adjustments }: ReasoningTarget): Effort {
  const allowed = nearestEffort(effort, traits);
  if (allowed !== effort) adjustments.changed("effort", `the model's nearest level is ${allowed}`);
  return allowed;
}

/** The model's level that is nearest to `effort`. A tie goes to the higher level. */
function nearestEffort(effort: Effort, { efforts }: ModelTraits): Effort {
  const distance = (level: Effort) => Math.abs(EFFORTS.indexOf(level) - EFFORTS.indexOf(effort) - 0.1);
  const levels: readonly Effort[] = efforts.length > 0 ? efforts : ["low", "medium", "high"];
  return levels.reduce((best, level) => (distance(level) < distance(best) ? level : best));
}

function effortFor(budget: number): Effort {
  if (budget <= 2 * BUDGET.low) return "low";
  return budget <= 2 * BUDGET.medium ? "medium" : "high";
}

import type { CallerKey, KeyLimits } from "../config/settings.ts";
import { type PayerId, type Period, teamPayer } from "../store/spend.ts";

/** A key or its team. A request must pass the limits of each, and is charged to each. */
export interface Payer {
  readonly kind: "key" | "team";
  readonly name: string;
  readonly id: PayerId;
  readonly limits: KeyLimits;
}

const NO_LIMITS: KeyLimits = {};

export function payersOf({ name, limits = NO_LIMITS, team }: CallerKey): Payer[] {
  const key: Payer = { kind: "key", name, id: name, limits };
  if (!team) return [key];
  return [key, { kind: "team", name: team.name, id: teamPayer(team.name), limits: team.limits ?? NO_LIMITS }];
}

/** How a refusal begins. */
export const subjectOf = ({ kind, name }: Payer) => (kind === "key" ? "The gateway key" : `The team "${name}"`);

export interface Budget {
  readonly period: Period;
  /** In US dollars. */
  readonly budget: number;
}

export const PERIODIC = { day: "daily", month: "monthly" } as const;

/** The longer period comes first, since its refusal lasts longer. */
export const budgetsOf = ({ limits }: Pick<Payer, "limits">): Budget[] =>
  (["month", "day"] as const).flatMap((period) => {
    const budget = limits[`${PERIODIC[period]}Budget`];
    return budget === undefined ? [] : { period, budget };
  });

export const hasBudget = (key: CallerKey) => payersOf(key).some((payer) => budgetsOf(payer).length > 0);

/** When the period that `time` falls in ends. */
export function renewalOf(period: Period, time: number): Date {
  const date = new Date(time);
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()];
  return new Date(period === "day" ? Date.UTC(year, month, date.getUTCDate() + 1) : Date.UTC(year, month + 1));
}

export const hasLimits = (key: CallerKey) => Boolean(key.limits ?? key.team?.limits);

import type { RoutingSettings } from "../config/settings.ts";
import type { Candidate } from "./catalog.ts";
import {
  activeCooldown,
  type Cooldown,
  type Cooldowns,
  SHORTAGES,
  type Shortage,
  scopeFor,
  scopeOf,
  shortagesOf,
} from "./cooldowns.ts";

/** The share of a quota that is kept for the conversations that are running. */
const RESERVE = 0.1;

export function shortageOf(remaining: number, limit = 0): Shortage | undefined {
  if (remaining < 1) return "spent";
  return remaining <= limit * RESERVE ? "low" : undefined;
}

export interface Shortfall {
  readonly shortage: Shortage;
  /** Milliseconds since the epoch. */
  readonly until: number;
  /** The quota is the account's, and not one model's. */
  readonly ofAccount: boolean;
}

/** The record that keeps new conversations away, unless one that is known covers half of the time or more. */
export function cooldownForShortfall(
  candidate: Candidate,
  { shortage, until, ofAccount }: Shortfall,
  cooldowns: Cooldowns,
  { maxCooldown }: RoutingSettings,
  now: number,
): Cooldown | undefined {
  const scope = { ...scopeFor(candidate, ofAccount ? undefined : candidate.model), shortage };
  const length = Math.ceil(Math.min(until - now, maxCooldown * 1000));
  if (length <= 0 || (cooldowns.get(scopeOf(scope))?.until ?? 0) >= now + length / 2) return undefined;
  const callerNamed = (!ofAccount && candidate.callerNamed) || undefined;
  return { ...scope, callerNamed, code: "rate_limited", failedAt: now, until: now + length, strikes: 0 };
}

/** The worst that applies now. */
export function activeShortage(candidate: Candidate, cooldowns: Cooldowns, now: number): Shortage | undefined {
  const active = shortagesOf(candidate, cooldowns).filter(({ until }) => until > now);
  return SHORTAGES.findLast((level) => active.some(({ shortage }) => shortage === level));
}

/**
 * Where a new conversation goes in place of `usual`: to the first of its equals with the most room. A fallback may be
 * a worse model, so it is taken only when they have none at all.
 */
export function withRoom(usual: Candidate, all: readonly Candidate[], cooldowns: Cooldowns, now: number): Candidate {
  const ready = all.filter((one) => !activeCooldown(one, cooldowns, now));
  const equals = ready.filter(({ tier }) => tier === usual.tier);
  const shortage = (one: Candidate) => activeShortage(one, cooldowns, now);
  return (
    equals.find((one) => !shortage(one)) ??
    equals.find((one) => shortage(one) === "low") ??
    ready.find((one) => shortage(one) !== "spent") ??
    usual
  );
}

// Whether an attempt has anything to tell of its account's quota. Only then does `quota.ts` load.
import { setImmediate } from "node:timers/promises";
import type { Candidate } from "../../routing/catalog.ts";
import type { Measure } from "../../store/quotas.ts";
import type { Call } from "../call.ts";

const QUOTA_HEADER = /ratelimit-|^x-codex-/;

const quota = () => import("./quota.ts");

export function countUse(call: Call, candidate: Candidate, measure: Measure, amount: number): void {
  const limit = candidate.account[`${measure}PerMinute`];
  if (limit === undefined) return;
  const counting = quota().then(({ noteUse }) => noteUse(call, candidate, measure, amount, limit));
  call.tasks.add("counting an account's use", counting);
}

export function readAnnounced(call: Call, candidate: Candidate, headers: Readonly<Record<string, string>>): void {
  if (!Object.keys(headers).some((name) => QUOTA_HEADER.test(name))) return;
  // The client's first bytes go before this.
  const noting = setImmediate()
    .then(quota)
    .then(({ noteAnnounced }) => noteAnnounced(call, candidate, headers));
  call.tasks.add("noting an account's quota", noting);
}

import type { Candidate } from "../../routing/catalog.ts";
import { activeCooldown, nextCandidate, shortagesOf } from "../../routing/cooldowns.ts";
import type { Call } from "../call.ts";
import type { Operation } from "../operation.ts";
import { providersOf } from "./candidates.ts";

/** The next to try. Under a budget, it throws if one more paid call would be beyond what can be reserved. */
export async function chooseCandidate(call: Call, operation: Operation, remaining: ReadonlySet<Candidate>) {
  const { admission, trace, ledger, board } = call;
  let next = await nextReady(call, remaining);
  if (!next) return undefined;
  if (remaining.size > 1 && !operation.ignoresCooldowns && shortagesOf(next, board.cooldowns).length > 0)
    next = await (await import("./placement.ts")).place(call, operation, next, [...remaining]);
  const ended = trace.attempts.filter(({ outcome }) => outcome !== "pending").length;
  await admission.cover({ ended, charged: ledger.entries.filter(({ fee }) => fee === undefined).length });
  return next;
}

/** By cooldowns that are up to date. Those of later providers are read only when they matter. */
async function nextReady({ board }: Call, remaining: ReadonlySet<Candidate>) {
  const [first] = remaining;
  if (!first) return undefined;
  await board.refresh([first.provider.name]);
  const next = nextCandidate(remaining, board.cooldowns, Date.now());
  if (next?.provider === first.provider && !activeCooldown(next, board.cooldowns, Date.now())) return next;
  await board.refresh(providersOf([...remaining]));
  return nextCandidate(remaining, board.cooldowns, Date.now());
}

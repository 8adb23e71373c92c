import type { Usage } from "../canonical/usage.ts";
import type { Store } from "./store.ts";
import { PLAIN_ROWS, type UsageGroup, UsageReading } from "./usage-reading.ts";
import { attributesOf, placeOf, SHARDS_PER_KEY, type Sums } from "./usage-rows.ts";
import { admitTags } from "./usage-tags.ts";

export const dayOf = (time: number) => new Date(time).toISOString().slice(0, 10);

/** Whose request it was, and when it arrived. */
export interface Spender {
  readonly at: number;
  readonly key: string;
  readonly team: string | undefined;
  readonly tags: readonly string[];
}

/** One model's part in a request. */
export interface Use {
  readonly provider: string;
  readonly model: string;
  readonly requests: number;
  readonly usage: Usage;
  /** In US dollars. */
  readonly cost: number;
  /** The dollars that prompt caching saved. */
  readonly cacheSavings?: number;
  readonly unpriced: boolean;
}

/** Adds to the day's row. */
export async function recordUsage({ table, totals }: Store, spender: Spender, use: Use): Promise<void> {
  const { at, key, team = null } = spender;
  const { provider, model, requests, cost, cacheSavings: saved = 0, usage, unpriced } = use;
  const { input, cacheRead, cacheWrite, cacheWrite1h, output, reasoning, estimated = false } = usage;
  const day = dayOf(at);
  const labels = { day, key, team, tags: await admitTags(table, key, day, spender.tags), provider, model };
  const tokens = { input, cacheRead, cacheWrite, cacheWrite1h, output, reasoning };
  const caveats = { estimatedRequests: Number(estimated), unpricedRequests: Number(unpriced) };
  const sums: Sums = { requests, ...tokens, cost, saved, ...caveats };
  await totals.add(placeOf(labels, totals.shardAmong(SHARDS_PER_KEY)), sums, attributesOf(labels));
}

/** What each key has used of each model on each day of a range, ends included, by day and then by name. */
export async function readUsage({ table }: Store, from: string, to: string): Promise<UsageGroup[]> {
  if (from > to) return [];
  const reading = UsageReading.start({ from, to, ...PLAIN_ROWS, filter: {} });
  while (!reading.done) await reading.advance(table);
  return reading.ready;
}

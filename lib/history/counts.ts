// Requests are counted by five minutes and by the day, so that what a chart reads depends on its range alone.
import { expiryAt, type Item } from "../store/item.ts";
import type { Table } from "../store/table.ts";
import type { Totals } from "../store/totals.ts";
import { SHARDS } from "./items.ts";
import { hasFailed, type RequestRecord, totalsOf } from "./record.ts";

const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

const FINE = { name: "minutes", ms: 5 * MINUTE_MS, keptMs: 35 * DAY_MS };
const DAILY = { name: "days", ms: DAY_MS, keptMs: undefined };
type Period = typeof FINE | typeof DAILY;

/** The length of a bucket, for ranges of up to each length. Longer ones go by the week. */
const STEPS = [
  { upTo: 3 * HOUR_MS, step: FINE.ms },
  { upTo: 12 * HOUR_MS, step: 15 * MINUTE_MS },
  { upTo: 3 * DAY_MS, step: HOUR_MS },
  { upTo: 120 * DAY_MS, step: DAY_MS },
];

/** Times to the first token are counted in bins, each this much wider than the last. So few keep an item within 1 KB. */
const BIN_RATIO = 1.3;
const FIRST_BIN_MS = 10;
const binOf = (ms: number) =>
  ms < FIRST_BIN_MS ? 0 : 1 + Math.floor(Math.log(ms / FIRST_BIN_MS) / Math.log(BIN_RATIO));
const binStart = (bin: number) => (bin === 0 ? 0 : FIRST_BIN_MS * BIN_RATIO ** (bin - 1));

export interface Figures {
  readonly requests: number;
  readonly failures: number;
  /** From 0 to 1. */
  readonly failureRate: number;
  /** In US dollars. */
  readonly cost: number;
  /** In US dollars, already off `cost`. Below zero where writes to the cache cost more than reads saved. */
  readonly cacheSavings: number;
  readonly unpricedRequests: number;
  /** The time to the first token. Null if no request had one. */
  readonly firstOutputMs: { readonly median: number; readonly p95: number } | null;
}

const partitionOf = ({ name }: Period, shard: number) => `history#${name}#${shard}`;
const floorTo = (time: number, step: number) => Math.floor(time / step) * step;
const sortKeyOf = (time: number) => new Date(time).toISOString();

/** Gives the writes. */
export function count(totals: Totals, record: RequestRecord): Promise<void>[] {
  const { cost, cacheSavings: saved, unpriced } = totalsOf(record);
  const all = { requests: 1, failures: Number(hasFailed(record)), cost, saved, unpriced: Number(unpriced) };
  const amounts = Object.fromEntries(Object.entries(all).filter(([, amount]) => amount !== 0));
  // A list of models, or a count of tokens, has no first token.
  if (record.firstOutputMs !== undefined && record.ledger.length > 0) amounts[`t${binOf(record.firstOutputMs)}`] = 1;
  return [FINE, DAILY].map((period) => {
    const start = floorTo(Date.parse(record.at), period.ms);
    const place = { pk: partitionOf(period, totals.shardAmong(SHARDS.length)), sk: sortKeyOf(start) };
    return totals.add(place, amounts, { expires: period.keptMs && expiryAt(start + period.keptMs) });
  });
}

/** The figures of a range, ends included, in buckets of `step` from `start` on. */
export async function readSeries(table: Table, from: number, to: number) {
  // The margin is for a caller that has subtracted a round length from its own clock.
  const suited = STEPS.find(({ upTo }) => to - from <= upTo + MINUTE_MS)?.step ?? 7 * DAY_MS;
  const period = suited < DAY_MS && from - suited > Date.now() - FINE.keptMs ? FINE : DAILY;
  const step = Math.max(suited, period.ms);
  const start = floorTo(from, Math.min(step, DAY_MS));
  const length = Math.floor((to - start) / step) + 1;
  const range = [sortKeyOf(start), sortKeyOf(start + length * step - 1)] as const;
  const items = (await Promise.all(SHARDS.map((shard) => table.query(partitionOf(period, shard), range)))).flat();
  const byBucket = Map.groupBy(items, ({ sk }) => Math.floor((Date.parse(sk) - start) / step));
  const buckets = Array.from({ length }, (_, bucket) => figuresOf(byBucket.get(bucket) ?? []));
  return { start, step, buckets, total: figuresOf(items) };
}

function figuresOf(items: readonly Item[]): Figures {
  const sum = (name: string) => Number(items.reduce((all, item) => all + Number(item[name] ?? 0), 0).toFixed(9));
  const bins: number[] = [];
  for (const item of items) {
    for (const [name, requests] of Object.entries(item)) {
      const bin = Number(/^t(\d+)$/.exec(name)?.[1]);
      if (bin >= 0) bins[bin] = (bins[bin] ?? 0) + Number(requests);
    }
  }
  const [requests, failures] = [sum("requests"), sum("failures")];
  return {
    requests,
    failures,
    failureRate: requests && failures / requests,
    cost: sum("cost"),
    cacheSavings: sum("saved"),
    unpricedRequests: sum("unpriced"),
    firstOutputMs: bins.length > 0 ? { median: quantile(bins, 0.5), p95: quantile(bins, 0.95) } : null,
  };
}

/** Takes the times in a bin to be spread evenly over it. */
function quantile(bins: readonly number[], share: number): number {
  let rank = Math.ceil(share * bins.reduce((all, requests) => all + requests, 0));
  let bin = 0;
  while (rank > (bins[bin] ?? 0)) rank -= bins[bin++] ?? 0;
  const within = (rank - 0.5) / (bins[bin] ?? 1);
  return Math.round(binStart(bin) + within * (binStart(bin + 1) - binStart(bin)));
}

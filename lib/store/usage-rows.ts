// What a row of usage holds, and where it is in the table.
import { hash } from "node:crypto";
import type { Item, ItemKey } from "./item.ts";
import type { Range } from "./table.ts";

/** The numbers of a row, which docs/usage.md describes. They are CSV's columns too, so a new one goes last. */
export const MEASURES = [
  ...["requests", "input", "cacheRead", "cacheWrite", "cacheWrite1h", "output", "reasoning"],
  ...["cost", "estimatedRequests", "unpricedRequests", "saved"],
] as const;

export type Sums = Record<(typeof MEASURES)[number], number>;

/** What tells one row from another. */
export interface Labels {
  /** YYYY-MM-DD, in UTC. */
  readonly day: string;
  readonly key: string;
  readonly team: string | null;
  /** Sorted. */
  readonly tags: readonly string[];
  readonly provider: string;
  readonly model: string;
}

export type StoredRow = Labels & Readonly<Sums>;

export const ATTRIBUTES = ["day", "key", "team", "tags", "provider", "model", ...MEASURES];

/** Version 0.1 wrote all its rows here. */
const FIRST_PARTITION = "usage#daily";
/** Each takes 1,000 writes a second. */
const SHARDS = 8;
/** A row can have a part in each shard of its key, so this is also the most that sharding multiplies reads by. */
export const SHARDS_PER_KEY = 4;

const shard = (position: number) => `${FIRST_PARTITION}#${position % SHARDS}`;
const firstShardOf = (key: string) => hash("sha256", key, "buffer").readUInt8();

/** The partitions that can hold rows of `key`, or of any key. */
export function partitionsOf(key: string | undefined): string[] {
  const [first, length] = key === undefined ? [0, SHARDS] : [firstShardOf(key), SHARDS_PER_KEY];
  return [FIRST_PARTITION, ...Array.from({ length }, (_, step) => shard(first + step))];
}

/** A row has `SHARDS_PER_KEY` parts. */
export function placeOf({ day, key, team, tags, provider, model }: Labels, part: number): ItemKey {
  const digest = hash("sha256", JSON.stringify([key, team, tags, provider, model]), "base64url");
  return { pk: shard(firstShardOf(key) + part), sk: `${day}#${digest}` };
}

export const rangeOf = (fromDay: string, toDay: string): Range => [`${fromDay}#`, `${toDay}$`];

export const dayOfSortKey = (sk: string) => sk.slice(0, 10);

export const attributesOf = ({ team, tags, ...names }: Labels): Record<string, string> => ({
  ...names,
  ...(team !== null && { team }),
  ...(tags.length > 0 && { tags: JSON.stringify(tags) }),
});

export function sumsOf(amountOf: (measure: keyof Sums) => number): Sums {
  const sums = {} as Sums;
  for (const measure of MEASURES) sums[measure] = amountOf(measure);
  return sums;
}

export const rowOf = (item: Item): StoredRow => ({
  day: String(item.day),
  key: String(item.key),
  team: item.team === undefined ? null : String(item.team),
  tags: item.tags === undefined ? [] : JSON.parse(String(item.tags)),
  provider: String(item.provider),
  model: String(item.model),
  ...sumsOf((measure) => Number(item[measure] ?? 0)),
});

// Where the history is in the table. Records lie in the order of their ids, and lists name those that a filter wants.
import { hash } from "node:crypto";
import type { ItemKey } from "../store/item.ts";
import type { Table } from "../store/table.ts";
import { zlib } from "../zlib.ts";
import type { PromptShape } from "./prompt-shape.ts";
import type { RequestRecord } from "./record.ts";

/** Every list is spread over as many partitions, of which each takes 1,000 writes a second. */
export const SHARDS = [0, 1, 2, 3];

/** A longer record is compressed, since a write is billed by the kilobyte. */
const MAX_PLAIN_BYTES = 920;

/** A request that takes longer is also listed by its end, where those who follow the history look for it. */
export const SLOW_MS = 5000;

export interface StoredRecord extends RequestRecord {
  readonly shape?: PromptShape;
  readonly hasContent?: true;
}

/** Names are callers' text, of any length. */
const digest = (name: string) => hash("sha256", name, "base64url").slice(0, 22);

/** A model's name without what precedes a slash, so that `provider/model` and `model` have one list. */
const bareModel = (name: string) => name.slice(name.lastIndexOf("/") + 1);

export const LISTS = {
  /** The records themselves. */
  all: "all",
  failed: "failed",
  slow: "slow",
  key: (name: string) => `key#${name}`,
  session: (name: string) => `session#${digest(name)}`,
  model: (name: string) => `model#${digest(bareModel(name))}`,
};

export const partitionOf = (list: string, shard: number) => `history#${list}#${shard}`;

/** The end of an id is random. */
export const placeIn = (list: string, id: string): ItemKey => ({
  pk: partitionOf(list, Number.parseInt(id.slice(-2), 16) % SHARDS.length),
  sk: id,
});

/** Its sort keys are the lists of the models that have answered to this name. */
export const aliasPartition = (name: string) => `history#alias#${digest(name)}`;

export function packed(record: StoredRecord): string | Uint8Array {
  const text = JSON.stringify(record);
  return Buffer.byteLength(text) > MAX_PLAIN_BYTES ? zlib().deflateRawSync(text) : text;
}

/** Newest first. Those that have expired, or are yet to be written, are left out. */
export async function loadRecords(table: Table, ids: readonly string[]): Promise<StoredRecord[]> {
  const items = await table.getMany(ids.map((id) => placeIn(LISTS.all, id)));
  return items
    .sort((a, b) => (a.sk < b.sk ? 1 : -1))
    .map(({ record }) => JSON.parse(String(record instanceof Uint8Array ? zlib().inflateRawSync(record) : record)));
}

import { randomUUID } from "node:crypto";
import { GatewayError } from "../canonical/errors.ts";
import type { Configuration } from "../config/settings.ts";
import { configurationItems } from "./records.ts";
import { LIVE, type Store } from "./store.ts";
import type { Item, Table } from "./table.ts";

/** Points at the generation in force, and at the one before it. */
export const HEAD = { pk: LIVE, sk: "head" } as const;

const PARALLEL_WRITES = 25;

const partitionOf = (generation: unknown) => `config#${generation}`;

/** Writes a new generation and then moves the pointer, so that readers see all of it or none. */
export async function saveConfiguration({ table, vault }: Store, configuration: Configuration): Promise<void> {
  const head = await table.get(HEAD);
  const generation = randomUUID();
  const items = configurationItems(partitionOf(generation), configuration, await vault());
  await inWaves(items, (item) => table.put(item));
  // The SDK may repeat a write that had succeeded, so finding our own generation there counts too.
  const unchanged = head
    ? { expression: "#generation IN (:read, :own)", values: { read: head.generation, own: generation } }
    : { expression: "attribute_not_exists(#pk) OR #generation = :own", values: { own: generation } };
  const moved = await table.put({ ...HEAD, generation, size: items.length, previous: head?.generation }, unchanged);
  // The generation just replaced stays, for readers that have the old pointer.
  const unused = moved ? head?.previous : generation;
  if (unused) await inWaves(await table.query(partitionOf(unused)), (item) => table.delete(item));
  if (!moved)
    throw new GatewayError("unavailable", "Another configuration was applied at the same time. Apply this one again.");
}

export async function readGeneration(table: Table, head: Item | undefined): Promise<Item[]> {
  if (!head) return [];
  const items = await table.query(partitionOf(head.generation));
  if (items.length !== head.size) throw new Error("The configuration was replaced while it was being read.");
  return items;
}

async function inWaves(items: readonly Item[], write: (item: Item) => Promise<unknown>): Promise<void> {
  for (let start = 0; start < items.length; start += PARALLEL_WRITES) {
    await Promise.all(items.slice(start, start + PARALLEL_WRITES).map(write));
  }
}

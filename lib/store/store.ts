import { type ArchiveCache, archiveCache } from "./archive-cache.ts";
import { CachedRead } from "./cached-read.ts";
import { INTERVALS, type Intervals } from "./intervals.ts";
import { ReasoningCache } from "./reasoning-cache.ts";
import type { Table } from "./table.ts";
import { Totals } from "./totals.ts";
import { Vault } from "./vault.ts";

/** The table, the key to what is sealed in it, and what an instance keeps of both between requests. */
export interface Store extends Intervals {
  readonly table: Table;
  readonly totals: Totals;
  readonly reasoning: ReasoningCache;
  readonly opened: ArchiveCache;
  vault(): Promise<Vault>;
}

export function openStore(table: Table, dataKey: () => Promise<string>, options: Partial<Intervals> = {}): Store {
  const intervals = { ...INTERVALS, ...options };
  const vault = new CachedRead(intervals, async () => new Vault(await dataKey()));
  table.backoffMs = intervals.backoffMs;
  return {
    ...intervals,
    table,
    totals: new Totals(table),
    reasoning: new ReasoningCache(),
    opened: archiveCache(),
    async vault() {
      // The data key never changes, so one read that succeeds is enough.
      if (!vault.value) await vault.refresh();
      if (!vault.value) throw vault.failure;
      return vault.value;
    },
  };
}

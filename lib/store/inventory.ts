import type { Catalog } from "../routing/catalog.ts";
import { generationOf, HEAD, readGeneration } from "./generations.ts";
import { catalogOf, isCommanded, openRecords, type Records } from "./records.ts";
import { LIVE, type Store } from "./store.ts";
import type { Item } from "./table.ts";

/** All that the operator has stored, at one moment. */
export interface Inventory {
  /** The live partition, which also holds the cooldowns. */
  readonly live: readonly Item[];
  readonly generation: string;
  readonly configured: Records;
  readonly commanded: Records;
  /** Changes whenever `commanded` does, since an account's record has its credential's fingerprint. */
  readonly commandedText: string;
  readonly catalog: Catalog;
}

/** One query. Whatever is as it was in `known` is neither read, decrypted nor built again. */
export async function readInventory({ table, vault: openVault }: Store, known?: Inventory): Promise<Inventory> {
  const [live, vault] = await Promise.all([table.query(LIVE), openVault()]);
  const head = live.find(({ sk }) => sk === HEAD.sk);
  const generation = generationOf(head);
  const items = live.filter(isCommanded);
  const commandedText = items.map(({ data }) => data).join("\n");

  const configured =
    known?.generation === generation ? known.configured : openRecords(await readGeneration(table, head), vault);
  const commanded = known?.commandedText === commandedText ? known.commanded : openRecords(items, vault);
  const unchanged = configured === known?.configured && commanded === known.commanded;
  const catalog = unchanged ? known.catalog : catalogOf(configured, commanded);
  return { live, generation, configured, commanded, commandedText, catalog };
}

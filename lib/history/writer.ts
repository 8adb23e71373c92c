import { LRUCache } from "lru-cache";
import { GatewayError } from "../errors.ts";
import { expiryAt, type Item, type ItemKey } from "../store/item.ts";
import type { Store } from "../store/store.ts";
import { PUT_BATCH_SIZE, type Table } from "../store/table.ts";
import { Totals } from "../store/totals.ts";
import { idPrefix } from "../telemetry/request-id.ts";
import { sealedContent } from "./content.ts";
import { count, DAY_MS } from "./counts.ts";
import { aliasPartition, LISTS, packed, placeIn, SLOW_MS, type StoredRecord } from "./items.ts";
import { type Content, endOf, hasFailed } from "./record.ts";

/** So many batches are written at once, lest a burst's history crowd out the calls that other requests wait for. */
const LANES = 2;
/** A batch that has waited this long for a lane is given up, so that a slow table makes no endless queue. */
const MAX_WAIT_MS = 5000;

/** Writes records, and remembers what it need not write again. */
export class HistoryWriter {
  /** Until when each note of an alias is in the table, in seconds since the epoch. */
  readonly #noted = new LRUCache<string, number>({ max: 1000 });
  /** The last write of each lane, the longest unused first. */
  readonly #lanes: Promise<unknown>[] = Array(LANES).fill(Promise.resolve());
  /** The batch that waits for a lane, and that more items can join. */
  #open: { readonly items: Item[]; readonly written: Promise<void> } | undefined;
  #totals: Totals | undefined;

  /** By default it has totals of its own, since a failure of the store's raises the alarm that usage is unrecorded. */
  constructor(totals?: Totals) {
    this.#totals = totals;
  }

  /** A write that fails does not stop the others. */
  async write(store: Store, record: StoredRecord, days: number, content?: Content): Promise<void> {
    this.#totals ??= new Totals(store.table);
    const keptUntil = Date.parse(record.at) + days * DAY_MS;
    const kept = keptUntil > Date.now() ? this.#keep(store, record, expiryAt(keptUntil), content) : [];
    await allEnded([...kept, ...count(this.#totals, record)]);
    if (this.#totals.isBehind) await this.#totals.catchUp();
  }

  #keep(store: Store, record: StoredRecord, expires: number, content: Content | undefined): Promise<unknown>[] {
    const { id } = record;
    const items: ItemKey[] = listsOf(record).map((list) => placeIn(list, id));
    if (record.totalMs > SLOW_MS) items.push({ ...placeIn(LISTS.slow, id), sk: idPrefix(endOf(record)) + id });
    const own = { ...placeIn(LISTS.all, id), record: packed({ ...record, hasContent: content && true }) };
    const put = (all: readonly ItemKey[]) =>
      this.#put(
        store.table,
        all.map((item) => ({ expires, ...item })),
      );
    return [
      content ? sealedContent(store, id, content).then((sealed) => put([own, ...items, sealed])) : put([own, ...items]),
      this.#noteAlias(store, record, expires),
    ];
  }

  #put(table: Table, items: readonly Item[]): Promise<void> {
    if (!this.#open || this.#open.items.length + items.length > PUT_BATCH_SIZE) this.#open = this.#newBatch(table);
    this.#open.items.push(...items);
    return this.#open.written;
  }

  #newBatch(table: Table) {
    const items: Item[] = [];
    const latest = performance.now() + MAX_WAIT_MS;
    const written = Promise.resolve(this.#lanes.shift()).then(() => {
      if (this.#open?.items === items) this.#open = undefined;
      if (performance.now() > latest) throw new GatewayError("unavailable", "The table is too slow for the history.");
      // Else the lanes would grow for as long as the table hangs.
      table.failIfHanging();
      return table.putMany(items);
    });
    this.#lanes.push(written.catch(() => {}));
    return { items, written };
  }

  /** A record is listed under the model that answered. One note a day leads there from the name that was asked for. */
  async #noteAlias({ table }: Store, { requestedModel, upstreamModel }: StoredRecord, expires: number): Promise<void> {
    if (requestedModel === undefined || upstreamModel === undefined) return;
    const place = { pk: aliasPartition(requestedModel), sk: LISTS.model(upstreamModel) };
    const note = place.pk + place.sk;
    if (place.sk === LISTS.model(requestedModel) || (this.#noted.get(note) ?? 0) >= expires) return;
    const until = expires + DAY_MS / 1000;
    table.failIfHanging();
    // Noted first, so that a burst writes it once.
    this.#noted.set(note, until);
    await table
      .put({ ...place, expires: until }, { expression: "NOT #expires > :until", values: { until } })
      .catch((error) => {
        this.#noted.delete(note);
        throw error;
      });
  }
}

/** It fails only once all have ended, since Lambda freezes whatever is not awaited. */
async function allEnded(writes: readonly unknown[]): Promise<void> {
  const failure = (await Promise.allSettled(writes)).find((result) => result.status === "rejected");
  if (failure) throw failure.reason;
}

function listsOf(record: StoredRecord): string[] {
  const { key, session, requestedModel, upstreamModel: model = requestedModel } = record;
  return [
    LISTS.key(key),
    model && LISTS.model(model),
    session && LISTS.session(session),
    hasFailed(record) && LISTS.failed,
  ].filter((list): list is string => Boolean(list));
}

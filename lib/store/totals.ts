import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Attributes, Item, ItemKey } from "./item.ts";
import { inParallel } from "./parallel.ts";
import type { Table } from "./table.ts";

/** As many as leave an item within the one kilobyte that a write is billed by. */
const RECEIPTS = 40;
/** A receipt up to this far ahead of a write's own is taken for a later one of the same writer. */
const RECEIPT_RANGE = 100_000;
const RETRY_DELAYS_MS = [100, 400, 1000];

type Amounts = Readonly<Record<string, number>>;

/** What one write does to an item. */
interface Batch {
  readonly amounts: Map<string, number>;
  readonly obsolete: Set<string>;
  wantsItem: boolean;
}

/** What is still to be written to one item. */
interface Queue {
  readonly id: string;
  readonly item: ItemKey;
  readonly labels: Attributes;
  /** Has not been sent, so more can join it. */
  open: Batch;
  /** Has been sent and may have arrived, so it can only be repeated as it is. */
  unconfirmed?: Batch & { readonly receipt: number };
  /** The write that will take `open`. */
  next?: Promise<Item | undefined>;
  last: Promise<unknown>;
}

const newBatch = (): Batch => ({ amounts: new Map(), obsolete: new Set(), wantsItem: false });

/** Sheds binary noise, which the table would add up exactly. */
const rounded = (amount: number) => Number(amount.toFixed(12));

/**
 * Adds to numbers in the table. What comes for an item during a write to it goes into the next as
 * one sum, so a process that serves a burst does not queue up writes until they time out. An
 * addition that fails is kept, and goes ahead of the next one to its item, or with `catchUp`.
 */
export class Totals {
  readonly #table: Table;
  #queues = new Map<string, Queue>();
  readonly #failed = new Set<Queue>();
  readonly #slot = `r${randomInt(RECEIPTS)}`;
  #receipt = randomInt(2 ** 47);
  #draw = Math.random();

  constructor(table: Table) {
    this.#table = table;
  }

  /** Whether anything is being carried forward. */
  get isBehind(): boolean {
    return this.#failed.size > 0;
  }

  /** One of so many shards, at random. Additions that are under way together get the same, and so share a write. */
  shardAmong(count: number): number {
    return Math.floor(this.#draw * count);
  }

  /** `labels` are set, and must always be the same for an item. After a failure, do not add the amounts again. */
  async add(item: ItemKey, amounts: Amounts, labels: Attributes = {}): Promise<void> {
    await this.#schedule(this.#join(item, amounts, labels));
  }

  /** Gives the item as this addition left it, without those that came later. It also removes `obsolete` attributes. */
  async addAndGet(item: ItemKey, amounts: Amounts, obsolete: readonly string[] = []): Promise<Item> {
    const queue = this.#join(item, amounts, {});
    const batch = queue.open;
    const soFar = new Map(batch.amounts);
    batch.wantsItem = true;
    for (const name of obsolete) batch.obsolete.add(name);
    const written = await this.#schedule(queue);
    const withoutLater = batch.amounts
      .entries()
      .map(([name, all]) => [name, rounded(Number(written?.[name] ?? 0) - all + (soFar.get(name) ?? 0))]);
    return { ...item, ...written, ...Object.fromEntries(withoutLater) };
  }

  /** Tries what has failed once more, and then again after growing waits that end before `until`. It never fails. */
  async catchUp(until = 0): Promise<void> {
    for (const delay of [...RETRY_DELAYS_MS, Infinity]) {
      await inParallel([...this.#failed], async (queue) => {
        if (this.#failed.has(queue)) await this.#schedule(queue).catch(() => {});
      });
      if (!this.isBehind || Date.now() + delay >= until) return;
      await sleep(delay);
    }
  }

  #join(item: ItemKey, amounts: Amounts, labels: Attributes): Queue {
    const id = JSON.stringify([item.pk, item.sk]);
    const queue = this.#queues.get(id) ?? { id, item, labels, open: newBatch(), last: Promise.resolve() };
    this.#queues.set(id, queue);
    const sums = queue.open.amounts;
    for (const [name, amount] of Object.entries(amounts)) sums.set(name, rounded((sums.get(name) ?? 0) + amount));
    return queue;
  }

  #schedule(queue: Queue): Promise<Item | undefined> {
    if (queue.next) return queue.next;
    const next = queue.last.then(() => this.#write(queue));
    queue.next = next;
    queue.last = next.catch(() => {});
    return next;
  }

  async #write(queue: Queue): Promise<Item | undefined> {
    try {
      if (queue.unconfirmed) await this.#confirm(queue, queue.unconfirmed);
    } finally {
      queue.next = undefined;
    }
    const batch = queue.open;
    queue.open = newBatch();
    const isEmpty = batch.amounts.size === 0;
    const written = isEmpty ? undefined : await this.#confirm(queue, { ...batch, receipt: ++this.#receipt });
    this.#failed.delete(queue);
    if (!queue.next) this.#forget(queue);
    // A repeat that has found its receipt gets no item back.
    return batch.wantsItem ? (written ?? this.#table.get(queue.item)) : undefined;
  }

  #forget({ id }: Queue): void {
    this.#queues.delete(id);
    if (this.#queues.size > 0) return;
    // V8 keeps all that has passed through an old Map until a full collection.
    this.#queues = new Map();
    this.#draw = Math.random();
  }

  /**
   * A write whose answer was lost is repeated, by the SDK or later. So each leaves a receipt in this
   * writer's slot of the item, and a repeat that finds its own receipt there, or a later one, adds nothing.
   */
  async #confirm(queue: Queue, batch: NonNullable<Queue["unconfirmed"]>): Promise<Item | undefined> {
    const { amounts, obsolete, receipt, wantsItem } = batch;
    const change = {
      set: { ...queue.labels, [this.#slot]: receipt },
      add: Object.fromEntries(amounts),
      remove: [...obsolete.difference(amounts)],
    };
    const isNew = {
      expression: `NOT #${this.#slot} BETWEEN :receipt AND :latest`,
      values: { receipt, latest: receipt + RECEIPT_RANGE },
    };
    queue.unconfirmed = batch;
    try {
      const written = await this.#table[wantsItem ? "updateAndGet" : "update"](queue.item, change, isNew);
      queue.unconfirmed = undefined;
      return typeof written === "object" ? written : undefined;
    } catch (error) {
      this.#failed.add(queue);
      throw error;
    }
  }
}

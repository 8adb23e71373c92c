// One item holds a payer's month: `cost`, the cost of each recent day, what is reserved, and which alerts have been
// sent. One write thus both reserves and returns all that a budget needs. Version 0.1 reads and adds to `cost` alone.
import { randomBytes } from "node:crypto";
import type { Item, ItemKey } from "./item.ts";
import type { Store } from "./store.ts";
import { dayOf } from "./usage.ts";

/** A key's name, so that a new secret does not renew its budget, or what `teamPayer` gives. No name has a `#`. */
export type PayerId = string;

export const teamPayer = (team: string): PayerId => `team#${team}`;

export type Period = "day" | "month";

/** In US dollars, in the calendar day and month in UTC. */
export type Spend = Readonly<Record<Period, number>>;

/** Reservations that expire in the same two minutes share an attribute, so their number does not grow the item. */
const SLOT_MS = 120_000;
/** How long a reservation outlives its request's deadline, for a settlement that is late. */
const GRACE_MS = 60_000;
/** Reservations are whole millionths of a dollar, so that releasing one leaves no remainder. */
const MICROS = 1e6;

const spendKey = (payer: PayerId, time: number) => ({ pk: `usage#spend#${payer}`, sk: dayOf(time).slice(0, 7) });
const dayName = (time: number) => `d${new Date(time).getUTCDate()}`;
const slotName = (expiry: number) => `h${Math.ceil(expiry / SLOT_MS).toString(36)}`;
const slotEnd = (name: string) => Number.parseInt(name.slice(1), 36) * SLOT_MS;

const spendOf = (item: Item | undefined, time: number): Spend => ({
  day: Number(item?.[dayName(time)] ?? 0),
  month: Number(item?.cost ?? 0),
});

export async function readSpends({ table }: Store, payers: readonly PayerId[], time: number) {
  const places = new Map(payers.map((payer) => [payer, spendKey(payer, time)]));
  const items = new Map((await table.getMany([...places.values()])).map((item) => [item.pk, item]));
  return new Map(places.entries().map(([payer, { pk }]) => [payer, spendOf(items.get(pk), time)]));
}

/** That a payer has spent `percent` of a budget. */
export interface Threshold {
  readonly period: Period;
  readonly budget: number;
  readonly percent: number;
}

/** What one request reserves of one payer's budgets, and what it costs that payer in the end. */
export class Reservation {
  readonly #store: Store;
  readonly #key: ItemKey;
  readonly #at: number;
  readonly #slot: string;
  #micros = 0;
  /** As this request's latest write left it. */
  #item: Item | undefined;

  constructor(store: Store, payer: PayerId, { at, deadline }: { readonly at: number; readonly deadline: number }) {
    this.#store = store;
    this.#key = spendKey(payer, at);
    this.#at = at;
    this.#slot = slotName(deadline + GRACE_MS);
  }

  /** Unset until something has been reserved. */
  get spent(): Spend | undefined {
    return this.#item && spendOf(this.#item, this.#at);
  }

  /** Reserves more, whatever the budget. Gives what was spent, and reserved by other requests, at that moment. */
  async add(dollars: number): Promise<{ readonly spent: Spend; readonly reserved: number }> {
    this.#store.table.failIfHanging();
    const micros = Math.ceil(dollars * MICROS);
    this.#micros += micros;
    const own = this.#micros;
    const item = await this.#store.totals.addAndGet(this.#key, { [this.#slot]: micros });
    this.#item = item;
    const slots = Object.keys(item).filter((name) => name.startsWith("h") && !this.#isObsolete(name));
    const all = slots.reduce((sum, name) => sum + Number(item[name]), 0);
    return { spent: spendOf(item, this.#at), reserved: Math.max(0, all - own) / MICROS };
  }

  /** Turns all that is reserved into `cost`, in one write, so that no reader sees neither. */
  async settle(cost: number): Promise<void> {
    const amounts = {
      ...(this.#micros > 0 && { [this.#slot]: -this.#micros }),
      ...(cost > 0 && { cost, [dayName(this.#at)]: cost }),
    };
    this.#micros = 0;
    if (Object.keys(amounts).length === 0) return;
    if (!this.#item) return this.#store.totals.add(this.#key, amounts);
    const obsolete = Object.keys(this.#item).filter((name) => this.#isObsolete(name));
    this.#item = await this.#store.totals.addAndGet(this.#key, amounts, obsolete);
  }

  /** True for one request alone, over all instances. It calls the table only if the alert is not known to be sent. */
  async claimAlert(threshold: Threshold): Promise<boolean> {
    const name = this.#alertName(threshold);
    // A budget that has changed is reported afresh.
    const budget = `${threshold.budget}/`;
    if (String(this.#item?.[name]).startsWith(budget)) return false;
    const own = budget + randomBytes(4).toString("base64url");
    const isFirst = { expression: `#${name} = :own OR NOT begins_with(#${name}, :budget)`, values: { own, budget } };
    return this.#store.table.update(this.#key, { set: { [name]: own } }, isFirst);
  }

  /** Leaves an alert that could not be sent to a later request. */
  async returnAlert(threshold: Threshold): Promise<void> {
    await this.#store.table.update(this.#key, { remove: [this.#alertName(threshold)] });
  }

  #alertName({ period, percent }: Threshold): string {
    return `${period === "day" ? dayName(this.#at) : ""}a${percent}`;
  }

  /** Yesterday stays, for requests that arrived just before midnight. */
  #isObsolete(name: string): boolean {
    if (name.startsWith("h")) return slotEnd(name) <= Date.now();
    return name.startsWith("d") && Number.parseInt(name.slice(1), 10) < new Date(this.#at).getUTCDate() - 1;
  }
}

import type { CallerKey } from "../config/settings.ts";
import type { RateLimit } from "../store/rate-limit.ts";
import { type PayerId, Reservation } from "../store/spend.ts";
import type { Store } from "../store/store.ts";
import { recordTokens, tokenRoomAt } from "../store/token-rate.ts";
import type { Tasks } from "../telemetry/tasks.ts";
import type { Limiters } from "./limiters.ts";
import { budgetsOf, hasLimits, type Payer, payersOf } from "./payers.ts";
import { budgetReserved, budgetSpent, cannotCheck, passAll, rateReached } from "./refusals.ts";

/** What a request is likely to cost: so many calls to a provider, at so many US dollars each. */
export interface Quote {
  readonly calls: number;
  readonly each: number;
}

interface Context {
  readonly store: Store;
  readonly limiters: Limiters;
  readonly tasks: Tasks;
  /** When the request arrived, which decides its day and month. */
  readonly at: number;
  readonly deadline: number;
}

/** One request's standing with the limits of its key and its team, from the first check to the bill. */
export class Admission {
  readonly #context: Context;
  readonly #reservations = new Map<PayerId, Reservation>();
  /** The rate limits that have counted this request, each with the time at which it did. */
  readonly #places = new Map<PayerId, { readonly rate: RateLimit; readonly takenAt: number }>();
  #payers: readonly Payer[] = [];
  /** What has been reserved. */
  #quote: Quote | undefined;
  #callsBegun = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  /** The payers with a budget, and what the request has reserved of each. */
  get budgeted(): { readonly payer: Payer; readonly reservation: Reservation }[] {
    const payers = this.#payers.filter((payer) => budgetsOf(payer).length > 0);
    return payers.map((payer) => ({ payer, reservation: this.#reservationOf(payer) }));
  }

  /** The US dollars left of the tightest budget, if any has been checked. */
  get remaining(): number | undefined {
    const left = this.budgeted.flatMap(({ payer, reservation: { spent } }) =>
      spent ? budgetsOf(payer).map(({ period, budget }) => budget - spent[period]) : [],
    );
    return left.length > 0 ? Math.max(0, Math.min(...left)) : undefined;
  }

  /**
   * Throws unless every limit allows the request, and then holds nothing. All are checked in one round trip. A request
   * that costs nothing has no `quote`. It may be checked again, as when its key has changed, and still counts once.
   */
  async check(key: CallerKey, quote: (() => Promise<Quote>) | undefined): Promise<void> {
    const payers = payersOf(key);
    this.#giveBack(payers);
    this.#payers = payers;
    if (!hasLimits(key)) return;
    try {
      for (const payer of payers) {
        const refusal = this.#context.limiters.recall(payer, quote !== undefined);
        if (refusal) throw refusal;
      }
      await passAll([
        quote && this.budgeted.length > 0 && this.#reserveQuoted(quote()),
        ...payers.flatMap((payer) => [this.#takePlace(payer), quote && this.#checkTokens(payer)]),
      ]);
    } catch (refusal) {
      this.#giveBack([]);
      throw refusal;
    }
  }

  /**
   * Comes before each call to a provider, and reserves for one that the quote did not foresee, such as a step's next
   * round. Of the request's earlier calls, `ended` are over and `charged` were paid for.
   */
  async cover({ ended, charged }: { readonly ended: number; readonly charged: number }): Promise<void> {
    if (!this.#quote) return;
    const { calls, each } = this.#quote;
    const needed = charged + Math.max(1, ++this.#callsBegun - ended);
    if (needed <= calls) return;
    this.#quote = { calls: needed, each };
    await this.#reserve((needed - calls) * each);
  }

  /** Charges the key and its team, in place of what was reserved. Gives the writes. */
  settle(cost: number, tokens: number): Promise<void>[] {
    const { store } = this.#context;
    return this.#payers.flatMap((payer) => [
      this.#reservationOf(payer).settle(cost),
      ...(tokens > 0 && payer.limits.tokensPerMinute !== undefined ? [recordTokens(store, payer.id, tokens)] : []),
    ]);
  }

  #reservationOf({ id }: Payer): Reservation {
    const reservation = this.#reservations.get(id) ?? new Reservation(this.#context.store, id, this.#context);
    this.#reservations.set(id, reservation);
    return reservation;
  }

  async #reserveQuoted(quoting: Promise<Quote>): Promise<void> {
    this.#quote = await quoting;
    await this.#reserve(this.#quote.calls * this.#quote.each);
  }

  /** The table puts the writes in one order, and each request is judged by those before its own. */
  #reserve(dollars: number): Promise<void> {
    const { limiters, at } = this.#context;
    const checks = this.budgeted.map(async ({ payer, reservation }) => {
      const { spent, reserved } = await reservation.add(dollars).catch(cannotCheck);
      const reached = (more: number) => budgetsOf(payer).find(({ period, budget }) => spent[period] + more >= budget);
      const [exhausted, taken] = [reached(0), reached(reserved)];
      if (exhausted) throw limiters.remember(payer, budgetSpent(payer, exhausted, at), { paidOnly: true });
      if (taken) throw budgetReserved(payer, taken);
    });
    return passAll(checks);
  }

  async #takePlace(payer: Payer): Promise<void> {
    const { store, limiters, tasks } = this.#context;
    const perMinute = payer.limits.requestsPerMinute;
    if (perMinute === undefined || this.#places.has(payer.id)) return;
    const rate = limiters.rateOf(store.table, payer, perMinute);
    const verdict = await rate.take().catch(cannotCheck);
    if (!verdict.admitted)
      throw limiters.remember(payer, rateReached(payer, "requests", verdict.roomAt), { paidOnly: false });
    this.#places.set(payer.id, { rate, takenAt: Number(verdict.counts.latest) });
    tasks.add("pruning a rate limit", rate.prune(verdict.counts));
  }

  async #checkTokens(payer: Payer): Promise<void> {
    const { store, limiters } = this.#context;
    const perMinute = payer.limits.tokensPerMinute;
    if (perMinute === undefined) return;
    const roomAt = await tokenRoomAt(store, payer.id, perMinute).catch(cannotCheck);
    if (roomAt !== undefined) throw limiters.remember(payer, rateReached(payer, "tokens", roomAt), { paidOnly: true });
  }

  /** Releases every reservation, and each place in a rate limit but those of `staying`. */
  #giveBack(staying: readonly Payer[]): void {
    const { tasks } = this.#context;
    this.#quote = undefined;
    for (const reservation of this.#reservations.values()) tasks.add("releasing a reservation", reservation.settle(0));
    for (const [id, { rate, takenAt }] of this.#places) {
      if (staying.some((payer) => payer.id === id)) continue;
      this.#places.delete(id);
      tasks.add("giving back a place in a rate limit", rate.giveBack(takenAt));
    }
  }
}

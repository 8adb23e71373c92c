import { budgetsOf } from "../../access/payers.ts";
import { budgetSpent } from "../../access/refusals.ts";
import type { GatewayError } from "../../errors.ts";
import type { Call } from "../../gateway/call.ts";
import { sumCharges } from "../../metering/cost.ts";
import { Prices, price } from "../../metering/pricing.ts";

/** A request reaches its budgets only with its bill, so a turn of many rounds counts its own calls against them. */
export class TurnBudget {
  readonly #call: Call;
  /** What the request had cost when its latest round began. */
  #before = 0;

  constructor(call: Call) {
    this.#call = call;
  }

  async isSpent(): Promise<boolean> {
    return this.#refusalAt(await this.#cost()) !== undefined;
  }

  /** Throws if no round may follow. Otherwise tells whether only one is likely to be admitted. */
  async admitRound(): Promise<{ readonly isLast: boolean }> {
    const cost = await this.#cost();
    const refusal = this.#refusalAt(cost);
    if (refusal) throw refusal;
    // A round has the results of all before it to read, so it costs more than the latest.
    const likely = 2 * (cost - this.#before);
    this.#before = cost;
    return { isLast: this.#refusalAt(cost + likely) !== undefined };
  }

  async #cost(): Promise<number> {
    const { admission, instance, ledger, trace } = this.#call;
    if (admission.budgeted.length === 0) return 0;
    const onFailure = (work: string, error: unknown) => trace.trouble(work, error);
    const pricing = { at: trace.startedAt, budgeted: true, prices: instance.state(Prices), onFailure };
    return sumCharges((await Promise.all(ledger.entries.map((entry) => price(entry, pricing)))).flat()).cost;
  }

  #refusalAt(cost: number): GatewayError | undefined {
    const { admission, trace } = this.#call;
    for (const { payer, reservation } of admission.budgeted) {
      const reached = budgetsOf(payer).find(
        ({ period, budget }) => (reservation.spent?.[period] ?? 0) + cost >= budget,
      );
      if (reached) return budgetSpent(payer, reached, trace.startedAt);
    }
    return undefined;
  }
}

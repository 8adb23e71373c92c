/** The longest that a request's bill waits for others. A crash loses the bills that are waiting. */
const ROUND_MS = 1000;

/** Gathers the requests that end at about the same time. Most of their writes add to the same few items. */
export class BillingRounds {
  #round: (PromiseWithResolvers<void> & { readonly timer: NodeJS.Timeout }) | undefined;
  #waiting = 0;

  /** The requests that have ended, and wait for the next round. */
  get waiting(): number {
    return this.#waiting;
  }

  next(): Promise<void> {
    this.#waiting++;
    this.#round ??= { ...Promise.withResolvers(), timer: setTimeout(() => this.beginNow(), ROUND_MS) };
    return this.#round.promise;
  }

  beginNow(): void {
    clearTimeout(this.#round?.timer);
    this.#round?.resolve();
    this.#round = undefined;
    this.#waiting = 0;
  }
}

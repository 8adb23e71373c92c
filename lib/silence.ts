/** Calls back each time that nothing has happened for a while. To refresh a timer for each event of a stream costs more. */
export class Silence {
  readonly #ms: number;
  readonly #onSilence: () => void;
  #lastAt = Date.now();
  #timer: NodeJS.Timeout;

  constructor(ms: number, onSilence: () => void) {
    this.#ms = ms;
    this.#onSilence = onSilence;
    this.#timer = this.#checkIn(ms);
  }

  /** Something has happened. */
  break(): void {
    this.#lastAt = Date.now();
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #checkIn(ms: number): NodeJS.Timeout {
    return setTimeout(() => {
      const left = Math.min(this.#ms, this.#lastAt + this.#ms - Date.now());
      this.#timer = this.#checkIn(left > 0 ? left : this.#ms);
      if (left <= 0) this.#onSilence();
    }, ms);
  }
}

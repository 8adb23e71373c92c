/** Seeded choices. fast-check would spend most of a run of a million cases on its own bookkeeping. */
export class Random {
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x85ebca6b);
  }

  fraction() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    const mixed = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    const again = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((again ^ (again >>> 15)) >>> 0) / 2 ** 32;
  }

  below = (bound) => Math.floor(this.fraction() * bound);
  chance = (probability) => this.fraction() < probability;
  pick = (choices) => choices[this.below(choices.length)];
}

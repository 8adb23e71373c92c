import type { Capability } from "../../canonical/request.ts";

export const STORED_HISTORY = "refers to history that only its provider has stored";
export const COMPACTION = "relies on the provider's own compaction";

/** What a request needs that conversion cannot give. A field is listed once, however often it recurs. */
export class Requirements {
  readonly #reasons = new Map<string, string>();

  add(field: string, reason: string): void {
    this.#reasons.set(field, reason);
  }

  list(): Capability[] {
    return Array.from(this.#reasons, ([field, reason]) => ({ field, reason }));
  }
}

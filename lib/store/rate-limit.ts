import { expiryAt, type Item, type Table } from "./table.ts";

const MINUTE_MS = 60_000;

/** Any 60 seconds lie within 61 whole ones, and each second belongs to as many such windows. */
const WINDOW_SECONDS = 61;

/** With this many ended windows beside the open ones, an item is near the kilobyte that a write is billed by. */
const MAX_ENDED_WINDOWS = 20;

/** A window's attribute is named for its last second. */
const windowName = (second: number) => `w${second.toString(36)}`;
const windowEnd = (name: string) => (Number.parseInt(name.slice(1), 36) + 1) * 1000;
const windowsIn = (item: Item) => Object.keys(item).filter((name) => name.startsWith("w"));

/**
 * A key's requests in the last minute, over all instances. A condition cannot add numbers up, so
 * the item has one count for each window, and a request adds to all the windows that it falls in
 * if none is full. One write thus decides, and a request that is refused uses nothing up.
 */
export class RateLimit {
  readonly #table: Table;
  readonly #key: { readonly pk: string; readonly sk: string };
  readonly #perMinute: number;

  constructor(table: Table, keyName: string, perMinute: number) {
    this.#table = table;
    this.#key = { pk: `limit#${keyName}`, sk: "rate" };
    this.#perMinute = perMinute;
  }

  /** Counts a request and returns the counts, or nothing if there is no room for it. */
  take(now: number): Promise<Item | undefined> {
    const second = Math.floor(now / 1000);
    const windows = Array.from({ length: WINDOW_SECONDS }, (_, ahead) => windowName(second + ahead));
    const anyFull = windows.map((name) => `#${name} >= :limit`).join(" OR ");
    return this.#table.update(
      this.#key,
      {
        set: { latest: now, expires: expiryAt(now + 60 * MINUTE_MS) },
        add: { taken: 1, ...Object.fromEntries(windows.map((name) => [name, 1])) },
      },
      // After a whole minute without a request there is room, so rounding never makes anyone wait longer.
      {
        expression: `#latest <= :minuteAgo OR NOT (${anyFull})`,
        values: { limit: this.#perMinute, minuteAgo: now - MINUTE_MS },
      },
    );
  }

  /** When there will next be room, in milliseconds since the epoch. */
  async roomAt(): Promise<number> {
    const item = await this.#table.get(this.#key);
    if (!item) return 0;
    const full = windowsIn(item).filter((name) => Number(item[name]) >= this.#perMinute);
    return Math.min(Math.max(0, ...full.map(windowEnd)), Number(item.latest) + MINUTE_MS);
  }

  /** Drops ended windows from what `take` returned. If another request has been counted since, it is left to that one. */
  async prune(counts: Item, now: number): Promise<void> {
    const ended = windowsIn(counts).filter((name) => windowEnd(name) <= now);
    if (ended.length <= MAX_ENDED_WINDOWS) return;
    const pruned = { ...counts, ...Object.fromEntries(ended.map((name) => [name, undefined])) };
    await this.#table.put(pruned, { expression: "#taken = :taken", values: { taken: counts.taken } });
  }
}

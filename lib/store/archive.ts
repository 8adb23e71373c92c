import { hash, randomUUID } from "node:crypto";
import { GatewayError } from "../errors.ts";
import { sizeOf } from "../json/size.ts";
import { parseExact } from "../json/value.ts";
import { LIMITS } from "../limits.ts";
import { zlib } from "../zlib.ts";
import { CACHED_MS } from "./archive-cache.ts";
import { expiryAt, type Item, type ItemKey, isExpired } from "./item.ts";
import { inParallel } from "./parallel.ts";
import type { Store } from "./store.ts";
import type { Table } from "./table.ts";

const DAY_MS = 86_400_000;
/** A larger value is cut into parts, which are read singly: a batch of 100 has to fit into one reply. */
const INLINE_BYTES = 64_000;
/** DynamoDB's limit is 400 KB, keys included. */
const PART_BYTES = 390_000;

/** The limits of a whole conversation. Its size is that of the largest request. */
export const HISTORY_LIMITS = { bytes: LIMITS.decompressedBytes, items: 10_000 } as const;

export const historyTooLarge = () =>
  new GatewayError(
    "too_large",
    `A stored conversation may hold ${HISTORY_LIMITS.items} items and ${HISTORY_LIMITS.bytes / 2 ** 20} MB. Start a new one from a summary.`,
  );

/** A compressed value. */
export interface Packed {
  readonly data: Buffer;
  /** The length of its JSON. */
  readonly size: number;
  /** 0 if it fits into its own item. */
  readonly parts: number;
}

/** Where a value is. Knowing its `parts` saves a round trip. */
export interface Location extends ItemKey {
  readonly parts?: number;
}

export function pack(value: unknown): Packed {
  const text = JSON.stringify(value);
  const data = zlib().deflateRawSync(text);
  return { data, size: text.length, parts: data.length > INLINE_BYTES ? Math.ceil(data.length / PART_BYTES) : 0 };
}

const partKeys = ({ pk, sk, parts = 0 }: Location) =>
  Array.from({ length: parts }, (_, part) => ({ pk, sk: `${sk}#${part}` }));

const nameOf = ({ pk, sk }: ItemKey) => `${pk} ${sk}`;

/** One gateway key's encrypted JSON values, of any size. It serves one request, and bounds what that may load. */
export class Archive {
  readonly table: Table;
  readonly #store: Store;
  readonly #owner: string;
  readonly #lifetimeMs: number;
  // A value holds more than the history that is taken from it, hence the room to spare.
  #bytesLeft = 2 * HISTORY_LIMITS.bytes;
  #valuesLeft = 2 * LIMITS.requestValues;

  constructor(store: Store, owner: string, days: number) {
    this.table = store.table;
    this.#store = store;
    this.#owner = owner;
    this.#lifetimeMs = days * DAY_MS;
  }

  /** The owner is part of the hash, so no other key can name the partition. */
  partition(kind: "turn" | "output" | "conversation", name: string): string {
    return `${kind}#${hash("sha256", `${this.#owner} ${name}`, "base64url")}`;
  }

  /** Judged by today's setting, so that a shorter one also holds for what is already stored. */
  keeps(created: unknown): boolean {
    return Number(created) + this.#lifetimeMs > Date.now();
  }

  /** The attributes that date an item. */
  dated(created: number) {
    return { created, expires: expiryAt(created + this.#lifetimeMs) };
  }

  async seal(data: Buffer, key: ItemKey): Promise<Buffer> {
    return (await this.#store.vault()).seal(data, key);
  }

  /** The value that these items hold between them. */
  async open<Value>(items: readonly Item[]): Promise<Value> {
    return this.#parse(await this.#textOf(items));
  }

  async #textOf(items: readonly Item[]): Promise<string> {
    const vault = await this.#store.vault();
    return zlib()
      .inflateRawSync(Buffer.concat(items.map((item) => vault.open(item.sealed, item))))
      .toString();
  }

  #parse<Value>(text: string): Value {
    this.#bytesLeft -= text.length;
    this.#valuesLeft -= sizeOf(text).values;
    if (this.#bytesLeft < 0 || this.#valuesLeft < 0) throw historyTooLarge();
    return parseExact(text) as Value;
  }

  /** With `once`, it gives false and changes nothing if the place is taken. */
  async write(key: ItemKey, { data, parts }: Packed, created: number, once = false): Promise<boolean> {
    const values = { now: expiryAt(Date.now()) };
    const vacant = once ? { expression: "attribute_not_exists(#pk) OR #expires < :now", values } : undefined;
    const pieces = partKeys({ ...key, parts }).map((at, part) => ({
      at,
      piece: data.subarray(part * PART_BYTES, (part + 1) * PART_BYTES),
    }));
    let written = true;
    await inParallel(
      [{ at: { pk: key.pk, sk: key.sk }, piece: parts > 0 ? undefined : data }, ...pieces],
      async ({ at, piece }) => {
        const content = piece ? { sealed: await this.seal(piece, at) } : { parts };
        if (!(await this.table.put({ ...at, ...content, ...this.dated(created) }, vacant))) written = false;
      },
    );
    return written;
  }

  /**
   * The values in order, with a gap for each that is missing. One round trip, and another for unforeseen parts.
   * Given the `deletionMark`, values that never change come from the instance's memory if they were read under it.
   */
  async read<Value>(locations: readonly Location[], mark?: string): Promise<(Value | undefined)[]> {
    const { opened } = this.#store;
    const known = locations.map((at) => {
      const value = mark === undefined ? undefined : opened.get(nameOf(at));
      return value && value.mark === mark && this.keeps(value.created) && !isExpired(value) ? value.text : undefined;
    });
    const itemsAt = await this.#readItems(locations.filter((_, position) => known[position] === undefined));

    const values: (Value | undefined)[] = [];
    for (const [position, at] of locations.entries()) {
      let text = known[position];
      const items = text === undefined ? itemsAt(at) : [];
      if (items[0]) {
        const { created, expires } = items[0];
        text = await this.#textOf(items);
        if (mark !== undefined) opened.set(nameOf(at), { text, created, expires, mark });
      }
      values.push(text === undefined ? undefined : this.#parse<Value>(text));
    }
    return values;
  }

  /** Changes whenever the key deletes something through `deleting`. */
  async deletionMark(): Promise<string> {
    return String((await this.table.get(this.#markAt()))?.mark ?? "");
  }

  /** The first mark counts if the deletion breaks off. The second outdates what an instance has read meanwhile. */
  async deleting(deletion: () => Promise<void>): Promise<void> {
    const mark = () =>
      this.table.put({ ...this.#markAt(), mark: randomUUID(), expires: expiryAt(Date.now() + 2 * CACHED_MS) });
    await mark();
    await deletion().finally(mark);
  }

  #markAt(): ItemKey {
    return { pk: this.partition("turn", "deletions"), sk: "mark" };
  }

  /** Gives the items of each value, or none if any is missing. */
  async #readItems(locations: readonly Location[]): Promise<(at: Location) => Item[]> {
    const found = new Map<string, Item>();
    const [small, large] = [locations.filter(({ parts }) => !parts), locations.filter(({ parts }) => parts)];
    const [firsts] = await Promise.all([this.table.getMany(small), this.#readParts(large, found)]);
    for (const item of firsts) found.set(nameOf(item), item);
    const measured = (at: Location) => ({ ...at, parts: at.parts || Number(found.get(nameOf(at))?.parts ?? 0) });
    await this.#readParts(small.map(measured), found);
    return (location) => {
      const at = measured(location);
      const keys = at.parts > 0 ? partKeys(at) : [at];
      const items = keys.flatMap((key) => found.get(nameOf(key)) ?? []).filter(({ created }) => this.keeps(created));
      return items.length === keys.length ? items : [];
    };
  }

  /** Deletes a value with its parts. */
  async delete({ pk, sk }: ItemKey): Promise<void> {
    await inParallel(await this.table.queryWithExpired(pk, [sk, `${sk}#~`]), (item) => this.table.delete(item));
  }

  /** Deletes a partition. The item at `last` goes last, so that a deletion which was interrupted can be repeated. */
  async deletePartition(last: ItemKey): Promise<void> {
    const others = (await this.table.queryWithExpired(last.pk)).filter(({ sk }) => sk !== last.sk);
    await inParallel(others, (item) => this.table.delete(item));
    await this.table.delete(last);
  }

  async #readParts(locations: readonly Location[], found: Map<string, Item>): Promise<void> {
    let bytes = 0;
    await inParallel(locations.flatMap(partKeys), async (key) => {
      const item = await this.table.get(key);
      if (!(item?.sealed instanceof Uint8Array)) return;
      found.set(nameOf(key), item);
      bytes += item.sealed.length;
      if (bytes > this.#bytesLeft) throw historyTooLarge();
    });
  }
}

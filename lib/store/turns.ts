import { hash } from "node:crypto";
import type { JsonObject } from "../json/value.ts";
import { type Archive, HISTORY_LIMITS, type Location, type Packed, pack } from "./archive.ts";
import { inParallel } from "./parallel.ts";
import type { Place } from "./responses.ts";

// A stored response is a head, which says how it came about, and the items that its turn added. Neither ever changes.

/** A head lists at most this many turns, and before them only every such turn. Any chain is two reads deep. */
const STRIDE = 16;
/** A longer input is kept apart from the output, so that a reference to the output does not read it. */
const INLINE_INPUT = 4000;

/** The account whose own reply the client got, with its ids. */
export interface Origin extends Place {
  /** The provider said that it has stored the reply too. */
  readonly hasCopy: boolean;
}

/** An item of a history. Only a provider's own output has an origin. */
export interface Entry {
  readonly item: JsonObject;
  readonly origin?: Origin;
}

/** Where a turn's items are. It has no `inputParts` if its input is beside its output. */
type Link = readonly [address: string, parts: number, inputParts?: number];

/** The way to all turns up to a response. */
export interface Lineage {
  /** The addresses of earlier heads, whose `recent` lists are full. */
  readonly milestones: readonly string[];
  readonly recent: readonly Link[];
  /** When its oldest turn was stored. 0 if it goes on from history that only a provider has. */
  readonly since: number;
  readonly size: number;
  readonly items: number;
  /** It begins with this many positions of a conversation. */
  readonly conversation?: { readonly id: string; readonly length: number };
}

export interface Head {
  /** Without its output. */
  readonly response: JsonObject;
  readonly requestedModel: string;
  readonly origin?: Origin;
  readonly lineage: Lineage;
}

export interface Turn {
  readonly input: readonly JsonObject[];
  readonly output: readonly JsonObject[];
  readonly origin?: Origin;
}

type Content = Omit<Turn, "input"> & Partial<Pick<Turn, "input">>;

/** Leads from an output item's id to its turn. */
export interface Pointer {
  readonly address: string;
  readonly origin?: Origin;
}

export const addressOf = (responseId: string) => hash("sha256", responseId, "base64url").slice(0, 16);

export const newLineage = (since: number): Lineage => ({ milestones: [], recent: [], since, size: 0, items: 0 });

export const exceedsLimits = ({ size, items }: Pick<Lineage, "size" | "items">) =>
  size > HISTORY_LIMITS.bytes || items > HISTORY_LIMITS.items;

export const entriesOf = ({ input, output, origin }: Turn): Entry[] => [
  ...input.map((item) => ({ item })),
  ...output.map((item) => ({ item, origin })),
];

/** A key's stored responses. */
export class Turns {
  readonly #archive: Archive;

  constructor(archive: Archive) {
    this.#archive = archive;
  }

  /**
   * Writes all in one round trip. `head.lineage` is that of the turns before, and the items of `indexed` get a
   * pointer. False if the id is taken.
   */
  async save(id: string, head: Head, { input, output, origin }: Turn, indexed: readonly string[]): Promise<boolean> {
    const address = addressOf(id);
    const apart = JSON.stringify(input).length > INLINE_INPUT ? pack(input) : undefined;
    const content = pack({ input: apart ? undefined : input, output, origin } satisfies Content);
    const link: Link = apart ? [address, content.parts, apart.parts] : [address, content.parts];
    const lineage = extended(head.lineage, link, content.size + (apart?.size ?? 0), input.length + output.length);
    const created = Date.now();
    const write = (name: string, value: Packed) => this.#archive.write(this.#at(address, name), value, created, true);
    const pointer = pack({ address, origin } satisfies Pointer);
    const written = await Promise.all([
      write("head", pack({ ...head, lineage })),
      write("turn", content),
      apart && write("input", apart),
      inParallel(indexed, (itemId) => this.#archive.write(this.#pointerAt(itemId), pointer, created)),
    ]);
    return !written.includes(false);
  }

  async head(id: string): Promise<Head | undefined> {
    const [head] = await this.#archive.read<Head>([this.#at(addressOf(id), "head")]);
    return head;
  }

  /** Every turn of a lineage, oldest first, in at most two round trips. A turn that is gone leaves a gap. */
  async chain({ milestones, recent }: Lineage): Promise<(Turn | undefined)[]> {
    const [heads, mark] = await Promise.all([
      this.#archive.read<Head>(milestones.map((address) => this.#at(address, "head"))),
      // For a short chain this would be one more round trip.
      milestones.length > 0 ? this.#archive.deletionMark() : undefined,
    ]);
    if (heads.includes(undefined)) return [undefined];
    const links = [...heads.flatMap((head) => head?.lineage.recent ?? []), ...recent];
    const apart = links.filter(([, , inputParts]) => inputParts !== undefined);
    const [contents, inputs] = await Promise.all([
      this.#archive.read<Content>(
        links.map(([address, parts]) => this.#at(address, "turn", parts)),
        mark,
      ),
      this.#archive.read<Turn["input"]>(
        apart.map(([address, , parts]) => this.#at(address, "input", parts)),
        mark,
      ),
    ]);
    const inputOf = new Map(apart.map((link, position) => [link, inputs[position]]));
    return links.map((link, position) => {
      const content = contents[position];
      const input = content?.input ?? inputOf.get(link);
      return content && input && { ...content, input };
    });
  }

  /** The output of each of these turns. */
  async outputs(addresses: readonly string[]): Promise<(Entry[] | undefined)[]> {
    const contents = await this.#archive.read<Content>(addresses.map((address) => this.#at(address, "turn")));
    return contents.map((content) => content && entriesOf({ ...content, input: [] }));
  }

  pointers(itemIds: readonly string[]): Promise<(Pointer | undefined)[]> {
    return this.#archive.read(itemIds.map((id) => this.#pointerAt(id)));
  }

  /** Its pointers hold nothing of the turn, and are left to expire. */
  delete(id: string): Promise<void> {
    return this.#archive.deleting(() => this.#archive.deletePartition(this.#at(addressOf(id), "head")));
  }

  #at(address: string, sk: string, parts?: number): Location {
    return { pk: this.#archive.partition("turn", address), sk, parts };
  }

  #pointerAt(itemId: string): Location {
    return { pk: this.#archive.partition("output", itemId), sk: "pointer" };
  }
}

function extended(before: Lineage, link: Link, size: number, items: number): Lineage {
  const [milestone] = before.recent[STRIDE - 1] ?? [];
  return {
    ...before,
    milestones: milestone ? [...before.milestones, milestone] : before.milestones,
    recent: milestone ? [link] : [...before.recent, link],
    size: before.size + size,
    items: before.items + items,
  };
}

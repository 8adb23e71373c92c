import { LRUCache } from "lru-cache";

const MAX_CHARACTERS = 8 * 2 ** 20;
/** What an entry takes beside its text. */
const ENTRY_SIZE = 400;

export const CACHED_MS = 3_600_000;

/** A stored value that has been decrypted and inflated. */
export interface OpenedValue {
  readonly text: string;
  /** As its item's. */
  readonly created: unknown;
  readonly expires: number | undefined;
  /** Its owner's deletion mark, as it was before the value was read. */
  readonly mark: string;
}

/** By item. A stored turn never changes, so an instance need not read all of a long chain again for each new turn. */
export const archiveCache = () =>
  new LRUCache<string, OpenedValue>({
    maxSize: MAX_CHARACTERS,
    sizeCalculation: ({ text }) => ENTRY_SIZE + text.length,
    ttl: CACHED_MS,
  });

export type ArchiveCache = ReturnType<typeof archiveCache>;

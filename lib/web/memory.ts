import { getHeapStatistics } from "node:v8";
import { collectGarbage } from "../garbage.ts";

const MB = 2 ** 20;

/** An environment has 2 GB. The rest is for the requests that are under way to finish in. */
const MOST_BYTES = 1400 * MB;
/** What the worst single request adds to the heap. */
const HEAP_HEADROOM = 400 * MB;

/** Each collection holds up every stream. */
const COLLECTION_GAP_MS = 5000;

/** A body is held as bytes, as text, parsed, and as the provider gets it. */
const BYTES_PER_BODY_BYTE = 10;
const USUAL_COMPRESSION = 10;

/** What a body of this size is expected to take while it is served. */
export const footprintOf = (bytes: number, isCompressed: boolean) =>
  bytes * BYTES_PER_BODY_BYTE * (isCompressed ? USUAL_COMPRESSION : 1);

/** Reading it takes a descriptor, and a process that has none left has no room either. */
function residentBytes(): number {
  try {
    return process.memoryUsage.rss();
  } catch {
    return Infinity;
  }
}

/** The memory that a server's requests share. To run out of it would end them all, so a newcomer is refused first. */
export class Memory {
  readonly #capacity: number;
  #committed = 0;
  #collectedAt = 0;

  constructor(capacity = Math.min(MOST_BYTES, getHeapStatistics().heap_size_limit - HEAP_HEADROOM)) {
    this.#capacity = capacity;
  }

  /**
   * Whether a request that holds `own` bytes may have `more`. One that is alone always may. A body
   * or a reply that is larger than expected shows only in what the process really uses.
   */
  hasRoom(own: number, more: number): boolean {
    if (this.#committed === own) return true;
    if (this.#committed + more > this.#capacity) return false;
    const fits = () => residentBytes() + more <= this.#capacity;
    if (fits()) return true;
    // What the process uses may be garbage, which V8 is in no hurry to collect.
    if (Date.now() < this.#collectedAt + COLLECTION_GAP_MS) return false;
    this.#collectedAt = Date.now();
    collectGarbage();
    return fits();
  }

  /** Below zero, it gives them back. */
  commit(bytes: number): void {
    this.#committed += bytes;
  }
}

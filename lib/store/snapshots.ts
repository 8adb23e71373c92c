import { LRUCache } from "lru-cache";
import type { CallerKey } from "../config/settings.ts";
import { GatewayError } from "../errors.ts";
import type { Catalog } from "../routing/catalog.ts";
import { Board } from "./board.ts";
import { CachedRead } from "./cached-read.ts";
import { type Inventory, readInventory } from "./inventory.ts";
import { type KeyRecord, readIndexed, readRegistryByHash, validKey } from "./keys.ts";
import type { Store } from "./store.ts";

/** While the table fails, how long what was last read still serves. */
const STALE_MS = 5 * 60_000;
/** How far two functions' clocks may be apart. */
const CLOCK_SKEW_MS = 1000;
const MAX_KNOWN_SECRETS = 10_000;
const MAX_OTHER_SECRETS = 1000;

export interface Snapshot {
  readonly catalog: Catalog;
  /** The first of the offered keys that is valid, and the hash of its secret. */
  readonly caller: { readonly key: CallerKey; readonly owner: string } | undefined;
  /** Where none is valid, the name of one that has been revoked. */
  readonly revoked?: string;
}

/** What all requests share. */
interface View {
  readonly inventory: Inventory;
  readonly keys:
    | { readonly source: "registry"; readonly records: ReadonlyMap<string, KeyRecord> }
    /** A read of the index that began before `completeAt` may have missed what the migration wrote. */
    | { readonly source: "index"; readonly completeAt: number };
}

/** What an instance knows of a secret that it has been offered. */
interface Secret {
  readonly hash: string;
  readonly indexed: CachedRead<{ readonly record: KeyRecord | undefined }>;
  caller?: Snapshot["caller"];
}

/** An instance's view of the table. It rereads the pointer and the offered keys, and the rest only after a change. */
export class Snapshots {
  readonly board: Board;
  readonly #store: Store;
  readonly #view: CachedRead<View>;
  /** Secrets that are or were valid have a cache of their own, so that a flood of wrong ones cannot push them out. */
  readonly #known = new LRUCache<string, Secret>({ max: MAX_KNOWN_SECRETS });
  readonly #others = new LRUCache<string, Secret>({ max: MAX_OTHER_SECRETS });

  constructor(store: Store) {
    this.#store = store;
    this.#view = new CachedRead(store, (previous) => readView(store, previous));
    this.board = new Board(store);
  }

  /** As it was last read. */
  get catalog(): Catalog | undefined {
    return this.#view.value?.inventory.catalog;
  }

  /** Starts the reads that every request needs. It never fails. */
  async preload(): Promise<void> {
    await this.#view.refresh();
  }

  /** What was last read for these key hashes, however old, if it had a valid key. It calls nothing. */
  last(hashes: readonly string[]): Snapshot | undefined {
    const view = this.#view.value;
    const secrets = hashes.map((hash) => this.#known.get(hash)).filter((secret) => secret !== undefined);
    const caller = view && this.#callerAmong(secrets, view);
    return caller && { catalog: view.inventory.catalog, caller };
  }

  /** `catalog` and `caller.key` stay the same objects for as long as nothing changes them. */
  async current(hashes: readonly string[]): Promise<Snapshot> {
    const askedAt = Date.now();
    const secrets = hashes.map((hash) => this.#secretOf(hash));
    // A revocation is for good, so it is not read again.
    const open = secrets.filter((secret) => !isRevoked(secret));
    const reads = [this.#view.refresh(), ...open.map(({ indexed }) => indexed.refresh())];
    if (reads.some(Boolean)) await Promise.all(reads);
    const view = this.#view.value;
    if (!view || askedAt - this.#view.readAt >= STALE_MS)
      throw this.#unavailable("its configuration", this.#view.failure);

    const { keys, inventory } = view;
    // The read that vouches for a secret's record.
    const readOf = (secret: Secret) => (keys.source === "index" ? secret.indexed : this.#view);
    const completeAt = keys.source === "index" ? keys.completeAt : -Infinity;
    const tooEarly = open.map(readOf).filter(({ readAt, failure }) => readAt < completeAt && !failure);
    if (tooEarly.length > 0) await Promise.all(tooEarly.map((read) => read.refresh(completeAt)));

    const usable = secrets.filter((secret) => readOf(secret).readAt >= Math.max(completeAt, askedAt - STALE_MS + 1));
    const caller = this.#callerAmong(usable, view);
    if (caller) return { catalog: inventory.catalog, caller };
    // An old read cannot show that a key is not valid, since the key may have been made since.
    const isOld = ({ readAt }: { readAt: number }) => readAt <= askedAt - Math.max(1, this.#store.freshMs);
    const unchecked = open.find((secret) => {
      const read = readOf(secret);
      return !isRevoked(secret) && (read.readAt < completeAt || isOld(read) || isOld(this.#view));
    });
    if (unchecked) throw this.#unavailable("the key", readOf(unchecked).failure ?? this.#view.failure);
    const revocation = secrets.map((secret) => recordOf(secret, view)).find((record) => record?.kind === "revoked");
    return { catalog: inventory.catalog, caller: undefined, revoked: revocation?.name };
  }

  #secretOf(hash: string): Secret {
    const cached = this.#known.get(hash) ?? this.#others.get(hash);
    if (cached) return cached;
    const read = async () => ({ record: await readIndexed(this.#store.table, hash) });
    const secret = { hash, indexed: new CachedRead(this.#store, read) };
    this.#others.set(hash, secret);
    return secret;
  }

  #callerAmong(secrets: readonly Secret[], view: View): Snapshot["caller"] {
    for (const secret of secrets) {
      const { hash } = secret;
      const record = recordOf(secret, view);
      const key = validKey(view.inventory, hash, record);
      if (key || record) this.#known.set(hash, secret);
      if (!key) continue;
      const known = secret.caller?.key;
      if (known !== key && JSON.stringify(known) !== JSON.stringify(key)) secret.caller = { key, owner: hash };
      return secret.caller;
    }
    return undefined;
  }

  #unavailable(what: string, cause: unknown): GatewayError {
    const details = { cause, retryAfterMs: this.#store.backoffMs };
    return new GatewayError("unavailable", `The gateway cannot read ${what}.`, details);
  }
}

const isRevoked = ({ indexed }: Secret) => indexed.value?.record?.kind === "revoked";

const recordOf = (secret: Secret, { keys }: View) =>
  keys.source === "index" || isRevoked(secret) ? secret.indexed.value?.record : keys.records.get(secret.hash);

async function readView(store: Store, previous: View | undefined): Promise<View> {
  const inventory = await readInventory(store, previous?.inventory);
  const { indexedAt } = inventory.pointer;
  if (indexedAt === undefined)
    return { inventory, keys: { source: "registry", records: await readRegistryByHash(store.table) } };
  if (previous?.inventory.pointer.indexedAt === indexedAt) return { inventory, keys: previous.keys };
  return { inventory, keys: { source: "index", completeAt: Math.min(indexedAt + CLOCK_SKEW_MS, Date.now()) } };
}

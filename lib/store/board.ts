import { type Cooldown, type Cooldowns, scopeOf } from "../routing/cooldowns.ts";
import { CachedRead } from "./cached-read.ts";
import { cooldownOf, deleteCooldown, writeCooldown } from "./cooldowns.ts";
import { isExpired } from "./item.ts";
import { boardPartition } from "./kinds.ts";
import { isLesson, type LearnedModel, lessonOf, placeOf, writeLesson } from "./lessons.ts";
import type { Store } from "./store.ts";
import type { Table } from "./table.ts";

const MAX_DELETIONS_PER_READ = 25;

export async function readBoard(table: Table, provider: string) {
  const items = await table.queryWithExpired(boardPartition(provider));
  // DynamoDB can take days to delete expired items, and bills each query for them until then.
  // Nobody waits for these deletions: the next read repeats any that fail.
  for (const item of items.filter(isExpired).slice(0, MAX_DELETIONS_PER_READ))
    table.delete(item, { expression: "#expires = :expires", values: { expires: item.expires } }).catch(() => {});
  const current = items.filter((item) => !isExpired(item));
  return {
    cooldowns: current.filter((item) => !isLesson(item)).map(cooldownOf),
    lessons: new Map(current.filter(isLesson).map((item) => [item.sk, lessonOf(item)])),
  };
}

/**
 * What all instances have found out about the providers that have been read: cooldowns, and lessons from refusals.
 * This instance's own take effect at once.
 */
export class Board {
  readonly #store: Store;
  readonly #cooldowns = new Map<string, Cooldown>();
  /** By provider. */
  readonly #reads = new Map<string, CachedRead<unknown>>();
  /** By provider, and then by place. */
  readonly #lessons = new Map<string, Map<string, LearnedModel>>();
  /** Own cooldowns that a read may have missed, each with the time when its write ended. */
  readonly #written = new Map<Cooldown, number>();

  constructor(store: Store) {
    this.#store = store;
  }

  get cooldowns(): Cooldowns {
    return this.#cooldowns;
  }

  /** Reads those providers that have not been read lately. It never fails. */
  async refresh(providers: readonly string[]): Promise<void> {
    const reads = providers.map((provider) => this.#readOf(provider).refresh());
    if (reads.some(Boolean)) await Promise.all(reads);
  }

  /** A shorter cooldown never replaces a longer one. */
  async add(cooldown: Cooldown): Promise<void> {
    if (!this.#keepLonger(cooldown)) return;
    // If the write fails, this instance at least keeps away until the end.
    this.#written.set(cooldown, cooldown.until);
    await writeCooldown(this.#store.table, cooldown);
    if (this.#written.has(cooldown)) this.#written.set(cooldown, Date.now());
  }

  /** A success proves nothing about a failure that came after its own start. */
  async clear(cooldown: Cooldown, startedAt: number): Promise<void> {
    if (cooldown.failedAt >= startedAt) return;
    this.#cooldowns.delete(scopeOf(cooldown));
    this.#written.delete(cooldown);
    await deleteCooldown(this.#store.table, cooldown, startedAt);
  }

  lessons(provider: string): LearnedModel[] {
    return [...(this.#lessons.get(provider)?.values() ?? [])].filter(({ until }) => until > Date.now());
  }

  async learn(learned: LearnedModel, callerNamed: boolean): Promise<void> {
    const place = placeOf(learned, callerNamed);
    this.#lessons.set(learned.provider, new Map(this.#lessons.get(learned.provider)).set(place, learned));
    await writeLesson(this.#store.table, place, learned);
  }

  #readOf(provider: string): CachedRead<unknown> {
    const known = this.#reads.get(provider);
    if (known) return known;
    const read: CachedRead<unknown> = new CachedRead(this.#store, async (_, startedAt) => {
      const stored = await readBoard(this.#store.table, provider);
      if (startedAt >= read.readAt) {
        this.#replace(provider, stored.cooldowns, startedAt);
        this.#lessons.set(provider, stored.lessons);
      }
      return stored;
    });
    this.#reads.set(provider, read);
    return read;
  }

  #replace(provider: string, stored: readonly Cooldown[], readAt: number): void {
    for (const [scope, cooldown] of this.#cooldowns) if (cooldown.provider === provider) this.#cooldowns.delete(scope);
    for (const cooldown of stored) this.#keepLonger(cooldown);
    for (const [cooldown, writtenAt] of this.#written) {
      if (cooldown.provider !== provider) continue;
      if (writtenAt < readAt) this.#written.delete(cooldown);
      else this.#keepLonger(cooldown);
    }
  }

  #keepLonger(cooldown: Cooldown): boolean {
    const scope = scopeOf(cooldown);
    const longer = cooldown.until > (this.#cooldowns.get(scope)?.until ?? 0);
    if (longer) this.#cooldowns.set(scope, cooldown);
    return longer;
  }
}

import { deflateRawSync, inflateRawSync } from "node:zlib";
import type { Store } from "./store.ts";
import { expiryAt } from "./table.ts";

const LIFETIME_MS = 7 * 86_400_000;
/** DynamoDB's limit is 400 KB, keys included. */
const MAX_SEALED_BYTES = 390_000;
/** A longer history loses the state of its oldest calls. */
const MAX_CALLS = 1000;

/** `owner` is the hash of a gateway key, so no other key can reach the state. */
const keyOf = (owner: string, callId: string) => ({ pk: `reasoning#${owner}#${callId}`, sk: callId });

/** Keeps a wrapper for a client that cannot carry it. False if it is too large for an item. */
export async function saveReasoning(
  { table, vault }: Store,
  owner: string,
  callId: string,
  wrapper: string,
): Promise<boolean> {
  const key = keyOf(owner, callId);
  const sealed = (await vault()).seal(deflateRawSync(Buffer.from(wrapper, "base64")), key);
  return (
    sealed.length <= MAX_SEALED_BYTES && table.put({ ...key, sealed, expires: expiryAt(Date.now() + LIFETIME_MS) })
  );
}

/** Wrappers by call id. Those that have expired are left out. */
export async function loadReasoning(
  store: Store,
  owner: string,
  callIds: readonly string[],
): Promise<Map<string, string>> {
  const items = await store.table.getMany(callIds.slice(-MAX_CALLS).map((callId) => keyOf(owner, callId)));
  const vault = await store.vault();
  return new Map(items.map((item) => [item.sk, inflateRawSync(vault.open(item.sealed, item)).toString("base64")]));
}

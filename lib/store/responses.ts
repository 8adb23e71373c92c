import { hash } from "node:crypto";
import { expiryAt } from "./item.ts";
import type { Store } from "./store.ts";

/** OpenAI promises to keep a response for 30 days, and may keep it longer. */
const LIFETIME_MS = 60 * 86_400_000;

/** Where a reply was made. */
export interface Place {
  readonly provider: string;
  readonly account: string;
  readonly model: string;
}

/** Whose reply a provider has stored, and where. */
export interface ResponseRecord extends Place {
  /** The hash of the gateway key. */
  readonly owner: string;
  readonly requestedModel: string;
  /** The reply left before the model had written anything, so its output is yet to be accounted for. */
  readonly unbilled: boolean;
  /** The estimate of its prompt that has been billed meanwhile, in tokens. */
  readonly billedInput?: number;
}

/** An id to look up is a caller's text, of any length. */
const keyOf = (id: string) => ({ pk: `response#${hash("sha256", id)}`, sk: "record" });

/** False if the id is another key's, as where a provider repeats its ids. */
export function saveResponse({ table }: Store, id: string, { unbilled, ...record }: ResponseRecord): Promise<boolean> {
  const now = Date.now();
  return table.put(
    { ...keyOf(id), ...record, unbilled: Number(unbilled), expires: expiryAt(now + LIFETIME_MS) },
    {
      expression: "attribute_not_exists(#pk) OR #owner = :owner OR #expires < :now",
      values: { owner: record.owner, now: expiryAt(now) },
    },
  );
}

export async function loadResponse({ table }: Store, id: string): Promise<ResponseRecord | undefined> {
  const item = await table.get(keyOf(id));
  return (
    item && {
      owner: String(item.owner),
      provider: String(item.provider),
      account: String(item.account),
      model: String(item.model),
      requestedModel: String(item.requestedModel),
      unbilled: item.unbilled === 1,
      billedInput: typeof item.billedInput === "number" ? item.billedInput : undefined,
    }
  );
}

/** After a deletion. The record stays, since an id without one is open to every key with `passthrough`. */
export function disownResponse({ table }: Store, id: string): Promise<boolean> {
  return table.update(keyOf(id), { set: { owner: "nobody" } }, { expression: "attribute_exists(#pk)" });
}

/** True for one caller only, who then accounts for the output. */
export function claimBilling({ table }: Store, id: string): Promise<boolean> {
  const condition = { expression: "#unbilled = :yes", values: { yes: 1 } };
  return table.update(keyOf(id), { set: { unbilled: 0 } }, condition);
}

import type { Ask, Upstream } from "./runtime.ts";

const LIFETIME_MS = 10 * 60_000;

interface Entry<Value> {
  readonly value: Value;
  readonly until: number;
}

/** Keeps what a provider has said about an account, so that few requests pay for asking. */
export function remembered<Value>(
  find: (ask: Ask) => Promise<Value>,
): (upstream: Upstream, ask: Ask) => Promise<Value> {
  // Under the provider, so that a new configuration starts afresh. A promise is not shared, since its client may leave.
  const known = new WeakMap<Upstream["provider"], Map<unknown, Entry<Value>>>();
  return async ({ provider, credential }, ask) => {
    const accounts = known.get(provider) ?? new Map<unknown, Entry<Value>>();
    known.set(provider, accounts);
    for (const [token, { until }] of accounts) if (until <= Date.now()) accounts.delete(token);
    const entry = accounts.get(credential.accessToken) ?? { value: await find(ask), until: Date.now() + LIFETIME_MS };
    accounts.set(credential.accessToken, entry);
    return entry.value;
  };
}

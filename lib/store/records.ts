import {
  type AccountSettings,
  type Alias,
  type Configuration,
  type ConfiguredAccount,
  type ConfiguredKey,
  DEFAULT_ROUTING,
  type KeySettings,
  type ProviderSecrets,
  type ProviderSettings,
  type RoutingSettings,
} from "../config/settings.ts";
import type { Account, Catalog } from "../routing/catalog.ts";
import { LIVE } from "./store.ts";
import type { Item } from "./table.ts";
import { hashKey, type Vault } from "./vault.ts";

/** What an item's `data` holds. Secrets are beside it, in `sealed`. */
type Entry =
  | { readonly kind: "provider"; readonly provider: ProviderSettings }
  | {
      readonly kind: "account";
      readonly provider: string;
      readonly account: AccountSettings;
      readonly fingerprint: string;
    }
  | { readonly kind: "alias"; readonly alias: Alias }
  | ({ readonly kind: "key" } & StoredKey)
  | { readonly kind: "routing"; readonly routing: RoutingSettings }
  | { readonly kind: "disabled"; readonly id: string }
  | { readonly kind: "revoked"; readonly hash: string; readonly name: string };

export interface StoredKey {
  readonly key: KeySettings;
  readonly hash: string;
}

export interface StoredAccount extends Account {
  readonly provider: string;
}

/** A generation, or what commands have put in the live partition, with its secrets opened. */
export interface Records {
  readonly providers: (ProviderSettings & ProviderSecrets)[];
  /** By `accountId`. */
  readonly accounts: Map<string, StoredAccount>;
  readonly aliases: Map<string, Alias>;
  /** By name. */
  readonly keys: Map<string, StoredKey>;
  routing: RoutingSettings;
  /** Of `accountId`. */
  readonly disabled: Set<string>;
  /** The names that revoked keys had, by the hash of their secret. */
  readonly revoked: Map<string, string>;
}

export const accountId = (provider: string, account: string) => `${provider}/${account}`;

/** Tells the records that commands make from the live partition's other items. */
export const isCommanded = ({ sk }: Item) => /^(account|key|disabled|revoked)#/.test(sk);

const itemOf = (pk: string, name: string, entry: Entry): Item => ({
  pk,
  sk: `${entry.kind}#${name}`,
  data: JSON.stringify(entry),
});

export const liveKey = (kind: Entry["kind"], name: string) => ({ pk: LIVE, sk: `${kind}#${name}` });

const sealing = (item: Item, secrets: object, vault: Vault): Item => ({
  ...item,
  sealed: vault.seal(JSON.stringify(secrets), item),
});

export function accountItem(
  pk: string,
  provider: string,
  { credential, ...account }: ConfiguredAccount,
  vault: Vault,
): Item {
  const entry = { kind: "account", provider, account, fingerprint: vault.fingerprint(credential) } as const;
  return sealing(itemOf(pk, accountId(provider, account.name), entry), credential, vault);
}

export const keyItem = (pk: string, { secret, ...key }: ConfiguredKey) =>
  itemOf(pk, key.name, { kind: "key", key, hash: hashKey(secret) });

export const disabledItem = (id: string) => itemOf(LIVE, id, { kind: "disabled", id });

/** It goes by the secret and never expires, so that no configuration can bring the key back. */
export const revokedItem = ({ key, hash }: StoredKey) => itemOf(LIVE, hash, { kind: "revoked", hash, name: key.name });

export function configurationItems(
  pk: string,
  { providers, aliases, keys, routing }: Configuration,
  vault: Vault,
): Item[] {
  return [
    ...providers.flatMap(({ accounts, headers, query, ...provider }) => [
      sealing(itemOf(pk, provider.name, { kind: "provider", provider }), { headers, query }, vault),
      ...accounts.map((account) => accountItem(pk, provider.name, account, vault)),
    ]),
    ...aliases.map((alias) => itemOf(pk, alias.name, { kind: "alias", alias })),
    ...keys.map((key) => keyItem(pk, key)),
    itemOf(pk, "", { kind: "routing", routing }),
  ];
}

export function openRecords(items: readonly Item[], vault: Vault): Records {
  const records: Records = {
    providers: [],
    accounts: new Map(),
    aliases: new Map(),
    keys: new Map(),
    routing: DEFAULT_ROUTING,
    disabled: new Set(),
    revoked: new Map(),
  };
  const secretsOf = (item: Item) => JSON.parse(vault.open(item.sealed, item).toString());

  for (const item of items) {
    const entry: Entry = JSON.parse(String(item.data));
    switch (entry.kind) {
      case "provider":
        records.providers.push({ ...entry.provider, ...secretsOf(item) });
        break;
      case "account": {
        const { provider, account, fingerprint } = entry;
        const opened = { ...account, provider, fingerprint, credential: secretsOf(item) };
        records.accounts.set(accountId(provider, account.name), opened);
        break;
      }
      case "alias":
        records.aliases.set(entry.alias.name, entry.alias);
        break;
      case "key":
        records.keys.set(entry.key.name, { key: entry.key, hash: entry.hash });
        break;
      case "routing":
        records.routing = entry.routing;
        break;
      case "disabled":
        records.disabled.add(entry.id);
        break;
      case "revoked":
        records.revoked.set(entry.hash, entry.name);
        break;
      default:
        entry satisfies never;
    }
  }
  return records;
}

/** A name is on both sides only after a command has raced with `apply`. The configuration's then counts. */
export function catalogOf(configured: Records, commanded: Records): Catalog {
  const accounts = new Map([...commanded.accounts, ...configured.accounts])
    .entries()
    .map(([id, account]) => (commanded.disabled.has(id) ? { ...account, disabled: true } : account));
  const accountsOf = Map.groupBy(accounts, ({ provider }) => provider);
  const providers = configured.providers.map((provider) => ({
    ...provider,
    accounts: accountsOf.get(provider.name) ?? [],
  }));
  const keys = new Map([...commanded.keys, ...configured.keys])
    .values()
    .filter(({ hash }) => !commanded.revoked.has(hash));
  return {
    providers: new Map(providers.map((provider) => [provider.name, provider])),
    aliases: configured.aliases,
    keys: new Map(keys.map(({ hash, key }) => [hash, key])),
    routing: configured.routing,
  };
}

import {
  type AccountSettings,
  type Alias,
  type Configuration,
  type ConfiguredAccount,
  type ConfiguredKey,
  DEFAULT_ROUTING,
  type KeySettings,
  type ProviderSettings,
  type RoutingSettings,
} from "../config/settings.ts";
import type { Account, Catalog, Provider } from "../routing/catalog.ts";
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
  | { readonly kind: "key"; readonly key: KeySettings; readonly hash: string }
  | { readonly kind: "routing"; readonly routing: RoutingSettings };

const itemOf = (pk: string, name: string, entry: Entry) => ({
  pk,
  sk: `${entry.kind}#${name}`,
  data: JSON.stringify(entry),
});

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
  return sealing(itemOf(pk, `${provider}#${account.name}`, entry), credential, vault);
}

export const keyItem = (pk: string, { secret, ...key }: ConfiguredKey): Item =>
  itemOf(pk, key.name, { kind: "key", key, hash: hashKey(secret) });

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

export function catalogOf(items: readonly Item[], vault: Vault): Catalog {
  const settings: Omit<Provider, "accounts">[] = [];
  const accounts: (Account & { provider: string })[] = [];
  const aliases = new Map<string, Alias>();
  const keys = new Map<string, KeySettings>();
  let routing = DEFAULT_ROUTING;
  const secretsOf = (item: Item) => JSON.parse(vault.open(item.sealed, item).toString());

  for (const item of items) {
    const entry: Entry = JSON.parse(String(item.data));
    switch (entry.kind) {
      case "provider":
        settings.push({ ...entry.provider, ...secretsOf(item) });
        break;
      case "account":
        accounts.push({
          ...entry.account,
          provider: entry.provider,
          fingerprint: entry.fingerprint,
          credential: secretsOf(item),
        });
        break;
      case "alias":
        aliases.set(entry.alias.name, entry.alias);
        break;
      case "key":
        keys.set(entry.hash, entry.key);
        break;
      case "routing":
        routing = entry.routing;
        break;
      default:
        entry satisfies never;
    }
  }
  const accountsOf = Map.groupBy(accounts, ({ provider }) => provider);
  const providers = settings.map((provider) => ({ ...provider, accounts: accountsOf.get(provider.name) ?? [] }));
  return { providers: new Map(providers.map((provider) => [provider.name, provider])), aliases, keys, routing };
}

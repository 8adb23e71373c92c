import type { Configuration, ProviderSettings } from "../../config/settings.ts";
import { validate } from "../../config/validate.ts";
import { priceWarnings } from "../../metering/unpriced.ts";
import { addressOf } from "../../models/vendor.ts";
import type { Catalog } from "../../routing/catalog.ts";
import { aliasedTargets } from "../../routing/expand.ts";
import { Conflict } from "../../store/conflict.ts";
import { saveConfiguration, superseded } from "../../store/generations.ts";
import type { Inventory } from "../../store/inventory.ts";
import { findRecords, findRegisteredKeys, type KeyRecord } from "../../store/keys.ts";
import { changeAccounts } from "../../store/pointer.ts";
import {
  accountId,
  catalogOf,
  configurationItems,
  liveKey,
  openRecords,
  type Records,
  refuseOversized,
  type StoredKey,
} from "../../store/records.ts";
import type { Store } from "../../store/store.ts";
import { hashKey } from "../../store/vault.ts";
import { type Change, diff } from "./diff.ts";
import type { AdminCall } from "./route.ts";
import { refuseTeamClashes } from "./teams.ts";

export interface ConfigurationPlan {
  /** The generation that the changes were worked out against. */
  readonly generation: string;
  readonly changes: readonly Change[];
  readonly warnings: readonly string[];
}

export const planConfiguration = ({ store, inventory, body }: AdminCall) => plan(store, inventory, validate(body()));

/** `over` names the generation of a plan that the caller has seen. Without it nothing is removed. */
export async function applyConfiguration({ store, inventory, request, body }: AdminCall): Promise<ConfigurationPlan> {
  const over = request.query.get("over");
  if (over !== null && over !== inventory.pointer.generation) throw superseded();
  const configuration = validate(body());
  const planned = await plan(store, inventory, configuration);
  if (over === null && planned.changes.some(({ action }) => action === "remove"))
    throw new Conflict("This would remove something. Read POST config/plan, and send its generation as ?over=");
  await apply(store, inventory, configuration, planned);
  return planned;
}

export async function plan(
  store: Store,
  inventory: Inventory,
  configuration: Configuration,
): Promise<ConfigurationPlan> {
  const { pointer, configured, byCommand } = inventory;
  const vault = await store.vault();
  // It takes the same way as what is stored, so the two compare exactly.
  const items = configurationItems("plan", configuration, vault);
  items.forEach(refuseOversized);
  const wanted = openRecords(items, vault);
  const apiKeys = apiKeyHashes(wanted);
  const hashes = new Set([...wanted.keys.values().map(({ hash }) => hash), ...apiKeys.keys()]);
  const [sameName, records] = await Promise.all([
    findRegisteredKeys(store.table, wanted.keys.keys()),
    findRecords(store.table, pointer, hashes),
  ]);
  refuseKeyClashes(wanted, sameName, records);
  refuseOwnKeys(apiKeys, records);
  refuseAccountClashes(wanted, inventory);
  await refuseTeamClashes(store, wanted, inventory);
  const catalog = catalogOf(wanted, byCommand);
  const warnings = [...warningsOf(wanted, catalog, records), ...(await priceWarnings(aliasedTargets(catalog)))];
  return { generation: pointer.generation, changes: diff(configured, wanted), warnings };
}

export async function apply(
  store: Store,
  inventory: Inventory,
  configuration: Configuration,
  planned: ConfigurationPlan,
  label?: string,
) {
  if (planned.changes.length === 0) return;
  await saveConfiguration(store, configuration, { over: planned.generation, label });
  // An account that later gets the same name starts enabled.
  const kept = new Set(
    configuration.providers.flatMap(({ name, accounts }) => accounts.map((one) => accountId(name, one.name))),
  );
  const gone = [...inventory.byCommand.disabled].filter((id) => inventory.configured.accounts.has(id) && !kept.has(id));
  if (gone.length === 0) return;
  const { table } = store;
  await changeAccounts(table, () => Promise.all(gone.map((id) => table.delete(liveKey("disabled", id)))));
}

type KeyRecords = ReadonlyMap<string, KeyRecord>;

function refuseKeyClashes(wanted: Records, sameName: readonly StoredKey[], records: KeyRecords): void {
  const takenNames = new Set(sameName.map(({ key }) => key.name));
  for (const [name, { hash }] of wanted.keys) {
    if (takenNames.has(name))
      throw new Conflict(`keys.${name}: a command has made a key of this name. Rename this one, or revoke that one.`);
    const record = records.get(hash);
    if (record?.kind === "key")
      throw new Conflict(`keys.${name}.secret: is that of the key "${record.key.name}", which a command has made.`);
  }
}

/** Where in the file each API key stands, by its hash. */
const apiKeyHashes = ({ accounts }: Records) =>
  new Map(
    [...accounts.values()].flatMap(({ provider, name, credential: { apiKey } }) =>
      apiKey ? [[hashKey(apiKey), `providers.${provider}.accounts.${name}.apiKey`] as const] : [],
    ),
  );

/** A client's settings put a gateway key in variables such as OPENAI_API_KEY, which files read too. */
function refuseOwnKeys(apiKeys: ReadonlyMap<string, string>, records: KeyRecords): void {
  for (const [hash, at] of apiKeys) {
    const record = records.get(hash);
    if (record?.kind !== "key") continue;
    const remedy = "If a variable holds it, as after a client's settings, give that the provider's key again.";
    throw new Conflict(`${at}: is the gateway's own key "${record.key.name}". ${remedy}`);
  }
}

/** An account that outlived its provider could have its credential sent to another vendor of the same name. */
function refuseAccountClashes(wanted: Records, { byCommand, catalog }: Inventory): void {
  const vendors = new Map(wanted.providers.map((provider) => [provider.name, recipientOf(provider)]));
  for (const [id, { provider, name }] of byCommand.accounts) {
    const remedy = `remove that one with \`dragoman account remove ${id}\``;
    if (wanted.accounts.has(id)) {
      const at = `providers.${provider}.accounts.${name}`;
      throw new Conflict(`${at}: a command has added an account of this name. Rename this one, or ${remedy}.`);
    }
    if (vendors.get(provider) !== recipientOf(catalog.providers.get(provider))) {
      const problem = `a command has added the account "${name}" to it`;
      throw new Conflict(
        `providers.${provider}: ${problem}. Keep the provider and its runtime and hosts, or ${remedy}.`,
      );
    }
  }
}

/** Who gets a provider's credentials. All compatible vendors share one runtime, so the hosts count too. */
const recipientOf = (provider: ProviderSettings | undefined) =>
  provider &&
  [
    provider.runtime,
    ...[addressOf(provider), provider.options.tokenUrl].map((url) => URL.parse(url ?? "")?.origin),
  ].join(" ");

function warningsOf(wanted: Records, catalog: Catalog, records: KeyRecords): string[] {
  const revoked = [...wanted.keys].filter(([, { hash }]) => records.get(hash)?.kind === "revoked");
  const empty = [...catalog.providers].filter(([, { accounts }]) => accounts.length === 0);
  return [
    ...revoked.map(([name]) => `keys.${name} has been revoked and stays so. Give it a new secret, or remove it.`),
    ...empty.map(([name]) => `providers.${name} has no account yet, so it serves nothing.`),
  ];
}

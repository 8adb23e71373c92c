import * as v from "valibot";
import { invalid } from "../canonical/errors.ts";
import type { JsonObject } from "../canonical/json.ts";
import { anyObject, check } from "../protocols/wire/shape.ts";
import { runtimes } from "../runtimes/registry.ts";
import type { Fields, Runtime } from "../runtimes/runtime.ts";
import * as schema from "./schema.ts";
import {
  type Alias,
  type Configuration,
  type ConfiguredAccount,
  type ConfiguredKey,
  type ConfiguredProvider,
  DEFAULT_ROUTING,
} from "./settings.ts";

/** Checks a parsed configuration file. Each error names its path and never quotes a value. */
export function validate(document: unknown): Configuration {
  const file = check(schema.File, check(anyObject, document, "configuration"));
  const providers = entries(file.providers, "providers", schema.Name, readProvider);
  const names = new Set(providers.map(({ name }) => name));
  const aliases = entries(file.models, "models", schema.AliasName, (name, value, at) =>
    readAlias(name, value, at, names),
  );
  const keys = entries(file.keys, "keys", schema.Name, (name, value, at) => ({
    name,
    ...check(schema.Key, value, at),
  }));
  refuseSharedSecrets(keys);
  return { providers, aliases, keys, routing: { ...DEFAULT_ROUTING, ...file.routing } };
}

function entries<Entry>(
  section: JsonObject | null | undefined,
  at: string,
  nameSchema: v.GenericSchema<string>,
  read: (name: string, value: unknown, at: string) => Entry,
): Entry[] {
  return Object.entries(section ?? {}).map(([name, value]) => {
    check(nameSchema, name, `${at}.${name}`);
    return read(name, value, `${at}.${name}`);
  });
}

function table<Value>(
  section: JsonObject | undefined,
  at: string,
  names: v.GenericSchema<string>,
  values: v.GenericSchema<Value>,
) {
  return (
    section &&
    Object.fromEntries(entries(section, at, names, (name, value, path) => [name, check(values, value, path)]))
  );
}

function readProvider(name: string, value: unknown, at: string): ConfiguredProvider {
  const given = check(schema.Provider, check(anyObject, value, at), at);
  const {
    runtime: runtimeName = "openai",
    protocol,
    baseUrl,
    authHeader,
    convert,
    unofficial,
    timeouts,
    ...tables
  } = given;
  const { headers, query, traits, prices, accounts, ...options } = tables;
  const runtime = runtimes.get(runtimeName);
  if (!runtime) throw invalid(`${at}.runtime`, `must be one of ${[...runtimes.keys()].join(", ")}`);
  if (protocol !== undefined) check(v.picklist(runtime.protocols), protocol, `${at}.protocol`);
  if (runtime.unofficial && !unofficial)
    throw invalid(at, `${runtime.unofficial} Set \`unofficial: true\` to accept that risk.`);

  const listed = entries(accounts, `${at}.accounts`, schema.Name, (account, fields, path) =>
    readAccount(runtime, account, fields, path),
  );
  const needsNoCredential = !Object.values(runtime.accountFields).includes("required");
  return {
    name,
    runtime: runtimeName,
    protocol,
    baseUrl: baseUrl?.replace(/\/+$/, ""),
    authHeader: authHeader?.toLowerCase(),
    convert,
    unofficial,
    timeouts,
    headers: table(headers, `${at}.headers`, schema.HeaderName, schema.Line),
    query: table(query, `${at}.query`, v.string(), v.string()),
    traits: table(traits, `${at}.traits`, v.string(), schema.Traits),
    prices: table(prices, `${at}.prices`, v.string(), schema.Prices),
    options: readFields(runtime.providerFields ?? {}, options, at),
    accounts: listed.length === 0 && needsNoCredential ? [readAccount(runtime, "default", {}, at)] : listed,
  };
}

export function readAccount(runtime: Runtime, name: string, value: unknown, at: string): ConfiguredAccount {
  const { priority = 0, weight = 1, ...credential } = check(schema.Account, check(anyObject, value ?? {}, at), at);
  return { name, priority, weight, credential: readFields(runtime.accountFields, credential, at) };
}

function readFields(fields: Fields, given: JsonObject, at: string): Record<string, string> {
  const unknown = Object.keys(given).find((name) => !Object.hasOwn(fields, name));
  if (unknown !== undefined) throw invalid(`${at}.${unknown}`, "is not a known setting");
  const present = Object.keys(fields).filter((name) => name in given || fields[name] === "required");
  return Object.fromEntries(present.map((name) => [name, check(schema.Line, given[name], `${at}.${name}`)]));
}

function readAlias(name: string, value: unknown, at: string, providers: ReadonlySet<string>): Alias {
  const targets = check(v.array(schema.Target), typeof value === "string" ? [value] : value, at);
  if (targets.length === 0) throw invalid(at, "needs at least one target");
  for (const [position, target] of targets.entries()) {
    const [provider = ""] = target.split("/");
    if (!providers.has(provider)) throw invalid(`${at}[${position}]`, `there is no provider "${provider}"`);
    if (target.includes("*") && !name.includes("*"))
      throw invalid(`${at}[${position}]`, "has a *, but its alias has none");
  }
  return { name, targets };
}

function refuseSharedSecrets(keys: readonly ConfiguredKey[]): void {
  for (const [first, second] of Map.groupBy(keys, ({ secret }) => secret).values()) {
    if (second) throw invalid(`keys.${second.name}.secret`, `is the same as that of "${first?.name}"`);
  }
}

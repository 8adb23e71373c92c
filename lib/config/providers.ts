import * as v from "valibot";
import { asString, isObject, type JsonObject } from "../json/value.ts";
import { VENDORS } from "../models/presets.ts";
import { protocols } from "../protocols/registry.ts";
import { runtimes } from "../runtimes/registry.ts";
import type { Fields, Runtime } from "../runtimes/runtime.ts";
import { needsCredential, tidyAccount, tidyProvider } from "./clouds.ts";
import { all, each, faultAt, read } from "./faults.ts";
import * as schema from "./schema.ts";
import { entries, table } from "./sections.ts";
import type { ConfiguredAccount, ConfiguredProvider } from "./settings.ts";

const DEFAULT_RUNTIME = "openai";

export function readProvider(name: string, value: unknown, at: string): ConfiguredProvider {
  const given = tidyProvider(read(schema.Mapping, value, at), at);
  const [{ accounts: _, ...settings }, ofRuntime, headers, query, models, traits, prices] = all(
    () => read(schema.Provider, given, at),
    () => readForRuntime(name, given, at),
    () => table(given.headers, `${at}.headers`, schema.HeaderName, schema.Line),
    () => table(given.query, `${at}.query`, v.string(), schema.QueryValue),
    () => table(given.models, `${at}.models`, schema.Model, schema.Model),
    () => table(given.traits, `${at}.traits`, schema.Model, schema.Traits),
    () => table(given.prices, `${at}.prices`, schema.Model, schema.Prices),
  );
  const authHeader = settings.authHeader?.toLowerCase();
  return { name, ...settings, authHeader, headers, query, models, traits, prices, ...ofRuntime };
}

/** The settings whose rules the runtime gives. */
function readForRuntime(name: string, given: JsonObject, at: string) {
  const runtimeName = runtimeNameOf(name, given, at);
  const runtime = runtimes.get(runtimeName);
  if (!runtime) throw faultAt(`${at}.runtime`, unknownRuntime(runtimeName));
  const listedAccounts = isObject(given.accounts) ? given.accounts : {};
  const [options, listed] = all(
    () => readFields(runtime.providerFields ?? {}, schema.Provider.entries, given, at),
    () => entries(listedAccounts, `${at}.accounts`, schema.Name, (...account) => readAccount(runtime, ...account)),
    () => typeof given.protocol === "string" && read(v.picklist(runtime.protocols), given.protocol, `${at}.protocol`),
    () => requireConsent(runtime, given, at),
    () => refuseDoubledPath(runtime, asString(given.baseUrl) ?? "", `${at}.baseUrl`),
  );
  const needsNoCredential = !Object.values(runtime.accountFields).includes("required") && !needsCredential(runtime);
  const accounts = listed.length === 0 && needsNoCredential ? [readAccount(runtime, "default", {}, at)] : listed;
  return { runtime: runtimeName, options, accounts };
}

function runtimeNameOf(name: string, { vendor, runtime, baseUrl }: JsonObject, at: string): string {
  if (vendor !== undefined) {
    const preset = VENDORS.get(asString(vendor) ?? "");
    if (!preset) throw faultAt(`${at}.vendor`, `must be one of ${[...VENDORS.keys()].join(", ")}`);
    // With an address of its own, a vendor can be reached by another of its APIs.
    if (runtime === undefined || runtime === preset.runtime || baseUrl)
      return asString(runtime ?? preset.runtime) ?? "";
    throw faultAt(`${at}.runtime`, `is not that of ${vendor}. Leave it out, or give the \`baseUrl\` of that API`);
  }
  if (runtime !== undefined) return asString(runtime) ?? "";
  // Or a forgotten line would send another vendor's key to OpenAI.
  if (baseUrl !== undefined || name.toLowerCase() === DEFAULT_RUNTIME) return DEFAULT_RUNTIME;
  const example = VENDORS.has(name) ? name : DEFAULT_RUNTIME;
  throw faultAt(at, `needs a \`vendor\`, a \`runtime\` or a \`baseUrl\`, such as \`vendor: ${example}\``);
}

const unknownRuntime = (name: string) =>
  VENDORS.has(name) ? `is a vendor; write \`vendor: ${name}\`` : `must be one of ${[...runtimes.keys()].join(", ")}`;

function requireConsent({ unofficial: risk }: Runtime, { unofficial }: JsonObject, at: string): void {
  if (risk && !unofficial) throw faultAt(at, `${risk} Set \`unofficial: true\` to accept that risk.`);
}

/** A URL copied from a `curl` example has part of the endpoint's path, and every request would get a 404. */
function refuseDoubledPath(runtime: Runtime, baseUrl: string, at: string): void {
  const pathname = URL.parse(baseUrl)?.pathname.replace(/(?<!\/)\/+$/, "") ?? "";
  const paths = runtime.protocols.map((name) => `/${protocols[name].upstream.endpoint("MODEL", false).path}`);
  const addsVersion = paths[0]?.startsWith("/v1");
  const versioned = addsVersion && /\/v1(alpha|beta)?(\/models(\/.*)?)?$/.exec(pathname)?.[0];
  const excess = versioned || paths.find((path) => pathname.endsWith(path));
  if (excess) throw faultAt(at, `must not end in ${excess}: the gateway adds the endpoint's path itself`);
}

export function readAccount(runtime: Runtime, name: string, value: unknown, at: string): ConfiguredAccount {
  const given = tidyAccount(runtime, read(schema.Mapping, value ?? {}, at), at);
  const [{ priority = 0, weight = 1, requestsPerMinute, tokensPerMinute }, credential] = all(
    () => read(schema.Account, given, at),
    () => readFields(runtime.accountFields, schema.Account.entries, given, at),
  );
  return { name, priority, weight, requestsPerMinute, tokensPerMinute, credential };
}

/** Reads the runtime's own fields from a map that also holds the `common` ones, and refuses any other field. */
function readFields(fields: Fields, common: object, given: JsonObject, at: string): Record<string, string> {
  const known = [...Object.keys(fields), ...Object.keys(common)];
  const unknown = Object.keys(given).filter((name) => !known.includes(name));
  const present = Object.keys(fields).filter((name) => given[name] !== undefined || fields[name] === "required");
  const values = each([...unknown, ...present], (name) => {
    if (known.includes(name)) return [name, read(schema.Line, given[name], `${at}.${name}`)];
    throw faultAt(`${at}.${name}`, `${schema.UNKNOWN_SETTING}; there are ${known.join(", ")}`);
  });
  return Object.fromEntries(values);
}

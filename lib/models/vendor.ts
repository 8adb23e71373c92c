import type { ErrorCode } from "../errors.ts";
import type { JsonObject } from "../json/value.ts";
import type { CatalogueName } from "./catalogue.ts";
import { VENDORS } from "./presets.ts";
import type { ModelTraits } from "./traits.ts";

type OpenAiProtocol = "openai-chat" | "openai-responses";

/** A preset: all of a provider but its key. */
export interface Vendor {
  readonly runtime: string;
  /** Unset where the runtime knows it. */
  readonly baseUrl?: string;
  /** Matches the vendor's hosts, so that a `baseUrl` at one of them gets the preset. */
  readonly hosts?: RegExp;
  /** The best for conversion first. Chat, unless set. */
  readonly protocols?: readonly [OpenAiProtocol, ...OpenAiProtocol[]];
  readonly catalogue?: CatalogueName;
  /** Of all its models. The catalogue overrides these, and the first match in `models` overrides the catalogue. */
  readonly traits?: Partial<ModelTraits>;
  readonly models?: readonly (readonly [RegExp, Partial<ModelTraits>])[];
  /** The members of a Chat request that turn reasoning on and off, where `reasoning_effort` does not. */
  readonly reasoningSwitch?: { readonly on?: JsonObject; readonly off: JsonObject };
  /** Members that each Chat request needs, by model. The first match counts. */
  readonly members?: readonly (readonly [RegExp, JsonObject])[];
  /** Whether tools' schemas must keep to Moonshot's subset of JSON Schema. */
  readonly plainSchemas?: boolean;
  /** Failures that the common reading gets wrong. Each pattern is tried on the error's codes and on its message. */
  readonly errors?: readonly (readonly [ErrorCode, RegExp])[];
}

interface Located {
  readonly vendor?: string;
  readonly runtime: string;
  readonly baseUrl?: string;
}

const WITH_HOSTS = [...VENDORS].filter(([, { hosts }]) => hosts);

/** The name of a provider's preset: the one that it names, or the one of its host, or the one of its runtime. */
export function vendorNameOf({ vendor, runtime, baseUrl }: Located): string | undefined {
  if (vendor) return vendor;
  const host = baseUrl?.split("/")[2]?.toLowerCase();
  const byHost = host && WITH_HOSTS.find(([, { hosts }]) => hosts?.test(host))?.[0];
  if (byHost) return byHost;
  // Any address may be compatible with OpenAI.
  return VENDORS.has(runtime) && !(baseUrl && runtime === "openai") ? runtime : undefined;
}

export const vendorOf = (provider: Located) => VENDORS.get(vendorNameOf(provider) ?? "");

/** Unset where the runtime's own is used. */
export const addressOf = ({ vendor = "", baseUrl }: Located) => baseUrl ?? VENDORS.get(vendor)?.baseUrl;

/** The model that a provider knows by this name, which may be a deployment's. */
export const modelBehind = ({ models }: { readonly models?: Readonly<Record<string, string>> }, name: string) =>
  (models && Object.hasOwn(models, name) && models[name]) || name;

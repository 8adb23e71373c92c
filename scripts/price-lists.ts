// `npm run catalogue` writes lib/models/price-lists/ from the data of @pydantic/genai-prices and of the catalogues.
import { writeFileSync } from "node:fs";
import {
  type ConditionalPrice,
  type MatchLogic,
  type ModelInfo,
  type ModelPrice,
  type Provider,
  waitForUpdate,
} from "@pydantic/genai-prices";
import { spelling } from "../lib/models/catalogue.ts";
import { listingIn, sellerNamed } from "../lib/models/price-lists.ts";
import type { Listing, Period, RateName, Rates, Seller } from "../lib/models/prices.ts";
import { CATALOGUE_NAMES, type SourceModel, sourceModels } from "./catalogue.ts";
import { ALSO_MAKES, SUPPLEMENT } from "./price-supplement.ts";

/** Our name for each of the package's prices, and how many of our units its unit holds. */
const RATES: Readonly<Record<string, readonly [RateName, number?]>> = {
  input_mtok: ["input"],
  input_audio_mtok: ["inputAudio"],
  input_image_mtok: ["inputImage"],
  input_video_mtok: ["inputVideo"],
  cache_read_mtok: ["cacheRead"],
  cache_audio_read_mtok: ["cacheReadAudio"],
  cache_image_read_mtok: ["cacheReadImage"],
  cache_write_mtok: ["cacheWrite"],
  cache_write_1h_mtok: ["cacheWrite1h"],
  output_mtok: ["output"],
  output_audio_mtok: ["outputAudio"],
  output_image_mtok: ["outputImage"],
  output_video_mtok: ["outputVideo"],
  output_reasoning_mtok: ["reasoning"],
  requests_kcount: ["request", 1000],
  web_searches_kcount: ["webSearch", 1000],
  storage_searches_kcount: ["fileSearch", 1000],
  input_mchars: ["character", 1e6],
  audio_hours: ["second", 3600],
};

function ratesOf(prices: ModelPrice): Rates {
  return Object.fromEntries(
    Object.entries(prices).flatMap(([key, price]) => {
      const [name, units = 1] = RATES[key] ?? [];
      return name ? [[name, typeof price === "number" ? Number((price / units).toPrecision(12)) : price]] : [];
    }),
  );
}

function periodOf({ constraint, prices }: ConditionalPrice): Period {
  const rates = ratesOf(prices);
  if (constraint?.type !== "time_of_date") return { from: constraint?.start_date, rates };
  return { hours: [constraint.start_time.slice(0, 8), constraint.end_time.slice(0, 8)], rates };
}

const literal = (text: string) => text.toLowerCase().replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");

function patternOf(match: MatchLogic): string {
  if ("or" in match) return match.or.map(patternOf).join("|");
  if ("and" in match) return `^${match.and.map((part) => `(?=.*(?:${patternOf(part)}))`).join("")}`;
  if ("equals" in match) return `^${literal(match.equals)}$`;
  if ("starts_with" in match) return `^${literal(match.starts_with)}`;
  if ("ends_with" in match) return `${literal(match.ends_with)}$`;
  return "contains" in match ? literal(match.contains) : match.regex;
}

const alternatives = (match: MatchLogic): MatchLogic[] => ("or" in match ? match.or.flatMap(alternatives) : [match]);
const unlessEmpty = <List extends { length: number }>(list: List) => (list.length > 0 ? list : undefined);

function listingOf({ match, prices, price_variants: variants = [] }: ModelInfo): Listing {
  const ways = alternatives(match);
  // In the package the first variant that holds counts.
  const byTier = Map.groupBy(variants.toReversed(), ({ when }) => when.service_tier ?? when.processing ?? "default");
  byTier.delete("default");
  const tiers = Array.from(byTier, ([tier, periods]) => [tier, periods.map(periodOf)]);
  return {
    names: unlessEmpty([...new Set(ways.flatMap((way) => ("equals" in way ? spelling(way.equals) : [])))]),
    pattern: unlessEmpty(patternOf({ or: ways.filter((way) => !("equals" in way)) })),
    periods: (Array.isArray(prices) ? prices : [{ prices }]).map(periodOf),
    serviceTiers: unlessEmpty(tiers) && Object.fromEntries(tiers),
  };
}

/** The catalogue is the newer source, but has no dates, modalities or service tiers. */
function replaces({ id, cost }: SourceModel, listings: readonly Listing[]): boolean {
  const [period, later] = listingIn(listings, id.toLowerCase())?.periods ?? [];
  if (later || typeof period?.rates.input === "object") return false;
  return cost.input > 0 && (period?.rates.input !== cost.input || period.rates.output !== cost.output);
}

function catalogued({ id, cost }: SourceModel): Listing {
  const kinds = (["input", "output", "cacheRead", "cacheWrite"] as const).filter(
    (kind) => cost[kind] > 0 || kind === "output",
  );
  const rates = kinds.map((kind) => {
    const tiers = cost.tiers?.map((tier) => ({ start: tier.inputTokensAbove, price: tier[kind] }));
    return [kind, tiers ? { base: cost[kind], tiers } : cost[kind]];
  });
  return { names: [spelling(id)], periods: [{ rates: Object.fromEntries(rates) }] };
}

const supplemented = (list: string): Listing[] =>
  (SUPPLEMENT[list] ?? []).map(({ names, rates, later = [], serviceTiers }) => ({
    names: names.map(spelling),
    periods: [{ rates }, ...later],
    serviceTiers:
      serviceTiers && Object.fromEntries(Object.entries(serviceTiers).map(([tier, rates]) => [tier, [{ rates }]])),
  }));

const sellerOf = ({ id, api_pattern, provider_match, model_match, fallback_model_providers }: Provider): Seller => ({
  list: id,
  address: `^(?:${api_pattern})`,
  alias: provider_match && patternOf(provider_match),
  makes: model_match && [patternOf(model_match), ALSO_MAKES[id]].filter(Boolean).join("|"),
  resells: fallback_model_providers,
});

/** Each file's text by its URL, with a line for each model. */
export async function priceListFiles(): Promise<Map<URL, string>> {
  const providers = (await waitForUpdate()) ?? [];
  const sellers = providers.map(sellerOf);
  const lists = new Map(providers.map(({ id, models }) => [id, [...supplemented(id), ...models.map(listingOf)]]));
  for (const name of CATALOGUE_NAMES) {
    const list = sellerNamed(name, sellers)?.list ?? name;
    if (!lists.has(list)) sellers.push({ list });
    const listings = lists.get(list) ?? [];
    const newer = sourceModels(name).filter((model) => replaces(model, listings));
    lists.set(list, [...newer.map(catalogued), ...listings]);
  }
  return new Map(
    [...lists, ["sellers", sellers] as const].map(([name, lines]) => [
      new URL(`../lib/models/price-lists/${name}.json`, import.meta.url),
      `[\n${lines.map((line) => JSON.stringify(line)).join(",\n")}\n]\n`,
    ]),
  );
}

if (import.meta.main) for (const [file, text] of await priceListFiles()) writeFileSync(file, text);

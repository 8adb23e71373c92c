import type { Listed } from "./price-lists.ts";
import { type Period, type Rates, type Tariff, TOKEN_RATES } from "./prices.ts";

/** What a vendor charges for all its models, where a model's listing says nothing. */
interface Terms {
  readonly fees?: Tariff;
  /** Multiples of the prices of tokens, by service tier. Any other tier costs the usual. */
  readonly serviceTiers?: Readonly<Record<string, number>>;
  /** The same, by where the model ran. `regional` is any endpoint of a cloud but its global one. */
  readonly regions?: Readonly<Record<string, number>>;
  /** One search is charged, however many the model has made. */
  readonly searchesAsOne?: boolean;
}

const HALF_PRICE = { flex: 0.5, batch: 0.5 };
const CLAUDE: Terms = { fees: { webSearch: 0.01 }, serviceTiers: { batch: 0.5, fast: 2 } };
const GEMINI: Terms = { fees: { webSearch: 0.014 }, serviceTiers: { ...HALF_PRICE, priority: 1.8 } };

/** The first that matches `LIST/MODEL` holds. */
const TERMS: readonly (readonly [RegExp, Terms])[] = [
  [/^(anthropic|google)\/.*claude-(3|(opus|sonnet)-4(-[01])?(@|-2025|$))/, CLAUDE],
  [/^(anthropic|google)\/.*claude/, { ...CLAUDE, regions: { us: 1.1, regional: 1.1 } }],
  [
    /^(openai|azure)\//,
    {
      fees: { webSearch: 0.01, fileSearch: 0.0025 },
      serviceTiers: { ...HALF_PRICE, priority: 2, fast: 2, ultrafast: 6 },
    },
  ],
  [/^google\/.*gemini-[12]\b/, { ...GEMINI, fees: { webSearch: 0.035 }, searchesAsOne: true }],
  [/^google\/.*gemini-\d(?!.*preview)/, { ...GEMINI, regions: { regional: 1.1 } }],
  [/^google\//, GEMINI],
  [/^aws\//, { serviceTiers: { ...HALF_PRICE, priority: 1.75 } }],
  [/^x-ai\//, { fees: { webSearch: 0.005, fileSearch: 0.0025 } }],
];

/** All that the published prices of one call depend on, beside its model. */
export interface Occasion {
  /** Prices change by date, and some by the hour. */
  readonly at: number;
  /** Cached tokens included. */
  readonly promptTokens: number;
  readonly serviceTier?: string;
  readonly region?: string;
  readonly webSearches?: number;
}

const lookUp = <Value>(table: Readonly<Record<string, Value>> | undefined, key: string | undefined) =>
  table && key !== undefined && Object.hasOwn(table, key) ? table[key] : undefined;

export function publishedTariff(listed: Listed, occasion: Occasion): Tariff {
  const { at, promptTokens, serviceTier, region, webSearches } = occasion;
  const name = `${listed.list}/${listed.id}`;
  const terms = TERMS.find(([pattern]) => pattern.test(name))?.[1] ?? {};
  const ofTier = ratesAt(lookUp(listed.serviceTiers, serviceTier), at);
  const rates: Rates = { ...terms.fees, ...(ratesAt(listed.periods, at) ?? listed.periods[0]?.rates), ...ofTier };
  const tariff: Record<string, number> = {};
  for (const [rate, price] of Object.entries(rates)) {
    tariff[rate] =
      typeof price === "number"
        ? price
        : (price.tiers.findLast(({ start }) => promptTokens > start)?.price ?? price.base);
  }

  const multiple = (ofTier ? 1 : (lookUp(terms.serviceTiers, serviceTier) ?? 1)) * (lookUp(terms.regions, region) ?? 1);
  for (const rate of TOKEN_RATES) if (tariff[rate]) tariff[rate] *= multiple;
  if (terms.searchesAsOne && webSearches && tariff.webSearch) tariff.webSearch /= webSearches;
  return tariff;
}

function ratesAt(periods: readonly Period[] | undefined, at: number): Rates | undefined {
  return periods?.findLast(({ from, hours }) => {
    if (!hours) return from === undefined || at >= Date.parse(from);
    const [start, end] = hours;
    const time = new Date(at).toISOString().slice(11, 19);
    return start <= end ? time >= start && time < end : time >= start || time < end;
  })?.rates;
}

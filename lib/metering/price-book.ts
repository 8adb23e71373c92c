import { LRUCache } from "lru-cache";
import { addUsage, NO_USAGE, totalInput, type Usage } from "../canonical/usage.ts";
import type { ProviderSettings } from "../config/settings.ts";
import { findListing, type Listed } from "../models/price-lists.ts";
import { publishedTariff } from "../models/price-terms.ts";
import { modelBehind } from "../models/vendor.ts";
import { cacheSavings, chargeFor } from "./charge.ts";
import { rounded, sumCharges } from "./cost.ts";
import type { ModelCall } from "./ledger.ts";
import { plausible } from "./plausible.ts";
import type { PricedUse, Pricing } from "./pricing.ts";
import { combine, ownTariff } from "./tariff.ts";

/** Callers can name any model, so the names that are remembered have a limit, in characters. */
const MEMORY = { maxSize: 200_000, sizeCalculation: (_: unknown, key: string) => key.length };

/** Prices calls, and remembers where it has found each model. */
export class PriceBook {
  readonly #found = new LRUCache<string, { readonly listed: Listed | undefined }>(MEMORY);

  /** One use for each model, the call's own first. */
  async price({ provider, model, usage = NO_USAGE, continuation }: ModelCall, pricing: Pricing): Promise<PricedUse[]> {
    const { substitute = model, otherModels = [] } = usage.detail ?? {};
    const own = await this.#use(provider, substitute, usage, pricing);
    const uses = new Map<string, PricedUse>([[substitute, { ...own, requests: continuation ? 0 : 1 }]]);
    for (const other of otherModels) {
      const use = await this.#use(provider, other.model, other.usage, pricing);
      const earlier = uses.get(other.model);
      uses.set(other.model, earlier ? joined(earlier, use) : use);
    }
    return [...uses.values()];
  }

  async find(provider: ProviderSettings, model: string): Promise<Listed | undefined> {
    const id = modelBehind(provider, model);
    const key = `${provider.vendor} ${provider.runtime} ${provider.baseUrl} ${id}`;
    const known = this.#found.get(key);
    if (known) return known.listed;
    const listed = await findListing(provider, id);
    this.#found.set(key, { listed });
    return listed;
  }

  async #use(provider: ProviderSettings, model: string, reported: Usage, pricing: Pricing): Promise<PricedUse> {
    const usage = plausible(reported);
    const { detail = {}, ...counts } = usage;
    const { serviceTier, units } = detail;
    const occasion = {
      at: pricing.at,
      promptTokens: totalInput(usage),
      serviceTier,
      region: isRegional(provider, model) ? "regional" : detail.region,
      webSearches: units?.webSearch,
    };
    const listed = await this.#either(provider, model, detail.model).catch((error) =>
      pricing.onFailure("finding prices", error),
    );
    const own = ownTariff(provider, model);
    const tariff = combine(listed ? publishedTariff(listed, occasion) : {}, own);
    const computed = chargeFor(usage, tariff, pricing.budgeted);
    const stated = own ? undefined : detail.cost;
    // A reply that was cut has cost at least what its provider had stated by then.
    const atLeast = usage.estimated && !computed.unpriced ? computed.cost : 0;
    const charge = stated === undefined ? computed : { cost: Math.max(rounded(stated), atLeast), unpriced: false };
    const savings = cacheSavings(usage, tariff);
    return { provider: provider.name, model, requests: 0, usage: counts, ...charge, cacheSavings: savings };
  }

  /** A deployment can have any name, and its reply says which model it is. */
  async #either(provider: ProviderSettings, asked: string, named: string | undefined): Promise<Listed | undefined> {
    return (await this.find(provider, asked)) ?? (named ? this.find(provider, named) : undefined);
  }
}

/** A cloud's reply does not tell. Bedrock names the region in the id, which an ARN's model may lack. */
function isRegional(provider: ProviderSettings, model: string): boolean {
  if (provider.runtime === "vertex") return (provider.options.location ?? "global") !== "global";
  return provider.runtime === "bedrock" && /(?<!global\.)anthropic\./.test(modelBehind(provider, model));
}

const joined = (a: PricedUse, b: PricedUse): PricedUse => ({
  ...a,
  ...sumCharges([a, b]),
  usage: addUsage(a.usage, b.usage),
  cacheSavings: rounded(a.cacheSavings + b.cacheSavings),
});

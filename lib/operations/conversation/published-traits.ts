import type { Instance } from "../../gateway/instance.ts";
import { Catalogues } from "../../models/catalogue.ts";
import { traitsOf } from "../../models/families.ts";
import type { ModelTraits } from "../../models/traits.ts";
import { modelBehind, vendorOf } from "../../models/vendor.ts";
import type { Provider, Target } from "../../routing/catalog.ts";

/** For each provider. Callers can name models without end. */
const MAX_REMEMBERED = 100;

/** What a model's family, its vendor's preset and the catalogue say of it. That changes only with the configuration. */
export class PublishedTraits {
  readonly #byProvider = new WeakMap<Provider, Map<string, ModelTraits>>();

  async of(instance: Instance, { provider, model }: Target): Promise<ModelTraits> {
    const known = this.#byProvider.get(provider) ?? new Map<string, ModelTraits>();
    const remembered = known.get(model);
    if (remembered) return remembered;
    const traits = await lookUp(instance.state(Catalogues), provider, modelBehind(provider, model));
    if (known.size === MAX_REMEMBERED) known.clear();
    this.#byProvider.set(provider, known.set(model, traits));
    return traits;
  }
}

async function lookUp(catalogues: Catalogues, provider: Provider, id: string): Promise<ModelTraits> {
  const vendor = vendorOf(provider);
  const entry = await catalogues.find(vendor?.catalogue, id);
  // A preset describes the vendor's usual API, and not another that it also offers.
  const usual = vendor?.runtime === provider.runtime && (provider.protocol ?? "openai-chat") === "openai-chat";
  const preset = usual || vendor?.protocols ? vendor : undefined;
  return traitsOf(id, preset?.traits, entry?.traits, preset?.models?.find(([pattern]) => pattern.test(id))?.[1]);
}

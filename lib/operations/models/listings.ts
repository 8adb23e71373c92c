import { GatewayError } from "../../errors.ts";
import type { Call } from "../../gateway/call.ts";
import { dispatch } from "../../gateway/upstream/dispatch.ts";
import { wholeResult } from "../../gateway/upstream/result.ts";
import { cardsOf, type ModelCard } from "../../models/card.ts";
import { Catalogues, isMaker } from "../../models/catalogue.ts";
import { vendorOf } from "../../models/vendor.ts";
import type { Provider } from "../../routing/catalog.ts";
import { Trace } from "../../telemetry/trace.ts";
import { timedOut } from "../../transport/failures.ts";

/** For all of a provider's accounts and pages together. */
const LISTING_MS = 3000;
const KEEP_MS = 60_000;
const KEEP_FAILURE_MS = 10_000;

/** A provider's models by name. One that is not `complete` is the catalogue's, since the provider has not said. */
export interface Listing {
  readonly cards: ReadonlyMap<string, ModelCard>;
  readonly complete: boolean;
}

/** By provider, so that a new configuration starts afresh. */
class KeptListings extends WeakMap<Provider, { readonly listing: Promise<Listing>; until: number }> {}

/** Never fails: if a provider is down, the log says why. */
export function listingOf(call: Call, provider: Provider): Promise<Listing> {
  const kept = call.instance.state(KeptListings);
  const known = kept.get(provider);
  if (known && known.until > Date.now()) return known.listing;
  const listing = fetchCards(call, provider).then(byName, (error) => {
    entry.until = Date.now() + KEEP_FAILURE_MS;
    if (GatewayError.from(error).code !== "unsupported")
      call.trace.trouble(`listing the models of ${provider.name}`, error);
    return catalogued(call, provider);
  });
  const entry = { listing, until: Date.now() + KEEP_MS };
  kept.set(provider, entry);
  return listing;
}

async function fetchCards(call: Call, provider: Provider): Promise<readonly ModelCard[]> {
  // Other requests may wait for this one, so it does not end when its own client leaves.
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(timedOut("list its models", LISTING_MS)), LISTING_MS);
  const { name } = provider;
  const targets = [{ provider, model: "", callerNamed: true }];
  const operation = { model: name, targets, conversation: name, ignoresCooldowns: true, free: true };
  let cards: readonly ModelCard[] = [];
  // Its attempts are no part of the client's model chain, so they get a trace of their own.
  await dispatch({ ...call, trace: new Trace(), signal: limit.signal }, operation, async (_, attempt) => {
    cards = await attempt.adapter("models", "a list of its models")(attempt.client.lookup(), attempt.upstream);
    return wholeResult("", undefined);
  }).finally(() => clearTimeout(timer));
  return cards;
}

/** Providers also take a name without the date or tag that their list gives it. */
function byName(cards: readonly ModelCard[]): Listing {
  const short = cards.toReversed().map((card) => [card.id.replace(/(-\d{8}|:latest)$/, ""), card] as const);
  return { cards: new Map([...short, ...cards.map((card) => [card.id, card] as const)]), complete: true };
}

/** A maker's catalogue is left out, since its ids are not spelt as the provider spells them. */
async function catalogued({ instance }: Call, provider: Provider): Promise<Listing> {
  const name = vendorOf(provider)?.catalogue;
  const ids = name && !isMaker(name) ? Object.keys(await instance.state(Catalogues).load(name)) : [];
  const cards = cardsOf([...ids, ...Object.keys(provider.models ?? {})]);
  return { cards: new Map(cards.map((card) => [card.id, card])), complete: false };
}

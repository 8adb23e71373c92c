import type { Source } from "../../canonical/annotations.ts";
import type { Features } from "../../config/settings.ts";
import { GatewayError } from "../../errors.ts";
import type { Call } from "../../gateway/call.ts";
import { JSON_TYPE } from "../../http/messages.ts";
import { asArray, asNumber, asObject, asString, type JsonObject, parseObject } from "../../json/value.ts";
import { sourceOf } from "../../protocols/shared/citations.ts";
import { type HttpSpec, readText } from "../../transport/http.ts";
import { gogglesOf, withOperators } from "./domains.ts";
import type { Query } from "./searcher.ts";

type Settings = NonNullable<Features["search"]>;
type EngineName = NonNullable<Settings["engine"]>;

interface Engine {
  readonly baseUrl?: string;
  /** The list price of one search, in US dollars. */
  readonly price: number;
  /** A GET with `params`, or a POST with `body`. */
  request(query: Query): { path: string; params?: Record<string, string | undefined>; body?: JsonObject };
  auth(apiKey: string): Record<string, string>;
  /** Nothing if the reply is not a list of results. */
  results(reply: JsonObject): (Source | undefined)[] | undefined;
}

const CONNECT_MS = 5000;
const TOTAL_MS = 20_000;
const MAX_REPLY_BYTES = 2 * 2 ** 20;
const DAY_MS = 86_400_000;

const PERIODS = { day: 1, week: 7, month: 31, year: 366 };

/** The shortest of the engines' periods that covers so many days. */
const periodOf = ({ days = Infinity }: Query) => Object.entries(PERIODS).find(([, length]) => days <= length)?.[0];

const bearer = (apiKey: string) => ({ authorization: `Bearer ${apiKey}` });

function page({ url, title }: JsonObject, date: unknown, texts: readonly unknown[]): Source | undefined {
  const published = asString(date) && `(Published ${date})`;
  return sourceOf(url, title, [published, ...texts.map(asString)].filter(Boolean).join(" "));
}

const each = (list: unknown, read: (result: JsonObject) => Source | undefined) =>
  Array.isArray(list) ? list.map(asObject).map(read) : undefined;

const ENGINES: Record<EngineName, Engine> = {
  brave: {
    baseUrl: "https://api.search.brave.com",
    price: 0.005,
    request: (query) => ({
      path: "res/v1/web/search",
      params: {
        q: withOperators(query.text, query).split(/\s+/, 50).join(" ").slice(0, 400),
        // The price is the same, and some results may fail the filters.
        count: String((query.allowedDomains ?? query.blockedDomains) ? 20 : query.count),
        goggles: gogglesOf(query),
        freshness: periodOf(query)?.replace(/(.).*/, "p$1"),
        extra_snippets: "true",
        text_decorations: "false",
      },
    }),
    auth: (apiKey) => ({ "x-subscription-token": apiKey }),
    // Without results there is no `web`.
    results: ({ web }) =>
      each(asArray(asObject(web).results), (one) =>
        page(one, one.page_age, [one.description, ...asArray(one.extra_snippets)]),
      ),
  },
  tavily: {
    baseUrl: "https://api.tavily.com",
    price: 0.008,
    request: (query) => ({
      path: "search",
      body: {
        query: query.text,
        max_results: query.count,
        include_domains: query.allowedDomains,
        exclude_domains: query.blockedDomains,
        time_range: periodOf(query),
      },
    }),
    auth: bearer,
    results: ({ results }) => each(results, (one) => page(one, one.published_date, [one.content])),
  },
  exa: {
    baseUrl: "https://api.exa.ai",
    price: 0.007,
    request: ({ text, count, allowedDomains, blockedDomains, days }) => ({
      path: "search",
      body: {
        query: text,
        numResults: count,
        includeDomains: allowedDomains,
        excludeDomains: allowedDomains ? undefined : blockedDomains,
        startPublishedDate: days && new Date(Date.now() - days * DAY_MS),
        contents: { highlights: true },
      },
    }),
    auth: (apiKey) => ({ "x-api-key": apiKey }),
    results: ({ results }) =>
      each(results, (one) => page(one, one.publishedDate, [...asArray(one.highlights), one.text])),
  },
  searxng: {
    price: 0,
    request: (query) => ({
      path: "search",
      params: { q: withOperators(query.text, query), format: "json", time_range: periodOf(query) },
    }),
    auth: bearer,
    // It answers 200 even when the engines behind it have all turned it away.
    results: ({ results, unresponsive_engines }) =>
      asArray(results).length === 0 && asArray(unresponsive_engines).length > 0
        ? undefined
        : each(results, (one) => page(one, one.publishedDate, [one.content])),
  },
};

/** Runs one search, and enters it in the ledger. An engine charges only for a search that it has answered. */
export async function askEngine(call: Call, name: EngineName, settings: Settings, query: Query): Promise<Source[]> {
  const engine = ENGINES[name];
  const entry = { provider: { name: "search" }, model: name };
  try {
    const reply = await send(call, specOf(engine, settings, query), settings);
    const results = reply && engine.results(reply);
    if (!results) throw new GatewayError("upstream_failed", "The search engine's reply holds no results.");
    const stated = asNumber(asObject(reply.costDollars).total);
    call.ledger.add({ ...entry, fee: settings.price ?? Math.max(stated ?? engine.price, 0), outcome: "ok" });
    return results.filter((result) => result !== undefined);
  } catch (thrown) {
    call.ledger.add({ ...entry, fee: 0, outcome: GatewayError.from(thrown).code });
    throw thrown;
  }
}

function specOf(engine: Engine, { apiKey, baseUrl = engine.baseUrl }: Settings, query: Query): HttpSpec {
  const { path, params = {}, body } = engine.request(query);
  const url = new URL(`${baseUrl}/${path}`);
  for (const [name, value] of Object.entries(params)) if (value) url.searchParams.set(name, value);
  const headers = { accept: "application/json", ...(body && JSON_TYPE), ...(apiKey && engine.auth(apiKey)) };
  return { method: body ? "POST" : "GET", url, headers, body: body && JSON.stringify(body) };
}

/** Nothing of a refusal is passed on but its status, since it may quote the key. */
async function send({ instance, signal }: Call, spec: HttpSpec, { apiKey }: Settings) {
  const limited = AbortSignal.any([signal, AbortSignal.timeout(TOTAL_MS)]);
  try {
    const response = await instance.http.send(spec, { signal: limited, connectMs: CONNECT_MS, idleMs: TOTAL_MS });
    const text = await readText(response, MAX_REPLY_BYTES);
    const { status } = response;
    if (status === 200) return parseObject(apiKey ? text.replaceAll(apiKey, "[redacted]") : text);
    const refused = status === 401 || status === 403 ? "credentials_refused" : "upstream_failed";
    throw new GatewayError(status === 429 ? "rate_limited" : refused, `The search engine answered ${status}.`);
  } catch (thrown) {
    throw limited.aborted && !signal.aborted ? new GatewayError("timeout", "The search took too long.") : thrown;
  }
}

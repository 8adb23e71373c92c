import type { ModelTraits } from "./traits.ts";

/** What a vendor publishes of its models, by id. `npm run catalogue` writes the files in `catalogues/`. */
export type Catalogue = Readonly<Record<string, CatalogueEntry>>;

export interface CatalogueEntry {
  readonly contextWindow: number;
  readonly traits: Partial<ModelTraits>;
  readonly prices?: ListPrices & { readonly tiers?: readonly (ListPrices & { readonly inputTokensAbove: number })[] };
}

/** In US dollars per million tokens. A cache price of 0 means that none is published. */
export type ListPrices = Readonly<Record<"input" | "output" | "cacheRead" | "cacheWrite", number>>;

/** Those who make models that other hosts also serve. Their catalogues are keyed by `plainId`. */
export type Maker = "anthropic" | "openai" | "gemini";

export type CatalogueName =
  | Maker
  | "bedrock"
  | "cerebras"
  | "dashscope"
  | "deepseek"
  | "fireworks"
  | "groq"
  | "minimax"
  | "mistral"
  | "moonshot"
  | "openrouter"
  | "together"
  | "xai"
  | "zai";

/** Some resellers keep the word order of Claude 3, as in `claude-4.5-sonnet`. */
const VERSION_FIRST = /claude-([4-9](?:-\d)?)-(opus|sonnet|haiku)/;

/** An id in lower case, with dashes for dots. */
export const spelling = (model: string) =>
  model.toLowerCase().replaceAll(".", "-").replace(VERSION_FIRST, "claude-$2-$1");

/** An id without what hosts add to it: a maker's or region's name before it, and a date or version after. */
export const plainId = (model: string) =>
  spelling(model)
    .replace(/^.*(\/|(anthropic|openai)-)/, "")
    .replace(/([-@]\d{4}-?\d\d-?\d\d)?(-v\d(:\d)?|-1:0)?$/, "");

const MAKERS: readonly (readonly [Maker, RegExp])[] = [
  ["anthropic", /^claude-/],
  ["openai", /^gpt-(?!oss)/],
  ["gemini", /^gemini-/],
];

export const isMaker = (name: CatalogueName) => MAKERS.some(([maker]) => maker === name);

export function makerOf(model: string): Maker | undefined {
  const id = plainId(model);
  return MAKERS.find(([, pattern]) => pattern.test(id))?.[0];
}

export const entryIn = (catalogue: Catalogue | undefined, id: string) =>
  catalogue && Object.hasOwn(catalogue, id) ? catalogue[id] : undefined;

/** The catalogues that an instance has needed. Each is a file of its own, so a cold start loads none. */
export class Catalogues {
  readonly #loaded = new Map<CatalogueName, Catalogue>();

  async load(name: CatalogueName): Promise<Catalogue> {
    const catalogue: Catalogue =
      this.#loaded.get(name) ?? (await import(`./catalogues/${name}.json`, { with: { type: "json" } })).default;
    this.#loaded.set(name, catalogue);
    return catalogue;
  }

  /** The host's own entry for a model, or else its maker's. */
  async find(host: CatalogueName | undefined, model: string): Promise<CatalogueEntry | undefined> {
    const maker = makerOf(model);
    // An ARN of Bedrock's ends in the id.
    const id = model.replace(/^arn:.*?\//, "");
    const own = host && host !== maker ? entryIn(await this.load(host), id) : undefined;
    return own ?? (maker && entryIn(await this.load(maker), plainId(model)));
  }
}

import { readFileSync } from "node:fs";
import { calcPrice, waitForUpdate } from "@pydantic/genai-prices";
import { describe, expect, test } from "vitest";
import { NO_USAGE, totalInput, totalOutput } from "../../lib/canonical/usage.ts";
import { Prices, price } from "../../lib/metering/pricing.ts";
import { priceWarnings } from "../../lib/metering/unpriced.ts";
import { priceListFiles } from "../../scripts/price-lists.ts";

const at = new Date("2026-12-01T12:00Z");
const prices = new Prices();

function uses(settings, model, counts, budgeted = false, when = at) {
  const provider = { name: "any", runtime: "openai", options: {}, ...settings };
  const entry = { provider, model, usage: { ...NO_USAGE, ...counts }, outcome: "ok" };
  return price(entry, { at: when.getTime(), budgeted, prices, onFailure: (_, error) => expect.fail(error) });
}

async function charge(...request) {
  const [{ cost, unpriced }] = await uses(...request);
  return { cost, unpriced };
}

const costOf = async (...request) => (await charge(...request)).cost;
const claude = { runtime: "anthropic" };
const SONNET = "claude-sonnet-4-5";

describe("published prices", () => {
  test("the files are those of the installed packages; if not, run `npm run catalogue`", async () => {
    for (const [file, text] of await priceListFiles())
      expect(readFileSync(file, "utf8") === text, file.pathname).toBe(true);
  });

  test.each([
    ["input", 0.3],
    ["cacheRead", 0.03],
    ["cacheWrite", 0.375],
    ["cacheWrite1h", 0.6],
    ["output", 1.5],
    ["reasoning", 1.5],
  ])("%s has its own price", async (kind, cost) => {
    expect(await charge(claude, SONNET, { [kind]: 100_000 })).toEqual({ cost, unpriced: false });
  });

  test("cached tokens count towards a tier, which then prices the whole request", async () => {
    expect(await costOf(claude, SONNET, { input: 1000, cacheRead: 199_000, output: 1000 })).toBe(0.0777);
    expect(await costOf(claude, SONNET, { input: 1000, cacheRead: 200_000, output: 1000 })).toBe(0.1485);
  });

  test("the cost agrees with the package's own sum for every text model of the large vendors", async () => {
    const vendors = (await waitForUpdate()).filter(({ id }) =>
      /^(anthropic|openai|google|perplexity|x-ai|deepseek)$/.test(id),
    );
    let compared = 0;
    for (const { id: runtime, models } of vendors) {
      for (const cacheRead of [3000, 300_000]) {
        const usage = { ...NO_USAGE, input: 1100, cacheRead, cacheWrite: 700, output: 130, reasoning: 50 };
        const theirs = {
          input_tokens: totalInput(usage),
          cache_read_tokens: cacheRead,
          cache_write_tokens: usage.cacheWrite,
          output_tokens: totalOutput(usage),
          output_reasoning_tokens: usage.reasoning,
        };
        for (const { id } of models) {
          const expected = calcPrice(theirs, id, { providerId: runtime, timestamp: at });
          if (!expected || /output_(image|audio|video)|hours/.test(Object.keys(expected.model_price).join())) continue;
          if (id.endsWith("search-preview") || id.endsWith("audio-preview")) continue;
          expect(await costOf({ runtime }, id, usage), `${runtime}/${id}`).toBeCloseTo(expected.total_price, 9);
          compared++;
        }
      }
    }
    expect(compared).toBeGreaterThan(300);
  });

  test("a known host has its own prices, and another has the maker's", async () => {
    const prompt = { input: 100_000 };
    expect(await costOf({ runtime: "bedrock" }, `us.anthropic.${SONNET}-20250929-v1:0`, prompt)).toBe(0.33);
    expect(await costOf({ baseUrl: "https://proxy.example/v1" }, SONNET, prompt)).toBe(0.3);
    expect(await charge({ baseUrl: "https://api.groq.com/openai/v1" }, SONNET, prompt)).toMatchObject({
      unpriced: true,
    });
  });

  test.each([
    ["a model that only the catalogue has", claude, "claude-opus-5-6", 0.4],
    ["a snapshot of such a model", claude, "claude-opus-5-6-20261201", 0.4],
    ["a snapshot with a price of its own", {}, "gpt-4o-2024-05-13", 0.5],
    ["a vendor without an address", { vendor: "mistral" }, "mistral-large-latest", 0.07],
    ["a vendor behind a proxy", { vendor: "xai", baseUrl: "https://proxy.example/v1" }, "grok-4.7", 0.2],
    ["a deployment that `models` explains", { models: { east: "gpt-5" } }, "east", 0.125],
    [
      "an ARN",
      { runtime: "bedrock" },
      `arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.${SONNET}-20250929-v1:0`,
      0.33,
    ],
  ])("%s", async (_, provider, model, cost) => {
    expect(await charge(provider, model, { input: 100_000 })).toEqual({ cost, unpriced: false });
  });

  test("the request's time chooses the price", async () => {
    const deepseek = (time) => costOf({ vendor: "deepseek" }, "deepseek-chat", { input: 1e6 }, false, new Date(time));
    expect([await deepseek("2026-06-01T12:00Z"), await deepseek("2026-06-01T20:00Z")]).toEqual([0.27, 0.135]);
    const opus = (time) => costOf(claude, "claude-opus-4-6", { input: 1e6 }, false, new Date(time));
    expect([await opus("2026-03-12"), await opus("2026-03-13")]).toEqual([10, 5]);
  });

  test.each([
    [{}, "gpt-4o", { serviceTier: "priority" }, 0.425],
    [{}, "gpt-5", { serviceTier: "flex" }, 0.0625],
    [{}, "gpt-6-astra", { serviceTier: "ultrafast" }, 6],
    [{}, "gpt-5", { serviceTier: "constructor" }, 0.125],
    [claude, "claude-opus-5-6", { serviceTier: "batch" }, 0.2],
    [claude, "claude-opus-5-6", { serviceTier: "priority" }, 0.4],
    [claude, "claude-opus-5-6", { serviceTier: "fast", region: "us" }, 0.88],
    [claude, "claude-opus-4-8", { serviceTier: "fast" }, 1],
    [{}, "gpt-4o-audio-preview", { modalities: { input: { audio: 100_000 } } }, 4],
    [{ vendor: "xai" }, "grok-4.7", { units: { webSearch: 2, fileSearch: 2 } }, 0.215],
    [claude, "claude-opus-5-6", { units: { webSearch: 3 } }, 0.43],
    [{}, "gpt-5-search-api", {}, 0.135],
    [{}, "gpt-5", { cost: -1, units: { webSearch: 1e99 } }, 0.125],
  ])("%j %s with %j", async (provider, model, detail, cost) => {
    expect(await charge(provider, model, { input: 100_000, detail })).toEqual({ cost, unpriced: false });
  });

  const vertex = (location) => ({ runtime: "vertex", options: { location } });
  test.each([
    [vertex("europe-west1"), `${SONNET}@20250929`, 0.33],
    [vertex("us"), "claude-opus-5-6", 0.44],
    [vertex("global"), "claude-opus-5-6", 0.4],
    [vertex("us-east5"), "claude-sonnet-4@20250514", 0.3],
    [vertex("us-east5"), "claude-opus-4-1@20250805", 1.5],
    [vertex("eu"), "gemini-3.5-flash", 0.165],
    [vertex(), "gemini-3.5-flash", 0.15],
    [vertex("us-central1"), "gemini-2.5-flash", 0.03],
    [{ runtime: "bedrock" }, "eu.anthropic.claude-opus-5-6", 0.44],
    [{ runtime: "bedrock" }, "global.anthropic.claude-opus-5-6", 0.4],
    [{ runtime: "bedrock" }, "us.anthropic.claude-sonnet-4-6", 0.33],
  ])("a cloud's regional endpoint costs a tenth more, once, for newer models: %j %s", async (provider, model, cost) => {
    expect(await costOf(provider, model, { input: 100_000 })).toBe(cost);
  });

  test("a speech model does not get the prices of the text model whose name it begins with", async () => {
    const speech = (day) =>
      costOf({ runtime: "gemini" }, "gemini-3.8-flash-tts", { output: 1e6 }, false, new Date(day));
    expect([await speech("2026-12-31"), await speech("2027-01-01")]).toEqual([9, 18]);
  });

  test("caching saves on reads, and costs on writes", async () => {
    const savings = async (counts) => (await uses(claude, SONNET, counts))[0].cacheSavings;
    expect(await savings({ input: 1000, cacheRead: 100_000, output: 500 })).toBe(0.27);
    expect(await savings({ cacheWrite: 100_000 })).toBe(-0.075);
  });

  test("a picture's tokens are not priced as text", async () => {
    expect(await costOf({ runtime: "gemini" }, "gemini-2.5-flash-image", { output: 1290 })).toBe(0.0387);
  });
});

describe("the operator's prices", () => {
  const priced = (prices) => ({ ...claude, prices });

  test("the most specific pattern wins, and leaves the other published prices", async () => {
    const provider = priced({ "*": { output: 1 }, "claude-s*": { output: 10, request: 0.01 } });
    expect(await costOf(provider, SONNET, { input: 100_000, output: 50_000, reasoning: 50_000 })).toBe(1.31);
  });

  test("they take the place of a stated cost, a tier's and a modality's price, and a price by the second", async () => {
    const provider = { prices: { "*": { input: 1, output: 1 } } };
    const detail = { cost: 9, serviceTier: "priority", modalities: { input: { audio: 1e5 } }, units: { second: 600 } };
    for (const model of ["gpt-audio", "gpt-5", "whisper-1"])
      expect(await costOf(provider, model, { input: 1e5, detail })).toBe(0.1);
  });

  test("they can be by modality, by the search and by the image", async () => {
    const detail = { modalities: { input: { audio: 1e5 } }, units: { webSearch: 2, image: 3 } };
    const under = (own) => costOf({ prices: { "*": own } }, "gpt-5", { input: 2e5, detail });
    expect(await under({ input: 1, inputAudio: 10, webSearch: 0.5 })).toBe(2.1);
    expect(await under({ image: 0.1 })).toBe(0.32);
  });

  test("cache prices follow the input price unless they are set", async () => {
    const provider = priced({ "*": { input: 1, cacheWrite: 5 } });
    expect(await costOf(provider, SONNET, { cacheRead: 100_000 })).toBe(0.01);
    expect(await costOf(provider, SONNET, { cacheWrite: 100_000 })).toBe(0.5);
  });

  test.each([SONNET, "house-model"])("zero makes %s free, even under a budget", async (model) => {
    const usage = {
      input: 5,
      cacheRead: 5,
      cacheWrite: 5,
      cacheWrite1h: 5,
      output: 5,
      reasoning: 5,
      detail: { units: { webSearch: 5 } },
    };
    const free = priced({ "*": { input: 0, output: 0 } });
    expect(await charge(free, model, usage, true)).toEqual({ cost: 0, unpriced: false });
  });

  test.each([{}, { input: 500 }])("a price per request is enough for a call that reports %o", async (usage) => {
    const provider = priced({ painter: { request: 0.04 } });
    expect(await charge(provider, "painter", usage, true)).toEqual({ cost: 0.04, unpriced: false });
  });
});

describe("nothing unpriced is free under a budget", () => {
  test.each([
    ["an unknown model", {}, "house-model", { input: 1000, output: 1000 }, 0, 0.09],
    ["a name from Object's prototype", { prices: {} }, "constructor", { input: 1000 }, 0, 0.015],
    ["half a price", { prices: { "*": { input: 1 } } }, "house-model", { input: 1000, output: 1000 }, 0.001, 0.076],
    ["a call without tokens", {}, "gpt-image-1", {}, 0, 0.25],
    ["a model that is priced by the hour", {}, "whisper-1", { output: 1000 }, 0, 0.075],
  ])("%s", async (_, provider, model, usage, plain, budgeted) => {
    expect(await charge(provider, model, usage)).toEqual({ cost: plain, unpriced: true });
    expect(await charge(provider, model, usage, true)).toEqual({ cost: budgeted, unpriced: true });
  });
});

test("a fee is charged as it is stated", async () => {
  const entry = { provider: { name: "tavily" }, model: "search", fee: 0.008, outcome: "ok" };
  expect(await price(entry, { at: 0, budgeted: true })).toMatchObject([
    { provider: "tavily", model: "search", requests: 1, usage: NO_USAGE, cost: 0.008, unpriced: false },
  ]);
});

test("each target that has no price is named once", async () => {
  const provider = { name: "p", runtime: "openai", models: { east: "gpt-5" }, prices: { "llama-*": { input: 0 } } };
  const targets = ["gpt-6.3-astra", "east", "llama-9", "*", "west", "west"].map((model) => ({ provider, model }));
  expect(await priceWarnings(targets)).toEqual([expect.stringMatching(/^p\/west has no price/)]);
});

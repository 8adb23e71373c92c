import type { Period, Rates } from "../lib/models/prices.ts";

interface Supplement {
  readonly names: readonly string[];
  readonly rates: Rates;
  readonly later?: readonly Period[];
  readonly serviceTiers?: Readonly<Record<string, Rates>>;
}

/** The models that a vendor makes, where the package's pattern leaves out some of those below. */
export const ALSO_MAKES: Readonly<Record<string, string>> = { cohere: "^rerank-(v\\d|\\w+-v3)", google: "^imagen-" };

/** Models that both packages lack, list without one of their prices, or take for another. These go first in their lists. */
export const SUPPLEMENT: Readonly<Record<string, readonly Supplement[]>> = {
  anthropic: [{ names: ["claude-mythos-5"], rates: { input: 10, cacheRead: 1, cacheWrite: 12.5, output: 50 } }],
  aws: [
    { names: ["cohere.embed-english-v3", "cohere.embed-multilingual-v3"], rates: { input: 0.1 } },
    { names: ["cohere.embed-v4:0", "us.cohere.embed-v4:0", "global.cohere.embed-v4:0"], rates: { input: 0.12 } },
  ],
  openai: [
    // Chat's search models search once for each call, and do not say so.
    { names: ["gpt-5-search-api"], rates: { input: 1.25, cacheRead: 0.125, output: 10, request: 0.01 } },
    {
      names: ["gpt-4o-search-preview", "gpt-4o-search-preview-2025-03-11"],
      rates: { input: 2.5, output: 10, request: 0.025 },
    },
    {
      names: ["gpt-4o-mini-search-preview", "gpt-4o-mini-search-preview-2025-03-11"],
      rates: { input: 0.15, output: 0.6, request: 0.025 },
    },
    {
      names: ["gpt-image-2.6-sunburst", "gpt-image-2.6-flare"],
      rates: { input: 5, inputImage: 8, cacheRead: 1.25, cacheReadImage: 2, output: 30 },
    },
    {
      names: ["gpt-4o-audio-preview", "gpt-4o-audio-preview-2024-12-17", "gpt-4o-audio-preview-2025-06-03"],
      rates: { input: 2.5, output: 10, inputAudio: 40, outputAudio: 80 },
    },
    {
      names: ["gpt-4o-mini-audio-preview", "gpt-4o-mini-audio-preview-2024-12-17"],
      rates: { input: 0.15, output: 0.6, inputAudio: 10, outputAudio: 20 },
    },
    { names: ["dall-e-2"], rates: { image: 0.02 } },
    {
      names: ["dall-e-3"],
      rates: { image: 0.04 },
      serviceTiers: { hd: { image: 0.08 }, wide: { image: 0.08 }, "hd wide": { image: 0.12 } },
    },
    { names: ["tts-1", "tts-1-1106"], rates: { character: 15e-6 } },
    { names: ["tts-1-hd", "tts-1-hd-1106"], rates: { character: 30e-6 } },
  ],
  google: [
    {
      names: ["gemini-3.8-flash-tts"],
      rates: { input: 0.5, output: 9 },
      later: [{ from: "2027-01-01", rates: { input: 1, output: 18 } }],
    },
    {
      names: ["gemini-3.8-flash-lite-tts"],
      rates: { input: 0.5, output: 6 },
      later: [{ from: "2027-01-01", rates: { input: 1, output: 12 } }],
    },
    { names: ["gemini-3.1-flash-tts-preview"], rates: { input: 1, output: 20 } },
    { names: ["gemini-nano-banana-2.1"], rates: { input: 1.5, output: 7.5, outputImage: 30 } },
    { names: ["imagen-4.0-fast-generate-001"], rates: { image: 0.02 } },
    { names: ["imagen-4.0-generate-001"], rates: { image: 0.04 } },
    { names: ["imagen-4.0-ultra-generate-001"], rates: { image: 0.06 } },
  ],
  cohere: [
    {
      names: ["rerank-v4.0-fast", "rerank-v3.5", "rerank-english-v3.0", "rerank-multilingual-v3.0"],
      rates: { rerank: 0.002 },
    },
    { names: ["rerank-v4.0-pro"], rates: { rerank: 0.0025 } },
  ],
};

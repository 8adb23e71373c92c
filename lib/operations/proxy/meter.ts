import type { Usage } from "../../canonical/usage.ts";
import { skim } from "../../json/pieces.ts";
import { asArray, asObject, isObject, type JsonObject } from "../../json/value.ts";
import { UsageMeter as AnthropicMeter } from "../../protocols/anthropic/usage.ts";
import { UsageMeter as GeminiMeter } from "../../protocols/gemini/usage.ts";
import { UsageTally } from "../../protocols/openai-chat/outcome.ts";
import { decodeUsage } from "../../protocols/openai-responses/usage.ts";
import type { Observation, Watcher } from "../../protocols/passthrough.ts";
import { imageEdits, imageGenerations } from "../media/adapters/openai-images.ts";
import { measured, readUsage } from "../media/adapters/openai-replies.ts";
import { speech } from "../media/adapters/openai-speech.ts";
import { rerankUsage } from "../rerank/adapters/cohere.ts";
import { isReplyTooLarge } from "../shared/large-body.ts";

/** The endpoints that are priced by what the request asks for, since their replies may count nothing. */
const MEASURED = [imageGenerations, imageEdits, speech];

const COUNTS = ['"usage"', '"usageMetadata"', '"billed_units"', '"webSearchQueries"'];

/** Unset unless the endpoint is one of those. */
export function estimateFor(path: string, fields: JsonObject): Usage | undefined {
  const spelled = decodeURIComponent(path).toLowerCase();
  return MEASURED.find((format) => spelled.includes(format.path))?.estimateUsage(fields);
}

/**
 * Reads the usage in a reply that is passed on unread. Providers take an endpoint under many spellings of its path, so
 * this goes by the shape of the reply.
 */
export class AnyReplyMeter implements Watcher {
  readonly notable = /"usage(Metadata)?"\s*:\s*\{|"billed_units"|"webSearchQueries"/;
  readonly #anthropic = new AnthropicMeter();
  readonly #gemini = new GeminiMeter();
  readonly #chat = new UsageTally();
  readonly #estimate: Usage | undefined;

  constructor(path: string, fields: JsonObject) {
    this.#estimate = estimateFor(path, fields);
  }

  inspect(data: string): Observation {
    if (!this.notable.test(data)) return { output: true };
    return { output: true, usage: this.usageIn(Buffer.from(data)) };
  }

  /** A reply that is past the limits on JSON is still passed on. */
  usageIn(json: Buffer): Usage | undefined {
    if (!COUNTS.some((name) => json.includes(name))) return undefined;
    try {
      // Gemini streams an array unless it is asked for events.
      const payloads = [skim(json)].flat().filter(isObject);
      return payloads.map((payload) => this.#read(payload)).findLast(Boolean);
    } catch (thrown) {
      if (isReplyTooLarge(thrown)) return undefined;
      throw thrown;
    }
  }

  /** What to bill, given what the reply has counted. */
  complete(counted: Usage | undefined): Usage | undefined {
    return this.#estimate ? measured(counted, this.#estimate) : counted;
  }

  #read(event: JsonObject): Usage | undefined {
    const payload = [event.response, event.message].find(isObject) ?? event;
    if (payload.usageMetadata || payload.candidates) return this.#gemini.read(payload);
    if (payload.type === "message" || payload.type === "message_delta") return this.#anthropic.read(payload);
    if (Array.isArray(payload.output)) return decodeUsage(payload);
    if (asArray(payload.results).length > 0) return rerankUsage(payload, 0);
    return "prompt_tokens" in asObject(payload.usage) ? this.#chat.read(payload) : readUsage(payload);
  }
}

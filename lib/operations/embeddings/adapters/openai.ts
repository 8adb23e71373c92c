import type { CreateEmbeddingResponse } from "openai/resources/embeddings";
import * as v from "valibot";
import type { Adjustments } from "../../../canonical/adjustments.ts";
import { estimateTokens } from "../../../canonical/usage.ts";
import { GatewayError, invalid } from "../../../errors.ts";
import { check } from "../../../json/shape.ts";
import { asArray, asNumber, asObject, isObject, type JsonObject } from "../../../json/value.ts";
import { checkCount, dropUnmapped, type Embedder, type EmbeddingCall, vectorsOf } from "./adapter.ts";
import { type EmbeddingRequest, type EmbeddingTask, toBase64, toNumbers } from "./canonical.ts";

const PATH = "embeddings";

/** LangChain sends OpenAI's token ids unless it is told not to, and most of its users do not know that. */
const SEND_TEXT = "Send text: in LangChain's OpenAIEmbeddings, set check_embedding_ctx_length=False.";

const Request = v.looseObject({
  input: v.union([v.string(), v.array(v.unknown())]),
  dimensions: v.nullish(v.pipe(v.number(), v.integer(), v.minValue(1))),
  encoding_format: v.nullish(v.picklist(["float", "base64"])),
});

/** OpenAI has no `input_type`. These are the values that compatible vendors give it. */
const TASKS = new Map<unknown, EmbeddingTask>([
  ["query", "query"],
  ["search_query", "query"],
  ["document", "document"],
  ["search_document", "document"],
  ["passage", "document"],
  ["classification", "classification"],
  ["clustering", "clustering"],
]);

export function readOpenaiCall(body: JsonObject): EmbeddingCall {
  const request = check(Request, body);
  const items = typeof request.input === "string" || isTokens(request.input) ? [request.input] : request.input;
  checkCount("input", items);
  const dimensions = request.dimensions ?? undefined;
  const base64 = request.encoding_format === "base64";
  return {
    nativeAdapter: openaiEmbedder,
    fieldNames: { task: "input_type" },
    inputAdvice: items.some(isTokens) ? `The input holds token ids, which few models take. ${SEND_TEXT}` : undefined,
    inputs: items.map((item, position) => ({ dimensions, estimatedTokens: tokensIn(item, position) })),
    forward: (model, start, end) => ({
      path: PATH,
      edits: {
        ...(model !== body.model && { model }),
        ...(end - start < items.length && { input: items.slice(start, end) }),
      },
    }),
    // An SDK that asked for base64 would decode numbers, without complaint, to a shorter vector.
    accepts: ({ data }) =>
      asArray(data)
        .map(asObject)
        .every(({ index, embedding }, position) => index === position && (typeof embedding === "string") === base64),
    decode: (adjustments) => ({ ...decode(body, items, adjustments), dimensions }),
    encode: ({ vectors, tokens }, model) => ({
      object: "list",
      data: vectors.values().map((vector, index) => ({
        object: "embedding",
        index,
        embedding: base64 ? toBase64(vector) : toNumbers(vector),
      })),
      model,
      usage: { prompt_tokens: tokens, total_tokens: tokens } satisfies CreateEmbeddingResponse.Usage,
    }),
  };
}

const isTokens = (value: unknown): value is number[] =>
  Array.isArray(value) && value.length > 0 && value.every(Number.isInteger);

/** Some compatible vendors take objects, for images. */
function tokensIn(item: unknown, position: number): number {
  if (typeof item === "string") return estimateTokens(item.length);
  if (isTokens(item)) return item.length;
  if (isObject(item)) return estimateTokens(JSON.stringify(item).length);
  throw invalid(`input[${position}]`, "expected text or a list of tokens");
}

function decode(body: JsonObject, texts: readonly unknown[], adjustments: Adjustments): EmbeddingRequest {
  if (!texts.every((text) => typeof text === "string")) {
    const problem = texts.some(isTokens)
      ? `input holds token ids, and this model takes only text. ${SEND_TEXT}`
      : "input holds objects, which only an OpenAI-compatible provider takes. Send text.";
    throw new GatewayError("unsupported", problem, { param: "input" });
  }
  const { model, input, dimensions, encoding_format, input_type = null, ...rest } = body;
  const task = TASKS.get(input_type);
  dropUnmapped(task ? rest : { ...rest, input_type }, adjustments);
  return { texts, task };
}

export const openaiEmbedder = (model: string): Embedder => ({
  path: PATH,
  batchSize: 2048,
  prepare({ dimensions, task }, adjustments) {
    if (task) adjustments.dropped("task", "OpenAI's embeddings have no such setting");
    return (input) => ({ model, input, dimensions });
  },
  decode({ data, usage }) {
    const entries = asArray(data).map(asObject);
    const byIndex = new Map(entries.map(({ index, embedding }, position) => [index ?? position, embedding]));
    const { prompt_tokens, total_tokens } = asObject(usage);
    return {
      vectors: vectorsOf(entries.map((_, index) => byIndex.get(index))),
      tokens: asNumber(prompt_tokens) || asNumber(total_tokens) || undefined,
    };
  },
});

import * as v from "valibot";
import type { Adjustments } from "../../../canonical/adjustments.ts";
import { estimateTokens } from "../../../canonical/usage.ts";
import { invalid, unsupported } from "../../../errors.ts";
import { anyObject } from "../../../json/shape.ts";
import { asArray, asNumber, asObject, asString, type JsonObject } from "../../../json/value.ts";
import { endpoint } from "../../../protocols/gemini/endpoint.ts";
import { field, listOf, readLevel } from "../../../protocols/gemini/proto-json.ts";
import { mediaTokens } from "../../../protocols/gemini/usage.ts";
import { checkCount, dropUnmapped, type Embedder, type EmbeddingCall, vectorsOf } from "./adapter.ts";
import { type EmbeddingRequest, type EmbeddingTask, toNumbers } from "./canonical.ts";

/** What Gemini counts for an image. */
const MEDIA_TOKENS = 258;

const TASK_TYPES: Record<EmbeddingTask, string> = {
  query: "RETRIEVAL_QUERY",
  document: "RETRIEVAL_DOCUMENT",
  classification: "CLASSIFICATION",
  clustering: "CLUSTERING",
};

const Settings = v.looseObject({
  taskType: v.optional(v.string()),
  outputDimensionality: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1))),
});
const Entry = v.looseObject({ ...Settings.entries, model: v.optional(v.string()), content: anyObject });

const resourceName = (model: string) => `models/${model.replace(/^models\//, "")}`;

const pathOf = (model: string, batch: boolean) =>
  endpoint(model, false).path.replace(/\w+$/, batch ? "batchEmbedContents" : "embedContent");

/** Reads `:batchEmbedContents`, or `:embedContent`, whose body is one entry of a batch. */
export function readGeminiCall(body: JsonObject, requested: string, batch: boolean): EmbeddingCall {
  const { model: named, requests, ...beside } = body;
  const raw = batch ? listOf(requests) : [body];
  checkCount("requests", raw);
  const entries = raw.map((entry, position) => readEntry(entry, requested, batch ? `requests[${position}].` : ""));
  return {
    nativeAdapter: geminiEmbedder,
    fieldNames: { task: "taskType" },
    inputs: entries.map(({ dimensions, texts }) => ({
      dimensions,
      estimatedTokens: texts.reduce(
        (sum, text) => sum + (text === undefined ? MEDIA_TOKENS : estimateTokens(text.length)),
        0,
      ),
    })),
    forward(target, start, end) {
      const model = resourceName(target);
      const path = pathOf(target, batch);
      const renamed = (named ?? model) === model ? {} : { model };
      if (!batch) return { path, edits: renamed };
      const chosen = raw.slice(start, end).map(asObject);
      const untouched = chosen.length === raw.length && chosen.every((entry) => entry.model === model);
      return {
        path,
        edits: untouched ? renamed : { ...renamed, requests: chosen.map((entry) => ({ ...entry, model })) },
      };
    },
    accepts: (reply) => (batch ? "embeddings" : "embedding") in reply,
    decode(adjustments) {
      if (batch) dropUnmapped(beside, adjustments);
      return decode(entries, adjustments);
    },
    encode({ vectors, tokens }) {
      const embeddings = vectors.values().map((vector) => ({ values: toNumbers(vector) }));
      return {
        ...(batch ? { embeddings } : { embedding: embeddings.next().value }),
        usageMetadata: { promptTokenCount: tokens },
      };
    },
  };
}

/** The content of each entry, in either kind of body. */
export const contentsOf = (body: JsonObject) => [body, body.requests].flat(2).map((entry) => asObject(entry).content);

interface ReadEntry {
  /** One for each part, unset for media. */
  readonly texts: readonly (string | undefined)[];
  readonly dimensions: number | undefined;
  readonly taskType: string | undefined;
  readonly unmapped: JsonObject;
}

function readEntry(value: unknown, requested: string, prefix: string): ReadEntry {
  const { model, content, embedContentConfig = {}, ...own } = readLevel(Entry, value, prefix.slice(0, -1));
  if (model && resourceName(model) !== resourceName(requested)) {
    throw invalid(`${prefix}model`, "must be the model that the path names");
  }
  const texts = listOf(content.parts).map((part) => asString(field(part, "text")));
  if (texts.length === 0) throw invalid(`${prefix}content.parts`, "must not be empty");
  const config = readLevel(Settings, embedContentConfig, `${prefix}embedContentConfig`);
  const { outputDimensionality: dimensions, taskType, ...unmapped } = { ...own, ...config };
  return { texts, dimensions, taskType: taskType?.toUpperCase(), unmapped };
}

function decode(entries: readonly ReadEntry[], adjustments: Adjustments): EmbeddingRequest {
  const { dimensions, taskType } = entries[0] ?? {};
  const texts = entries.map((entry) => {
    if (entry.texts.includes(undefined)) throw unsupported("content holds media, which only a Gemini provider embeds.");
    if (entry.dimensions !== dimensions || entry.taskType !== taskType) {
      throw unsupported("Only a Gemini provider takes a batch whose taskType or outputDimensionality varies.");
    }
    if (entry.texts.length > 1) adjustments.changed("content.parts", "joined into one text, a line each");
    dropUnmapped(entry.unmapped, adjustments);
    return entry.texts.join("\n");
  });
  return { texts, dimensions, task: taskOf(taskType, adjustments) };
}

function taskOf(taskType: string | undefined, adjustments: Adjustments): EmbeddingTask | undefined {
  if (!taskType || taskType === "TASK_TYPE_UNSPECIFIED") return undefined;
  const task = (Object.keys(TASK_TYPES) as EmbeddingTask[]).find((name) => TASK_TYPES[name] === taskType);
  if (task) return task;
  if (["QUESTION_ANSWERING", "FACT_VERIFICATION", "CODE_RETRIEVAL_QUERY"].includes(taskType)) {
    adjustments.changed("task", "taken as a plain retrieval query");
    return "query";
  }
  adjustments.dropped("task", "only Gemini has this kind of task");
  return undefined;
}

export const geminiEmbedder = (model: string): Embedder => ({
  path: pathOf(model, true),
  batchSize: 100,
  prepare({ dimensions, task }) {
    const settings = {
      model: resourceName(model),
      taskType: task && TASK_TYPES[task],
      outputDimensionality: dimensions,
    };
    return (texts) => ({ requests: texts.map((text) => ({ ...settings, content: { parts: [{ text }] } })) });
  },
  decode: ({ embedding, embeddings, usageMetadata }) => ({
    vectors: vectorsOf((embedding ? [embedding] : asArray(embeddings)).map((entry) => asObject(entry).values)),
    tokens: asNumber(asObject(usageMetadata).promptTokenCount) || undefined,
    modalities: mediaTokens(asObject(usageMetadata).promptTokenDetails),
  }),
});

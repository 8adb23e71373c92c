import type { Modalities } from "../../../canonical/usage.ts";

/** What the vectors are for. Some models embed a query and a document differently. */
export type EmbeddingTask = "query" | "document" | "classification" | "clustering";

export interface EmbeddingSettings {
  readonly dimensions?: number;
  readonly task?: EmbeddingTask;
}

export interface EmbeddingRequest extends EmbeddingSettings {
  readonly texts: readonly string[];
}

/** Numbers, or little-endian float32 in base64. A vector keeps its provider's form until a client needs the other. */
export type Vector = readonly number[] | Float64Array | string;

export interface Embeddings {
  /** In the order of the inputs. */
  readonly vectors: readonly Vector[];
  /** Unset if the provider gave no count. */
  readonly tokens?: number;
  readonly modalities?: Modalities;
}

export const EMBEDDING_LIMITS = {
  inputs: 10_000,
  /** In all of a reply's vectors, which are held in memory: OpenAI's largest batch at 4,096 dimensions. */
  numbers: 2048 * 4096,
  /** Of the provider's replies that are held at once. OpenAI writes 2,048 vectors of 3,072 floats in 132 MB. */
  providerBytes: 150 * 1024 * 1024,
  /** Lambda sends no more. */
  clientBytes: 200 * 1024 * 1024,
} as const;

const FLOAT_BYTES = 4;

export const dimensionsOf = (vector: Vector) =>
  typeof vector === "string" ? Buffer.byteLength(vector, "base64") / FLOAT_BYTES : vector.length;

export function isVector(value: unknown): value is Vector {
  if (typeof value === "string") {
    // The decoder skips what is not base64, and is ten times as quick as a pattern.
    const dimensions = Buffer.from(value, "base64").length / FLOAT_BYTES;
    return dimensions > 0 && Number.isInteger(dimensions) && dimensions === dimensionsOf(value);
  }
  return value instanceof Float64Array || (Array.isArray(value) && value.length > 0 && value.every(Number.isFinite));
}

// A typed array has the machine's byte order, which is little-endian wherever Lambda runs.

export function toNumbers(vector: Vector): readonly number[] {
  const values =
    typeof vector === "string" ? new Float32Array(new Uint8Array(Buffer.from(vector, "base64")).buffer) : vector;
  // Array.from is several times slower.
  const numbers: number[] = [];
  for (let at = 0; at < values.length; at++) numbers.push(values[at] ?? 0);
  return numbers;
}

export const toBase64 = (vector: Vector) =>
  typeof vector === "string" ? vector : Buffer.from(new Float32Array(vector).buffer).toString("base64");

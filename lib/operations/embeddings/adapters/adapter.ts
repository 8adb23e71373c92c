import type { Adjustments, FieldNames } from "../../../canonical/adjustments.ts";
import { GatewayError, invalid } from "../../../errors.ts";
import type { Edits } from "../../../json/document.ts";
import type { JsonObject } from "../../../json/value.ts";
import {
  EMBEDDING_LIMITS,
  type EmbeddingRequest,
  type EmbeddingSettings,
  type Embeddings,
  isVector,
  type Vector,
} from "./canonical.ts";

/** A client's request, read as far as passthrough needs, and how to answer it. */
export interface EmbeddingCall {
  /** The adapter of providers that take this request as it is. */
  readonly nativeAdapter: (model: string) => Embedder;
  readonly fieldNames: FieldNames;
  /** What to tell the client if a provider refuses the form of its input. */
  readonly inputAdvice?: string;
  /** One for each vector that the client expects. */
  readonly inputs: readonly InputOutline[];
  /** What to change in the body so that it asks `model` for the inputs from `start` up to `end`. */
  forward(model: string, start: number, end: number): { readonly path: string; readonly edits: Edits };
  /** Whether a reply in the client's own API can go back as it is. */
  accepts(reply: JsonObject): boolean;
  /** Throws `unsupported` for inputs that only the client's own API can take. */
  decode(adjustments: Adjustments): EmbeddingRequest;
  /** A list of vectors is an iterator, so that only one at a time takes the client's form. */
  encode(embeddings: Embeddings & { readonly tokens: number }, model: string): JsonObject;
}

export interface InputOutline {
  readonly dimensions?: number;
  readonly estimatedTokens: number;
}

/** How one model is asked for embeddings. */
export interface Embedder {
  readonly path: string;
  /** The most inputs that one call may have. */
  readonly batchSize: number;
  /** Fits the settings once. The result writes the body of each batch. */
  prepare(settings: EmbeddingSettings, adjustments: Adjustments): (texts: readonly string[]) => JsonObject;
  decode(reply: JsonObject, headers: Readonly<Record<string, string>>): Embeddings;
}

export function checkCount(field: string, { length }: readonly unknown[]): void {
  if (length === 0) throw invalid(field, "must not be empty");
  if (length > EMBEDDING_LIMITS.inputs) throw invalid(field, `has more than ${EMBEDDING_LIMITS.inputs} entries`);
}

export function vectorsOf(values: readonly unknown[]): readonly Vector[] {
  if (values.every(isVector)) return values;
  throw new GatewayError("upstream_failed", "The provider's reply has an embedding that is missing or malformed.");
}

export function dropUnmapped(rest: JsonObject, adjustments: Adjustments, prefix = ""): void {
  for (const [field, value] of Object.entries(rest)) {
    if (value !== null) adjustments.dropped(prefix + field, "conversion has no place for it");
  }
}

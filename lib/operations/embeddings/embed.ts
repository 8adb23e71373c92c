import { Adjustments } from "../../canonical/adjustments.ts";
import { GatewayError } from "../../errors.ts";
import type { Operation } from "../../gateway/operation.ts";
import type { Attempt } from "../../gateway/upstream/attempt.ts";
import type { Result } from "../../gateway/upstream/result.ts";
import type { JsonDocument } from "../../json/document.ts";
import { stringifyInPieces } from "../../json/pieces.ts";
import { LargeBody, release } from "../shared/large-body.ts";
import { jsonResult, refusesWith } from "../shared/retrieval.ts";
import type { Embedder, EmbeddingCall } from "./adapters/adapter.ts";
import { EMBEDDING_LIMITS } from "./adapters/canonical.ts";
import { Batches, type SendBatch } from "./batches.ts";
import { fetchReply } from "./reply.ts";

export interface Embedding extends Operation {
  readonly client: EmbeddingCall;
  readonly document: JsonDocument;
}

export async function embed(embedding: Embedding, attempt: Attempt): Promise<Result> {
  const { client } = embedding;
  const { provider, model } = attempt.candidate;
  const adapter = attempt.adapter("embeddings");
  const embedder = adapter(model);
  const adjustments = new Adjustments(client.fieldNames);
  const passes = adapter === client.nativeAdapter && provider.convert !== "always";
  const send = passes ? forwarding(embedding, attempt) : converting(client, embedder, adjustments, attempt);
  attempt.declare(passes ? "passthrough" : "conversion", adjustments);

  const work = new Batches(client.inputs, embedder, send);
  const { first, vectors } = await work.run().catch((thrown) => {
    if (work.usage.input > 0) attempt.charge(work.usage, thrown);
    throw withAdvice(thrown, client);
  });
  const { usage } = work;
  if (passes && work.calls === 1 && client.accepts(first.body))
    return jsonResult(attempt, first.response, first.bytes, usage);
  release(first.bytes);
  if (usage.estimated) adjustments.repaired("reply.usage", "estimated, since the provider reported none");
  return attempt.charging(usage, () => {
    const body = new LargeBody(EMBEDDING_LIMITS.clientBytes);
    for (const piece of stringifyInPieces(client.encode({ vectors, tokens: usage.input }, model)))
      body.push(Buffer.from(piece));
    return jsonResult(attempt, first.response, body.bytes(), usage);
  });
}

function withAdvice(thrown: unknown, { inputAdvice }: EmbeddingCall): GatewayError {
  const error = GatewayError.from(thrown);
  if (!inputAdvice || error.code !== "invalid_request" || !refusesWith(error, /input|string|token/i)) return error;
  // With its body, the provider's error would go to the client in place of this message.
  const upstream = error.details.upstream && { ...error.details.upstream, body: undefined };
  return error.with({ message: `${error.message} (${inputAdvice})`, upstream });
}

/** SDKs name an encoding unasked, and some servers refuse it. The gateway can encode, so it then asks without. */
function forwarding({ client, document }: Embedding, attempt: Attempt): SendBatch {
  let namesEncoding = "encoding_format" in document.value;
  return async function send(start, end, limit) {
    const { path, edits } = client.forward(attempt.candidate.model, start, end);
    if (!namesEncoding)
      return fetchReply(attempt, { path, body: document.edited({ ...edits, encoding_format: undefined }) }, limit);
    try {
      return await fetchReply(attempt, { path, body: document.edited(edits) }, limit);
    } catch (thrown) {
      if (!refusesWith(thrown, /encoding.?format|base64/i)) throw thrown;
      namesEncoding = false;
      return send(start, end, limit);
    }
  };
}

function converting(client: EmbeddingCall, embedder: Embedder, adjustments: Adjustments, attempt: Attempt): SendBatch {
  const { texts, ...settings } = client.decode(adjustments);
  const bodyFor = embedder.prepare(settings, adjustments);
  return (start, end, limit) =>
    fetchReply(attempt, { path: embedder.path, body: JSON.stringify(bodyFor(texts.slice(start, end))) }, limit);
}

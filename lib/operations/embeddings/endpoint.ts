import type { Call } from "../../gateway/call.ts";
import { pipeline } from "../../gateway/pipeline.ts";
import type { Step } from "../../gateway/steps.ts";
import type { Endpoint } from "../../gateway/surface.ts";
import { targetsFor } from "../../gateway/upstream/candidates.ts";
import { bodyDocument } from "../../http/body.ts";
import { withRepeats } from "../../json/repeated-keys.ts";
import { modelBehind } from "../../models/vendor.ts";
import { PROTOCOL } from "../../protocols/gemini/proto-json.ts";
import { storage } from "../../protocols/gemini/references.ts";
import { readModels } from "../../protocols/shared/openai-routing.ts";
import type { Target } from "../../routing/catalog.ts";
import { withoutFallbacks } from "../../routing/fallbacks.ts";
import { checkReferences } from "../shared/references.ts";
import type { EmbeddingCall } from "./adapters/adapter.ts";
import { EMBEDDING_LIMITS } from "./adapters/canonical.ts";
import { contentsOf, readGeminiCall } from "./adapters/gemini.ts";
import { readOpenaiCall } from "./adapters/openai.ts";
import { type Embedding, embed } from "./embed.ts";

const KIND = "embeddings";

/** As measured, with the longest vectors in common use. */
const MEMORY_PER_NUMBER = 40;
const DIMENSIONS = 3072;

const embeddingOf = (client: EmbeddingCall) => ({
  kind: KIND,
  client,
  replyMemory: Math.min(client.inputs.length * DIMENSIONS, EMBEDDING_LIMITS.numbers) * MEMORY_PER_NUMBER,
});

const modelOf = ({ provider, model }: Target) => modelBehind(provider, model);

/** Resellers put the maker before the name, as in `openai/text-embedding-3-small`. */
const isSameModel = (a: string, b: string) => a === b || a.endsWith(`/${b}`) || b.endsWith(`/${a}`);

/**
 * Another model's vectors would spoil the caller's index without any error. The first target decides
 * which model is meant, even when it has no account left.
 */
const keepToFirstModel: Step<Embedding> = (_call, embedding, next) => {
  const { targets, pinned } = embedding;
  const [meant = ""] = targets.map(modelOf);
  const isMeant = (target: Target) => isSameModel(modelOf(target), meant);
  if (pinned && !isMeant(pinned)) return next({ ...embedding, targets: [], pinned: undefined });
  return next({ ...embedding, targets: targets.filter(isMeant).map(withoutFallbacks) });
};

const serve = pipeline(embed, [keepToFirstModel]);

export const openaiEmbeddingsEndpoint: Endpoint<Embedding> = {
  name: "openai-embeddings",
  method: "POST",
  path: /^embeddings$/,
  read(call) {
    const document = bodyDocument(call.request);
    const { model, namesFallbacks } = readModels(document.value);
    const client = readOpenaiCall(document.value);
    return {
      ...embeddingOf(client),
      model,
      targets: targetsFor(call, model),
      namesOtherModels: namesFallbacks,
      document,
    };
  },
  serve,
};

export const geminiEmbeddingsEndpoint: Endpoint<Embedding> = {
  name: "gemini-embeddings",
  method: "POST",
  path: /^models\/(?<model>.+):(embedContent|(?<batch>batchEmbedContents))$/,
  read: readGemini,
  serve,
};

async function readGemini(call: Call): Promise<Embedding> {
  const { model = "", batch } = call.params;
  const document = bodyDocument(call.request);
  const client = readGeminiCall(document.value, model, batch !== undefined);
  // A part can name a stored file, which takes the same right here as in a conversation.
  const references = storage.references({ contents: contentsOf(withRepeats(document)) });
  const request = { model, targets: targetsFor(call, model), protocol: PROTOCOL, references };
  const constraints = await checkReferences(call, { ...request, hasRepeatedKeys: false });
  return { ...constraints, ...embeddingOf(client), model, document };
}

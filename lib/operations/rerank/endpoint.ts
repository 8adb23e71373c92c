import { Adjustments } from "../../canonical/adjustments.ts";
import type { Operation } from "../../gateway/operation.ts";
import { pipeline } from "../../gateway/pipeline.ts";
import type { Endpoint } from "../../gateway/surface.ts";
import type { Attempt } from "../../gateway/upstream/attempt.ts";
import { targetsFor } from "../../gateway/upstream/candidates.ts";
import type { Result } from "../../gateway/upstream/result.ts";
import { bodyDocument } from "../../http/body.ts";
import type { Edits, JsonDocument } from "../../json/document.ts";
import { readModels } from "../../protocols/shared/openai-routing.ts";
import { fromModel, jsonResult, refusesWith } from "../shared/retrieval.ts";
import {
  DISPENSABLE_FIELDS,
  estimatedTokens,
  fitReply,
  plainDocuments,
  type RerankRequest,
  readRerankRequest,
  rerankUsage,
} from "./adapters/cohere.ts";

interface Rerank extends Operation {
  readonly request: RerankRequest;
  readonly document: JsonDocument;
}

export const rerankEndpoint: Endpoint<Rerank> = {
  name: "rerank",
  method: "POST",
  path: /^rerank$/,
  read(call) {
    const document = bodyDocument(call.request);
    const { model, namesFallbacks } = readModels(document.value);
    const request = readRerankRequest(document.value);
    const targets = targetsFor(call, model);
    return { kind: "rerank", model, targets, namesOtherModels: namesFallbacks, request, document };
  },
  serve: pipeline(rerank),
};

async function rerank({ request, document }: Rerank, attempt: Attempt): Promise<Result> {
  const { path } = attempt.adapter("rerank");
  const { model } = attempt.candidate;
  attempt.declare("passthrough", new Adjustments());
  const edits = { ...(model !== request.model && { model }), ...plainDocuments(request) };
  const send = (more: Edits) =>
    fromModel(attempt, attempt.client.json({ path, body: document.edited({ ...edits, ...more }) }));

  const reply = await send({}).catch((thrown) => {
    const named = DISPENSABLE_FIELDS.filter((field) => field in request);
    if (!named.some((field) => refusesWith(thrown, new RegExp(field)))) throw thrown;
    return send(Object.fromEntries(named.map((field) => [field, undefined])));
  });
  const usage = rerankUsage(reply.body, estimatedTokens(request));
  return attempt.charging(usage, () => {
    const fitted = fitReply(reply.body, request);
    return jsonResult(attempt, reply.response, fitted ? JSON.stringify(fitted) : reply.bytes, usage);
  });
}

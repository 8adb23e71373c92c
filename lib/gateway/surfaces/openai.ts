import { openaiChat } from "../../protocols/openai-chat/index.ts";
import { openaiResponses } from "../../protocols/openai-responses/index.ts";
import { audio } from "../endpoints/audio.ts";
import { completions } from "../endpoints/completions.ts";
import { conversationEndpoint } from "../endpoints/conversation.ts";
import { openaiEmbeddings } from "../endpoints/embeddings.ts";
import { images } from "../endpoints/images.ts";
import { openaiModels } from "../endpoints/models.ts";
import { rerank } from "../endpoints/rerank.ts";
import { storedResponses } from "../endpoints/stored-responses.ts";
import { responsesTokenCount } from "../endpoints/token-count.ts";
import { openaiUnknown } from "../endpoints/unknown.ts";
import { FUNCTIONS } from "../functions.ts";
import type { Surface } from "../surface.ts";

export const openaiSurface: Surface = {
  prefix: /^\/openai\/v1\//,
  basePath: FUNCTIONS.openai.basePath,
  encodeError: openaiChat.client.encodeError,
  endpoints: [
    conversationEndpoint(openaiChat),
    conversationEndpoint(openaiResponses),
    ...responsesTokenCount,
    ...storedResponses,
    ...completions,
    ...openaiEmbeddings,
    ...rerank,
    ...images,
    ...audio,
    ...openaiModels,
    ...openaiUnknown,
  ],
};

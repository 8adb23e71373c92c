import { gemini } from "../../protocols/gemini/index.ts";
import { conversationEndpoint } from "../endpoints/conversation.ts";
import { geminiEmbeddings } from "../endpoints/embeddings.ts";
import { geminiModels } from "../endpoints/models.ts";
import { geminiTokenCount } from "../endpoints/token-count.ts";
import { geminiUnknown } from "../endpoints/unknown.ts";
import { FUNCTIONS } from "../functions.ts";
import type { Surface } from "../surface.ts";

export const geminiSurface: Surface = {
  prefix: /^\/gemini\/v1(beta)?\//,
  basePath: FUNCTIONS.gemini.basePath,
  encodeError: gemini.client.encodeError,
  endpoints: [
    conversationEndpoint(gemini),
    ...geminiTokenCount,
    ...geminiEmbeddings,
    ...geminiModels,
    ...geminiUnknown,
  ],
};

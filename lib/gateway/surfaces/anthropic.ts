import { anthropic } from "../../protocols/anthropic/index.ts";
import { conversationEndpoint } from "../endpoints/conversation.ts";
import { anthropicModels } from "../endpoints/models.ts";
import { anthropicTokenCount } from "../endpoints/token-count.ts";
import { anthropicUnknown } from "../endpoints/unknown.ts";
import { FUNCTIONS } from "../functions.ts";
import type { Surface } from "../surface.ts";

export const anthropicSurface: Surface = {
  prefix: /^\/anthropic\/v1\//,
  basePath: FUNCTIONS.anthropic.basePath,
  encodeError: anthropic.client.encodeError,
  endpoints: [conversationEndpoint(anthropic), ...anthropicTokenCount, ...anthropicModels, ...anthropicUnknown],
};

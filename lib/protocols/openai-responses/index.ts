import type { FieldNames } from "../../canonical/adjustments.ts";
import type { ClientProtocol } from "../protocol.ts";
import { openaiError } from "../shared/openai-error.ts";
import { SSE_COMMENT, sseNamed } from "../shared/sse.ts";
import { PROTOCOL } from "./conventions.ts";
import { createStreamDecoder, decodeResponse } from "./decode-reply.ts";
import { decodeRequest, readCall } from "./decode-request.ts";
import { encodeRequest, rules } from "./encode-request.ts";
import { encodeStreamError } from "./errors.ts";
import { passthrough } from "./passthrough.ts";
import { storage } from "./references.ts";

const FIELD_NAMES: FieldNames = {
  maxOutputTokens: "max_output_tokens",
  topP: "top_p",
  parallelToolCalls: "parallel_tool_calls",
  verbosity: "text.verbosity",
  outputFormat: "text.format",
  logprobs: "top_logprobs",
  imageOutput: "tools.image_generation",
  effort: "reasoning.effort",
  budgetTokens: "reasoning.effort",
  toolChoice: "tool_choice",
  messages: "input",
  cacheKey: "prompt_cache_key",
  cache: "prompt_cache_breakpoint",
};

const KEEP_ALIVE = sseNamed({ type: "keepalive" });

export const openaiResponses: ClientProtocol = {
  name: PROTOCOL,
  storage,
  client: {
    repeatsReply: true,
    path: /^responses$/,
    readCall,
    decodeRequest,
    fieldNames: (body) => ({ ...FIELD_NAMES, userId: body.safety_identifier ? "safety_identifier" : "user" }),
    encodeError: openaiError,
    // Only events reset Codex's 300 s idle timer, and the SDK takes none before `response.created`.
    keepAlive: (opened) => (opened ? KEEP_ALIVE : SSE_COMMENT),
    openWithinMs: 240_000,
    encodeStreamError,
    stateCarrier: "reasoning",
  },
  upstream: { rules, endpoint: () => ({ path: "responses" }), encodeRequest, decodeResponse, createStreamDecoder },
  passthrough,
};

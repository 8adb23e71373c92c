import type { JsonObject } from "../../json/value.ts";
import type { ClientCall, ClientInput, ClientProtocol, DecodedRequest, UpstreamRules } from "../protocol.ts";
import { arrayFraming } from "./array-framing.ts";
import { choices } from "./choices.ts";
import { createStreamDecoder, decodeResponse } from "./decode-reply.ts";
import { decodePrompt, FIELD_NAMES } from "./decode-request.ts";
import { createStreamEncoder, encodeResponse } from "./encode-reply.ts";
import { encodeRequest } from "./encode-request.ts";
import { endpoint } from "./endpoint.ts";
import { encodeError, encodeStreamError } from "./errors.ts";
import { acceptsMedia, acceptsResultMedia } from "./media.ts";
import { passthrough } from "./passthrough.ts";
import { field, listOf, PROTOCOL } from "./proto-json.ts";
import { storage } from "./references.ts";

const rules: UpstreamRules = {
  generation: [
    "maxOutputTokens",
    "temperature",
    "topP",
    "topK",
    "stop",
    "seed",
    "presencePenalty",
    "frequencyPenalty",
    "reasoning",
    "outputFormat",
    "logprobs",
    "imageOutput",
  ],
  maxStopSequences: 5,
  metadata: [],
  reasoningControls: ["effort", "budget"],
  outputFormats: ["json", "json_schema"],
  toolChoices: ["none", "auto", "required", "tool"],
  richTools: false,
  toolName: /^[A-Za-z_][\w.:-]{0,127}$/,
  callId: /^[\w.:-]{1,128}$/,
  acceptsMedia,
  acceptsResultMedia,
  resultErrors: true,
  systemMessages: false,
  alternatingRoles: true,
  cacheMarks: false,
};

export const gemini: ClientProtocol = {
  name: PROTOCOL,
  storage,
  client: {
    path: /^models\/(?<model>.+):(?<method>generateContent|streamGenerateContent)$/,
    readCall,
    decodeRequest,
    fieldNames: () => FIELD_NAMES,
    encodeError,
    // A comment would break Gemini CLI's stream.
    keepAlive: () => "\n\n",
    encodeStreamError,
    // Gemini CLI drops thoughts from its history, and their signatures with them.
    stateCarrier: "tool_call",
    choices,
  },
  upstream: { rules, endpoint, encodeRequest, decodeResponse, createStreamDecoder },
  passthrough,
};

function readCall({ params, query, body }: ClientInput): ClientCall {
  const stream = params.method === "streamGenerateContent";
  return {
    model: params.model ?? "",
    stream,
    conversation: [field(body, "systemInstruction"), listOf(body.contents)[0]],
    namesFallbacks: false,
    framing: stream && query.get("alt") !== "sse" ? arrayFraming() : undefined,
  };
}

function decodeRequest(body: JsonObject): DecodedRequest {
  const prompt = decodePrompt(body);
  const includeThoughts = prompt.generation.reasoning?.visible === true;
  return {
    prompt,
    needsObjectArguments: () => true,
    takesImage: () => true,
    encodeResponse: (response, { model }) => encodeResponse(response, { model, includeThoughts }),
    createStreamEncoder: ({ model }) => createStreamEncoder({ model, includeThoughts }),
  };
}

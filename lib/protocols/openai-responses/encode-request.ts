import { hash } from "node:crypto";
import type { Adjustments } from "../../canonical/adjustments.ts";
import { type Block, type Message, textBlock, textOf } from "../../canonical/content.ts";
import { asArray, type JsonObject } from "../../canonical/json.ts";
import type { ModelTraits } from "../../canonical/model-traits.ts";
import type { CanonicalRequest, Generation, OutputFormat, Reasoning } from "../../canonical/request.ts";
import type { EncodeContext, UpstreamRules } from "../protocol.ts";
import { restored } from "../wire/leftovers.ts";
import { encodeMessage } from "./encode-input.ts";
import { acceptsMedia } from "./encode-media.ts";
import { encodeTools } from "./encode-tools.ts";
import { ENCRYPTED_REASONING, PROTOCOL } from "./names.ts";
import { effortWord, encodeToolChoice } from "./tuning.ts";

const MIN_OUTPUT_TOKENS = 16;
const MAX_IDENTIFIER_LENGTH = 64;

export const rules: UpstreamRules = {
  generation: ["maxOutputTokens", "temperature", "topP", "parallelToolCalls", "verbosity", "reasoning", "outputFormat"],
  metadata: ["userId", "cacheKey"],
  reasoningControls: ["effort"],
  outputFormats: ["json", "json_schema"],
  toolChoices: ["none", "auto", "required", "tool"],
  richTools: true,
  toolName: /^[\w-]{1,64}$/,
  callId: /^[!-~]{1,64}$/,
  acceptsMedia,
  acceptsResultMedia: acceptsMedia,
  resultErrors: false,
  systemMessages: true,
  alternatingRoles: false,
  cacheMarks: false,
};

export function encodeRequest(request: CanonicalRequest, context: EncodeContext): JsonObject {
  const { generation, metadata, tools, toolChoice } = request;
  const { traits, adjustments } = context;
  const { instructions, messages } = placeInstructions(request, adjustments);
  const mapped: JsonObject = {
    model: request.resolvedModel,
    instructions,
    input: messages.flatMap((message) => encodeMessage(message, context)),
    tools: tools.length > 0 ? encodeTools(tools, adjustments) : undefined,
    tool_choice: toolChoice && encodeToolChoice(toolChoice, tools),
    parallel_tool_calls: generation.parallelToolCalls,
    max_output_tokens: outputCap(generation.maxOutputTokens, adjustments),
    temperature: generation.temperature,
    top_p: generation.topP,
    reasoning: generation.reasoning && encodeReasoning(generation.reasoning, traits),
    text: encodeText(generation, adjustments),
    safety_identifier: identifier("userId", metadata.userId, adjustments),
    prompt_cache_key: identifier("cacheKey", metadata.cacheKey, adjustments),
    stream: request.stream,
  };
  const body = restored(PROTOCOL, mapped, metadata.providerExtensions);
  if (body.store) adjustments.changed("store", "a converted reply is never stored");
  const include = [...asArray(body.include), ...(traits.reasoningControls.length > 0 ? [ENCRYPTED_REASONING] : [])];
  return { ...body, store: false, include: include.length > 0 ? include : undefined };
}

const mentionsJson = (blocks: readonly Block[]) => /json/i.test(textOf(blocks, " "));

/** Instructions become a message when a bare string will not do. */
function placeInstructions({ instructions, messages, generation }: CanonicalRequest, adjustments: Adjustments) {
  // JSON mode is refused unless a message mentions JSON, and `instructions` does not count.
  const needsMention = generation.outputFormat?.type === "json" && !mentionsJson(messages[0]?.content ?? []);
  if (!needsMention && instructions.every((block) => !block.extensions)) {
    return { instructions: textOf(instructions, "\n\n") || undefined, messages };
  }
  const content = [...instructions];
  if (needsMention && !mentionsJson(instructions)) {
    adjustments.repaired("instructions", "JSON mode needs a prompt that asks for JSON");
    content.push(textBlock("Answer in JSON."));
  }
  const leading: Message = { role: "system", content };
  return { instructions: undefined, messages: [leading, ...messages] };
}

function outputCap(cap: number | undefined, adjustments: Adjustments): number | undefined {
  if (cap === undefined || cap >= MIN_OUTPUT_TOKENS) return cap;
  adjustments.changed("maxOutputTokens", `raised to the provider's minimum of ${MIN_OUTPUT_TOKENS}`);
  return MIN_OUTPUT_TOKENS;
}

function encodeReasoning(reasoning: Reasoning, traits: ModelTraits): JsonObject | undefined {
  if (traits.reasoningControls.length === 0) return undefined;
  // An effort is the only way to switch reasoning on.
  const dormant = reasoning.enabled && !traits.reasonsByDefault;
  const effort = effortWord(reasoning) ?? (dormant ? traits.efforts.find((word) => word === "medium") : undefined);
  const summary = reasoning.visible && effort !== "none" ? "auto" : undefined;
  return effort || summary ? { effort, summary } : undefined;
}

function encodeText({ outputFormat, verbosity }: Generation, adjustments: Adjustments): JsonObject | undefined {
  if (!outputFormat && !verbosity) return undefined;
  return { format: outputFormat && encodeFormat(outputFormat, adjustments), verbosity };
}

function encodeFormat(format: OutputFormat, adjustments: Adjustments): JsonObject {
  if (format.type === "json") return { type: "json_object" };
  const { type, schema, description, strict = false, name = "response" } = format;
  if (rules.toolName.test(name)) return { type, name, description, schema, strict };
  adjustments.changed("outputFormat", "the schema's name is not one that the provider takes");
  return { type, name: "response", description, schema, strict };
}

function identifier(field: string, value: string | undefined, adjustments: Adjustments): string | undefined {
  if (value === undefined || value.length <= MAX_IDENTIFIER_LENGTH) return value;
  adjustments.changed(field, `hashed to fit the provider's ${MAX_IDENTIFIER_LENGTH} characters`);
  return hash("sha256", value);
}

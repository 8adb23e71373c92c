import type { FieldNames } from "../../canonical/adjustments.ts";
import type { Capability, Generation, OutputFormat, Prompt } from "../../canonical/request.ts";
import type { ToolChoice } from "../../canonical/tools.ts";
import { check } from "../../json/shape.ts";
import { asObject, isObject, type JsonObject } from "../../json/value.ts";
import type { DecodedRequest } from "../protocol.ts";
import { readModalities } from "../shared/modalities.ts";
import { BLOCKING_MODERATION, blocksContent } from "../shared/openai-request.ts";
import { extensionsOf } from "../shared/unmapped.ts";
import { decodeMessages } from "./decode-messages.ts";
import { createStreamEncoder, encodeResponse } from "./encode-reply.ts";
import { cacheMark, PROTOCOL } from "./extensions.ts";
import { isReasoningObject, readReasoning, reasoningExtensions } from "./reasoning-options.ts";
import { ChatRequest } from "./request-schema.ts";
import { decodeToolChoice, decodeTools } from "./tools.ts";

/** The schema names exactly the members that are mapped. */
const MAPPED = new Set(["model", "stream", ...Object.keys(ChatRequest.entries)]);

/** Default values. A field that has one asks for nothing, so dropping it is not reported. */
const DEFAULTS = new Map<string, unknown>([
  ["store", false],
  ["service_tier", "auto"],
]);

export function decodeRequest(body: JsonObject): DecodedRequest {
  const request = check(ChatRequest, body);
  const legacy = Boolean(request.functions?.length) && !request.tools?.length;
  const form = { legacy, includeUsage: request.stream_options?.include_usage === true };
  const capabilitiesRequired = capabilitiesOf(request);
  const prompt: Prompt = {
    ...decodeMessages(request.messages, capabilitiesRequired),
    tools: decodeTools(request),
    toolChoice: toolChoiceOf(request),
    generation: generationOf(request, legacy, capabilitiesRequired),
    capabilitiesRequired,
    metadata: {
      userId: request.user || request.safety_identifier || undefined,
      cacheKey: request.prompt_cache_key || undefined,
      cache: cacheMark(request.cache_control),
      providerExtensions: requestExtensions(request),
    },
  };
  return {
    prompt,
    takesImage: () => true,
    encodeResponse: (response, context) => encodeResponse(response, context, form),
    createStreamEncoder: (context) => createStreamEncoder(context, form),
  };
}

function capabilitiesOf({ n, moderation }: ChatRequest): Capability[] {
  const required: Capability[] = [];
  if (n && n > 1) required.push({ field: "n", reason: "asks for more than one answer" });
  if (blocksContent(moderation)) required.push({ field: "moderation", reason: BLOCKING_MODERATION });
  return required;
}

function toolChoiceOf({ tool_choice, function_call }: ChatRequest): ToolChoice | undefined {
  if (tool_choice) return decodeToolChoice(tool_choice);
  if (!function_call) return undefined;
  return typeof function_call === "string" ? { type: function_call } : { type: "tool", name: function_call.name };
}

function generationOf(request: ChatRequest, legacy: boolean, required: Capability[]): Generation {
  const stop = [request.stop ?? []].flat();
  return {
    maxOutputTokens: outputCapOf(request),
    temperature: request.temperature ?? undefined,
    topP: request.top_p ?? undefined,
    // To the servers that have it, 0 and -1 mean no limit.
    topK: request.top_k && request.top_k > 0 ? request.top_k : undefined,
    stop: stop.length > 0 ? stop : undefined,
    seed: request.seed ?? undefined,
    presencePenalty: request.presence_penalty || undefined,
    frequencyPenalty: request.frequency_penalty || undefined,
    // A legacy reply has room for one call.
    parallelToolCalls: legacy ? false : (request.parallel_tool_calls ?? undefined),
    verbosity: request.verbosity ?? undefined,
    reasoning: readReasoning(request),
    outputFormat: outputFormatOf(request),
    logprobs: request.logprobs || request.top_logprobs ? { top: request.top_logprobs ?? 0 } : undefined,
    imageOutput: readModalities(request.modalities ?? [], "modalities", required),
  };
}

/** If both caps are given, the lower one satisfies both. */
export function outputCapOf({ max_tokens, max_completion_tokens }: JsonObject): number | undefined {
  const caps = [max_tokens, max_completion_tokens].filter((cap) => typeof cap === "number");
  return caps.length > 0 ? Math.min(...caps) : undefined;
}

function outputFormatOf({ response_format: format }: ChatRequest): OutputFormat | undefined {
  if (format?.type !== "json_schema") return format?.type === "json_object" ? { type: "json" } : undefined;
  const { schema, name, description, strict } = format.json_schema;
  return {
    type: "json_schema",
    schema: schema ?? { type: "object" },
    name: name || undefined,
    description: description || undefined,
    strict: strict ?? undefined,
  };
}

function requestExtensions(request: ChatRequest) {
  const rest = Object.entries(request).filter(
    ([key, value]) => !MAPPED.has(key) && !asksNothing(key, value) && !isReasoningObject(key, value),
  );
  if (request.user && request.user !== request.safety_identifier) {
    rest.push(["safety_identifier", request.safety_identifier]);
  }
  const { include_usage, include_obfuscation, ...streaming } = asObject(request.stream_options);
  const { type, json_schema, ...format } = asObject(request.response_format);
  const { name, description, schema, strict, ...schemaRest } = asObject(json_schema);
  const { type: _, function: forced, custom, allowed_tools, ...choice } = asObject(request.tool_choice);
  const unmapped = extensionsOf(PROTOCOL, Object.fromEntries(rest), {
    stream_options: { ...streaming, include_obfuscation: include_obfuscation || undefined },
    response_format: format,
    "response_format.json_schema": schemaRest,
    tool_choice: choice,
  });
  const fields = [...(unmapped?.[PROTOCOL] ?? []), ...reasoningExtensions(request)];
  return fields.length > 0 ? { [PROTOCOL]: fields } : undefined;
}

const asksNothing = (key: string, value: unknown) =>
  DEFAULTS.get(key) === value || ((isObject(value) || Array.isArray(value)) && Object.keys(value).length === 0);

export function fieldNames(body: JsonObject): FieldNames {
  const legacy = body.functions && !body.tools;
  const reasoning = ["thinking", "reasoning"].find((field) => isObject(body[field])) ?? "reasoning_effort";
  return {
    maxOutputTokens: body.max_tokens && !body.max_completion_tokens ? "max_tokens" : "max_completion_tokens",
    temperature: "temperature",
    topP: "top_p",
    topK: "top_k",
    stop: "stop",
    seed: "seed",
    presencePenalty: "presence_penalty",
    frequencyPenalty: "frequency_penalty",
    parallelToolCalls: legacy ? "functions" : "parallel_tool_calls",
    verbosity: "verbosity",
    reasoning,
    effort: body.reasoning_effort ? "reasoning_effort" : reasoning,
    budgetTokens: reasoning,
    outputFormat: "response_format",
    imageOutput: "modalities",
    toolChoice: legacy ? "function_call" : "tool_choice",
    tools: legacy ? "functions" : "tools",
    messages: "messages",
    instructions: "messages",
    userId: body.safety_identifier && !body.user ? "safety_identifier" : "user",
    cacheKey: "prompt_cache_key",
    cache: "cache_control",
  };
}

import type { CanonicalRequest, Generation, OutputFormat } from "../../canonical/request.ts";
import type { FunctionTool, ToolChoice } from "../../canonical/tools.ts";
import type { JsonObject } from "../../json/value.ts";
import type { EncodeContext } from "../protocol.ts";
import { callsAsText, offeredTools, toolSpecification } from "../shared/aws-tools.ts";
import { effortToSend } from "../shared/openai-request.ts";
import { claudeThinking, dropReasoning } from "../shared/reasoning.ts";
import { cachePoint, encodeMessages } from "./encode-messages.ts";

const MAX_TEMPERATURE = 1;
/** The tokens left for the answer when the output cap has to be derived from a thinking budget. */
const ANSWER_TOKENS = 8192;

/** How the models other than Claude take an effort. The first match wins. */
const EFFORT_FORMS: readonly (readonly [model: RegExp, form: (effort: string) => JsonObject])[] = [
  [/openai\.gpt-oss/, (effort) => ({ reasoning_effort: effort })],
  [/openai\.gpt-/, (effort) => ({ reasoning: { effort } })],
  [/amazon\.nova-2/, (effort) => ({ reasoningConfig: { type: "enabled", maxReasoningEffort: effort } })],
];

export function encodeRequest(request: CanonicalRequest, context: EncodeContext): JsonObject {
  const { generation, instructions } = request;
  const tools = offeredTools(request);
  const messages = callsAsText(request.messages, () => tools.length > 0, context.adjustments);
  const system = instructions.flatMap(({ text, cache }) => [{ text }, ...cachePoint(cache)]);
  const { effort, ...modelFields } = modelSettings(request, context);
  return {
    system: system.length > 0 ? system : undefined,
    messages: encodeMessages(messages, context),
    inferenceConfig: unlessEmpty(inferenceConfig(generation, context)),
    toolConfig: unlessEmpty({
      tools: tools.length > 0 ? tools.flatMap((tool) => encodeTool(tool, context)) : undefined,
      toolChoice: encodeToolChoice(request.toolChoice),
    }),
    outputConfig: unlessEmpty({ textFormat: textFormat(generation.outputFormat), effort }),
    additionalModelRequestFields: unlessEmpty(modelFields),
    // Converse itself does not say which stop sequence matched.
    additionalModelResponseFieldPaths:
      generation.stop?.length && context.traits.claude ? ["/stop_sequence"] : undefined,
  };
}

const unlessEmpty = (fields: JsonObject) =>
  Object.values(fields).some((value) => value !== undefined) ? fields : undefined;

function inferenceConfig(generation: Generation, context: EncodeContext): JsonObject {
  const { maxOutputTokens, temperature, topP, stop } = generation;
  const tooHot = temperature !== undefined && temperature > MAX_TEMPERATURE;
  if (tooHot) context.adjustments.changed("temperature", `Bedrock takes at most ${MAX_TEMPERATURE}`);
  return {
    maxTokens: maxOutputTokens ?? defaultMaxTokens(generation, context),
    temperature: tooHot ? MAX_TEMPERATURE : temperature,
    topP,
    stopSequences: stop?.length ? stop : undefined,
  };
}

/**
 * Sets a cap for Claude, because Bedrock's default can be below the thinking budget. Other models keep Bedrock's
 * default.
 */
function defaultMaxTokens({ reasoning }: Generation, { traits }: EncodeContext): number | undefined {
  if (!traits.claude) return undefined;
  const { maxOutputTokens } = traits;
  const budget = reasoning?.budgetTokens;
  return budget === undefined || (maxOutputTokens ?? 0) > budget ? maxOutputTokens : budget + ANSWER_TOKENS;
}

/** Converse has no field of its own for these, and each vendor's model refuses the others' names. */
function modelSettings({ generation, resolvedModel }: CanonicalRequest, context: EncodeContext): JsonObject {
  const { reasoning, topK } = generation;
  if (context.traits.claude) return { ...claudeThinking(reasoning), top_k: topK };
  if (topK !== undefined) context.adjustments.dropped("topK", "on Bedrock it is sent to Claude only");
  const effort = effortToSend(reasoning, context.traits);
  const withEffort = EFFORT_FORMS.find(([model]) => model.test(resolvedModel))?.[1];
  if (effort && withEffort) return withEffort(effort);
  dropReasoning(reasoning, context);
  return {};
}

function encodeTool(tool: FunctionTool, { traits, adjustments }: EncodeContext): JsonObject[] {
  const enforceable = traits.claude && traits.structuredOutput;
  if (tool.strict && !enforceable) adjustments.dropped("tools.strict", "the model is not held to tool schemas");
  const toolSpec = { ...toolSpecification(tool), strict: (enforceable && tool.strict) || undefined };
  return [{ toolSpec }, ...cachePoint(tool.cache)];
}

function encodeToolChoice(choice: ToolChoice | undefined): JsonObject | undefined {
  if (choice?.type === "tool") return { tool: { name: choice.name } };
  // `auto` is the default, and some models refuse to be told so.
  return choice?.type === "required" ? { any: {} } : undefined;
}

function textFormat(format: OutputFormat | undefined): JsonObject | undefined {
  if (format?.type !== "json_schema") return undefined;
  const { schema, name = "response", description } = format;
  return { type: "json_schema", structure: { jsonSchema: { schema: JSON.stringify(schema), name, description } } };
}

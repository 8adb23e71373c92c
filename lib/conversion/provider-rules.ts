import { type Block, isMedia } from "../canonical/content.ts";
import type { Prompt } from "../canonical/request.ts";
import { asArray, asObject } from "../json/value.ts";
import type { ModelTraits } from "../models/traits.ts";
import type { UpstreamRules } from "../protocols/protocol.ts";
import { refusedSettings } from "../protocols/shared/openai-request.ts";
import type { Destination, Inbound } from "./plan.ts";
import { convertible } from "./reframe.ts";

const SHORT_CALL_ID = /^[A-Za-z0-9]{9}$/;
const STOP_FIELDS = ["stop", "stop_sequences", "generationConfig.stopSequences", "inferenceConfig.stopSequences"];
const FORMAT_FIELDS = ["response_format", "text.format", "output_config.format"];
const MAY_HOLD_MEDIA = /"(input_)?(image|audio|file|document)|"inline_?data"/i;

const refusesAny = ({ refusedFields }: ModelTraits, fields: readonly string[]) =>
  refusedFields.some((field) => fields.includes(field));

const refusesStop = (traits: ModelTraits) =>
  refusesAny(traits, STOP_FIELDS) || refusedSettings(traits).includes("stop");

/** What the protocol can carry, less what this provider and model cannot. */
export function rulesOf({ protocol, quirks, traits }: Destination): UpstreamRules {
  const rules = { ...protocol.upstream.rules, ...quirks?.rules };
  return {
    ...rules,
    // The gateway makes up for these two, which it could not if they were only taken out of the body.
    generation: refusesStop(traits) ? rules.generation.filter((name) => name !== "stop") : rules.generation,
    outputFormats: refusesAny(traits, FORMAT_FIELDS) ? [] : rules.outputFormats,
    toolChoices: rules.toolChoices.filter((choice) => traits.toolChoices.includes(choice)),
    richTools: rules.richTools && traits.richTools,
    alternatingRoles: rules.alternatingRoles || !traits.userAfterResult,
    callId: traits.shortCallIds ? SHORT_CALL_ID : rules.callId,
    systemMessages: rules.systemMessages && traits.instructions && traits.systemMessages === true,
  };
}

/** Whether the model behind an alias is known to refuse something in the request that only conversion mends. */
export function needsConversion(inbound: Inbound, { modelChanged, traits }: Destination): boolean {
  if (!modelChanged) return false;
  const { value: body, text } = inbound.document;
  const roles = asArray(body.messages ?? body.input).map((turn) => asObject(turn).role);
  const misplacesRole =
    (traits.systemMessages === false && roles.slice(1).some((role) => role === "system" || role === "developer")) ||
    (!traits.developerRole && roles.includes("developer")) ||
    (!traits.userAfterResult && roles.some((role, at) => role === "user" && roles[at - 1] === "user"));
  const isMisframed = traits.streams === !inbound.call.stream;
  // Decoding costs about half of a conversion, so only requests that may be affected are decoded.
  const mayBeAffected =
    !traits.instructions ||
    (traits.unreadableMedia.length > 0 && MAY_HOLD_MEDIA.test(text)) ||
    ((!traits.userAfterResult || traits.shortCallIds) && roles.includes("tool")) ||
    (!traits.richTools && body.tools !== undefined) ||
    (traits.toolChoices.length < 4 && body.tool_choice !== undefined) ||
    (refusesStop(traits) && STOP_FIELDS.some((field) => holds(body, field))) ||
    (refusesAny(traits, FORMAT_FIELDS) && FORMAT_FIELDS.some((field) => holds(body, field)));
  if (!misplacesRole && !isMisframed && !mayBeAffected) return false;
  const prompt = convertible(inbound)?.prompt;
  return prompt !== undefined && (misplacesRole || isMisframed || breaks(prompt, traits));
}

const holds = (body: unknown, field: string) =>
  Boolean(field.split(".").reduce((at, step) => asObject(at)[step], body));

function breaks({ instructions, messages, tools, toolChoice, generation }: Prompt, traits: ModelTraits): boolean {
  const isRefused = (block: Block): boolean => {
    if (block.type === "tool_result") return block.content.some(isRefused);
    if (block.type === "tool_call") return traits.shortCallIds && !SHORT_CALL_ID.test(block.id);
    return isMedia(block) && traits.unreadableMedia.includes(block.type);
  };
  const isResult = (position: number) => messages[position]?.content[0]?.type === "tool_result";
  return (
    (!traits.instructions && (instructions.length > 0 || messages.some(({ role }) => role === "system"))) ||
    messages.some(({ content }) => content.some(isRefused)) ||
    (!traits.userAfterResult &&
      messages.some(({ role }, at) => role === "user" && !isResult(at) && isResult(at - 1))) ||
    (!traits.richTools &&
      tools.some((tool) => tool.type === "freeform" || (tool.type === "function" && tool.namespace))) ||
    (toolChoice !== undefined && !traits.toolChoices.includes(toolChoice.type)) ||
    (generation.stop !== undefined && refusesStop(traits)) ||
    (generation.outputFormat !== undefined && refusesAny(traits, FORMAT_FIELDS))
  );
}

import type { ModelTraits } from "../../models/traits.ts";
import { dropFields } from "./fields.ts";
import { HISTORY_RULES } from "./history.ts";
import { lowerOutputCap } from "./output-cap.ts";
import { REASONING_RULES } from "./reasoning.ts";
import { anyOf, converted, NOT, onWords, quotesRequest, type Refusal, type Repair, type RepairRule } from "./repair.ts";

/** Words that narrow a kind of media, as in "SVG images are not supported" or "does not support images over 5 MB". */
const narrowed = (noun: string) =>
  anyOf(
    `(?<!\\b(the|but|and))(?<=\\w) ${noun}(s| inputs?| content)? (is|are) `,
    `(${NOT} (the )?${noun}(s| inputs?| content( blocks?)?| blocks?)|${noun}.{0,16} (is|are) ${NOT})` +
      "(:| (?!block|that you provided|yet|(for|by|on|with|in) (this|the) (\\w+ )?model)\\w)",
  );

/** Only words that rule out a whole kind are remembered. "Unsupported image format" is about one image. */
function cannotRead(kind: ModelTraits["unreadableMedia"][number], noun: string, part: string, ...others: string[]) {
  const wording = anyOf(
    `${NOT} (the )?${noun}(s\\b| (input|content|block)|\\.?$)(?! (format|type|url|size|large|with|in |of ))`,
    `${noun}(s| inputs?| content| modality| input modality)? (is|are) ${NOT}\\b(?! (in|inside|for) (\\S+ )?(tool|system|assistant|role))`,
    `no endpoints found that support ${noun}`,
    `unknown variant .${part}.|${part}.? is only supported by certain models|text-only.{0,30}${part}`,
    ...others,
  );
  return onWords(kind, wording, ({ text, traits }) => ({
    ...converted({ unreadableMedia: [...traits.unreadableMedia, kind] }),
    ...(narrowed(noun).test(text) && { lasting: false }),
  }));
}

const RULES: readonly RepairRule[] = [
  onWords(
    "streaming",
    /only supports? stream|must have stream=true|must be set to false for non-streaming|stream must be set to true/i,
    converted({ streams: true }),
  ),
  onWords(
    "streaming",
    anyOf(`${NOT} (tool use )?in streaming mode|unsupported for streaming|.stream. does not support true`),
    converted({ streams: false }),
  ),
  // OpenAI asks this of each organisation, so it may not hold for the provider's other accounts.
  onWords("streaming", /must be verified to stream/i, { ...converted({ streams: false }), lasting: false }),
  onWords("reasoning.summary", /must be verified to generate reasoning summaries/i, {
    traits: { refusedFields: ["reasoning.summary"] },
    lasting: false,
  }),
  lowerOutputCap,
  onWords("output cap", /max_(output_|completion_)?tokens.{0,10} (is|field) required/i, {
    traits: { needsOutputCap: true },
  }),
  onWords(
    "reasoning with tools",
    /tools with reasoning.effort are not supported/i,
    { protocol: "openai-responses" },
    { traits: { reasoningWithTools: false, reasoningOff: "explicit" } },
  ),
  onWords("protocol", /only supported in (the )?\/?v1\/responses/i, ({ text }) => ({
    protocol: "openai-responses",
    // The same is said of single tools and fields.
    ...(!/model( \S+)? is only supported/i.test(text) && { lasting: false }),
  })),
  onWords("protocol", /(not supported in|not accessible via) the (v1)?\/chat\/completions endpoint/i, {
    protocol: "openai-responses",
  }),
  ...REASONING_RULES,

  ...HISTORY_RULES,

  onWords("tool choice", /thinking.{0,40}tool_choice|tool_choice.{0,80}thinking/i, ({ text }) => ({
    traits: { forcedTools: "without-reasoning" },
    // By itself, the word may be the name of a tool.
    ...(!/thinking (mode|enabled|is enabled|may not)/i.test(text) && { lasting: false }),
  })),
  onWords(
    "tool choice",
    anyOf(`tool.?choice.{0,60}(${NOT}|unsupported)`, `(${NOT}|unsupported).{0,30}tool.?choice`),
    ...[["none", "auto", "required"] as const, ["auto"] as const].map((toolChoices) => ({
      ...converted({ toolChoices }),
      lasting: false as const,
    })),
  ),
  onWords(
    "output format",
    /json (mode|response type) (cannot be combined )?with tool|tools. is incompatible with .response_format|function calling with a response mime type/i,
    converted({ formatWithTools: false }),
  ),
  onWords(
    "output format",
    anyOf(
      `${NOT}.{0,30}(response.format|json.schema|structured output|outputConfig)`,
      `(response.format|json.schema|json mode).{0,40}(${NOT}|unavailable)`,
    ),
    // The fault may lie in one caller's schema.
    { ...converted({ structuredOutput: false }), lasting: false },
    { ...converted({ refusedFields: ["response_format", "text.format", "output_config.format"] }), lasting: false },
  ),

  // A provider that knows no such part in a tool's result may still take it from the user.
  onWords(
    "media in results",
    /unknown variant .(image_url|input_image|(input_)?file)|only allowed for messages with role .user|multimodal function responses/i,
    {
      ...converted({ resultMedia: false }),
      lasting: false,
    },
  ),
  cannotRead("image", "(image|vision)", "(image_url|input_image)", "not a multimodal model"),
  cannotRead("audio", "audio", "input_audio"),
  cannotRead("file", "(document|pdf|file)", "(input_)?file"),
  // These name no kind, so they show only that one of this request's is refused.
  onWords("media", /content must be a string|unexpected item type in content/i, {
    ...converted({ unreadableMedia: ["image", "audio", "file"] }),
    lasting: false,
  }),

  onWords("cache marks", /did not allow prompt caching/i, { traits: { cacheMarks: false }, lasting: false }),
  onWords("tool schemas", /must match JSON Schema draft 2020-12|is not (a|valid) .regex|schema missing items/i, {
    traits: { checksSchemas: true },
    lasting: false,
  }),
  dropFields,
  // Conversion mends these in any request.
  onWords(
    "content",
    anyOf(
      "surrogate|is not a .regex|schema missing items|image.{0,60}(does not match|appears to be|but its bytes)",
      "tool_choice was set on the request but no tools",
    ),
    { converts: true, lasting: false },
  ),
];

/** What might get a refused request through, the most likely first. Nothing, for most refusals. */
export function repairsFor(refusal: Refusal): Repair[] {
  const repairs = RULES.flatMap((rule) => rule(refusal));
  const isSuspect = repairs.some(({ lasting }) => lasting) && quotesRequest(refusal);
  return isSuspect ? repairs.map((repair) => ({ ...repair, lasting: false })) : repairs;
}

const LACKS_TOOLS = anyOf(
  `${NOT} (tools|tool use|(tool|function) calling)(\\.|$)|(tool|function) calling.? is ${NOT}`,
  "requires --enable-auto-tool-choice|.tools.: array too long",
);

/** Whether the model cannot take the request's tools. No repair leaves them out, but another model may take them. */
export const lacksTools = (message: string) => LACKS_TOOLS.test(message);

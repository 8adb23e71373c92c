import type { MediaBlock } from "../canonical/content.ts";
import type { Effort } from "../canonical/request.ts";
import type { ToolChoice } from "../canonical/tools.ts";

/**
 * What a model accepts at one provider, whichever protocol reaches it.
 *
 * @example
 * ```ts
 * const traits: Partial<ModelTraits> = { maxOutputTokens: 8192, prefill: false };
 * translate(request, { from: "anthropic", to: "openai-chat", model: "my-model", traits });
 * ```
 */
export interface ModelTraits {
  /** The ways to steer its reasoning, the best first. It is empty for a model that does not reason. */
  readonly reasoningControls: readonly ("effort" | "budget")[];
  readonly efforts: readonly Effort[];
  readonly minBudget: number;
  readonly maxBudget: number;
  /** Sent as `thinking_budget` over Chat, in place of an effort. Alibaba's own budget may be above the output cap. */
  readonly thinkingBudget?: number;
  /** `omit`: it does not reason unless asked, and has no word for "off". `never`: it always reasons. */
  readonly reasoningOff: "explicit" | "omit" | "never";
  /** Whether it reasons when the request says nothing. */
  readonly reasonsByDefault: boolean;
  /** Whether, under a budget, it refuses a tool loop that does not open with its own signed reasoning. */
  readonly signedToolLoops: boolean;
  /** Whether each assistant turn of a tool loop must bring reasoning text back, if only an empty one. */
  readonly reasoningReplay: boolean;
  /** Whether it refuses a turn whose first call has no thought signature. */
  readonly signedCalls: boolean;
  /** `exclusive`: a temperature or a top-p, but not both. */
  readonly sampling: "free" | "exclusive" | "none";
  readonly samplingWhileReasoning: boolean;
  readonly maxTemperature: number;
  readonly maxOutputTokens?: number;
  /** Whether its provider refuses a request that states no cap. */
  readonly needsOutputCap: boolean;
  /** Chat has two names for the output cap, and no server takes both for every model. */
  readonly outputCapField: "max_tokens" | "max_completion_tokens";
  readonly forcedTools: "always" | "without-budget" | "without-reasoning" | "never";
  /** Whether the history may end in an assistant turn for it to continue. */
  readonly prefill: boolean;
  /** Whether it caches prompts only where they are marked. */
  readonly cacheMarks: boolean;
  /** Whether it can be held to a JSON schema. */
  readonly structuredOutput: boolean;
  /** Whether it takes an output format and tools in one request. */
  readonly formatWithTools: boolean;
  /** Whether it reads media inside a tool's result. */
  readonly resultMedia: boolean;
  /** The kinds of media that it cannot read at all. */
  readonly unreadableMedia: readonly MediaBlock["type"][];
  /** Whether it can reason in a request that has tools. */
  readonly reasoningWithTools: boolean;
  /** The forms of tool choice that its provider takes. */
  readonly toolChoices: readonly ToolChoice["type"][];
  /** Whether it takes a system prompt. If not, the instructions open the user's first turn. */
  readonly instructions: boolean;
  /** Whether a system message may stand inside the history. While that is unknown, conversion sends none. */
  readonly systemMessages?: boolean;
  /** Whether Chat's `developer` role is known. Conversion never sends it. */
  readonly developerRole: boolean;
  /** Whether a call's id must be nine letters and digits, as Mistral's are. */
  readonly shortCallIds: boolean;
  /** Whether it takes freeform tools and namespaces, where its protocol has them. */
  readonly richTools: boolean;
  /** Whether a user message may follow a tool's result or another user message. If not, the two sides take turns. */
  readonly userAfterResult: boolean;
  /** Whether its provider refuses a tool whose schema is not valid JSON Schema 2020-12. OpenAI's models always do. */
  readonly checksSchemas: boolean;
  /** Set where its provider only streams, or never does. The client still gets the reply as it has asked. */
  readonly streams?: boolean;
  /** Optional fields of the request that its provider refuses, by their path on the wire. Lists add no step to it. */
  readonly refusedFields: readonly string[];
  /**
   * Whether it is Claude, which has fields and refusals of its own on every protocol. A model's id does not always show
   * this.
   */
  readonly claude: boolean;
  /** Whether it is one of OpenAI's, which refuse some settings and tool schemas that others take. */
  readonly openai: boolean;
  /** Whether its provider runs the web search of its protocol. Unset, that follows from the vendor and the model. */
  readonly webSearch?: boolean;
}

/** Later ones override earlier ones, except that no refused field is forgotten. */
export function mergeTraits<First extends Partial<ModelTraits>>(
  first: First,
  ...others: readonly (Partial<ModelTraits> | undefined)[]
): First {
  if (!others.some(Boolean)) return first;
  const refused = [first, ...others].flatMap((traits) => traits?.refusedFields ?? []);
  return Object.assign({}, first, ...others, refused.length > 0 && { refusedFields: [...new Set(refused)] });
}

/** What a provider's refusals have shown of a model. */
export interface Lesson {
  readonly traits?: Partial<ModelTraits>;
  /** The provider has said that the model needs this protocol. */
  readonly protocol?: "openai-responses";
  /** The parts of a remembered lesson, by the settings of the requests that taught them, such as `stream tools`. */
  readonly bySettings?: Readonly<Record<string, Lesson>>;
}

export const mergeLessons = (lessons: readonly (Lesson | undefined)[]): Lesson => ({
  traits: mergeTraits({}, ...lessons.map((lesson) => lesson?.traits)),
  protocol: lessons.findLast((lesson) => lesson?.protocol)?.protocol,
});

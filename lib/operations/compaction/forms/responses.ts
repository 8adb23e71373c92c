import * as v from "valibot";
import { invalid } from "../../../errors.ts";
import type { Edits } from "../../../json/document.ts";
import { check } from "../../../json/shape.ts";
import { asArray, asObject, asString, type JsonObject } from "../../../json/value.ts";
import { isGeneratedId } from "../../../protocols/openai-responses/conventions.ts";
import { finishOf } from "../../../protocols/openai-responses/outcome.ts";
import { inputItems } from "../../responses/items.ts";
import { isSealed } from "../seal.ts";
import { type Ending, type Form, presented, type Reading, type Summary, tokensOf } from "./form.ts";
import { emptyReply, ResponseExtension } from "./responses-reply.ts";

/** How much of the user's latest messages `responses/compact` returns beside the summary. */
const RETAINED_TOKENS = 20_000;

const ContextManagement = v.nullish(
  v.array(v.object({ type: v.literal("compaction"), compact_threshold: v.nullish(v.pipe(v.number(), v.minValue(1))) })),
);

const userMessage = (text: string) => ({ type: "message", role: "user", content: [{ type: "input_text", text }] });

const isTrigger = (item: JsonObject | undefined) => item?.type === "compaction_trigger";

/** Instructions, tools and settings stand among the items, and no summary can take their place. */
const isSetting = ({ type, role }: JsonObject) =>
  role === "system" || role === "developer" || type === "additional_tools" || type === "configuration_update";

export const responsesForm: Form = {
  history: "input",
  storedByProvider: ["conversation", "background"],

  compactions(body) {
    const items = inputItems(body.input);
    return items.flatMap(({ type, id, encrypted_content }, position) => {
      if (type !== "compaction") return [];
      const token = asString(encrypted_content);
      const opened = (summary: Summary) => replacedUpTo(position, items, summary);
      return { field: `input[${position}]`, own: isSealed(token) || isGeneratedId(id), token, opened };
    });
  },

  read,

  summaryRequest(body, { prompt, forbidsTools, keepsLimit }) {
    const items = inputItems(body.input);
    if (items.length === 0 && !body.previous_response_id) throw invalid("input", "holds nothing to compact");
    const { format, ...text } = asObject(body.text);
    const isForced = (body.tool_choice ?? "auto") !== "auto" && asObject(body.tool_choice).mode !== "auto";
    return {
      input: [...items, userMessage(prompt)],
      store: false,
      stream_options: undefined,
      ...(format !== undefined && { text }),
      ...((forbidsTools || isForced) && { tool_choice: "none" }),
      ...(!keepsLimit && { max_output_tokens: undefined }),
    };
  },

  summaryIn(reply) {
    const output = asArray(reply.output).map(asObject);
    const parts = output.flatMap(({ type, content }) => (type === "message" ? asArray(content).map(asObject) : []));
    return { text: textOf(parts), ending: endingOf(reply, output, parts) };
  },

  lastRequest(body) {
    const last = inputItems(body.input).at(-1);
    return last?.role === "user" ? textOf(partsOf(last)) : undefined;
  },

  settingsIn: (body) => keptOf(inputItems(body.input), false),

  after(body, summary) {
    const items = inputItems(body.input);
    return { ...replacedUpTo(items.length, items, summary), previous_response_id: undefined };
  },

  emptyReply,
  extension: (outcome) => new ResponseExtension(outcome),
};

function read(body: JsonObject): Reading {
  const [managed] = check(ContextManagement, body.context_management, "context_management") ?? [];
  const items = inputItems(body.input);
  const input = items.some(isTrigger) ? items.filter((item) => !isTrigger(item)) : body.input;
  const plain = { input, context_management: undefined };
  if (isTrigger(items.at(-1))) return { plain, wish: { when: "now" } };
  return { plain, wish: managed && { when: "threshold", threshold: managed.compact_threshold ?? undefined } };
}

const keptOf = (items: readonly JsonObject[], keepsUserMessages: boolean | undefined) =>
  items.flatMap((item): JsonObject[] => {
    const stays = isSetting(item) || (keepsUserMessages && item.role === "user");
    return stays ? [withoutOwnId(item)] : foundTools(item);
  });

/** OpenAI advises clients to drop all that comes before a compaction, so one that stands first brings its settings. */
function replacedUpTo(position: number, items: readonly JsonObject[], summary: Summary): Edits {
  const kept = position > 0 ? keptOf(items.slice(0, position), summary.keepsUserMessages) : (summary.settings ?? []);
  return { input: [...kept, userMessage(presented(summary)), ...items.slice(position + 1)] };
}

/** The gateway gave a retained message its id, so its loss is nothing to report. */
function withoutOwnId(item: JsonObject): JsonObject {
  const { id, ...rest } = item;
  return isGeneratedId(id) ? rest : item;
}

/** Tools that a search has found stay declared when the search is gone. */
const foundTools = ({ type, tools }: JsonObject): JsonObject[] =>
  type === "tool_search_output" && asArray(tools).length > 0
    ? [{ type: "additional_tools", role: "developer", tools }]
    : [];

/** What `responses/compact` returns before the compaction: the settings, and as many of the user's last messages as fit. */
export function retainedItems(body: JsonObject): JsonObject[] {
  let room = RETAINED_TOKENS;
  const retained = inputItems(body.input)
    .toReversed()
    .flatMap((item): JsonObject[] => {
      if (item.role === "user") room -= tokensOf(item);
      return isSetting(item) || (item.role === "user" && room >= 0) ? [item] : foundTools(item);
    });
  return retained
    .reverse()
    .map((item) =>
      (item.type ?? "message") === "message"
        ? { ...item, type: "message", status: "completed", content: partsOf(item) }
        : item,
    );
}

const partsOf = ({ content }: JsonObject): JsonObject[] =>
  typeof content === "string" ? [{ type: "input_text", text: content }] : asArray(content).map(asObject);

const textOf = (parts: readonly JsonObject[]) => parts.flatMap(({ text }) => asString(text) ?? []).join("\n");

function endingOf(reply: JsonObject, output: readonly JsonObject[], parts: readonly JsonObject[]): Ending {
  const { reason } = finishOf(reply);
  if (reason === "content_filter" || parts.some(({ type }) => type === "refusal")) return "refused";
  if (reason === "length") return "cut";
  return output.some(({ call_id }) => call_id) ? "tool_call" : "finished";
}

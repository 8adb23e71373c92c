import { SEARCH_TOOL } from "../../canonical/search.ts";
import type { Step } from "../../gateway/steps.ts";
import { asObject } from "../../json/value.ts";
import { listOf } from "../../protocols/gemini/proto-json.ts";
import { GATEWAY_SEARCH } from "../../protocols/openai-responses/search.ts";
import type { Conversation } from "../conversation/read.ts";

function declaresSearch({ inbound }: Conversation): boolean {
  if (inbound.rewritten) return inbound.decoded().prompt.tools.some(({ type }) => type === "hosted");
  const { tools, web_search_options } = inbound.document.value;
  const names = listOf(tools).flatMap((tool) => asObject(tool).type ?? Object.keys(asObject(tool)));
  return Boolean(web_search_options) || names.some((name) => typeof name === "string" && SEARCH_TOOL.test(name));
}

/** Gives each target a web search: its own, or one that the gateway runs. */
export const webSearch: Step<Conversation> = (call, conversation, next) => {
  if (!declaresSearch(conversation)) return next(conversation);
  return import("./lazy.ts").then(({ answerWithSearch }) => answerWithSearch(call, conversation, next));
};

/** For a count that is converted. Anthropic counts no hosted tool, and every provider counts a function. */
export async function countable<Op extends Conversation>(conversation: Op): Promise<Op> {
  return declaresSearch(conversation) ? (await import("./lazy.ts")).withSearchAsFunction(conversation) : conversation;
}

/** Puts the results back into a history that has kept only the ids of its searches. */
export const recallSearches: Step<Conversation> = (call, conversation, next) => {
  const { value, text } = conversation.inbound.document;
  if (!Array.isArray(value.input) || !text.includes(GATEWAY_SEARCH)) return next(conversation);
  return import("./lazy.ts").then(({ withStoredResults }) => withStoredResults(call, conversation)).then(next);
};

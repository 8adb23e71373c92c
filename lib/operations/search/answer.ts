import type { StreamEvent } from "../../canonical/events.ts";
import { eventsOf } from "../../canonical/replay.ts";
import { GatewayError } from "../../errors.ts";
import type { Call } from "../../gateway/call.ts";
import type { Answer } from "../../gateway/operation.ts";
import type { Next } from "../../gateway/steps.ts";
import { answerOf, collect, type EventAnswer } from "../conversation/events.ts";
import type { Conversation } from "../conversation/read.ts";
import { SearchRouter } from "./router.ts";
import { SearchTurn } from "./turn.ts";

const NAMES_THE_SEARCH = /web.?search|google.?search|search (tool|grounding)/i;

export async function answerWithSearch(
  call: Call,
  conversation: Conversation,
  next: Next<Conversation>,
): Promise<Answer> {
  const router = new SearchRouter(call, conversation);
  const routed = { ...conversation, forTarget: router.forTarget.bind(router) };
  const answer = await next(routed).catch((thrown) => {
    const { code, message } = GatewayError.from(thrown);
    if (!router.route?.provider || code !== "invalid_request" || !NAMES_THE_SEARCH.test(message)) throw thrown;
    router.hostedRefused = true;
    return next(routed);
  });
  const { route } = router;
  if (!route) return answer;
  const first = route.tap.read(answer);
  const events = new SearchTurn(call, conversation, route, next).events(first.events);
  const reorders = route.provider && !conversation.stream;
  return answerOf(conversation, { ...first, events: reorders ? answerLast(events) : events });
}

/** Some providers tell of their searches after the answer, where programs look for the answer's text. */
async function* answerLast(events: EventAnswer["events"]): AsyncGenerator<StreamEvent> {
  const response = await collect(events);
  const { content } = response;
  const end = content.findLastIndex(({ type }) => type !== "search") + 1;
  const start = content.slice(0, end).findLastIndex(({ type }) => type === "search" || type === "reasoning") + 1;
  const reordered = [...content.slice(0, start), ...content.slice(end), ...content.slice(start, end)];
  yield* eventsOf({ ...response, content: reordered });
}

import { edited } from "../../../conversion/engine.ts";
import type { Chunk } from "../../../conversion/relays/relay.ts";
import { GatewayError, invalid } from "../../../errors.ts";
import type { Call } from "../../../gateway/call.ts";
import type { Answer, StreamedAnswer } from "../../../gateway/operation.ts";
import type { Next } from "../../../gateway/steps.ts";
import { sizeOf } from "../../../json/size.ts";
import { LIMITS } from "../../../limits.ts";
import type { ChoiceForm } from "../../../protocols/choices.ts";
import type { Target } from "../../../routing/catalog.ts";
import { reachable } from "../../../routing/expand.ts";
import { failsOver } from "../../../routing/failure-policy.ts";
import { runtimeOf } from "../../../runtimes/load.ts";
import { protocolsOf } from "../../../runtimes/runtime.ts";
import type { Conversation } from "../read.ts";
import { interleave } from "./interleave.ts";
import { ChoiceMerger } from "./merger.ts";

const MAX_CALLS = 16;

const NAMES_THE_COUNT = /(?<![\w\\/-])n(?![\w/-])|candidate_?count|(multiple|one) (candidate|choice|completion)/i;

/** A request for several answers. */
interface Choices {
  readonly call: Call;
  readonly conversation: Conversation;
  readonly next: Next<Conversation>;
  readonly form: ChoiceForm;
  readonly count: number;
}

/**
 * Providers of the client's protocol get the request as it is. For any other, and for one that refuses or ignores the
 * count, each answer is a call of its own.
 */
export async function answerChoices(choices: Choices): Promise<Answer> {
  const { call, conversation, next } = choices;
  const { targets, pinned } = conversation;
  const native = await leadingNative(pinned ? [pinned] : targets, conversation);
  if (native.length === 0) return bySeveralCalls(choices);
  const others = pinned ? [] : targets.slice(native.length);
  let answer: Answer;
  try {
    const inbound = { ...conversation.inbound, takesOneChoice: true };
    answer = await next({ ...conversation, inbound, targets: native, hasMoreTargets: others.length > 0 });
  } catch (thrown) {
    const error = GatewayError.from(thrown);
    if (refusesCount(error, choices.form)) return bySeveralCalls(choices);
    const movesOn = failsOver(error.code) || error.code === "unsupported" || error.code === "unavailable";
    if (others.length === 0 || !movesOn || call.signal.aborted) throw error;
    return bySeveralCalls({ ...choices, conversation: { ...conversation, targets: others } });
  }
  return completed(answer, choices);
}

/**
 * The targets up to the first that needs conversion. One after that must not be tried before it. A split's sides and a
 * target's fallbacks count as one with it.
 */
async function leadingNative(targets: readonly Target[], { inbound }: Conversation): Promise<readonly Target[]> {
  for (const [position, { tier }] of targets.entries()) {
    for (const { provider, model } of reachable(targets.filter((one) => one.tier === tier))) {
      const spoken = await protocolsOf(await runtimeOf(provider), { provider, model, credential: {} });
      const isNative = provider.convert !== "always" && spoken.some((name) => name === inbound.protocol.name);
      if (!isNative) return targets.slice(0, position);
    }
  }
  return targets;
}

function refusesCount({ code, message, details }: GatewayError, { field }: ChoiceForm): boolean {
  if (code !== "invalid_request" && code !== "unsupported") return false;
  return details.param === field || NAMES_THE_COUNT.test(message);
}

async function bySeveralCalls(choices: Choices): Promise<Answer> {
  const merger = new ChoiceMerger(choices.form, choices.count);
  const [first, others] = await Promise.allSettled([callFor(choices, 0), callsAfterFirst(choices)]);
  const [answer, rest] = [settled(first), settled(others)];
  if (answer.type === "whole") return { ...answer, body: merger.whole([answer, ...rest].map(bodyOf)) };
  return { ...answer, events: mergedEvents([answer, ...rest], 0, merger) };
}

/** A provider that ignores the count gives one answer, and further calls get the others. */
async function completed(answer: Answer, choices: Choices): Promise<Answer> {
  const merger = new ChoiceMerger(choices.form, choices.count);
  if (answer.type === "stream") return { ...answer, events: completedEvents(answer, choices, merger) };
  if (!merger.holdsOne(answer.body)) return answer;
  return { ...answer, body: merger.whole([answer, ...(await callsAfterFirst(choices))].map(bodyOf)) };
}

async function* completedEvents({ events }: StreamedAnswer, choices: Choices, merger: ChoiceMerger) {
  for await (const chunk of events) yield merger.watch(chunk);
  if (merger.sawOne) yield* mergedEvents(await callsAfterFirst(choices), 1, merger);
  else yield merger.withheld;
}

async function* mergedEvents(answers: readonly Answer[], firstPosition: number, merger: ChoiceMerger) {
  const streams = answers.flatMap((answer) => (answer.type === "stream" ? [answer.events] : []));
  for await (const [at, chunk] of interleave(streams)) yield merger.events(chunk, firstPosition + at);
  yield merger.end();
}

/** Every call ends before a failure counts, so that the ledger has all that were paid for. */
async function callsAfterFirst(choices: Choices): Promise<Answer[]> {
  checkSize(choices);
  const calls = Array.from({ length: choices.count - 1 }, (_, at) => callFor(choices, at + 1));
  return (await Promise.allSettled(calls)).map(settled);
}

async function callFor(choices: Choices, position: number): Promise<Answer> {
  if (position === 0) checkSize(choices);
  const { conversation, next, form, count } = choices;
  const inbound = { ...conversation.inbound, replies: count };
  const traceId = position === 0 ? inbound.traceId : `${inbound.traceId}-${position}`;
  return next({ ...conversation, inbound: edited(inbound, form.single(inbound.document.value, position), traceId) });
}

function checkSize({ conversation, form, count }: Choices): void {
  // Each call holds a copy of the request.
  const { text } = conversation.inbound.document;
  const copies = Math.min(LIMITS.decompressedBytes / text.length, LIMITS.requestValues / sizeOf(text).values);
  const most = Math.min(MAX_CALLS, Math.floor(copies));
  if (count > most) throw invalid(form.field, `must be at most ${most}, since this model needs a call for each answer`);
}

function settled<Value>(result: PromiseSettledResult<Value>): Value {
  if (result.status === "rejected") throw result.reason;
  return result.value;
}

const bodyOf = (answer: Answer): Chunk => (answer.type === "whole" ? answer.body : "");

import { unsupported } from "../../errors.ts";
import type { Call } from "../../gateway/call.ts";
import type { Answer } from "../../gateway/operation.ts";
import type { Next } from "../../gateway/steps.ts";
import { asString } from "../../json/value.ts";
import { Catalogues } from "../../models/catalogue.ts";
import { modelBehind, vendorOf } from "../../models/vendor.ts";
import { finalAttempt } from "../../telemetry/trace.ts";
import type { Conversation } from "../conversation/read.ts";
import { answerWith, bodyOf, extended } from "./answers.ts";
import { type Form, type Outcome, type Summary, tokensOf, type Wish } from "./forms/form.ts";
import { openLast, withEdits } from "./history.ts";
import { seal } from "./seal.ts";
import { type Written, writeSummary } from "./summarize.ts";

const DEFAULT_THRESHOLD = 150_000;
/** The rest of a window is for the summary, and for the error in an estimate. */
const WINDOW_SHARE = 0.75;
/** Where instructions and tools fill most of the threshold, every turn would otherwise be compacted. */
const LEAST_HISTORY_SHARE = 0.25;
const LONGEST_QUOTE = 8000;

export interface Job<Op extends Conversation> {
  readonly call: Call;
  readonly conversation: Op;
  readonly next: Next<Op>;
  readonly form: Form;
}

/** Does for a provider what the request asks to have done to its history. */
export async function manageContext<Op extends Conversation>(asked: Job<Op>): Promise<Answer> {
  const { call, next, form } = asked;
  const opened = await openLast(call, asked.conversation, form, ({ text }) => text !== undefined);
  const { plain, cleared, applied, wish: written } = form.read(opened.inbound.document.value);
  const wish: Wish | undefined = opened.compacts ? { when: "now" } : written;
  const ordinary = { ...opened, compacts: false };
  const conversation = withEdits(ordinary, { ...plain, ...cleared });
  if (conversation.free)
    return counted(next, applied?.length ? withEdits(ordinary, plain) : conversation, conversation, Boolean(applied));

  const job = { ...asked, conversation };
  if (wish && (await isDue(job, wish))) return compact(job, wish, applied);
  const answer = await next(conversation);
  return applied ? extended(answer, form.extension({ applied, usages: [] })) : answer;
}

/** A count writes no summary. Messages also tells what the count was before its edits. */
async function counted<Op>(next: Next<Op>, whole: Op, cleared: Op, hasEdits: boolean): Promise<Answer> {
  const answer = await next(cleared);
  if (!hasEdits || answer.type === "stream") return answer;
  const original = bodyOf(whole === cleared ? answer : await next(whole)).input_tokens;
  const context_management = { original_input_tokens: original };
  return { ...answer, body: JSON.stringify({ ...bodyOf(answer), context_management }) };
}

async function isDue<Op extends Conversation>(job: Job<Op>, wish: Wish): Promise<boolean> {
  if (wish.when === "now") return true;
  const body = job.conversation.inbound.document.value;
  const threshold = wish.threshold ?? (await defaultThreshold(job));
  return tokensOf(body) > threshold && tokensOf(body[job.form.history]) > threshold * LEAST_HISTORY_SHARE;
}

async function defaultThreshold<Op extends Conversation>({ call, conversation }: Job<Op>): Promise<number> {
  const catalogues = call.instance.state(Catalogues);
  const entries = await Promise.all(
    conversation.targets.map(({ provider, model }) =>
      catalogues.find(vendorOf(provider)?.catalogue, modelBehind(provider, model)),
    ),
  );
  return Math.min(DEFAULT_THRESHOLD, ...entries.map((entry) => (entry?.contextWindow || Infinity) * WINDOW_SHARE));
}

async function compact<Op extends Conversation>(job: Job<Op>, wish: Wish, applied: Outcome["applied"]) {
  const { call, conversation, next, form } = job;
  const { inbound } = conversation;
  const body = inbound.document.value;
  const kept = form.storedByProvider.find((field) => body[field]);
  if (kept) throw unsupported(`This provider does not compact, and the gateway cannot do so for it with ${kept}.`);

  const written = await writeSummary(job, wish);
  const { usages } = written;
  if ("error" in written) {
    if (wish.when === "now") throw written.error;
    const answer = await next(conversation);
    finalAttempt(call.trace.attempts)?.adjustments?.dropped("context_management", written.error.message);
    return extended(answer, form.extension({ applied, usages }));
  }

  const goesOn = wish.when === "threshold" && !wish.pauses;
  const summary: Summary = {
    text: withRequest(written.text, goesOn ? form.lastRequest(body) : undefined),
    ...(wish.when === "now" ? { keepsUserMessages: true } : { settings: form.settingsIn?.(body) }),
  };
  const made = { text: summary.text, token: await seal(call, summary), seed: inbound.traceId };
  const extension = form.extension({ applied, usages, made, alone: !goesOn });
  const answer = goesOn ? await next(withEdits(conversation, form.after(body, summary))) : emptyAnswer(job, written);
  return extended(answer, extension);
}

/** The model answers from the summary alone, so the request that it answers is not left to a paraphrase. */
const withRequest = (text: string, request: string | undefined) =>
  request && request.length <= LONGEST_QUOTE ? `${text}\n\nThe user's last message, in full:\n${request}` : text;

function emptyAnswer<Op extends Conversation>({ conversation, form }: Job<Op>, { answer }: Written): Answer {
  const model = asString(bodyOf(answer).model) ?? conversation.model;
  return answerWith(conversation, answer.headers, form.emptyReply(conversation.inbound, model));
}

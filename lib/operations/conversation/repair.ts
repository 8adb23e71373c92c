import type { Plan } from "../../conversion/plan.ts";
import { type Repair, refusalOf } from "../../conversion/repairs/repair.ts";
import { lacksTools, repairsFor } from "../../conversion/repairs/rules.ts";
import type { GatewayError } from "../../errors.ts";
import type { Attempt } from "../../gateway/upstream/attempt.ts";
import type { Result } from "../../gateway/upstream/result.ts";
import { isRefusal } from "../../protocols/shared/failure.ts";
import { remember } from "./lessons.ts";
import type { Planned } from "./plan.ts";
import type { Conversation } from "./read.ts";

/** The further calls that one attempt may make. */
const MAX_REPAIRS = 6;

interface Refused {
  readonly planned: Planned;
  readonly error: GatewayError;
}

interface Sender {
  readonly refused: Refused;
  plan(repairs: readonly Repair[]): Promise<Planned>;
  send(planned: Planned): Promise<Result>;
}

const suggested = ({ planned: { plan, destination }, error }: Refused) =>
  repairsFor(refusalOf(error, plan, destination.traits));

const isSameCall = (a: Plan, b: Plan) => a.body === b.body && a.upstreamStreams === b.upstreamStreams;

/** A message without its ids and counts. */
const gistOf = ({ message }: GatewayError) => message.replace(/[\w-]+/g, (word) => (/\d/.test(word) ? "" : word));

/**
 * Repairs what the provider has refused, and tries again at the same account. A repair stays only if it changes the
 * provider's answer, and is remembered only once the request has succeeded.
 */
export async function sendRepaired(conversation: Conversation, attempt: Attempt, sender: Sender): Promise<Result> {
  let { refused } = sender;
  let untried = suggested(refused);
  const kept: Repair[] = [];

  for (let calls = 0, repair = untried.shift(); repair && calls < MAX_REPAIRS; repair = untried.shift()) {
    const planned = await sender.plan([...kept, repair]);
    if (isSameCall(planned.plan, refused.planned.plan)) continue;
    calls++;
    attempt.noteRepair(repair.subject);
    const outcome = await sender.send(planned).catch((thrown) => {
      if (isRefusal(thrown)) return { planned, error: thrown } satisfies Refused;
      throw thrown;
    });
    if ("error" in outcome) {
      const next = suggested(outcome);
      // A provider that lacks the other protocol says so in words that suggest nothing.
      if (gistOf(outcome.error) === gistOf(refused.error) || (repair.protocol && next.length === 0)) continue;
      kept.push(repair);
      [refused, untried] = [outcome, next];
      continue;
    }
    const lessons = [...kept, repair].filter(({ lasting }) => lasting);
    const { protocol } = sender.refused.planned.destination;
    if (lessons.length > 0 && !conversation.namesOtherModels)
      remember(attempt.call, attempt.candidate, conversation.inbound, protocol, lessons);
    return outcome;
  }
  throw lacksTools(refused.error.message) ? refused.error.with({ code: "unsupported" }) : refused.error;
}

import { estimateInput } from "../../conversion/estimate.ts";
import { relayFor } from "../../conversion/relays/pump.ts";
import type { Attempt } from "../../gateway/upstream/attempt.ts";
import { type Result, relayedResult } from "../../gateway/upstream/result.ts";
import { JSON_TYPE } from "../../http/messages.ts";
import { isRefusal } from "../../protocols/shared/failure.ts";
import { type Planned, planFor } from "./plan.ts";
import type { Conversation } from "./read.ts";
import { responseRecorder } from "./record-response.ts";
import { storeReasoning } from "./stored-reasoning.ts";

export async function converse(conversation: Conversation, attempt: Attempt): Promise<Result> {
  const spoken = await attempt.protocols();
  const planned = await planFor(conversation, attempt, spoken);
  try {
    return await sendPlanned(conversation, attempt, planned);
  } catch (thrown) {
    // A request that the client wrote for this very model goes and comes back as it is.
    const isFitted = planned.plan.mode === "conversion" || planned.destination.modelChanged;
    if (!isFitted || !isRefusal(thrown)) throw thrown;
    const { sendRepaired } = await import("./repair.ts");
    return sendRepaired(conversation, attempt, {
      refused: { planned, error: thrown },
      plan: (repairs) => planFor(conversation, attempt, spoken, repairs),
      send: (repaired) => sendPlanned(conversation, attempt, repaired),
    });
  }
}

export async function sendPlanned(conversation: Conversation, attempt: Attempt, planned: Planned): Promise<Result> {
  const { model, stream, inbound } = conversation;
  const { plan } = planned;
  attempt.declare(plan.mode, plan.adjustments);
  const response = await attempt.client.send({ ...plan.endpoint, body: plan.body });
  const relay = relayFor(plan);
  const background = runsInBackground(conversation);
  // Such a reply only acknowledges the request. Its output is billed when it is fetched.
  const unbilled = background && !stream;
  const streamsOn = stream && inbound.storesReply && !background;
  const recordResponse = responseRecorder(attempt, plan, relay.progress, {
    requestedModel: model,
    unbilled,
    ...(unbilled && { billedInput: estimateInput(plan.body) }),
    streamsOn,
  });
  // A background reply lives on at its provider, and its client needs the id at once to cancel or resume it.
  const openWithinMs = background ? 0 : inbound.protocol.client.openWithinMs;
  return relayedResult(response, relay, {
    attempt,
    headers: { ...JSON_TYPE, ...attempt.client.returnedHeaders(response) },
    stream,
    // A converted reply has reasoning to store, and one that passes through has an id to record, never both.
    beforeSending: () => storeReasoning(attempt.call, plan) ?? recordResponse(),
    releaseAt: openWithinMs === undefined ? undefined : inbound.receivedAt + openWithinMs,
    estimateInput: () => estimateInput(plan.body),
    estimatesOutput: !unbilled,
  });
}

export const runsInBackground = ({ inbound: { protocol, document } }: Conversation) =>
  protocol.storage.inBackground?.(document.value) ?? false;

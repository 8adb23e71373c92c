import type { Adjustments } from "../canonical/adjustments.ts";
import { openaiChat } from "../protocols/openai-chat/index.ts";
import type { DecodedRequest } from "../protocols/protocol.ts";
import { estimateInput } from "./estimate.ts";
import type { Context, ReplyStage } from "./middleware/middleware.ts";
import { wrapOnCalls, wrapOnReasoning } from "./middleware/wrap-reasoning.ts";
import type { Destination, Inbound } from "./plan.ts";
import { ConvertingRelay, copiesOf } from "./relays/converting.ts";
import type { Relay } from "./relays/relay.ts";

/**
 * Converts the reply to a request that passed through, for a provider that streamed unasked or answered whole when it
 * was asked to stream. There is no such relay where conversion could not carry the reply.
 */
export function reframingRelay(
  inbound: Inbound,
  destination: Destination,
  adjustments: Adjustments,
): Relay | undefined {
  const { protocol, call, document } = inbound;
  // Legacy completions borrow Chat's decoders, which would find no text in their replies.
  const borrows = protocol.name === openaiChat.name && protocol !== openaiChat;
  const client = borrows ? undefined : convertible(inbound, (field) => mayReframe(field, inbound));
  if (!client) return undefined;
  adjustments.repaired("reply.stream", `converted, since the provider ${call.stream ? "did not stream" : "streamed"}`);
  return new ConvertingRelay({
    messageId: inbound.traceId.replaceAll("-", ""),
    upstream: protocol.upstream,
    upstreamStreams: !call.stream,
    stages: wrappingStages(inbound, destination, adjustments),
    client,
    clientStreams: call.stream,
    copies: copiesOf(inbound),
    context: { model: destination.issuer.model, createdAt: Math.floor(inbound.receivedAt / 1000) },
    adjustments,
    estimateInput: () => estimateInput(document.text),
  });
}

/** These name history, which the provider has read by now. */
const HISTORY_FIELDS = ["previous_response_id", "conversation", "input.item_reference"];

const mayReframe = (field: string, { protocol, takesOneChoice }: Inbound) =>
  HISTORY_FIELDS.includes(field) || (takesOneChoice === true && field === protocol.client.choices?.field);

/** The decoded request, if the IR holds all that its answer depends on. Passthrough takes more than decoders do. */
export function convertible(inbound: Inbound, isMet = (_field: string) => false): DecodedRequest | undefined {
  try {
    const decoded = inbound.decoded();
    return decoded.prompt.capabilitiesRequired.every(({ field }) => isMet(field)) ? decoded : undefined;
  } catch {
    return undefined;
  }
}

/**
 * A provider may not know its own state in a converted block. Wrapped, the state is taken out of the next request, and
 * not refused. Chat has no field for a wrapper, and its reasoning is plain text.
 */
function wrappingStages(inbound: Inbound, { issuer, traits }: Destination, adjustments: Adjustments): ReplyStage[] {
  const { protocol: client, storedState, traceId } = inbound;
  if (client.client.stateCarrier === "none") return [];
  const { rules } = client.upstream;
  const unused = { withoutReasoning: false, omitsMedia: false, storedState, store() {}, onReply() {} };
  const context: Context = { client, issuer, rules, traits, adjustments, ...unused };
  return [client.client.stateCarrier === "reasoning" ? wrapOnReasoning(context) : wrapOnCalls(context, traceId)];
}

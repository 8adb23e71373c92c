import { Adjustments } from "../../canonical/adjustments.ts";
import { estimateInput } from "../../conversion/estimate.ts";
import { wholeBody } from "../../conversion/relays/relay.ts";
import { GatewayError, unsupported } from "../../errors.ts";
import type { Call } from "../../gateway/call.ts";
import { pipeline } from "../../gateway/pipeline.ts";
import type { Endpoint } from "../../gateway/surface.ts";
import type { Attempt } from "../../gateway/upstream/attempt.ts";
import { type Result, wholeResult } from "../../gateway/upstream/result.ts";
import { bodyText } from "../../http/body.ts";
import { JsonDocument } from "../../json/document.ts";
import { asNumber, asObject, parseExact, parseObject } from "../../json/value.ts";
import { embeddedFailure } from "../../protocols/shared/failure.ts";
import { compaction } from "../compaction/step.ts";
import { plugins } from "../conversation/endpoint.ts";
import { planFor } from "../conversation/plan.ts";
import { type Conversation, readConversation } from "../conversation/read.ts";
import { countable } from "../search/steps.ts";
import { type ClientCounter, lacksEndpoint } from "./adapters/counter.ts";

const COUNT_SECONDS = 30;

/** A count is a turn of a conversation, checked, routed and converted as one, that goes to another path. */
interface TokenCount extends Conversation {
  readonly client: ClientCounter;
  /** The turn's text is not the client's own, but was taken out of it. */
  readonly unwrapped: boolean;
}

export const tokenCountEndpoint = (client: ClientCounter): Endpoint<TokenCount> => ({
  name: `${client.protocol.name}-token-count`,
  method: "POST",
  path: client.clientPath,
  free: true,
  read: (call) => readCount(call, client),
  serve: pipeline(
    async (count: TokenCount, attempt) => (await askProvider(count, attempt)) ?? estimate(count, attempt),
    [compaction, plugins],
  ),
});

async function readCount(call: Call, client: ClientCounter): Promise<TokenCount> {
  const text = bodyText(call.request);
  const inner = client.unwrap?.(new JsonDocument(text).value);
  return {
    ...(await readConversation(call, client.protocol, inner ? JSON.stringify(inner) : text)),
    stream: undefined,
    free: true,
    ignoresCooldowns: true,
    firstOutputSeconds: COUNT_SECONDS,
    client,
    unwrapped: inner !== undefined,
  };
}

/** Nothing if the provider turns out not to count. */
async function askProvider(count: TokenCount, attempt: Attempt): Promise<Result | undefined> {
  const counter = attempt.runtime.operations.tokenCount;
  if (!counter) return undefined;
  const spoken = (await attempt.protocols()).filter((name) => name === counter.protocol.name);
  if (spoken.length === 0) return undefined;
  const asked = counter.protocol.name === count.inbound.protocol.name ? count : await countable(count);
  const { plan, destination } = await planFor({ ...asked, omitsMedia: true }, attempt, spoken);
  if (destination.protocol.name !== counter.protocol.name) return undefined;
  attempt.declare(plan.mode, plan.adjustments);
  const passes = plan.mode === "passthrough";
  const encode = () => JSON.stringify(counter.encodeRequest(asObject(parseExact(plan.body)), attempt.candidate.model));
  const body = passes && !count.unwrapped ? plan.body : encode();

  const path = counter.path(plan.endpoint.path);
  const response = await attempt.client.send({ ...plan.endpoint, path, body }).catch((error) => {
    // With a reference in the request, a 404 is more likely about that.
    if (count.pinned || !lacksEndpoint(GatewayError.from(error))) throw error;
  });
  if (!response) return undefined;
  const bytes = await wholeBody(response.body);
  const reply = parseObject(bytes.toString());
  if (reply?.error) throw embeddedFailure(reply);
  const tokens = asNumber(reply?.[counter.countField]);
  if (tokens === undefined) return undefined;
  return wholeResult(passes ? bytes : countReply(count.client, tokens), undefined);
}

function estimate({ client, inbound, pinned }: TokenCount, attempt: Attempt): Result {
  if (pinned) throw unsupported("The provider does not count tokens, and what it stores cannot be estimated.");
  // No provider will look at this request, so a fault in it has to be found here.
  inbound.decoded();
  const adjustments = new Adjustments();
  adjustments.changed(`${client.countField}.estimated`, "the provider does not count tokens");
  attempt.declare("conversion", adjustments);
  const tokens = estimateInput(inbound.document.text) + estimateInput(attempt.candidate.preset?.instructions ?? "");
  return wholeResult(countReply(client, tokens), undefined);
}

const countReply = ({ replyFields, countField }: ClientCounter, tokens: number) =>
  JSON.stringify({ ...replyFields, [countField]: tokens });

import { GatewayError } from "../../canonical/errors.ts";
import { lastIssuer } from "../../conversion/capsule.ts";
import { plan, receive } from "../../conversion/engine.ts";
import { estimateInput } from "../../conversion/estimate.ts";
import { traitsOf } from "../../conversion/model-families.ts";
import type { Destination, Inbound, Plan } from "../../conversion/plan.ts";
import type { ClientProtocol } from "../../protocols/protocol.ts";
import { type ProtocolName, protocols } from "../../protocols/registry.ts";
import { bestMatch } from "../../routing/pattern.ts";
import type { HttpResponse } from "../../transport/http.ts";
import type { Attempt } from "../attempt.ts";
import { dispatch } from "../dispatch.ts";
import { hold } from "../hold.ts";
import { JSON_TYPE } from "../http.ts";
import type { Answer, Operation } from "../operation.ts";
import { bodyText } from "../request-body.ts";
import type { Call, Endpoint } from "../surface.ts";
import { storeReasoning, withStoredReasoning } from "./stored-reasoning.ts";

/** A protocol's main endpoint: one turn of a conversation, with any provider. */
export function conversationEndpoint(protocol: ClientProtocol): Endpoint {
  return {
    name: protocol.name,
    method: "POST",
    path: protocol.client.path,
    serve: async (call) => dispatch(call, await conversation(protocol, call, bodyText(call.request))),
  };
}

export async function conversation(protocol: ClientProtocol, call: Call, text: string): Promise<Operation> {
  const { request, params, trace, key } = call;
  const { query, headers } = request;
  const received = receive(protocol, { text, params, query, headers, traceId: trace.id, receivedAt: trace.startedAt });
  const { model, stream, framing, namesFallbacks } = received.call;
  if (namesFallbacks && key.models) {
    throw new GatewayError(
      "forbidden",
      "This key is limited to some models, so its requests may not name fallback models.",
    );
  }
  const inbound = await withStoredReasoning(received, call);
  const { keepAlive, encodeStreamError } = protocol.client;
  return {
    model,
    conversation: inbound.call.conversation,
    preferred: lastIssuer(inbound.storedState.size > 0 ? JSON.stringify([...inbound.storedState.values()]) : text),
    stream: stream ? { keepAlive, framing, encodeError: (error) => encodeStreamError(error, undefined) } : undefined,
    attempt: (attempt) => converse(inbound, attempt),
  };
}

async function converse(inbound: Inbound, attempt: Attempt): Promise<Answer> {
  const { planned, destination } = bestPlan(inbound, attempt, await attempt.protocols());
  attempt.declare(planned.mode, planned.adjustments);
  const response = await attempt.send({ ...planned.endpoint, body: planned.body });
  const streamed = destination.quirks?.streamsOnly || isStream(response, planned.upstreamStreams);
  const { openWithinMs } = inbound.protocol.client;
  const held = await hold(response.body, planned.relay(streamed), {
    beforeSending: () => storeReasoning(planned, attempt.call),
    releaseAt: inbound.call.stream && openWithinMs ? inbound.receivedAt + openWithinMs : undefined,
  });
  const headers = { ...JSON_TYPE, ...attempt.returnedHeaders(response) };
  return { ...held, headers, estimateInput: () => estimateInput(planned.body) };
}

/** The client's own protocol if the provider speaks it, else the first that can carry the request. */
function bestPlan(inbound: Inbound, attempt: Attempt, spoken: readonly ProtocolName[]) {
  const own = spoken.filter((name) => protocols[name] === inbound.protocol);
  let refusal: unknown;
  for (const name of own.length > 0 ? own : spoken) {
    const destination = destinationOf(inbound, attempt, name);
    try {
      return { planned: plan(inbound, destination), destination };
    } catch (error) {
      refusal ??= error;
    }
  }
  throw refusal;
}

export function destinationOf(inbound: Inbound, attempt: Attempt, protocol: ProtocolName): Destination {
  const { provider, account, model } = attempt.candidate;
  const pattern = provider.traits && bestMatch(Object.keys(provider.traits), model);
  return {
    protocol: protocols[protocol],
    runtime: provider.runtime,
    issuer: { provider: provider.name, account: account.name, protocol, model },
    traits: traitsOf(model, pattern === undefined ? undefined : provider.traits?.[pattern]),
    modelChanged: inbound.call.model !== model && inbound.call.model !== `${provider.name}/${model}`,
    alwaysConvert: provider.convert === "always",
    withoutReasoning: attempt.withoutReasoning,
    quirks: attempt.runtime.quirks?.(protocol, attempt.upstream),
  };
}

/** Providers answer a request for a stream with a JSON error, and a few stream unasked. */
function isStream({ headers }: HttpResponse, asked: Plan["upstreamStreams"]): boolean {
  const type = headers["content-type"] ?? "";
  return asked ? !type.startsWith("application/json") : /event-?stream/.test(type);
}

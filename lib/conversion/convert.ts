import type { Adjustments } from "../canonical/adjustments.ts";
import type { CanonicalRequest } from "../canonical/request.ts";
import { GatewayError } from "../errors.ts";
import { estimateInput } from "./estimate.ts";
import { fitBody } from "./fit-body.ts";
import { CHAIN } from "./middleware/chain.ts";
import type { Context, ReplyStage } from "./middleware/middleware.ts";
import { forwardedHeaders } from "./pass-through.ts";
import type { Destination, Inbound, Plan } from "./plan.ts";
import { rulesOf } from "./provider-rules.ts";
import { ConvertingRelay, copiesOf } from "./relays/converting.ts";
import { withoutLoneSurrogates } from "./surrogates.ts";

/** Decodes the request to the IR, runs the middleware, and encodes the result for the destination. */
export function convert(inbound: Inbound, destination: Destination, adjustments: Adjustments): Plan {
  const { protocol, issuer, traits, quirks } = destination;
  const { upstream } = protocol;
  const upstreamStreams = quirks?.streamsOnly || (traits.streams ?? inbound.call.stream);
  const stages: ReplyStage[] = [];
  const stateToStore = new Map<string, string>();
  const context: Context = {
    client: inbound.protocol,
    issuer,
    rules: rulesOf(destination),
    traits,
    adjustments,
    withoutReasoning: destination.withoutReasoning ?? false,
    omitsMedia: destination.omitsMedia ?? false,
    storedState: inbound.storedState,
    store: (callId, wrapper) => stateToStore.set(callId, wrapper),
    onReply: (stage) => stages.push(stage),
  };

  const asked = canonicalRequest(inbound, destination, upstreamStreams);
  const fitted = CHAIN.reduce((request, middleware) => middleware(request, context), asked);
  const plain = upstream.encodeRequest(fitted, { traits, adjustments });
  const encoded = { ...plain, ...fitBody(plain, inbound, destination, adjustments) };
  const json = JSON.stringify({ ...encoded, ...quirks?.restrict?.(encoded, adjustments) });
  const body = withoutLoneSurrogates(json, adjustments);
  const endpoint = upstream.endpoint(issuer.model, upstreamStreams);
  // When both sides speak one protocol its extensions are restored, and some of those need the client's beta header.
  const headers = { ...endpoint.headers, ...(protocol === inbound.protocol && forwardedHeaders(inbound)) };
  if (protocol !== inbound.protocol) reportBetaFlags(inbound, adjustments);

  return {
    mode: "conversion",
    endpoint: { ...endpoint, headers },
    body,
    upstreamStreams,
    adjustments,
    stateToStore,
    relay: (streamed) =>
      new ConvertingRelay({
        messageId: inbound.traceId.replaceAll("-", ""),
        upstream,
        upstreamStreams: streamed,
        stages,
        client: inbound.decoded(),
        copies: copiesOf(inbound),
        clientStreams: inbound.call.stream,
        context: { model: issuer.model, createdAt: Math.floor(inbound.receivedAt / 1000) },
        adjustments,
        estimateInput: () => estimateInput(body),
      }),
  };
}

function canonicalRequest(inbound: Inbound, { issuer }: Destination, stream: boolean): CanonicalRequest {
  const { prompt } = inbound.decoded();
  const [lacking] = prompt.capabilitiesRequired;
  if (lacking) {
    const needs = `only a provider that takes ${inbound.protocol.name} requests unconverted can serve it`;
    throw new GatewayError("unsupported", `${lacking.field} ${lacking.reason}, and ${needs}.`, {
      param: lacking.field,
    });
  }
  return { ...prompt, traceId: inbound.traceId, resolvedModel: issuer.model, stream };
}

function reportBetaFlags(inbound: Inbound, adjustments: Adjustments): void {
  for (const [header, flags] of Object.entries(forwardedHeaders(inbound))) {
    if (!header.endsWith("-beta")) continue;
    for (const flag of flags.match(/[^\s,]+/g) ?? [])
      adjustments.droppedUnmapped(`${header}.${flag}`, "the provider's protocol has no such flag");
  }
}

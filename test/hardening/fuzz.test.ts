import { expect, test } from "vitest";
import { plan } from "../../lib/conversion/engine.ts";
import { GatewayError } from "../../lib/errors.ts";
import { readFailure } from "../../lib/protocols/shared/failure.ts";
import { DIALECTS } from "../support/wire.ts";
import { CONVERSATIONS } from "./corpus.ts";
import { ENDPOINT_TABLE } from "./endpoint-table.ts";
import { destination, received, relayed, sample, TARGETS } from "./engine.ts";
import { fuzz } from "./fuzzing.ts";
import { damaged, mutated, placesIn } from "./mutate.ts";
import { FAILURES, framed, REPLIES } from "./replies.ts";

const PROTOCOLS = Object.keys(TARGETS);
const REQUEST_PARTS = placesIn([CONVERSATIONS, ENDPOINT_TABLE.map(({ request }) => ({ ...request.body }))]);
const REPLY_PARTS = placesIn([REPLIES, FAILURES]);

const STREAMS = Object.fromEntries(PROTOCOLS.map((protocol) => [protocol, framed(protocol, REPLIES[protocol].events)]));

const json = (value) => Buffer.from(JSON.stringify(value));
const isBug = (error) => !(error instanceof GatewayError) || error.code === "internal";

function unlessRefused(step) {
  try {
    return step();
  } catch (thrown) {
    if (isBug(thrown) || thrown.status >= 500) throw thrown;
    return undefined;
  }
}

/** Leaving settings out varies how they meet. */
const thinned = (random, body) =>
  Object.fromEntries(
    Object.entries(body).filter(([key]) => /^(model|messages|input|contents|stream)$/.test(key) || random.chance(0.5)),
  );

fuzz("a mutated conversation is refused, or passed through and converted as JSON", 0.2, () => (random) => {
  const [dialect, target, stream] = [random.pick(DIALECTS), random.pick(PROTOCOLS), random.chance(0.5)];
  const body = mutated(random, thinned(random, sample(dialect, stream)), REQUEST_PARTS);
  const text = damaged(random, json(body)).toString();
  const inbound = unlessRefused(() => received(dialect, text, stream));
  if (!inbound) return "refused";
  const planFor = (protocol, alwaysConvert) => {
    const options = { alwaysConvert, withoutReasoning: random.chance(0.2), modelChanged: random.chance(0.8) };
    return unlessRefused(() => plan(inbound, destination(protocol, random.pick(TARGETS[protocol]), options)));
  };
  const [passed, converted] = [planFor(dialect, false), planFor(target, true)];
  for (const planned of [passed, converted]) if (planned) JSON.parse(planned.body);
  // A reply can depend on the request.
  const error = converted && random.chance(0.3) && relayed(converted, [STREAMS[target]], true).error;
  if (error && isBug(error)) throw error;
  return converted ? "served" : "refused";
});

fuzz("a mutated reply is relayed to every client, or fails as the provider's fault", 0.76, () => {
  const routes = DIALECTS.flatMap((dialect) =>
    [true, false].flatMap((stream) => {
      const text = JSON.stringify(sample(dialect, stream));
      const inbound = received(dialect, text, stream);
      const route = (protocol, alwaysConvert) => ({
        protocol,
        stream,
        planned: plan(inbound, destination(protocol, undefined, { alwaysConvert })),
        // Gemini's other framing has state, so each reply needs its own.
        framing: () => (dialect === "gemini" && stream ? received(dialect, "{}", true, "").call.framing : undefined),
      });
      return [...PROTOCOLS.map((protocol) => route(protocol, true)), route(dialect, false), route(dialect, false)];
    }),
  );
  return (random) => {
    const { protocol, stream, planned, framing } = random.pick(routes);
    const streamed = planned.upstreamStreams !== random.chance(0.1);
    const reply = mutated(random, REPLIES[protocol][streamed ? "events" : "whole"], REPLY_PARTS);
    const bytes = damaged(random, streamed ? framed(protocol, reply) : json(reply));
    const cut = random.below(bytes.length);
    const { text, error } = relayed(planned, [bytes.subarray(0, cut), bytes.subarray(cut)], streamed, framing());
    if (error && isBug(error)) throw error;
    if (!error && !stream) JSON.parse(text);
    return error ? "refused" : "served";
  };
});

fuzz("a mutated error is classified", 0.03, () => (random) => {
  const body = damaged(random, json(mutated(random, random.pick(FAILURES), REPLY_PARTS))).toString();
  const error = readFailure({ status: random.pick([302, 400, 401, 403, 404, 429, 500]), headers: {}, body }, 0);
  if (isBug(error) || Number.isNaN(error.details.retryAfterMs)) throw error;
  return error.status < 500 ? "refused" : "served";
});

test.each(DIALECTS)("__proto__ in a %s request is an ordinary key for every target", (dialect) => {
  const text = JSON.stringify(sample(dialect, false))
    .replaceAll("city", "__proto__")
    .replace("{", '{"__proto__":{"stream":true},');
  const inbound = received(dialect, text, false);
  expect(inbound.call.stream).toBe(false);
  for (const protocol of PROTOCOLS) {
    const { body, adjustments } = plan(inbound, destination(protocol));
    expect(body).toMatch(/"properties":\{.*"__proto__":\{/);
    expect(body).toMatch(/"__proto__\\?":\\?"Rome/);
    const reported = adjustments.list().some(({ field }) => field === "__proto__");
    expect(protocol === dialect ? Object.hasOwn(JSON.parse(body), "__proto__") : reported).toBe(true);
  }
});

import { onTestFinished } from "vitest";
import { startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { configurationAt, EDGES, ENDPOINT_TABLE, MODELS, requestOf } from "./endpoint-table.ts";
import { checkedExchange, fuzz } from "./fuzzing.ts";
import { damaged, misaddressed, mutated, placesIn, vocabularyOf } from "./mutate.ts";
import { encoded, FAILURES, FIRST_SERIAL, promptOf, REPLIES, replyTo, sendReply } from "./replies.ts";

const REQUEST_PARTS = placesIn(ENDPOINT_TABLE.map(({ request }) => ({ ...request.body })));
const REPLY_PARTS = placesIn([REPLIES, FAILURES]);
const VOCABULARY = vocabularyOf("operations", "protocols/shared", "surfaces/mcp");
const STATUSES = [201, 202, 204, 206, 304, 400, 404, 429, 599];

/** The proxy passes broken JSON on, which the mock provider must therefore not parse. */
const UNPARSED = { headers: { "content-type": "application/octet-stream" } };

function mutatedReply(random, call) {
  const { protocol, whole, events } = replyTo(call);
  const change = (value) =>
    value && !Buffer.isBuffer(value) ? mutated(random, value, REPLY_PARTS, VOCABULARY) : value;
  const { type, bytes } = encoded({ protocol, whole: change(whole), events: change(events) });
  const headers = { "content-type": random.chance(0.1) ? random.pick(["", "text/event-stream", "text/plain"]) : type };
  call.response.writeHead(random.chance(0.1) ? random.pick(STATUSES) : 200, headers).end(damaged(random, bytes));
}

function mutatedRequest(random, request) {
  if (!request.body || random.chance(0.25)) return misaddressed(random, request, VOCABULARY);
  const body = mutated(random, request.body, REQUEST_PARTS, random.pick([VOCABULARY, undefined]));
  return request.form
    ? { ...request, body }
    : { ...request, bytes: damaged(random, Buffer.from(JSON.stringify(body))) };
}

for (const [position, compute] of EDGES.entries()) {
  fuzz(`no endpoint fails on a mutated request, or on a mutated reply to it (${compute})`, 0.009, async () => {
    const provider = await startProvider();
    const gateway = await startGateway(configurationAt(provider.url, UNPARSED), { compute });
    onTestFinished(() => Promise.all([gateway.close(), provider.close()]));
    const send = (request) => checkedExchange(gateway, request);

    return async (random, seed) => {
      // Rows are taken in turn, so that a short run has them all. Each edge gets other mutations.
      for (let skipped = 0; skipped < position; skipped++) random.fraction();
      const { request: template, models } = ENDPOINT_TABLE[seed % ENDPOINT_TABLE.length];
      const storesFirst = /\{(response|conversation)\}/.test(JSON.stringify(template));
      const model = random.pick(storesFirst || random.chance(0.8) ? models : MODELS);
      provider.calls.length = 0;
      provider.answer = sendReply;
      const request = await requestOf({ request: template, model }, promptOf(FIRST_SERIAL + 1 + (seed % 1e6)), send);
      const mutatesReply = Boolean(request.body) && random.chance(0.4);
      if (mutatesReply) provider.answer = (call) => mutatedReply(random, call);
      const { status } = await send(mutatesReply ? request : mutatedRequest(random, request));
      return status < 300 ? "served" : "refused";
    };
  });
}

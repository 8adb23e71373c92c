import { trace } from "@opentelemetry/api";
import { expect, it, onTestFinished, vi } from "vitest";
import { KEY, MODEL, providerConfig, secretOf, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { inOrder, searchFor, startEngine } from "../support/searching.ts";
import { HELLO, send } from "./rig.ts";

const [TRACE, PARENT] = ["0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"];

async function start(settings = {}) {
  const collector = await startProvider((call) => call.json({}));
  const provider = await startProvider((call) =>
    call.secret === secretOf("first") ? call.fail(529, "Busy") : call.reply({ text: "ok" }),
  );
  const gateway = await startGateway({
    providers: { main: providerConfig(provider.url, "anthropic", ["first", "second"]) },
    models: { smart: `main/${MODEL.anthropic}` },
    storage: { historyDays: 0 },
    ...settings,
    tracing: { otlp: `${collector.url}/otel/`, headers: { Authorization: "Basic abc" } },
  });
  onTestFinished(() => Promise.all([gateway.close(), provider.close(), collector.close()]));
  return { collector, gateway, provider };
}

const spansOf = ({ body }) =>
  body.resourceSpans[0].scopeSpans[0].spans.map((span) => ({
    ...span,
    attributes: Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]])),
  }));

it("sends a span for the request and one for each attempt, in the caller's trace", async () => {
  const { collector, gateway } = await start();
  const line = await send(gateway, { stream: true }, { traceparent: `00-${TRACE}-${PARENT}-01` });
  expect(collector.calls).toMatchObject([{ path: "/otel/v1/traces", headers: { authorization: "Basic abc" } }]);
  const [request, failed, answered] = spansOf(collector.calls[0]);
  expect(request).toMatchObject({
    name: "chat smart",
    traceId: TRACE,
    parentSpanId: PARENT,
    kind: 2,
    attributes: { "dragoman.request.id": line.traceId },
  });
  expect(Number(BigInt(request.endTimeUnixNano) - BigInt(request.startTimeUnixNano))).toBe(line.totalMs * 1e6);
  const call = { name: `chat ${MODEL.anthropic}`, traceId: TRACE, parentSpanId: request.spanId, kind: 3 };
  expect(failed).toMatchObject({ ...call, status: { code: 2 }, attributes: { "error.type": "overloaded" } });
  expect(failed.attributes).not.toHaveProperty(["gen_ai.usage.input_tokens"]);
  expect(answered).toMatchObject({
    ...call,
    status: { code: 0 },
    attributes: {
      "gen_ai.provider.name": "anthropic",
      "gen_ai.usage.input_tokens": 51,
      "gen_ai.usage.cache_read.input_tokens": 40,
      "gen_ai.usage.cache_write.input_tokens": 0,
      "gen_ai.usage.output_tokens": 9,
      "gen_ai.usage.cost": line.cost,
    },
  });
  expect(trace.getTracer("another").startSpan("span").isRecording()).toBe(false);
});

it("gives a search's fee, and an advisor's work, to the call that has asked for it", async () => {
  const engine = await startEngine();
  onTestFinished(() => engine.close());
  const { collector, gateway, provider } = await start({ search: engine.settings });
  function advised(call) {
    const reply = JSON.parse(call.pieces({ calls: [searchFor("tides")] })[0]);
    const iterations = [{ type: "advisor_message", model: "claude-opus-4-5", input_tokens: 1000 }];
    call.json({ ...reply, usage: { ...reply.usage, iterations } });
  }
  provider.answer = inOrder(advised, { text: "Noon." });
  // Claude's own search takes only one of the two lists.
  const filters = { allowed_domains: ["example.org"], blocked_domains: ["example.com"] };
  const body = { messages: undefined, input: "When?", tools: [{ type: "web_search", filters }] };
  await send(gateway, body, {}, "openai/v1/responses");
  const [, first, second] = spansOf(collector.calls[0]).map(({ attributes }) => attributes);
  expect([first, second]).toMatchObject([
    { "gen_ai.response.model": MODEL.anthropic, "gen_ai.usage.input_tokens": 1051 },
    { "gen_ai.response.model": MODEL.anthropic, "gen_ai.usage.input_tokens": 51 },
  ]);
  expect(first["gen_ai.usage.cost"] - second["gen_ai.usage.cost"]).toBeCloseTo(0.008 + 0.005, 9);
});

it("starts a trace for a malformed parent, and sends nothing for an unsampled one or a stranger", async () => {
  const { collector, gateway } = await start();
  await send(gateway, {}, { traceparent: `00-${TRACE}-${PARENT}-00` });
  await send(gateway, {}, { authorization: "Bearer wrong" });
  await send(gateway, {}, { traceparent: "nonsense" });
  expect(collector.calls.map((call) => spansOf(call)[0].parentSpanId)).toEqual([undefined]);
});

it("answers while the collector hangs, and gives up on it", async () => {
  const { collector, gateway } = await start();
  collector.answer = () => {};
  const headers = { "x-api-key": KEY };
  const response = await fetch(`${gateway.url}/anthropic/v1/messages`, {
    method: "POST",
    headers,
    body: JSON.stringify(HELLO),
  });
  expect([(await response.json()).content[0].text, gateway.logs]).toEqual(["ok", []]);
  expect((await gateway.logOf(response)).troubles).toEqual([expect.stringMatching(/^sending spans/)]);
});

it("leaves a failing collector alone for a while, and then sends it what has waited", async () => {
  const { collector, gateway } = await start();
  collector.answer = (call) => call.json({}, 503);
  for (let n = 0; n < 4; n++) expect((await send(gateway)).status).toBe(200);
  expect(collector.calls).toHaveLength(2);

  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 31_000 });
  onTestFinished(() => vi.useRealTimers());
  collector.answer = (call) => call.json({});
  await send(gateway);
  expect(spansOf(collector.calls[2]).filter(({ kind }) => kind === 2)).toHaveLength(5);
});

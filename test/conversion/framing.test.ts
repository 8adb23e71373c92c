import { afterAll, describe, expect, test } from "vitest";
import { textOf } from "../../lib/canonical/content.ts";
import { translate } from "../../lib/conversion/index.ts";
import { pumpWhole, relayFor } from "../../lib/conversion/relays/pump.ts";
import { HELLO } from "../support/clients.ts";
import { KEY, MODEL, providerConfig, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { USAGE } from "../support/wire.ts";
import { CLIENTS, PAIRS, providerBytes, readReply, send, sse } from "./harness.ts";

const TURN = { reasoning: "Hm.", text: "Merhaba", calls: [{ name: "read", input: { a: 1 } }] };
const WAYS = [true, false].flatMap((asked) => [true, false].map((streamed) => [asked, streamed]));
const wrongType = (streamed) => ({ "content-type": streamed ? "application/json" : "text/event-stream" });
const method = (stream) => (stream ? "streamGenerateContent?alt=sse" : "generateContent");

function expectTurn(client, text, stream) {
  const { content, finish } = readReply(client, text, stream);
  expect([textOf(content), content.at(-1).arguments, finish.reason]).toEqual(["Merhaba", '{"a":1}', "tool_calls"]);
}

const provider = await startProvider();
const gateway = await startGateway({
  providers: {
    one: providerConfig(provider.url, "openai-chat"),
    storing: providerConfig(provider.url, "openai-responses"),
  },
  models: { "any-*": ["one/m-*"] },
});
afterAll(() => Promise.all([gateway.close(), provider.close()]));
const post = (path, body) =>
  fetch(`${gateway.url}/${path}`, {
    method: "POST",
    headers: { authorization: `Bearer ${KEY}`, "content-type": "application/json" },
    body: JSON.stringify({ model: "one/m", ...body }),
  });

describe.each(WAYS)("asked to stream: %s, streamed: %s", (stream, streamed) => {
  test.each(PAIRS.filter(([, to]) => to !== "kiro"))(
    "the library serves %s from %s under a wrong label",
    async (from, to) => {
      const body = from === "gemini" ? HELLO[from] : { model: "m", stream, ...HELLO[from] };
      const { reply } = translate(body, { from, to, model: MODEL[to], path: `models/m:${method(stream)}` });
      const response = await reply(new Response(providerBytes(to, TURN, streamed), { headers: wrongType(streamed) }));
      expectTurn(from, await response.text(), stream);
    },
  );

  test.each(CLIENTS)("passthrough of %s counts usage after blank lines, a byte at a time", async (client) => {
    const relay = relayFor(send(client, client, HELLO[client], { stream, passthrough: true }).planned);
    const bytes = [...Buffer.from("\n\n"), ...providerBytes(client, TURN, streamed)].map((byte) => Buffer.of(byte));
    expectTurn(client, (await pumpWhole(bytes, relay)).toString(), stream);
    expect(relay.progress.usage).toMatchObject({ input: USAGE.input, cacheRead: USAGE.cacheRead });
  });

  test.each([
    ["openai-chat", "openai/v1/chat/completions", wrongType(streamed)],
    ["anthropic", "anthropic/v1/messages", {}],
  ])("the gateway serves %s", async (client, path, headers) => {
    provider.answer = ({ response }) =>
      response.writeHead(200, headers).end(providerBytes("openai-chat", TURN, streamed));
    const response = await post(path, { ...HELLO[client], stream });
    expect(response.headers.get("content-type")).toContain(stream ? "event-stream" : "json");
    expectTurn(client, await response.text(), stream);
  });
});

test("a reply that conversion would thin out fails instead", async () => {
  provider.answer = ({ response }) => response.end(providerBytes("openai-chat", TURN, true));
  const body = { ...HELLO["openai-chat"], modalities: ["text", "audio"] };
  expect((await post("openai/v1/chat/completions", body)).status).toBe(502);
});

describe.each([true, false])("asked to stream: %s, at a provider that does the opposite", (stream) => {
  test("further calls get the other choices", async () => {
    provider.answer = ({ response }) => response.end(providerBytes("openai-chat", { text: "Hi" }, !stream));
    const text = await (await post("openai/v1/chat/completions", { ...HELLO["openai-chat"], stream, n: 2 })).text();
    const choices = (text.match(/\{.*\}/g) ?? []).flatMap((json) => JSON.parse(json).choices);
    expect(choices.filter((choice) => choice.finish_reason === "stop").map(({ index }) => index)).toEqual([0, 1]);
  });

  test("a stored conversation goes on", async () => {
    const turn = async (input, previous_response_id, stream, streamed) => {
      provider.answer = ({ response }) => response.end(providerBytes("openai-responses", { text: "Hi" }, streamed));
      const response = await post("openai/v1/responses", { model: "storing/m", input, previous_response_id, stream });
      expect(response.status).toBe(200);
      return /resp_\w+/.exec(await response.text())?.[0];
    };
    const first = await turn("One.", undefined, false, false);
    const second = await turn("Two.", first, stream, !stream);
    expect(provider.calls.at(-1).body.previous_response_id).toBe(first);
    await turn("Three.", second, stream, !stream);
    expect(provider.calls.at(-1).text).toMatch(/One\..*Hi.*Two\..*Hi.*Three\./);
  });

  test.each([
    ["openai-chat", "openai/v1/chat/completions"],
    ["anthropic", "anthropic/v1/messages"],
  ])("and refuses, %s is served, and the next request is right at once", async (client, path) => {
    const wording = stream ? "The model is unsupported for streaming." : "This model only support stream mode";
    provider.answer = (call) => (Boolean(call.body.stream) === stream ? call.fail(400, wording) : call.reply(TURN));
    for (const calls of [2, 1]) {
      provider.calls.length = 0;
      const response = await post(path, { ...HELLO[client], model: `any-${client}-${stream}`, stream });
      expectTurn(client, await response.text(), stream);
      await gateway.logOf(response);
      expect(provider.calls).toHaveLength(calls);
    }
  });
});

test("of Gemini's streamed candidates, only the first is read", () => {
  const chunk = (index, text) => ({ candidates: [{ index, content: { parts: [{ text }] }, finishReason: "STOP" }] });
  expect(textOf(readReply("gemini", sse(chunk(1, "Second"), chunk(0, "First")), true).content)).toBe("First");
});

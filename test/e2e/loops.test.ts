import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { application, post } from "../support/clients.ts";
import { KEY, MODEL, providerConfig, secretOf, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { DIALECTS, signatureOf } from "../support/wire.ts";

const OTHER_KEY = "another-gateway-key-0123456789abcdef";
const PAIRS = DIALECTS.flatMap((client) => DIALECTS.map((target) => [client, target]));
const CONVERTED = PAIRS.filter(([client, target]) => client !== target);

const tools = [{ name: "tide", schema: { type: "object", properties: { port: { type: "string" } } } }];
const CALLS = [
  { name: "tide", input: { port: "東京" } },
  { name: "tide", input: {} },
];
const FIRST = { reasoning: "Two ports, so two look-ups.", text: "Checking 🌊 now.", calls: CALLS };

/** What a provider must get back of its first turn. */
const stateOf = (target) =>
  target === "openai-chat" ? `"reasoning_content":"${FIRST.reasoning}"` : signatureOf(target);
const via = (target) => `${target}/${MODEL[target]}`;
/** An account that has failed rests, so each test that fails one has a provider of its own. */
const poolOf = (client, target) => `${client}-to-${target}`;

const [{ name, schema }] = tools;
/** The request that `application` makes, for tests that set headers. */
const STRICT_BODY = {
  "openai-chat": (messages) => ({
    messages,
    tools: [{ type: "function", function: { name, parameters: schema } }],
    reasoning_effort: "high",
  }),
  "openai-responses": (input) => ({
    input,
    store: false,
    tools: [{ type: "function", name, parameters: schema }],
    reasoning: { effort: "high", summary: "auto" },
  }),
  anthropic: (messages) => ({
    messages,
    max_tokens: 4000,
    tools: [{ name, input_schema: schema }],
    thinking: { type: "enabled", budget_tokens: 2000 },
  }),
  gemini: (contents) => ({
    contents,
    tools: [{ functionDeclarations: [{ name, parametersJsonSchema: schema }] }],
    generationConfig: { thinkingConfig: { includeThoughts: true, thinkingBudget: 2000 } },
  }),
};

const DATA = btoa("the bytes of some media");
const url = (type) => `data:${type};base64,${DATA}`;
const asking = (field, part) => part && { [field]: [{ role: "user", content: [part] }] };
const source = (media_type) => ({ type: "base64", media_type, data: DATA });

/** A request that holds media of a type, if the client's protocol has a part for it. */
const MEDIA = {
  "openai-chat": (type) =>
    asking(
      "messages",
      {
        "image/png": { type: "image_url", image_url: { url: url(type) } },
        "application/pdf": { type: "file", file: { file_data: url(type) } },
        "audio/wav": { type: "input_audio", input_audio: { data: DATA, format: "wav" } },
      }[type],
    ),
  "openai-responses": (type) =>
    asking(
      "input",
      {
        "image/png": { type: "input_image", image_url: url(type) },
        "application/pdf": { type: "input_file", file_data: url(type) },
        "audio/wav": { type: "input_audio", audio_url: url(type) },
      }[type],
    ),
  anthropic: (type) =>
    asking(
      "messages",
      {
        "image/png": { type: "image", source: source(type) },
        "application/pdf": { type: "document", source: source(type) },
      }[type],
    ),
  gemini: (mimeType) => ({ contents: [{ parts: [{ inlineData: { mimeType, data: DATA } }] }] }),
};

const provider = await startProvider();
const providers = Object.fromEntries([
  ...DIALECTS.map((target) => [target, providerConfig(provider.url, target)]),
  ...CONVERTED.map(([client, target]) => [
    poolOf(client, target),
    providerConfig(provider.url, target, ["main", "spare"]),
  ]),
]);
const gateway = await startGateway({ providers, keys: { tester: { secret: KEY }, other: { secret: OTHER_KEY } } });

afterAll(() => Promise.all([gateway.close(), provider.close()]));

beforeEach(() => {
  provider.calls.length = 0;
});

async function begin(client, options) {
  const app = application(client, gateway, { think: true, tools, ...options });
  provider.answer = (call) => call.reply(FIRST);
  const turn = await app.say("When is high tide?");
  expect(turn).toMatchObject({ text: FIRST.text, calls: CALLS });
  provider.answer = (call) => call.reply({ text: "At six." });
  return { app, turn };
}

/** Answers the calls, and gives what the provider was sent. */
async function finish({ app, turn }, overrides = {}) {
  expect((await app.answer(turn, overrides)).text).toBe("At six.");
  const sent = provider.calls.at(-1);
  expect(sent.text.match(/result of tide/g)).toHaveLength(2);
  expect(sent.text).not.toContain(btoa("dragoman:"));
  return sent;
}

describe.each(PAIRS)("%s to %s", (client, target) => {
  test.each([true, false])("a tool loop returns the provider's reasoning state, streamed: %s", async (stream) => {
    const sent = await finish(await begin(client, { model: via(target), stream }));
    // A plain Chat application drops `reasoning_content`, and passthrough stores nothing.
    expect(sent.text.includes(stateOf(target))).toBe(client !== target || client !== "openai-chat");
    expect(provider.calls).toHaveLength(2);
  });

  test("any other provider can finish the loop, and sees none of that state", async () => {
    for (const second of DIALECTS.filter((other) => other !== target)) {
      const { text, body } = await finish(await begin(client, { model: via(target), stream: true }), {
        model: via(second),
      });
      expect(text).not.toContain(stateOf(target));
      if (second === "anthropic") expect(body.thinking).toEqual({ type: "disabled" });
      if (second === "gemini") expect(text).toContain("skip_thought_signature_validator");
    }
  });

  test("strict mode has nothing to say about an ordinary loop", async () => {
    const loop = await begin(client, { model: via(target) });
    await finish(loop);
    const history = loop.app.history.slice(0, -1);
    const response = await post(gateway, client, via(target), {
      body: STRICT_BODY[client](history),
      headers: { "x-dragoman-strict": "true" },
    });
    expect([response.status, await response.text()]).toEqual([200, expect.stringContaining("six.")]);
    expect([response.headers.get("x-dragoman-adjusted"), (await gateway.logOf(response)).adjustments ?? []]).toEqual([
      null,
      [],
    ]);
  });

  test.each(["image/png", "application/pdf", "audio/wav"].filter((type) => MEDIA[client](type)))(
    "%s arrives or is refused",
    async (type) => {
      provider.answer = (call) => call.reply({ text: "Seen." });
      const response = await post(gateway, client, via(target), { body: MEDIA[client](type) });
      const refused = target === "anthropic" && type === "audio/wav";
      expect([response.status, await response.text()]).toEqual(
        refused ? [400, expect.stringContaining("cannot take this audio")] : [200, expect.stringContaining("Seen.")],
      );
      expect(provider.calls.map(({ text }) => text.includes(DATA) && text.includes(type.split("/")[1]))).toEqual(
        refused ? [] : [true],
      );
    },
  );
});

test.each(CONVERTED)(
  "%s to %s: another account finishes the loop without the first one's signatures",
  async (client, target) => {
    const loop = await begin(client, { model: `${poolOf(client, target)}/${MODEL[target]}` });
    provider.answer = (call) =>
      call.secret === secretOf("main") ? call.fail(429, "Slow down.") : call.reply({ text: "At six." });
    await finish(loop);
    expect(provider.calls.slice(1).map(({ secret, text }) => [secret, text.includes(stateOf(target))])).toEqual([
      [secretOf("main"), true],
      [secretOf("spare"), target === "openai-chat"],
    ]);
  },
);

test("state that is stored for a Chat client is out of another key's reach", async () => {
  const loop = await begin("openai-chat", { model: via("anthropic") });
  const history = [...loop.app.history];
  const { text } = await finish(loop, { key: OTHER_KEY });
  expect([text.includes(stateOf("anthropic")), text.includes(FIRST.reasoning)]).toEqual([false, false]);
  loop.app.history.splice(0, Infinity, ...history);
  expect((await finish(loop)).text).toContain(stateOf("anthropic"));
});

test("a call with broken arguments fails in the client's stream and in the log alike", async () => {
  provider.answer = (call) => call.reply({ calls: [{ name: "tide", json: '{"port":' }] });
  const response = await post(gateway, "anthropic", "openai-chat/clumsy-model", { stream: true });
  expect(await response.text()).toMatch(/event: error\n.*not a JSON object/);
  expect((await gateway.logOf(response)).attempts).toMatchObject([{ outcome: "upstream_failed" }]);
});

import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { anthropicClient, geminiClient, HELLO, openaiClient, post } from "../support/clients.ts";
import { KEY, MODEL, providerConfig, secretOf, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { ASKS } from "../support/searching.ts";

const LIMITED = "limited-gateway-key-0123456789abcdef";
const DIALECTS = ["openai-responses", "anthropic", "gemini"];
const TEXT = [{ role: "user", content: "hello" }];

const COUNTS = {
  "openai-responses": ["/v1/responses/input_tokens", { model: "gpt-5", input: expect.anything() }],
  anthropic: ["/v1/messages/count_tokens", { model: MODEL.anthropic, messages: expect.anything() }],
  gemini: [`/v1beta/models/${MODEL.gemini}:countTokens`, expect.anything()],
  bedrock: [
    "/model/anthropic.claude-sonnet-4-5/count-tokens",
    { input: { converse: { messages: expect.anything() } } },
  ],
};

const counts = (call) =>
  call.dialect ? call.reply({ text: "ok" }) : call.json({ input_tokens: 42, totalTokens: 42, inputTokens: 42 });

const withHeaders = async (request) => {
  const { data, response } = await request.withResponse();
  return { tokens: data.input_tokens, headers: response.headers };
};

const CLIENTS = {
  "openai-responses": (model, key) =>
    withHeaders(openaiClient(gateway, key).responses.inputTokens.count({ model, input: "hello" })),
  anthropic: (model, key) => withHeaders(anthropicClient(gateway, key).messages.countTokens({ model, messages: TEXT })),
  async gemini(model, key) {
    const reply = await geminiClient(gateway, key).models.countTokens({ model, contents: "hello" });
    return { tokens: reply.totalTokens, headers: new Headers(reply.sdkHttpResponse.headers) };
  },
};

let provider: Awaited<ReturnType<typeof startProvider>>;
let gateway: Awaited<ReturnType<typeof startGateway>>;

beforeEach(async () => {
  provider = await startProvider(counts);
  const names = Object.keys(MODEL);
  gateway = await startGateway({
    providers: {
      ...Object.fromEntries(names.map((name) => [name, providerConfig(provider.url, name, ["first", "second"])])),
      bedrock: providerConfig(provider.url, "bedrock"),
    },
    models: {
      ...Object.fromEntries(names.map((name) => [`via-${name}`, [`${name}/${MODEL[name]}`]])),
      instructed: { targets: ["via-openai-chat"], instructions: "Be terse. ".repeat(400) },
      "via-bedrock": ["bedrock/us.anthropic.claude-sonnet-4-5"],
    },
    keys: { tester: { secret: KEY }, limited: { secret: LIMITED, models: ["via-openai-chat"] } },
  });
});

afterEach(() => Promise.all([gateway.close(), provider.close()]));

const send = (path, body, headers = {}) =>
  fetch(`${gateway.url}/${path}`, {
    method: "POST",
    headers: { "x-api-key": KEY, "content-type": "application/json", ...headers },
    body: typeof body === "string" ? body : JSON.stringify(body),
  });

describe.each(DIALECTS)("a client of %s", (dialect) => {
  const count = CLIENTS[dialect];
  const own = `via-${dialect}`;

  test("gets each provider's own count, which is not usage", async () => {
    for (const [upstream, [path, body]] of Object.entries(COUNTS)) {
      const { tokens, headers } = await count(`via-${upstream}`);
      expect([tokens, headers.get("x-dragoman-adjusted")]).toEqual([42, null]);
      const call = provider.calls.at(-1);
      expect([call.path, call.body]).toEqual([path, body]);
      expect(call.text).toContain("hello");
      const { usage, cost } = await gateway.logOf({ headers });
      expect([usage, cost]).toEqual([undefined, undefined]);
    }
  });

  test("gets a marked estimate where the protocol or the vendor does not count", async () => {
    const estimated = { tokens: expect.toSatisfy((tokens) => tokens > 0 && tokens < 40), marked: true };
    const summary = ({ tokens, headers }) => ({ tokens, marked: /estimated/.test(headers.get("x-dragoman-adjusted")) });
    expect(summary(await count("via-openai-chat"))).toEqual(estimated);
    expect(provider.calls).toEqual([]);
    for (const lacking of [
      (call) => call.json({ error: { message: `Cannot POST ${call.path}` } }, 404),
      (call) => call.json({ detail: "Method Not Allowed" }, 405),
      (call) => call.response.end("<html>"),
    ]) {
      provider.answer = lacking;
      expect(summary(await count(own))).toEqual(estimated);
    }
  });

  test("fails over, and no account rests for chat", async () => {
    provider.answer = (call) =>
      call.secret === secretOf("first") && !call.dialect ? call.json({}, 429, { "retry-after": "60" }) : counts(call);
    const { tokens, headers } = await count(own);
    expect([tokens, headers.get("x-dragoman-attempts")]).toEqual([42, "2"]);
    await post(gateway, dialect, own);
    expect(provider.calls.at(-1).secret).toBe(secretOf("first"));
  });

  test("is told of a bad request, a missing model and a model that its key lacks", async () => {
    provider.answer = (call) => call.json({ error: { message: "tools: bad schema" } }, 400);
    await expect(count(own)).rejects.toMatchObject({ status: 400, message: expect.stringContaining("bad schema") });
    expect(provider.calls).toHaveLength(1);
    provider.answer = (call) => call.json({ error: { message: "The model does not exist" } }, 404);
    await expect(count(own)).rejects.toMatchObject({ status: 404 });
    await expect(count(own, LIMITED)).rejects.toMatchObject({ status: 403 });
  });
});

test("a count neither waits for nor ends an account's rest", async () => {
  provider.answer = (call) => (call.dialect ? call.fail(429, "Slow down", { "retry-after": "60" }) : counts(call));
  await post(gateway, "anthropic", "via-anthropic");
  expect((await CLIENTS.anthropic("via-anthropic")).tokens).toBe(42);
  expect((await post(gateway, "anthropic", "via-anthropic")).status).toBe(429);
  expect(provider.calls).toHaveLength(3);
});

test("the same protocol gets the same bytes, and its beta header", async () => {
  const text = (model) => `{ "model": "${model}",\n "novel": 1.0, "messages": ${JSON.stringify(TEXT)} }`;
  await send("anthropic/v1/messages/count_tokens", text("via-anthropic"), { "anthropic-beta": "next" });
  expect(provider.calls[0]).toMatchObject({ text: text(MODEL.anthropic), headers: { "anthropic-beta": "next" } });
});

test("Gemini's wrapped form keeps its instructions, and cannot name another model", async () => {
  const request = { ...HELLO.gemini, model: "models/dearer", systemInstruction: { parts: [{ text: "Be brief" }] } };
  await send("gemini/v1beta/models/via-gemini:countTokens", { generate_content_request: request });
  await send("gemini/v1beta/models/via-anthropic:countTokens", { generateContentRequest: request });
  expect(provider.calls[0].body).toEqual({ generateContentRequest: { ...request, model: `models/${MODEL.gemini}` } });
  expect(provider.calls[1].body.system).toMatchObject([{ text: "Be brief" }]);
});

test("an estimate is refused to a malformed or strict request", async () => {
  const path = "anthropic/v1/messages/count_tokens";
  const malformed = await send(path, { model: "via-openai-chat", messages: 3 });
  const strict = await send(path, { model: "via-openai-chat", messages: TEXT }, { "x-dragoman-strict": "true" });
  expect([malformed.status, await malformed.text()]).toEqual([400, expect.stringContaining("messages")]);
  expect([strict.status, await strict.text()]).toEqual([400, expect.stringContaining("estimated")]);
});

test.each([
  ["openai/v1/responses/input_tokens", { model: "via-openai-responses", conversation: "conv_1" }, 404],
  ["openai/v1/responses/input_tokens", { model: "via-openai-responses", previous_response_id: "resp_1" }, 404],
  [
    "anthropic/v1/messages/count_tokens",
    { model: "via-anthropic", messages: [{ role: "user", content: [{ type: "image", source: { file_id: "f" } }] }] },
    403,
  ],
  ["gemini/v1beta/models/via-gemini:countTokens", { generateContentRequest: { cached_content: "c" } }, 403],
  [
    "gemini/v1beta/models/via-gemini:countTokens",
    '{"generateContentRequest":{"cachedContent":"c"},"generateContentRequest":null}',
    400,
  ],
])("%s is no way into a provider's storage: %j", async (path, body, status) => {
  expect((await send(path, body)).status).toBe(status);
  expect(provider.calls).toEqual([]);
});

test.each(["via-anthropic", "via-gemini", "via-bedrock"])("a web search is counted as a function %s", async (model) => {
  const body = { model, input: "hello", ...ASKS["openai-responses"] };
  expect((await openaiClient(gateway).responses.inputTokens.count(body)).input_tokens).toBe(42);
  expect(provider.calls[0].text).toMatch(/"name":"web_search".*"query"/);
});

test("an estimate includes the alias's instructions", async () => {
  expect((await CLIENTS.anthropic("instructed")).tokens).toBeGreaterThan(1000);
});

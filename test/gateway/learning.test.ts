import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { LESSON_LIFETIME_MS } from "../../lib/store/lessons.ts";
import { HELLO as GREETINGS, post } from "../support/clients.ts";
import { ADMIN_TOKEN, providerConfig, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";

const provider = await startProvider();
const at = (dialect, settings) => providerConfig(provider.url, dialect, ["first", "second"], settings);
const gateway = await startGateway({
  providers: {
    chat: at("openai-chat"),
    either: at("openai-chat", { protocol: undefined }),
    claude: at("anthropic"),
    google: at("gemini"),
    azure: at("openai-chat", { models: { "prod-east": "gpt-4o" } }),
  },
  models: {
    ...Object.fromEntries(["chat", "either", "claude", "google"].map((name) => [`${name}-*`, [`${name}/m-*`]])),
    haiku: ["claude/claude-haiku-4-5"],
    "blind-first": ["chat/blind", "chat/seeing"],
    "toolless-first": ["chat/toolless", "chat/handy"],
    "all-blind": ["chat/blind-1", "chat/blind-2"],
  },
});
afterAll(() => Promise.all([provider.close(), gateway.close()]));
beforeEach(() => {
  provider.calls.length = 0;
});

/** The provider refuses with the first reason that a rule gives. */
function refusing(...rules) {
  provider.answer = (call) => {
    const reason = rules.map((rule) => rule(call.body, call)).find(Boolean);
    return reason ? call.fail(400, reason) : call.reply({ text: "ok" });
  };
}

const capRule = ({ max_tokens }) => max_tokens > 8192 && "`max_tokens` must be less than or equal to `8192`";
const temperatureRule = ({ temperature }) => temperature !== undefined && "Unsupported parameter: 'temperature'";
const HELLO = [{ role: "user", content: "Hello" }];

/** Its status, what was adjusted, and the calls that it took. */
async function ask(dialect, model, body, options = {}) {
  const before = provider.calls.length;
  const response = await post(gateway, dialect, model, {
    body: { messages: HELLO, max_tokens: 100, ...body },
    ...options,
  });
  const text = await response.text();
  const line = await gateway.logOf(response);
  const calls = provider.calls.slice(before);
  return { status: response.status, adjusted: response.headers.get("x-dragoman-adjusted"), text, line, calls };
}

async function admin(method, path, body) {
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
  return (await fetch(`${gateway.url}/internal/v1/${path}`, { method, headers, body: JSON.stringify(body) })).json();
}

describe.each([false, true])("with stream %s", (stream) => {
  test.each(["anthropic", "openai-chat"])(
    "a %s request is repaired at its account, and the next is right at once",
    async (dialect) => {
      refusing(capRule, temperatureRule);
      const model = `chat-${dialect}-${stream}`;
      const body = { max_tokens: 64_000, temperature: 0.3 };
      const first = await ask(dialect, model, body, { stream });
      expect(first).toMatchObject({ status: 200, adjusted: "max_tokens, temperature" });
      expect(first.calls.map(({ secret }) => secret.split("-").at(-1))).toEqual(["first", "first", "first"]);
      expect(first.line.attempts).toMatchObject([{ outcome: "ok", repairs: ["output cap", "temperature"] }]);

      // The other surface is another instance.
      await sleep(gateway.store.freshMs);
      const next = await ask(dialect === "anthropic" ? "openai-chat" : "anthropic", model, body, { stream });
      expect(next).toMatchObject({
        status: 200,
        adjusted: "max_tokens, temperature",
        calls: [{ body: { max_tokens: 8192 } }],
      });
    },
  );
});

test("a lesson is for one model, shows in status and explain, and ends with a reset or a day", async () => {
  refusing(capRule);
  const body = { max_tokens: 64_000 };
  const callsFor = async (model) => (await ask("anthropic", model, body)).calls.length;
  expect([await callsFor("chat-a"), await callsFor("chat-a"), await callsFor("chat-b")]).toEqual([2, 1, 2]);

  const lesson = { model: "m-a", traits: { maxOutputTokens: 8192 } };
  const { providers } = await admin("GET", "status");
  expect(providers.find(({ name }) => name === "chat").learned).toContainEqual(expect.objectContaining(lesson));
  const request = JSON.stringify({ model: "chat-a", messages: HELLO, ...body });
  expect((await admin("POST", "explain", { path: "messages", body: request })).route[0].learned).toMatchObject(lesson);

  await admin("POST", "accounts/chat/second/reset");
  expect([await callsFor("chat-a"), await callsFor("chat-a")]).toEqual([2, 1]);
  const [{ until }] = (await admin("GET", "status")).providers.find(({ name }) => name === "chat").learned;
  expect(Date.parse(until) - Date.now()).toBeCloseTo(LESSON_LIFETIME_MS, -5);
});

test("nothing is remembered of a request that never succeeds", async () => {
  refusing(capRule, () => "The prompt is rude.");
  expect(await ask("anthropic", "chat-rude", { max_tokens: 64_000 })).toMatchObject({
    status: 400,
    text: expect.stringContaining("rude"),
  });
  refusing();
  expect((await ask("anthropic", "chat-rude", { max_tokens: 64_000 })).calls[0].body.max_tokens).toBe(64_000);
});

test("the room that one prompt leaves is not remembered", async () => {
  refusing(
    ({ max_tokens }) =>
      max_tokens > 5000 && `input length and \`max_tokens\` exceed context limit: 3000 + ${max_tokens} > 8000`,
  );
  for (const _ of [1, 2])
    expect(
      (await ask("anthropic", "chat-room", { max_tokens: 7000 })).calls.map(({ body }) => body.max_tokens),
    ).toEqual([7000, 5000]);
});

test("repairs are bounded, and a repair that does not help is taken back", async () => {
  refusing(
    ({ max_tokens }) => `${"abcdefghijkl"[provider.calls.length]}: max_tokens must be at most ${max_tokens - 1000}`,
  );
  expect(await ask("anthropic", "chat-endless", { max_tokens: 64_000 })).toMatchObject({
    status: 400,
    calls: { length: 7 },
  });
  refusing(({ temperature }) => temperature && "`temperature` and `top_p` cannot both be specified");
  const { adjusted, calls } = await ask("anthropic", "chat-both", { temperature: 0.5, top_p: 0.5 });
  expect([adjusted, calls.at(-1).body.top_p]).toEqual(["temperature", 0.5]);
});

test("another 400 comes straight back, and so does any for a model that the client named itself", async () => {
  refusing(() => "The schema is not valid.");
  expect(await ask("anthropic", "chat-other", {})).toMatchObject({ status: 400, calls: { length: 1 } });
  refusing(capRule);
  await ask("anthropic", "chat/named", { max_tokens: 64_000 });
  expect(await ask("openai-chat", "chat/named", { max_tokens: 64_000 })).toMatchObject({
    status: 400,
    calls: { length: 1 },
  });
});

test("a strict request is refused instead", async () => {
  refusing(capRule);
  const strict = await ask(
    "anthropic",
    "chat-strict",
    { max_tokens: 64_000 },
    { headers: { "x-dragoman-strict": "true" } },
  );
  expect(strict).toMatchObject({
    status: 400,
    text: expect.stringContaining("max_tokens would be changed"),
    calls: { length: 1 },
  });
});

test("what one caller's flags or routing bring about does not change another's request", async () => {
  refusing(
    (body, { headers }) =>
      body.context_management &&
      headers["anthropic-beta"] !== "editing" &&
      "context_management: Extra inputs are not permitted",
  );
  const body = { context_management: { edits: [] } };
  expect((await ask("anthropic", "claude-beta", body)).adjusted).toBe("context_management");
  expect(
    (await ask("anthropic", "claude-beta", body, { headers: { "anthropic-beta": "editing" } })).adjusted,
  ).toBeNull();

  refusing((sent) => sent.provider && capRule(sent));
  expect(
    (await ask("openai-chat", "chat-router", { max_tokens: 64_000, provider: { only: ["small"] } })).adjusted,
  ).toBe("max_tokens");
  expect((await ask("openai-chat", "chat-router", { max_tokens: 64_000 })).adjusted).toBeNull();
});

test("one caller's misplaced cache mark does not end caching for the others", async () => {
  refusing(({ messages }) => messages[0].cache_control && "messages.0.cache_control: Extra inputs are not permitted");
  const cache_control = { type: "ephemeral" };
  const marked = { role: "user", content: [{ type: "text", text: "Hello", cache_control }] };
  expect((await ask("anthropic", "claude-marks", { messages: [{ ...marked, cache_control }] })).status).toBe(200);
  expect((await ask("anthropic", "claude-marks", { messages: [marked] })).calls[0].body.messages).toEqual([marked]);
});

test("an image that is refused only in a tool's result is moved, and the model is not taken for blind", async () => {
  refusing(
    ({ messages }) =>
      messages.some(({ role, content }) => role === "tool" && JSON.stringify(content).includes("image_url")) &&
      "messages[2]: unknown variant `image_url`, expected `text`",
  );
  const content = [{ type: "image_url", image_url: { url: "data:image/png;base64,iVBORw0KGgo=" } }];
  const call = { id: "call_1", type: "function", function: { name: "look", arguments: "{}" } };
  const loop = [...HELLO, { role: "assistant", tool_calls: [call] }, { role: "tool", tool_call_id: "call_1", content }];
  for (const messages of [loop, [{ role: "user", content }]]) {
    const { status, calls } = await ask("openai-chat", "chat-seeing", { messages });
    expect([status, calls.at(-1).text]).toEqual([200, expect.stringContaining("iVBOR")]);
  }
});

test.each(["anthropic", "openai-chat"])("a template that wants strict turns gets them from %s", async (dialect) => {
  refusing(
    ({ messages }) =>
      messages.some(({ role }, at) => role !== (at % 2 ? "assistant" : "user")) &&
      "Conversation roles must alternate user/assistant/user/assistant/...",
  );
  const messages = [...HELLO, { role: "system", content: "Be brief." }, ...HELLO];
  const send = () => ask(dialect, `chat-turns-${dialect}`, { messages });
  expect([await send(), await send()]).toMatchObject([
    { status: 200, calls: { length: 2 } },
    { status: 200, calls: [{ text: expect.stringContaining("Be brief.") }] },
  ]);
});

test("a refused cap goes under its other name", async () => {
  refusing(
    ({ max_tokens }) => max_tokens && "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
  );
  const { adjusted, calls } = await ask("anthropic", "chat-renamed", {});
  expect([adjusted, calls.at(-1).body.max_completion_tokens]).toEqual([null, 100]);
});

describe("a model that takes no tools while it reasons on Chat", () => {
  const body = {
    max_tokens: 9000,
    thinking: { type: "enabled", budget_tokens: 5000 },
    tools: [{ name: "tide", input_schema: { type: "object" } }],
  };
  const rule = ({ reasoning_effort = "none" }) =>
    reasoning_effort !== "none" && "Function tools with reasoning_effort are not supported for m";

  test("is reached by Responses", async () => {
    refusing(rule);
    const dialects = async () => (await ask("anthropic", "either-new", body)).calls.map(({ dialect }) => dialect);
    expect([await dialects(), await dialects()]).toEqual([["openai-chat", "openai-responses"], ["openai-responses"]]);
  });

  test("or has its reasoning turned off where there is none", async () => {
    refusing(rule, (_, { dialect }) => dialect !== "openai-chat" && "No such path");
    expect(await ask("anthropic", "either-old", body)).toMatchObject({ status: 200, adjusted: "thinking" });
  });
});

test("an older Claude gets a system message in the history as the user's, without a refusal first", async () => {
  refusing();
  const { calls } = await ask("anthropic", "haiku", { messages: [...HELLO, { role: "system", content: "Be brief." }] });
  expect(calls.map(({ body }) => body.messages.map(({ role }) => role))).toEqual([["user"]]);
  expect(calls[0].text).toContain("Be brief.");
});

test("a deployment is fitted as the model that it stands for", async () => {
  refusing();
  expect((await ask("anthropic", "azure/prod-east", { max_tokens: 64_000 })).calls[0].body).toMatchObject({
    model: "prod-east",
    max_completion_tokens: 16_384,
  });
});

describe("a model that cannot see", () => {
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "iVBORw0KGgo=" } };
  const screenshot = [
    ...HELLO,
    { role: "assistant", content: [{ type: "tool_use", id: "call_1", name: "look", input: {} }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "call_1", content: [image] }] },
  ];
  beforeEach(() =>
    refusing(
      ({ model }, { text }) =>
        model.includes("blind") && text.includes("iVBOR") && "this model does not support image input",
    ),
  );

  test("is skipped for one that can", async () => {
    const { status, calls } = await ask("anthropic", "blind-first", { messages: screenshot });
    expect([status, calls.at(-1).body.model]).toEqual([200, "seeing"]);
    expect(calls.at(-1).text).toContain("iVBOR");
  });

  test.each([
    ["chat-blind", "m-blind"],
    ["all-blind", "blind-1"],
  ])("gets a note for a tool's image where %s has no other", async (alias, model) => {
    const { status, adjusted, calls } = await ask("anthropic", alias, { messages: screenshot });
    expect([status, adjusted, calls.at(-1).body.model]).toEqual([200, "messages.image", model]);
    expect(calls.at(-1).body.messages.at(-1).content).toContain("this model cannot read it");
  });

  test("is refused an image that the user has attached", async () => {
    const { status, text } = await ask("anthropic", "all-blind", { messages: [{ role: "user", content: [image] }] });
    expect([status, text]).toEqual([400, expect.stringContaining("cannot read this image")]);
  });
});

const TOOLS = [{ type: "function", function: { name: "tide" } }];

test("a lesson holds only for requests with the settings of the one that taught it", async () => {
  refusing((sent) => sent.tools && temperatureRule(sent), capRule);
  const send = async (body) => {
    const { calls } = await ask("openai-chat", "chat-vague", { temperature: 0.3, ...body });
    return [calls.length, calls.at(-1).body.temperature];
  };
  expect(await send({ tools: TOOLS })).toEqual([2, undefined]);
  expect(await send({ max_tokens: 64_000 })).toEqual([2, 0.3]);
  expect(await send({ max_tokens: 64_000 })).toEqual([1, 0.3]);
  expect(await send({ max_tokens: 64_000, tools: TOOLS, reasoning_effort: "low" })).toEqual([1, undefined]);
});

describe("a model that takes no system prompt gets it from the user", () => {
  const INSTRUCTED = {
    "openai-chat": { messages: [{ role: "system", content: "Be brief." }, ...HELLO] },
    "openai-responses": { ...GREETINGS["openai-responses"], instructions: "Be brief." },
    anthropic: { ...GREETINGS.anthropic, system: "Be brief." },
    gemini: { ...GREETINGS.gemini, systemInstruction: { parts: [{ text: "Be brief." }] } },
  };
  const WORDINGS = {
    google: ({ systemInstruction }) => systemInstruction && "Developer instruction is not enabled for models/gemma-3",
    chat: ({ messages }) => messages[0].role === "system" && "System role not supported",
  };

  describe.each(Object.keys(WORDINGS))("at %s", (target) => {
    test.each(Object.keys(INSTRUCTED))("from %s", async (dialect) => {
      refusing(WORDINGS[target]);
      const send = async () => {
        provider.calls.length = 0;
        const response = await post(gateway, dialect, `${target}-plain-${dialect}`, { body: INSTRUCTED[dialect] });
        await response.text();
        await gateway.logOf(response);
        return response.status;
      };
      expect([await send(), await send()]).toEqual([200, 200]);
      expect(provider.calls).toMatchObject([{ text: expect.stringContaining("<system-message>\\nBe brief.") }]);
    });
  });
});

test.each([
  ["openai-chat", { reasoning_effort: "medium" }],
  ["anthropic", { thinking: { type: "adaptive" }, output_config: { effort: "medium" } }],
])("Alibaba's own budget is put below the cap of a %s request", async (dialect, body) => {
  refusing(
    ({ max_tokens, thinking_budget = 32_768 }) =>
      max_tokens <= thinking_budget &&
      `max_completion_tokens [${max_tokens}] must be greater than thinking_budget [${thinking_budget}]`,
    (sent) => sent.reasoning_effort && "An effort cannot go with a budget.",
  );
  const { status, adjusted, calls } = await ask(dialect, "chat-qwen", { ...body, max_tokens: 32_000 });
  expect([status, adjusted]).toEqual([200, dialect === "anthropic" ? "thinking" : "reasoning_effort"]);
  expect(calls.at(-1).body).toMatchObject({ max_tokens: 32_000, thinking_budget: 24_000 });
});

test.each(["openai-chat", "anthropic"])(
  "a draft 7 tuple from %s is rewritten once Claude refuses it",
  async (dialect) => {
    refusing(
      (_, { text }) =>
        text.includes('"items":[') &&
        "tools.0.custom.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12",
    );
    const schema = { type: "object", properties: { at: { type: "array", items: [{ type: "number" }] } } };
    const tool =
      dialect === "anthropic"
        ? { name: "map", input_schema: schema }
        : { type: "function", function: { name: "map", parameters: schema } };
    const { status, adjusted, calls } = await ask(dialect, "claude-tuples", { tools: [tool] });
    expect([status, adjusted]).toEqual([200, "tools"]);
    expect(calls.at(-1).body.tools[0].input_schema.properties.at.prefixItems).toEqual([{ type: "number" }]);
  },
);

test.each([
  "registry.ollama.ai/library/gemma3:latest does not support tools",
  "Function calling is not enabled for models/gemma-3-12b-it",
  "This model doesn't support tool use.",
  "Invalid 'tools': array too long. Expected an array with maximum length 128",
])("the next target gets the tools after %j", async (wording) => {
  refusing(({ model, tools }) => tools && model !== "handy" && wording);
  const { status, calls } = await ask("openai-chat", "toolless-first", { tools: TOOLS });
  expect([status, calls.map(({ body }) => body.model)]).toEqual([200, ["toolless", "handy"]]);
  expect((await ask("openai-chat", "toolless-first", {})).calls).toMatchObject([{ body: { model: "toolless" } }]);
  expect(await ask("openai-chat", "chat-toolless", { tools: TOOLS })).toMatchObject({
    status: 400,
    text: expect.stringContaining(wording),
  });
});

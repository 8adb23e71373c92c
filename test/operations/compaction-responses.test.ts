import { describe, expect, test } from "vitest";
import { hashKey, Vault } from "../../lib/store/vault.ts";
import { openaiClient, post } from "../support/clients.ts";
import { DATA_KEY, KEY } from "../support/gateway.ts";
import { DIALECTS } from "../support/wire.ts";
import { answers, asksForSummary, compactionWorld, LONG, OTHER } from "./compaction-harness.ts";

const world = compactionWorld();
const api = (key = KEY) => openaiClient(world.gateway, key).responses;
const send = (stream, body) => (stream ? api().stream(body).finalResponse() : api().create(body));
const types = ({ output }) => output.map(({ type }) => type);

const user = (content) => ({ role: "user", content });
const HISTORY = [
  { role: "developer", content: "house-rule" },
  user("first-question"),
  { role: "assistant", content: LONG },
  user("second-question"),
];
const TRIGGER = { type: "compaction_trigger" };
const OPAQUE = { type: "compaction", id: "cmp_1", encrypted_content: "gAAAAopaque" };
const tools = [{ type: "function", name: "tide", parameters: { type: "object", properties: {} } }];
const past = (compact_threshold) => [{ type: "compaction", compact_threshold }];

describe.each(DIALECTS)("on a server that speaks %s", (model) => {
  test("responses/compact gives a history that any provider can go on from", async () => {
    const compacted = await api().compact({ model, input: HISTORY });
    expect(compacted).toMatchObject({ object: "response.compaction", usage: { output_tokens: 9, total_tokens: 60 } });
    expect(types(compacted)).toEqual(["message", "message", "message", "compaction"]);
    expect(JSON.stringify(compacted)).not.toContain("the-summary");
    for (const next of [model, "openai/gpt-5"]) {
      await api().create({ model: next, input: [...compacted.output, user("third")] });
      expect(world.sent()).toMatch(/first-question.*second-question.*the-summary.*third/);
      expect(world.sent()).toContain("house-rule");
      expect(world.sent()).not.toMatch(/old-answer|dgm/);
    }
  });

  test.each([false, true])("a trigger yields one item, which a chain goes on from (stream: %s)", async (stream) => {
    const response = await send(stream, { model, input: [...HISTORY, TRIGGER] });
    expect([response.status, types(response)]).toEqual(["completed", ["compaction"]]);
    await api().create({ model, previous_response_id: response.id, input: "third" });
    expect(world.sent()).toMatch(/second-question.*the-summary.*third/);
    expect(world.sent()).not.toMatch(/old-answer|compaction/);
  });

  test.each([false, true])("a threshold compacts once, before the answer (stream: %s)", async (stream) => {
    const settings = { model, context_management: past(1000) };
    const response = await send(stream, { ...settings, input: HISTORY });
    expect(types(response)).toEqual(["compaction", "message"]);
    expect(response).toMatchObject({ output_text: "the-answer", usage: { output_tokens: 18 } });
    expect(world.sent()).toMatch(/the-summary.*second-question/);

    const references = response.output.map(({ id }) => ({ type: "item_reference", id }));
    for (const body of [
      { previous_response_id: response.id, input: "third" },
      { input: [...HISTORY, ...response.output, user("third")] },
      { input: [...HISTORY, ...references, user("third")] },
    ]) {
      expect(types(await send(stream, { ...settings, ...body }))).toEqual(["message"]);
      expect(world.sent()).toMatch(/the-summary.*the-answer.*third/);
      expect(world.sent()).not.toMatch(/old-answer|first-question|context_management/);
    }
  });
});

test("a client that drops all before a compaction keeps its instructions and tools, through the next one too", async () => {
  const settings = { model: "openai-responses", context_management: past(1000), store: false };
  const added = { type: "additional_tools", role: "developer", tools };
  const { output } = await api().create({ ...settings, input: [added, ...HISTORY] });
  const sentFor = async (input) =>
    api()
      .create({ ...settings, input })
      .then(world.sent);
  expect(await sentFor([...output, user("third")])).toBe(await sentFor([added, ...HISTORY, ...output, user("third")]));
  const again = await api().create({ ...settings, input: [...output, ...HISTORY.slice(1)] });
  expect((await sentFor([...again.output, user("third")])).match(/"tide"|house-rule/g)).toEqual([
    '"tide"',
    "house-rule",
  ]);
});

test("a stream's events are numbered and indexed in order, and both calls are billed", async () => {
  const body = { input: HISTORY, context_management: past(1000) };
  const response = await post(world.gateway, "openai-responses", "openai-chat", { body, stream: true });
  const events = [...(await response.text()).matchAll(/^data: (.*)/gm)].map(([, data]) => JSON.parse(data));
  expect(events.map((event) => event.sequence_number)).toEqual([...events.keys()]);
  const done = events.filter(({ type }) => type === "response.output_item.done");
  expect(done.map(({ output_index, item }) => `${output_index} ${item.type}`)).toEqual(["0 compaction", "1 message"]);
  expect((await world.gateway.logOf(response)).cost).toBe(18);
});

test("the summarising call is the last turn and one message more, without the answer's format", async () => {
  const body = { model: "openai-chat", input: HISTORY, tools };
  await api().create(body);
  await api().create({ ...body, text: { format: { type: "json_object" } }, context_management: past(1000) });
  const [turn, summarising, answering] = world.provider.calls.map((call) => call.body);
  expect({ ...summarising, messages: summarising.messages.slice(0, -1) }).toEqual(turn);
  expect(answering.response_format).toEqual({ type: "json_object" });
});

test("tools that the history has declared outlast it", async () => {
  const search = { call_id: "s", execution: "client" };
  const found = [
    { type: "tool_search_call", ...search, arguments: {} },
    { type: "tool_search_output", ...search, tools },
  ];
  const { output } = await api().compact({ model: "openai-chat", input: [...HISTORY, ...found] });
  await api().create({ model: "openai-chat", input: output });
  expect(world.provider.calls.at(-1).body.tools).toMatchObject([{ function: { name: "tide" } }]);
});

test("a count sees the compacted history, and writes no summary", async () => {
  const model = "openai-chat";
  const { output } = await api().create({ model, input: [...HISTORY, TRIGGER] });
  const count = async (input) => (await api().inputTokens.count({ model, input })).input_tokens;
  expect(await count([...HISTORY, TRIGGER])).toBeGreaterThan(1000);
  expect(await count([...HISTORY, ...output])).toBeLessThan(200);
  expect(world.provider.calls).toHaveLength(1);
});

describe("a summary", () => {
  const model = "openai-chat";

  test.each([
    [{ text: " " }, 502, /empty summary/],
    [{ text: "half a summ", cut: true }, 400, /cut off/],
    [{ calls: [{ name: "tide", input: {} }] }, 502, /called a tool/],
  ])("that is no good (%j) replaces nothing", async (turn, status, message) => {
    world.provider.answer = (call) => (asksForSummary(call) ? call.reply(turn) : answers(call));
    const failure = { status, message: expect.stringMatching(message) };
    await expect(api().compact({ model, input: HISTORY, tools })).rejects.toMatchObject(failure);
    const asking = api().create({ model, input: HISTORY, tools, context_management: past(1000) });
    const { data, response } = await asking.withResponse();
    expect([types(data), response.headers.get("x-dragoman-adjusted")]).toEqual([["message"], "context_management"]);
    expect(world.sent()).toContain("old-answer");
  });

  test("that is refused replaces nothing", async () => {
    const message = { role: "assistant", content: null, refusal: "I will not." };
    world.provider.answer = (call) => call.json({ choices: [{ message, finish_reason: "stop" }] });
    await expect(api().compact({ model, input: HISTORY })).rejects.toThrow(/refused/);
  });

  test("is asked for again without tools, and then of the next target", async () => {
    world.provider.answer = (call) =>
      call.dialect === "gemini" ? answers(call) : call.reply({ calls: [{ name: "tide", input: {} }] });
    const { usage } = await api().compact({ model: "chat-then-gemini", input: HISTORY, tools });
    expect(world.provider.calls.map(({ body, dialect }) => body.tool_choice ?? dialect)).toEqual([
      "openai-chat",
      "none",
      "gemini",
    ]);
    expect(usage.output_tokens).toBe(27);
  });

  test("opens only whole, and for its key", async () => {
    const item = (await api().compact({ model, input: HISTORY })).output.at(-1);
    const token = item.encrypted_content;
    const refusal = { status: 400, param: "input[0]", message: expect.stringMatching(/damaged, or was made for/) };
    await expect(api(OTHER).create({ model, input: [item] })).rejects.toMatchObject(refusal);
    for (const encrypted_content of [token.slice(0, -9), token.slice(2), token.replace("1_", "2_"), null]) {
      const input = [{ ...item, encrypted_content }];
      await expect(api().create({ model: "openai/gpt-5", input })).rejects.toMatchObject(refusal);
    }
    expect(world.provider.calls).toHaveLength(1);
  });

  test("of version 1 keeps opening", async () => {
    const sealed = new Vault(DATA_KEY).seal('{"text":"kept"}', { pk: `compaction#${hashKey(KEY)}`, sk: "1" });
    const input = [{ type: "compaction", encrypted_content: `dgmcmp1_${sealed.toString("base64url")}` }];
    await api().create({ model, input });
    expect(world.sent()).toContain("kept");
  });
});

describe("OpenAI itself", () => {
  test.each([{ input: [...HISTORY, TRIGGER] }, { input: [OPAQUE], context_management: past(1) }])(
    "gets the request's own bytes",
    async (fields) => {
      const body = JSON.stringify({ model: "gpt-5", ...fields }, null, 1);
      await post(world.gateway, "openai-responses", "", { body: body.replace("gpt-5", "openai/gpt-5") });
      expect(world.provider.calls.map(({ text }) => text)).toEqual([body]);
    },
  );

  test("serves responses/compact, which is billed", async () => {
    const reply = { id: "resp_c", object: "response.compaction", output: [OPAQUE], usage: { output_tokens: 7 } };
    world.provider.answer = (call) => call.json(reply);
    const { data, response } = await api().compact({ model: "openai/gpt-5", input: HISTORY }).withResponse();
    expect(data).toEqual(reply);
    expect(world.provider.calls).toMatchObject([{ path: "/v1/responses/compact", body: { input: HISTORY } }]);
    expect((await world.gateway.logOf(response)).cost).toBe(7);
  });

  test("fails over to a provider without compaction, and the other way round", async () => {
    const input = [...HISTORY, TRIGGER];
    expect(types(await api().create({ model: "openai-then-chat", input }))).toEqual(["compaction"]);
    await api().create({ model: "busy-then-openai", input });
    expect(world.provider.calls.at(-1).body.input).toEqual(input);
  });

  const turnsDown = (how) => (call) => (/first|second/.test(call.secret) ? how(call) : answers(call));
  const overflow = (call) => call.fail(400, "Too long", {}, "context_length_exceeded");
  const filtered = (call) =>
    call.json({ id: "resp_1", status: "incomplete", incomplete_details: { reason: "content_filter" }, output: [] });

  test.each([
    ["onOverflow", overflow, "gemini"],
    ["onRefusal", filtered, "openai-responses"],
  ])("has an %s target without compaction, for which the gateway compacts", async (_, how, dialect) => {
    world.provider.answer = turnsDown(how);
    const response = await api().create({ model: "openai-or-larger", input: HISTORY, context_management: past(1000) });
    expect(types(response)).toEqual(["compaction", "message"]);
    expect(world.provider.calls.map((call) => call.dialect)).toEqual(["openai-responses", dialect, dialect]);
  });

  test("tells of its overflow if no fallback can read its compaction", async () => {
    world.provider.answer = turnsDown(overflow);
    const creating = api().create({ model: "openai-or-larger", input: [OPAQUE, user("and?")] });
    await expect(creating).rejects.toMatchObject({ code: "context_length_exceeded" });
  });

  test("is where its compaction goes, to the account that can read it", async () => {
    const unreadable = (call) => call.fail(400, "Could not decrypt", {}, "invalid_encrypted_content");
    const body = { model: "chat-then-openai", input: [OPAQUE, user("and?")], store: false };
    world.provider.answer = (call) => (call.secret.endsWith("second") ? answers(call) : unreadable(call));
    expect((await api().create(body)).output_text).toBe("the-answer");
    expect(new Set(world.provider.calls.map(({ dialect }) => dialect))).toEqual(new Set(["openai-responses"]));
    world.provider.answer = unreadable;
    await expect(api().create(body)).rejects.toThrow(/only its issuer can/);
    await expect(api().create({ ...body, model: "gemini" })).rejects.toThrow(/only the provider which made it/);
  });

  test("keeps a stored chain that it has compacted", async () => {
    const reply = { id: "resp_own", status: "completed", store: true, output: [OPAQUE] };
    world.provider.answer = (call) => call.json(reply);
    await api().create({ model: "openai/gpt-5", input: [...HISTORY, TRIGGER] });
    world.provider.answer = answers;
    const body = { previous_response_id: "resp_own", input: "and?" };
    await api().create({ model: "chat-then-openai", ...body });
    expect(world.provider.calls.at(-1).body).toEqual({ model: "gpt-5", ...body });
    await expect(api().create({ model: "gemini", ...body })).rejects.toThrow(/alone can read this history/);
  });
});

test.each([
  [{ input: HISTORY, context_management: past("many") }, /context_management\[0\].compact_threshold/],
  [{ input: [TRIGGER] }, /nothing to compact/],
  [{ input: [...HISTORY, TRIGGER], background: true }, /background/],
])("a request that cannot be served is refused before any call", async (body, message) => {
  await expect(api().create({ model: "openai-responses", ...body })).rejects.toThrow(message);
  expect(world.provider.calls).toEqual([]);
});

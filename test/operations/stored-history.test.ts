import { randomBytes } from "node:crypto";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { openaiClient, post } from "../support/clients.ts";
import { startInstances } from "../support/cluster.ts";
import { KEY, providerConfig, secretOf } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { storingProvider } from "../support/storing-provider.ts";
import { isWrite } from "../support/table-link.ts";
import { signatureOf } from "../support/wire.ts";

const OTHER = "other-gateway-key-0123456789abcdef";
const TRUSTED = "trusted-gateway-key-0123456789abcdef";
const DAY_MS = 86_400_000;
const [OPENAI, AZURE, CLAUDE] = ["openai/gpt-5", "azure/gpt-5", "claude/claude-sonnet-4-5"];
const tools = [{ type: "function", name: "tide", parameters: { type: "object", properties: {} } }];
const CALL = { reasoning: "Look it up.", calls: [{ name: "tide", input: {} }] };

const { owners, reply } = storingProvider();
const provider = await startProvider();
const config = {
  providers: {
    openai: providerConfig(provider.url, "openai-responses", ["openai"]),
    azure: providerConfig(provider.url, "openai-responses", ["azure"]),
    claude: providerConfig(provider.url, "anthropic", ["claude"]),
  },
  models: { smart: ["openai/gpt-5-smart", CLAUDE], either: [AZURE, OPENAI] },
  keys: { tester: { secret: KEY }, other: { secret: OTHER }, trusted: { secret: TRUSTED, passthrough: true } },
};
let cluster: Awaited<ReturnType<typeof startInstances>>;
let turns = 0;

beforeAll(async () => {
  cluster = await startInstances(config, 2);
});
beforeEach(() => {
  provider.calls.length = 0;
  cluster.table.calls.length = 0;
  answerWith({ text: "answer" });
});
afterEach(() => {
  cluster.table.recover();
  vi.useRealTimers();
});
afterAll(() => Promise.all([cluster.close(), provider.close()]));

/** Each request goes to the other instance. */
const gateway = () => cluster.gateways[turns++ % 2];
const client = (key = KEY) => openaiClient(gateway(), key);
const respond = (model, body, key = KEY) => client(key).responses.create({ model, ...body });
const send = (model, body, options = {}) => post(gateway(), "openai-responses", model, { body, ...options });
const user = (content) => ({ role: "user", content });
const referencesTo = ({ output }) => output.map(({ id }) => ({ type: "item_reference", id }));
const sent = () => provider.calls.at(-1);
const NOT_FOUND = { status: 404 };
const isStorage = ({ input }) => /"(turn|output|conversation|response)#/.test(JSON.stringify(input));

function answerWith(turn) {
  provider.answer = (call) => (call.dialect ? reply(call, turn) : call.json({ deleted: true, input_tokens: 5 }));
}

/** Time only goes on, since the instances remember when they last read the table. */
let daysAhead = 0;
function skipDays(days) {
  daysAhead += days;
  vi.useFakeTimers({ toFake: ["Date"], now: vi.getRealSystemTime() + daysAhead * DAY_MS, shouldAdvanceTime: true });
}

describe("a history", () => {
  const WAYS = {
    previous_response_id: (first) => ({ previous_response_id: first.id, input: "second" }),
    "item references": (first) => ({ input: [user("first"), ...referencesTo(first), user("second")] }),
    "references without a type": ({ output }) => ({
      input: [user("first"), ...output.map(({ id }) => ({ id })), user("second")],
    }),
    "whole items": ({ output }) => ({ input: [user("first"), ...output, user("second")] }),
  };

  describe.each(Object.entries(WAYS))("by %s", (_, next) => {
    test.each([
      [OPENAI, CLAUDE],
      [OPENAI, AZURE],
      [CLAUDE, OPENAI],
    ])("goes on from %s at %s, which gets none of the other's ids", async (from, to) => {
      answerWith({ reasoning: "Hm.", text: "answer" });
      const first = await respond(from, { input: "first" });
      const response = await send(to, next(first));
      expect([response.status, provider.calls.length]).toEqual([200, 2]);
      expect(response.headers.get("x-dragoman-adjusted")).toContain("input.reasoning");
      expect(sent().text).toMatch(/first.*answer.*second/);
      expect(sent().text).not.toMatch(/"(resp|msg|rs)_|item_reference/);
    });

    test("goes back to the account that stored it as the client wrote it", async () => {
      answerWith({ reasoning: "Hm.", text: "answer" });
      const body = next(await respond(OPENAI, { input: "first" }));
      const response = await send(OPENAI, body);
      expect(response.headers.get("x-dragoman-adjusted")).toBeNull();
      expect(sent().body).toMatchObject(body);
    });
  });

  test("of whole items loses its ids where the alias leads to another account", async () => {
    const { output } = await respond(OPENAI, { input: "first" });
    await respond("either", { input: [user("first"), ...output, user("second")] });
    expect([sent().secret, provider.calls.length]).toEqual([secretOf("azure"), 2]);
  });

  test("fails over in mid-loop, and the reply names what it went on from", async () => {
    answerWith(CALL);
    const first = await respond("smart", { input: "tide?", tools });
    provider.answer = (call) => (call.dialect === "anthropic" ? call.reply({ text: "ok" }) : call.fail(503, "Busy"));
    const input = [{ type: "function_call_output", call_id: first.output.at(-1).call_id, output: "high" }];
    const stream = client().responses.stream({ model: "smart", tools, input, previous_response_id: first.id });
    expect(await stream.finalResponse()).toMatchObject({ previous_response_id: first.id, store: true });
    expect(sent().text).toMatch(/tide\?.*tool_use.*high/);
  });

  test("keeps signed reasoning for its issuer while another provider takes a turn", async () => {
    answerWith({ reasoning: "Hm.", text: "answer" });
    const reasoning = { effort: "low" };
    let previous_response_id: string | undefined;
    for (const model of [CLAUDE, OPENAI, CLAUDE])
      previous_response_id = (await respond(model, { input: "and?", reasoning, previous_response_id })).id;
    expect(sent().text).toContain(signatureOf("anthropic"));
    await respond(OPENAI, { input: "and?", previous_response_id });
    expect(sent().body.input.filter(({ type }) => type === "reasoning")).toMatchObject([{ id: expect.any(String) }]);
  });

  test("is sent in full when the provider has lost its copy", async () => {
    answerWith({ reasoning: "Hm.", text: "answer" });
    const { id } = await respond(OPENAI, { input: "first" });
    owners.clear();
    await respond(OPENAI, { previous_response_id: id, input: "second" });
    expect(sent().text).toMatch(/first.*answer.*second/);
  });

  test("keeps items of unknown types, and stays where a container of its is", async () => {
    const novel = { type: "hologram_call", id: "hg_1", beams: [1, 2] };
    const answering = (id, item) => (call) => call.json({ id, status: "completed", output: [item] });
    provider.answer = answering("resp_novel", novel);
    await respond(OPENAI, { input: "first" });
    provider.answer = answering("resp_boxed", { type: "code_interpreter_call", id: "ci_1", container_id: "cntr_1" });
    await respond(OPENAI, { previous_response_id: "resp_novel", input: "second" });
    expect(sent().body.input[1]).toEqual(novel);
    await respond("either", { previous_response_id: "resp_boxed", input: "third" });
    expect(sent().secret).toBe(secretOf("openai"));
  });

  test("is counted in full", async () => {
    const { id } = await respond(CLAUDE, { input: "first" });
    await client().responses.inputTokens.count({ model: CLAUDE, previous_response_id: id, input: "second" });
    expect(sent()).toMatchObject({ path: "/v1/messages/count_tokens", text: expect.stringMatching(/first.*answer/) });
  });

  test("is refused past its limit, however short the request", async () => {
    answerWith({ text: "x".repeat(1_000_000) });
    const [reference] = referencesTo(await respond(CLAUDE, { input: "first" }));
    await expect(respond(CLAUDE, { input: Array(9000).fill(reference) })).rejects.toMatchObject({ status: 413 });
  });
});

describe("another key", () => {
  test.each([OPENAI, CLAUDE])("reaches nothing that %s has answered", async (model) => {
    const first = await respond(model, { input: "first" });
    const { id } = await client().conversations.create({});
    for (const body of [{ previous_response_id: first.id }, { input: referencesTo(first) }, { conversation: id }])
      await expect(respond(model, { input: "and?", ...body }, OTHER)).rejects.toMatchObject(NOT_FOUND);
    await expect(client(OTHER).responses.delete(first.id)).rejects.toMatchObject(NOT_FOUND);
    await expect(client(TRUSTED).conversations.items.list(id)).rejects.toMatchObject(NOT_FOUND);
    expect(provider.calls).toHaveLength(1);
  });

  test("cannot reach reasoning by its id, in a later turn or under another spelling either", async () => {
    answerWith({ reasoning: "Hm.", text: "answer" });
    const [{ id }] = (await respond(OPENAI, { input: "first" })).output;
    const input = [{ type: "reasoning", id, summary: [] }, { id }, user("mine")];
    const own = await respond(CLAUDE, { input }, OTHER);
    const next = await respond(OPENAI, { previous_response_id: own.id, input: "and?" }, OTHER);
    const disguised = [{ ...referencesTo(next)[1], ID: id }];
    await expect(respond(OPENAI, { input: disguised }, OTHER)).rejects.toMatchObject({ status: 403 });
    expect(provider.calls.filter(({ text }) => text.includes(`"${id}"`))).toEqual([]);
  });

  test("cannot bring a provider's file in by way of a conversation", async () => {
    const { id } = await client(OTHER).conversations.create({ items: [user([{ type: "input_file", file_id: "f" }])] });
    await expect(respond(OPENAI, { conversation: id, input: "read" }, OTHER)).rejects.toMatchObject({ status: 403 });
  });
});

describe("storing", () => {
  test.each([false, true])("leaves a first turn's bytes alone (stream: %s)", async (stream) => {
    let written = "";
    provider.answer = (call) => {
      written = call.pieces({ text: "é ✓" }).join("").replaceAll('"object":', '"object" : ');
      call.open().end(written);
    };
    expect(await (await send(OPENAI, { input: "first", store: true }, { stream })).text()).toBe(written);
    expect(sent().body).toEqual({ model: "gpt-5", input: "first", store: true, stream });
  });

  test.each([OPENAI, CLAUDE])("on %s holds back the last event only", async (model) => {
    const written = Promise.withResolvers();
    cluster.table.fault = (call) => (isWrite(call) && isStorage(call) ? written.promise : undefined);
    for await (const event of await respond(model, { input: "first", stream: true })) {
      if (event.type === "response.output_item.done") written.resolve(undefined);
      if (event.type !== "response.completed") continue;
      expect((await client().responses.retrieve(event.response.id)).output_text).toBe("answer");
    }
    expect.assertions(1);
  });

  test("takes the output from the stream where the last event has none", async () => {
    const emptied = (piece) => piece.replace(/"output":\[\{.*\}\],"usage"/, '"output":[],"usage"');
    provider.answer = (call) => call.open().end(call.pieces({ text: "answer" }).map(emptied).join(""));
    const { response } = (await Array.fromAsync(await respond(OPENAI, { input: "first", stream: true }))).at(-1);
    expect([response.output, (await client().responses.retrieve(response.id)).output_text]).toEqual([[], "answer"]);
  });

  test("is encrypted, and no loss to report", async () => {
    const response = await send(CLAUDE, { input: "a-secret-prompt", store: true, max_output_tokens: 50 });
    expect(response.headers.get("x-dragoman-adjusted")).toBeNull();
    const values = cluster.table.calls.filter(isWrite).flatMap(({ input }) => Object.values(input.Item ?? {}));
    expect(values.map(({ S, B }) => S ?? atob(B ?? "")).join()).not.toMatch(/a-secret-prompt|answer/);
  });

  test("does not touch the table with `store: false`", async () => {
    answerWith({ reasoning: "Hm.", text: "answer" });
    const body = { store: false, include: ["reasoning.encrypted_content"] };
    for (const model of [CLAUDE, "either"]) {
      const { output, store } = await respond(model, { ...body, input: "first" });
      await respond(model, { ...body, input: [user("first"), ...output, user("second")] });
      expect(store).toBe(false);
    }
    expect(cluster.table.calls.filter(isStorage)).toEqual([]);
  });

  test.each([false, true])("that fails leaves the answer, and is reported (stream: %s)", async (stream) => {
    cluster.table.fault = (call) => (isStorage(call) ? "deny" : undefined);
    const response = await send(CLAUDE, { input: "first", max_output_tokens: 50 }, { stream });
    expect((await response.text()).trim().split("\n").at(-1)).toMatch(/"answer".*"store":false/);
    expect(response.headers.get("x-dragoman-adjusted")).toBe(stream ? null : "store");
    expect((await cluster.logOf(response)).troubles).toEqual([expect.stringContaining("storing a response")]);
    await expect(respond(CLAUDE, { previous_response_id: "resp_1" })).rejects.toMatchObject({ status: 503 });
  });

  test("takes items that are larger than the table's", async () => {
    const [asked, answered] = [randomBytes(900_000).toString("base64"), randomBytes(500_000).toString("base64")];
    answerWith({ text: answered });
    const first = await respond(CLAUDE, { input: asked });
    answerWith({ text: "ok" });
    for (const body of [{ previous_response_id: first.id }, { input: [user(asked), ...referencesTo(first)] }]) {
      await respond(CLAUDE, body);
      expect([asked, answered].map((text) => sent().text.includes(text))).toEqual([true, true]);
    }
  });
});

describe("a response", () => {
  test("is read and paged through without its provider", async () => {
    const first = await respond(OPENAI, { input: "first" });
    const second = await respond(CLAUDE, { previous_response_id: first.id, input: [user("second")] });
    expect(await client().responses.retrieve(second.id)).toEqual(second);
    const items = await Array.fromAsync(client().responses.inputItems.list(second.id, { limit: 2 }));
    expect(items.map(({ content }) => content[0].text)).toEqual(["second", "answer", "first"]);
    await expect(client().responses.inputItems.list(second.id, { limit: 0 })).rejects.toMatchObject({ status: 400 });
    await expect(client().responses.cancel(second.id)).rejects.toMatchObject({ status: 400 });
    expect(provider.calls).toHaveLength(2);
  });

  test.each([OPENAI, CLAUDE])("of %s that is deleted ends the chains through it", async (model) => {
    const first = await respond(model, { input: "x".repeat(5000) });
    const second = await respond(model, { previous_response_id: first.id, input: "second" });
    await client().responses.delete(first.id);
    expect(sent().method).toBe(model === OPENAI ? "DELETE" : "POST");
    const turn = cluster.table.calls.find(({ input }) => input.Item?.sk.S === "input").input.Item.pk.S;
    expect(await cluster.store.table.query(turn)).toEqual([]);
    for (const body of [{ previous_response_id: first.id }, { input: referencesTo(first) }])
      await expect(respond(model, body)).rejects.toMatchObject(NOT_FOUND);
    await expect(respond(model, { previous_response_id: second.id })).rejects.toThrow(/earlier turn.*deleted/);
    expect((await client().responses.retrieve(second.id)).output_text).toBe("answer");
  });
});

describe("a conversation", () => {
  const texts = async (id) =>
    (await Array.fromAsync(client().conversations.items.list(id, { order: "asc", limit: 3 }))).map(
      ({ content }) => content[0].text,
    );

  test("refuses what is no item, and stays usable", async () => {
    const { id } = await client().conversations.create({});
    const adding = client().conversations.items.create(id, { items: [user("fine"), { content: "no role" }] });
    await expect(adding).rejects.toThrow(/400 items\[1\].*a role/);
    await respond(CLAUDE, { conversation: id, input: "first" });
    expect(await texts(id)).toEqual(["first", "answer"]);
  });

  test("gathers its turns on any provider, and can be edited and deleted", async () => {
    const { id } = await client().conversations.create({ items: [user("opening")], metadata: { a: "1" } });
    const first = await respond(OPENAI, { conversation: id, input: "first" });
    expect([first.conversation, sent().body.conversation]).toEqual([{ id }, undefined]);
    await respond(CLAUDE, { conversation: { id }, input: "unsaved", store: false });
    const { data } = await client().conversations.items.create(id, { items: [user("aside"), user("second")] });
    expect(await client().conversations.items.retrieve(data[0].id, { conversation_id: id })).toEqual(data[0]);
    await client().conversations.items.delete(data[0].id, { conversation_id: id });
    await respond(CLAUDE, { conversation: id });
    expect(await texts(id)).toEqual(["opening", "first", "answer", "second", "answer"]);
    await respond(CLAUDE, { previous_response_id: first.id, input: "branch" });
    expect(sent().text).toMatch(/opening(?!.*second).*first.*answer.*branch/);

    await client().conversations.update(id, { metadata: { b: "2" } });
    expect((await client().conversations.retrieve(id)).metadata).toEqual({ b: "2" });
    await client().conversations.delete(id);
    const partition = cluster.table.calls.find(({ input }) => input.Item?.sk.S === "item#0").input.Item.pk.S;
    expect(await cluster.store.table.query(partition)).toEqual([]);
    await expect(respond(CLAUDE, { conversation: id, input: "and?" })).rejects.toMatchObject(NOT_FOUND);
  });

  test("keeps each of several turns at once in one piece", async () => {
    const { id } = await client().conversations.create({});
    await Promise.all([1, 2, 3].map(() => respond(CLAUDE, { conversation: id, input: "ask" })));
    expect(await texts(id)).toEqual(Array(3).fill(["ask", "answer"]).flat());
  });

  test("at a provider is still open to a key with passthrough", async () => {
    await client(TRUSTED).conversations.create({}, { headers: { "x-dragoman-provider": "openai" } });
    await respond(OPENAI, { conversation: "conv_theirs", input: "first" }, TRUSTED);
    expect([provider.calls[0].path, sent().body.conversation]).toEqual(["/v1/conversations", "conv_theirs"]);
  });
});

describe("time", () => {
  test("ends a chain with its oldest turn, unless its provider has it too", async () => {
    const begin = (model) => respond(model, { input: "first" });
    const [converted, native] = [await begin(CLAUDE), await begin(OPENAI)];
    const conversation = await client().conversations.create({});
    skipDays(20);
    const [ours, theirs] = [
      await respond(CLAUDE, { previous_response_id: converted.id, input: "second" }),
      await respond(OPENAI, { previous_response_id: native.id, input: "second" }),
    ];
    skipDays(11);
    await expect(client().responses.retrieve(converted.id)).rejects.toMatchObject(NOT_FOUND);
    await expect(client().conversations.retrieve(conversation.id)).rejects.toMatchObject(NOT_FOUND);
    await expect(respond(CLAUDE, { previous_response_id: ours.id })).rejects.toThrow(/expired.*conversationDays/);
    const third = await respond(OPENAI, { previous_response_id: theirs.id, input: "third" });
    expect(sent().body.previous_response_id).toBe(theirs.id);
    // The gateway has only the end of this history, which must not pass for all of it.
    await expect(respond(CLAUDE, { previous_response_id: third.id })).rejects.toMatchObject({ status: 400 });
  });

  test("of 0 days stores nothing, and puts what was stored out of reach", async () => {
    skipDays(1);
    const { id } = await respond(CLAUDE, { input: "first" });
    await cluster.apply({ ...config, storage: { conversationDays: 0 } });
    skipDays(1);
    cluster.table.calls.length = 0;
    expect((await respond(CLAUDE, { input: "first" })).store).toBe(false);
    await expect(client().responses.retrieve(id)).rejects.toMatchObject(NOT_FOUND);
    await expect(client().conversations.create({})).rejects.toThrow(/conversationDays/);
    expect(cluster.table.calls.filter(isWrite).filter(isStorage)).toEqual([]);
  });
});

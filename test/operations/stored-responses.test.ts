import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { readUsage } from "../../lib/store/usage.ts";
import { anthropicClient, HELLO, openaiClient, post } from "../support/clients.ts";
import { KEY, providerConfig, secretOf, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { readSpend } from "../support/spend.ts";

const OTHER = "other-gateway-key-0123456789abcdef";
const TRUSTED = "trusted-gateway-key-0123456789abcdef";
const QUEUED = { id: "resp_later", object: "response", status: "queued", store: true, output: [] };

const event = (type, response) => `event: ${type}\ndata: ${JSON.stringify({ type, response })}\n\n`;
const opened = (call) => call.response.writeHead(200, { "content-type": "text/event-stream" });
const answers = (call) =>
  call.dialect ? call.reply({ text: "one two three" }) : call.json({ ...QUEUED, data: [], input_tokens: 5 });

let provider: Awaited<ReturnType<typeof startProvider>>;
let gateway: Awaited<ReturnType<typeof startGateway>>;
let config: object;

beforeEach(async () => {
  provider = await startProvider(answers);
  const prices = { "*": { input: 0, output: 1_000_000 } };
  config = {
    providers: {
      openai: providerConfig(provider.url, "openai-responses", ["first", "second"], { prices }),
      claude: providerConfig(provider.url, "anthropic", ["first", "second"]),
      google: providerConfig(provider.url, "gemini", ["first", "second"]),
    },
    models: { smart: ["openai/gpt-5", "claude/claude-sonnet-4-5"], reversed: ["claude/claude-x", "openai/gpt-5"] },
    keys: {
      tester: { secret: KEY },
      other: { secret: OTHER, models: ["smart", "claude/claude-haiku"] },
      trusted: { secret: TRUSTED, passthrough: true },
    },
  };
  gateway = await startGateway(config);
});

afterEach(async () => {
  vi.restoreAllMocks();
  await Promise.all([gateway.close(), provider.close()]);
});

const responses = (key = KEY) => openaiClient(gateway, key).responses;
const accounts = () => provider.calls.map(({ secret }) => secret.replace(secretOf(""), ""));

/** Has the second account answer, so that later calls reach it only by the record. */
async function bySecondAccount(create) {
  provider.answer = (call) => (call.secret === secretOf("first") ? call.fail(503, "Busy") : answers(call));
  const { id } = await create();
  provider.answer = answers;
  provider.calls.length = 0;
  return id;
}

const stored = () => bySecondAccount(() => responses().create({ model: "smart", input: "hello" }));

const USES = {
  continue: (api, id) => api.create({ model: "smart", input: "and?", previous_response_id: id }),
  count: (api, id) => api.inputTokens.count({ model: "smart", previous_response_id: id }),
  retrieve: (api, id) => api.retrieve(id, { include: ["file_search_call.results", "reasoning.encrypted_content"] }),
  cancel: (api, id) => api.cancel(id),
  items: (api, id) => api.inputItems.list(id, { include: ["file_search_call.results"] }),
  delete: (api, id) => api.delete(id),
};

describe("a stored response", () => {
  test("is reached at its own account, by every endpoint", async () => {
    const id = await stored();
    for (const use of Object.values(USES)) await use(responses(), id);
    expect(accounts()).toEqual(Array(6).fill("second"));
    expect(provider.calls.map(({ method, path }) => `${method} ${path.replace(id, "ID")}`).slice(2)).toEqual([
      "GET /v1/responses/ID",
      "POST /v1/responses/ID/cancel",
      "GET /v1/responses/ID/input_items",
      "DELETE /v1/responses/ID",
    ]);
    expect(provider.calls[2].query.getAll("include[]")).toHaveLength(2);
  });

  test("is as unknown to any other key as an id that never was", async () => {
    const id = await stored();
    const missing = { status: 404, message: expect.stringMatching(/previous response "resp_/) };
    for (const use of Object.values(USES)) {
      await expect(use(responses(OTHER), id)).rejects.toMatchObject(missing);
      await expect(use(responses(TRUSTED), id)).rejects.toMatchObject(missing);
      await expect(use(responses(), "resp_".padEnd(3000, "x"))).rejects.toMatchObject(missing);
    }
    await expect(responses(TRUSTED).compact({ model: "smart", previous_response_id: id })).rejects.toMatchObject(
      missing,
    );
    for (const path of [`/responses/${id}/`, `/Responses/${id}/novel`, `/responses/${id};x`]) {
      const headers = { "x-dragoman-provider": "openai" };
      await expect(openaiClient(gateway, TRUSTED).put(path, { headers })).rejects.toMatchObject(missing);
    }
    expect(provider.calls).toEqual([]);
  });

  test("that only its provider has never fails over, and outranks an alias's order", async () => {
    await gateway.apply({ ...config, storage: { conversationDays: 0 } });
    const previous_response_id = await stored();
    await responses().create({ model: "reversed", input: "and?", previous_response_id });
    await expect(responses().create({ model: "claude/x", input: "and?", previous_response_id })).rejects.toMatchObject({
      status: 400,
    });
    provider.answer = (call) => call.fail(429, "Slow down", { "retry-after": "60" });
    await expect(USES.continue(responses(), previous_response_id)).rejects.toMatchObject({ status: 429 });
    // The account now rests, which must not stop anyone from cancelling.
    provider.answer = answers;
    await USES.cancel(responses(), previous_response_id);
    expect(accounts()).toEqual(["second", "second", "second"]);
  });

  test("that only its provider has is recorded before its id is sent, also when the stream is then cut", async () => {
    await gateway.apply({ ...config, storage: { conversationDays: 0 } });
    const { table } = gateway.store;
    const put = table.put.bind(table);
    vi.spyOn(table, "put").mockImplementation((...item) =>
      new Promise((go) => setTimeout(go, 100)).then(() => put(...item)),
    );
    provider.answer = (call) =>
      call.dialect ? call.open().write(call.pieces({ text: "one two" }).slice(0, 4).join("")) : answers(call);
    const events = (await responses().create({ model: "smart", input: "hello", stream: true }))[Symbol.asyncIterator]();
    const { id } = (await events.next()).value.response;
    provider.calls[0].response.destroy();
    expect((await responses().retrieve(id)).status).toBe("queued");
    await events.return();
  });

  test("in the background gives its id before any output, and its stream can be taken up again", async () => {
    provider.answer = (call) => opened(call).write(event("response.created", QUEUED));
    const stream = await responses().create({ model: "smart", input: "hello", stream: true, background: true });
    for await (const _ of stream) break;
    provider.answer = (call) => opened(call).end(event("response.failed", { ...QUEUED, error: { message: "No" } }));
    const resumed = await responses().retrieve(QUEUED.id, { stream: true, starting_after: 0 });
    expect((await Array.fromAsync(resumed)).map(({ type }) => type)).toEqual(["response.failed"]);
    expect(provider.calls[1].query.toString()).toBe("stream=true&starting_after=0");
  });

  test("in the background is charged for its output once, when that is fetched", async () => {
    provider.answer = (call) => call.json(QUEUED);
    await responses().create({ model: "smart", input: "hello", background: true });
    const fetched = async () => gateway.logOf((await responses().retrieve(QUEUED.id).withResponse()).response);
    await fetched();
    provider.answer = (call) =>
      call.json({ ...QUEUED, status: "completed", usage: { input_tokens: 3, output_tokens: 7 } });
    await Promise.all([fetched(), fetched()]);
    expect(await readSpend(gateway.store, "tester", Date.now())).toBe(7);
    expect(await readUsage(gateway.store, "2000-01-01", "9999-01-01")).toMatchObject([{ requests: 1, output: 7 }]);
  });

  test("in the background is charged for what it had written when it was cancelled", async () => {
    const before = await readSpend(gateway.store, "tester", Date.now());
    provider.answer = (call) => call.json(QUEUED);
    await responses().create({ model: "smart", input: "hello", background: true });
    provider.answer = (call) =>
      call.json({ ...QUEUED, status: "cancelled", usage: { input_tokens: 3, output_tokens: 5 } });
    await gateway.logOf((await responses().cancel(QUEUED.id).withResponse()).response);
    expect(await readSpend(gateway.store, "tester", Date.now())).toBe(before + 5);
  });

  test("in the background is charged for what its tools have added to its input", async () => {
    provider.answer = (call) => call.json(QUEUED);
    await responses().create({ model: "smart", input: "hello", background: true });
    const usage = { input_tokens: 900_000, input_tokens_details: { cached_tokens: 100_000 }, output_tokens: 7 };
    provider.answer = (call) => call.json({ ...QUEUED, status: "completed", usage });
    await gateway.logOf((await responses().retrieve(QUEUED.id).withResponse()).response);
    const rows = await readUsage(gateway.store, "2000-01-01", "9999-01-01");
    expect(rows).toMatchObject([{ requests: 1, input: 800_000, cacheRead: 100_000, output: 7 }]);
  });

  test("in the background is no way round a budget", async () => {
    const providers = { openai: providerConfig(provider.url, "openai-responses") };
    await gateway.apply({ providers, keys: { tester: { secret: KEY, limits: { monthlyBudget: 1 } } } });
    const creating = responses().create({ model: "openai/gpt-5", input: "hello", background: true });
    await expect(creating).rejects.toMatchObject({ status: 403 });
    expect(provider.calls).toEqual([]);
  });

  test("stays its first owner's when a provider repeats the id", async () => {
    provider.answer = (call) => call.json(QUEUED);
    await post(gateway, "openai-responses", "smart");
    const second = await post(gateway, "openai-responses", "smart", { key: OTHER });
    expect([second.status, second.headers.get("x-dragoman-adjusted")]).toEqual([200, "store"]);
    await expect(responses(OTHER).retrieve(QUEUED.id)).rejects.toMatchObject({ status: 404 });
  });

  test("is out of everyone's reach while the table fails", async () => {
    const id = await stored();
    for (const read of ["get", "getMany"]) vi.spyOn(gateway.store.table, read).mockRejectedValue(new Error("down"));
    await expect(USES.continue(responses(TRUSTED), id)).rejects.toMatchObject({ status: 503 });
  });

  test("that was made elsewhere needs passthrough", async () => {
    await USES.continue(responses(TRUSTED), "resp_elsewhere");
    await responses(TRUSTED).retrieve("resp_elsewhere", {}, { headers: { "x-dragoman-provider": "openai" } });
    expect(accounts()).toEqual(["first", "first"]);
  });

  test("may be a thread of Anthropic's", async () => {
    const say = (thread, key = KEY) =>
      anthropicClient(gateway, key).beta.messages.create({ ...HELLO.anthropic, model: "claude/claude-haiku", thread });
    const next = { type: "continue", previous_message_id: await bySecondAccount(() => say({ type: "create" })) };
    await expect(say(next, OTHER)).rejects.toMatchObject({ status: 404 });
    await say(next);
    expect(accounts()).toEqual(["second"]);
  });
});

describe("any other reference", () => {
  const user = (part) => ({ messages: [{ role: "user", content: [part] }] });
  const GOOGLE_FILE = "https://generativelanguage.googleapis.com/v1beta/files/abc";

  test.each([
    ["openai-responses", "smart", "prompt", { prompt: { id: "pmpt_1" } }],
    ["openai-responses", "reversed", "input.content.file_id", { input: user({ file_id: "f" }).messages }],
    ["anthropic", "smart", "messages.content.source.file_id", user({ type: "image", source: { file_id: "f" } })],
    ["gemini", "google/flash", "cachedContent", { ...HELLO.gemini, cached_content: "cachedContents/c" }],
    ["openai-chat", "google/flash", "image_url.url", user({ type: "image_url", image_url: { url: GOOGLE_FILE } })],
  ])("from %s to %s by %s needs passthrough, and does not fail over", async (dialect, model, field, body) => {
    const refused = await post(gateway, dialect, model, { body });
    expect([refused.status, await refused.text()]).toEqual([403, expect.stringContaining(field)]);
    expect((await post(gateway, dialect, model, { body, key: TRUSTED })).status).toBe(200);
    provider.answer = (call) => call.fail(500, "Broken");
    expect((await post(gateway, dialect, model, { body, key: TRUSTED })).status).toBe(502);
    // The failed call is retried at the same account.
    expect(accounts()).toEqual(["first", "first", "first"]);
  });

  test("is a bad request where no target could read it", async () => {
    const response = await post(gateway, "openai-responses", "google/flash", { body: { prompt: { id: "pmpt_1" } } });
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining("prompt")]);
  });

  test("to reasoning is taken out and reported, unless the key has passthrough", async () => {
    const body = {
      input: [
        { type: "reasoning", id: "rs_9", summary: [] },
        { role: "user", content: "hello" },
      ],
    };
    const response = await post(gateway, "openai-responses", "smart", { body });
    await post(gateway, "openai-responses", "smart", { body, key: TRUSTED });
    expect(response.headers.get("x-dragoman-adjusted")).toBe("input.reasoning");
    expect(provider.calls.map(({ text }) => text.includes("rs_9"))).toEqual([false, true]);
  });

  test("to a tool's own model obeys the key's list", async () => {
    const advised = (model) => {
      const body = { ...HELLO.anthropic, tools: [{ type: "advisor_20260301", name: "advisor", model }] };
      return post(gateway, "anthropic", "claude/claude-haiku", { body, key: OTHER });
    };
    expect([(await advised("claude-opus")).status, (await advised("claude-haiku")).status]).toEqual([403, 200]);
  });
});

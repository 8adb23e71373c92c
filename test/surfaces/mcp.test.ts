import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { KEY, providerConfig, startGateway } from "../support/gateway.ts";
import { geminiReply, LIMITED_KEY, mediaRig } from "../support/media.ts";

const rig = mediaRig();
const JPEG = Buffer.from([0xff, 0xd8, 0xff, 0xe0, 0, 0]).toString("base64");
const text = (text) => ({ type: "text", text });
const logOf = ({ _meta }, gateway = rig.gateway) => gateway.logOf({ headers: new Map(Object.entries(_meta)) });

describe.each([
  ["current", { pin: "2026-07-28" }, /^2026-/],
  ["2025", "legacy", /^2025-/],
])("a %s client", (era, mode, version) => {
  async function connect({ key = KEY, gateway = rig.gateway, headers = {} } = {}) {
    const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
    const requestInit = { headers: { authorization: `Bearer ${key}`, ...headers } };
    await client.connect(new StreamableHTTPClientTransport(new URL(`${gateway.url}/mcp/v1`), { requestInit }));
    onTestFinished(() => client.close());
    return client;
  }
  const use = async (name, input, options = {}) => (await connect(options)).callTool({ name, arguments: input });

  test("finds the tools, and no reason to hold a stream open", async () => {
    const client = await connect();
    expect(client.getNegotiatedProtocolVersion()).toMatch(version);
    expect(client.getServerCapabilities().tools).toEqual({ listChanged: false });
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toEqual(["chat", "list_models", "embed", "rerank", "generate_image"]);
  });

  test("chats with a model of any protocol, and the call is logged with its usage", async () => {
    rig.provider.answer = (call) => call.reply({ text: "Paris" });
    const history = [
      { role: "user", content: "Italy?" },
      { role: "assistant", content: "Rome" },
    ];
    const result = await use("chat", {
      model: "claude/claude-sonnet-4-5",
      system: "Be brief",
      history,
      prompt: "France?",
      max_tokens: 50,
    });
    expect(result).toMatchObject({
      content: [text("Paris")],
      _meta: { "x-dragoman-resolved-model": "claude/claude-sonnet-4-5" },
    });
    expect(rig.provider.calls[0].body).toMatchObject({
      max_tokens: 50,
      system: [{ text: "Be brief" }],
      messages: { length: 3 },
    });
    const line = await logOf(result);
    expect(line).toMatchObject({ endpoint: "mcp/chat", key: "tester", attempts: [{ outcome: "ok" }] });
    expect(line.usage.output).toBeGreaterThan(0);
  });

  test.each([
    ["gpt-5", "max_completion_tokens"],
    ["house-model", "max_tokens"],
  ])("limits %s by %s, and is told of an answer that was cut off", async (model, field) => {
    rig.provider.answer = (call) => call.json({ choices: [{ message: { content: "Once" }, finish_reason: "length" }] });
    const result = await use("chat", { model: `oa/${model}`, prompt: "A story", max_tokens: 1 });
    expect(result.content).toEqual([text("Once"), text(expect.stringMatching(/cut off/))]);
    expect(rig.provider.calls[0].body[field]).toBe(1);
  });

  test("sees a refusal as an error", async () => {
    rig.provider.answer = (call) => call.json({ choices: [{ message: { refusal: "No." }, finish_reason: "stop" }] });
    const result = await use("chat", { model: "allowed", prompt: "Hi" });
    expect(result).toMatchObject({ isError: true, content: [text("The model declined to answer. No.")] });
  });

  test("lists, and can use, only its key's models", async () => {
    rig.provider.answer = (call) => call.json({ data: [{ id: "house-model" }] });
    expect((await use("list_models", {}, { key: LIMITED_KEY })).structuredContent).toEqual({ models: ["allowed"] });
    const result = await use("chat", { model: "oa/house-model", prompt: "Hi" }, { key: LIMITED_KEY });
    expect(result).toMatchObject({ isError: true, content: [text(expect.stringMatching(/^forbidden/))] });
    expect(await logOf(result)).toMatchObject({ error: "forbidden", attempts: [] });
  });

  test("embeds, in the order of its texts", async () => {
    const data = [
      { index: 1, embedding: [0, 1] },
      { index: 0, embedding: [1, 0] },
    ];
    rig.provider.answer = (call) => call.json({ data, usage: { prompt_tokens: 4, total_tokens: 4 } });
    const result = await use("embed", { model: "oa/embedder", input: ["a", "b"], dimensions: 2 });
    expect(result.structuredContent).toEqual({
      embeddings: [
        [1, 0],
        [0, 1],
      ],
    });
    expect(JSON.parse(result.content[0].text)).toEqual(result.structuredContent);
    expect((await logOf(result)).usage.input).toBe(4);
  });

  test("reranks", async () => {
    const results = [{ index: 1, relevance_score: 0.9 }];
    rig.provider.answer = (call) => call.json({ results });
    const result = await use("rerank", { model: "oa/ranker", query: "cats", documents: ["dog", "cat"], top_n: 1 });
    expect(result.structuredContent).toEqual({ results });
    expect(rig.provider.calls).toMatchObject([{ path: "/v1/rerank", body: { model: "ranker", query: "cats" } }]);
  });

  test("gets an image under its real type, or its link", async () => {
    rig.provider.answer = (call) => call.json({ data: [{ b64_json: JPEG }, { url: "https://a.test/b.png" }] });
    const { content } = await use("generate_image", { model: "oa/painter", prompt: "a kite" });
    expect(content).toEqual([{ type: "image", data: JPEG, mimeType: "image/jpeg" }, text("https://a.test/b.png")]);
  });

  test("can be strict", async () => {
    const input = { model: "google/painter", prompt: "a kite", quality: "high" };
    const { content } = await use("generate_image", input, { headers: { "x-dragoman-strict": "true" } });
    expect(content[0].text).toMatch(/quality would be dropped/);
  });

  test("fails over unawares, and is told when to retry once nobody is left", async () => {
    rig.provider.answer = (call) =>
      call.dialect === "gemini"
        ? call.json(geminiReply([{ text: "Here" }]))
        : call.fail(429, `Slow down, ${call.secret}`, { "retry-after": "30" });
    const result = await use("chat", { model: `both-${era}`, prompt: "Hi" });
    expect(result).toMatchObject({ content: [text("Here")], _meta: { "x-dragoman-attempts": "2" } });
    const { isError, content } = await use("chat", { model: `oa/alone-${era}`, prompt: "Hi" });
    expect([isError, content[0].text]).toEqual([
      true,
      expect.stringMatching(/^rate_limited: Slow down, \[redacted\] Retry after \d+ s/),
    ]);
  });

  test.each([
    [{ model: "allowed" }, /prompt/],
    [{ model: "allowed", prompt: "Hi", fallbacks: ["other"] }, /additional properties/],
    [{ model: "nowhere", prompt: "Hi" }, /model_not_found/],
  ])("gets a tool error for %j", async (input, message) => {
    expect(await use("chat", input)).toMatchObject({ isError: true, content: [text(expect.stringMatching(message))] });
    expect(rig.provider.calls).toEqual([]);
  });

  const [A, B] = ["https://example.org/a", "https://example.org/b"];
  const annotations = [B, B].map((url) => ({ type: "url_citation", url_citation: { url } }));
  const images = [{ type: "image_url", image_url: { url: `data:image/jpeg;base64,${JPEG}` } }];
  test.each([
    ["annotations", {}, { content: "Noon", annotations }, [text("Noon"), text(`Sources:\n[1] ${B}`)]],
    [
      "citations",
      { citations: [A, B] },
      { content: "Noon[2]" },
      [text("Noon[2]"), text(`Sources:\n[1] ${A}\n[2] ${B}`)],
    ],
    ["images", {}, { content: null, images }, [{ type: "image", data: JPEG, mimeType: "image/jpeg" }]],
  ])("gets a chat answer's %s", async (_, beside, message, content) => {
    const choices = [{ index: 0, message: { role: "assistant", ...message }, finish_reason: "stop" }];
    rig.provider.answer = (call) => call.json({ ...beside, choices });
    const result = await use("chat", { model: "allowed", prompt: "Hi" });
    expect([result.isError, result.content]).toEqual([undefined, content]);
  });

  test("hears of progress while a model works, and the log waits for the end", async () => {
    const client = await connect();
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    onTestFinished(() => vi.useRealTimers());
    rig.provider.answer = () => vi.advanceTimersByTime(10_000);
    const heard = [];
    const onprogress = ({ progress }) => heard.push(progress) === 2 && rig.provider.calls[0].reply({ text: "At last" });
    const result = await client.callTool(
      { name: "chat", arguments: { model: "allowed", prompt: "Hi" } },
      { onprogress },
    );
    expect([heard, result.content]).toEqual([[5, 10], [text("At last")]]);
    expect((await logOf(result)).attempts).toMatchObject([{ outcome: "ok" }]);
  });

  test("that leaves ends the provider's call, which is still logged", async () => {
    const client = await connect();
    rig.provider.answer = () => client.close();
    const model = `oa/abandoned-${era}`;
    await expect(client.callTool({ name: "chat", arguments: { model, prompt: "Hi" } })).rejects.toThrow();
    const logged = expect.objectContaining({ requestedModel: model, error: "cancelled" });
    await vi.waitFor(() => expect(rig.gateway.logs).toContainEqual(logged), 10_000);
  });

  test("gets a tool error before the function's time is up", async () => {
    const gateway = await startGateway(
      { providers: { oa: providerConfig(rig.provider.url, "openai-chat") } },
      { timeoutMs: 600 },
    );
    onTestFinished(() => gateway.close());
    rig.provider.answer = () => {};
    const result = await use("chat", { model: "oa/slow", prompt: "Hi" }, { gateway });
    expect(result).toMatchObject({ isError: true, content: [text(expect.stringMatching(/^timeout/))] });
  });

  test("spends its key's budget", async () => {
    const gateway = await startGateway({
      providers: { oa: providerConfig(rig.provider.url, "openai-chat") },
      keys: { tester: { secret: KEY, limits: { monthlyBudget: 0.000001 } } },
    });
    onTestFinished(() => gateway.close());
    rig.provider.answer = (call) => call.reply({ text: "Hello" });
    const client = await connect({ gateway });
    const ask = () => client.callTool({ name: "chat", arguments: { model: "oa/gpt-5", prompt: "Hi" } });
    expect((await logOf(await ask(), gateway)).cost).toBeGreaterThan(0);
    expect(await ask()).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("monthly budget") }],
    });
    expect((await (await connect({ gateway })).listTools()).tools).toHaveLength(5);
  });

  test("cannot connect without a valid key", async () => {
    await expect(connect({ key: "wrong" })).rejects.toThrow(/401|not valid/);
  });
});

describe("on the wire", () => {
  const chat = (id) => ({
    jsonrpc: "2.0",
    id,
    method: "tools/call",
    params: { name: "chat", arguments: { model: "allowed", prompt: "Hi" } },
  });
  const send = (body, { method = "POST", headers = {} } = {}) =>
    fetch(`${rig.gateway.url}/mcp/v1`, {
      method,
      headers: {
        authorization: `Bearer ${KEY}`,
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
        ...headers,
      },
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });

  test.each([
    ["two tool calls", [chat(1), chat(2)], -32600],
    [
      "a call with its cancellation",
      [chat(1), { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 1 } }],
      -32600,
    ],
    ["broken JSON", '{"jsonrpc":', -32700],
  ])("%s is refused in JSON-RPC's terms", async (_, body, code) => {
    const response = await send(body);
    expect([response.status, (await response.json()).error.code, rig.provider.calls.length]).toEqual([400, code, 0]);
  });

  test("a batch with one tool call is served", async () => {
    rig.provider.answer = (call) => call.reply({ text: "Hello" });
    const answers = await (await send([{ jsonrpc: "2.0", id: 1, method: "tools/list" }, chat(2)])).text();
    expect(answers).toContain("list_models");
    expect(answers).toContain("Hello");
  });

  test("no idle stream keeps a function running", async () => {
    expect((await send(undefined, { method: "GET" })).status).toBe(405);
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const method = "subscriptions/listen";
    const headers = { "mcp-protocol-version": "2026-07-28", "mcp-method": method };
    const response = await send(
      { jsonrpc: "2.0", id: 1, method, params: { _meta, notifications: { toolsListChanged: true } } },
      { headers },
    );
    expect(await response.text()).toMatch(/"resultType":"complete"/);
  });
});

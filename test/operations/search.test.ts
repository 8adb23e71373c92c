import { afterAll, beforeEach, describe, expect, test, vi } from "vitest";
import { anthropicClient, application, geminiClient, HELLO, openaiClient, post } from "../support/clients.ts";
import { KEY, MODEL, providerConfig, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import {
  ASKS,
  ENGINE_KEY,
  findTides,
  GOSSIP,
  inOrder,
  objectsIn,
  searchFor,
  sourcesIn,
  startEngine,
  TIDES,
} from "../support/searching.ts";
import { DIALECTS, signatureOf } from "../support/wire.ts";

const OTHER = "other-gateway-key-0123456789abcdef";
const keyOf = (name) => `${name}-gateway-key-0123456789abcdef`;
const BUDGETS = { poor: 0.012, modest: 0.045, short: 0.005, penniless: 0.0001 };
const POOR = keyOf("poor");
const [provider, engine] = await Promise.all([startProvider(), startEngine()]);
const noSearch = { traits: { "*": { webSearch: false } } };
const gateway = await startGateway({
  providers: {
    ...Object.fromEntries(DIALECTS.map((name) => [name, providerConfig(provider.url, name, ["main"], noSearch)])),
    claude: providerConfig(provider.url, "anthropic"),
    openai: providerConfig(provider.url, "openai-responses", ["main"], { vendor: "openai" }),
  },
  models: Object.fromEntries(DIALECTS.map((name) => [name, [`${name}/${MODEL[name]}`]])),
  keys: {
    tester: { secret: KEY },
    other: { secret: OTHER },
    ...Object.fromEntries(
      Object.entries(BUDGETS).map(([name, dailyBudget]) => [name, { secret: keyOf(name), limits: { dailyBudget } }]),
    ),
  },
  search: engine.settings,
});
afterAll(() => Promise.all([gateway.close(), provider.close(), engine.close()]));

const SEARCH = { calls: [searchFor("tide times")] };
const LINK = `[the tables](${TIDES.url})`;
const ANSWER = { text: `At noon, say ${LINK}.` };

beforeEach(() => {
  provider.calls.length = engine.calls.length = 0;
  provider.answer = inOrder(SEARCH, ANSWER);
  engine.answer = findTides;
});

async function ask(client, body = {}, { model = "openai-chat", ...options } = {}) {
  const response = await post(gateway, client, model, {
    body: { ...HELLO[client], ...ASKS[client], ...body },
    ...options,
  });
  return { response, text: await response.text() };
}
const claudeTool = (options) => ({ tools: [{ ...ASKS.anthropic.tools[0], ...options }] });
const errorsIn = (text) => objectsIn(text).flatMap(({ error_code }) => error_code ?? []);
const pairs = DIALECTS.flatMap((client) => DIALECTS.map((target) => [client, target]));

describe.each([false, true])("streamed: %s", (stream) => {
  test.each(pairs)("a %s client searches through %s, whose reasoning survives the round", async (client, model) => {
    provider.answer = inOrder({ reasoning: "Look it up.", ...SEARCH }, ANSWER);
    const { text } = await ask(client, {}, { model, stream });
    expect(sourcesIn(client, text)).toContain(TIDES.url);
    expect(text).not.toMatch(/"tool_use"|"function_call"|"functionCall"|"tool_calls"|"error":\{/);
    expect(engine.calls.map(({ body, secret }) => [body.query, secret])).toEqual([["tide times", ENGINE_KEY]]);
    expect(provider.calls).toHaveLength(2);
    expect(provider.calls[1].text).toContain(TIDES.content);
    expect(provider.calls[1].text).toContain(model === "openai-chat" ? "Look it up." : signatureOf(model));
  });

  describe.each([
    [
      "after a search",
      [
        { reasoning: "First.", ...SEARCH },
        { reasoning: "Then.", calls: [{ name: "log", input: {} }] },
      ],
    ],
    ["beside a search", [{ reasoning: "Both.", calls: [searchFor("tide times"), { name: "log", input: {} }] }]],
  ])("a client's own call %s", (_, turns) => {
    test.each(pairs)("from %s to %s goes on with the results and the reasoning", async (client, model) => {
      provider.answer = inOrder(...turns, ANSWER);
      const app = application(client, gateway, { model, stream, tools: [{ name: "log", schema: { type: "object" } }] });
      const turn = await withSearchTool(client, () => app.say("hello"));
      expect(turn.calls.map(({ name }) => name)).toEqual(["log"]);
      expect((await withSearchTool(client, () => app.answer(turn))).text).toBe(ANSWER.text);

      const { text } = provider.calls.at(-1);
      expect(text).toContain(TIDES.content);
      expect(text).toContain("result of log");
      expect(text).not.toMatch(/No result was recorded|skip_thought|_dgm[^r]/);
      if (model !== "openai-chat") expect(text.split(signatureOf(model))).toHaveLength(turns.length + 1);
      expect(engine.calls).toHaveLength(1);
    });
  });

  test("Anthropic's SDK gets its blocks, a citation and the count", async () => {
    const api = anthropicClient(gateway).messages;
    const body = { model: "openai-chat", ...HELLO.anthropic, ...ASKS.anthropic };
    const { content, usage, stop_reason } = await (stream ? api.stream(body).finalMessage() : api.create(body));
    expect(content[0]).toMatchObject({ type: "server_tool_use", name: "web_search", input: { query: "tide times" } });
    expect(content[1]).toMatchObject({
      tool_use_id: content[0].id,
      content: [{ url: TIDES.url }, { url: GOSSIP.url }],
    });
    expect(content.flatMap(({ citations }) => citations ?? [])).toMatchObject([
      { url: TIDES.url, cited_text: TIDES.content },
    ]);
    expect(usage).toMatchObject({ input_tokens: 22, output_tokens: 18, server_tool_use: { web_search_requests: 1 } });
    expect(stop_reason).toBe("end_turn");
  });

  test("OpenAI's SDK gets the item, and a citation that spans the link", async () => {
    const api = openaiClient(gateway).responses;
    const body = { model: "openai-chat", input: "hello", ...ASKS["openai-responses"] };
    const { output } = await (stream ? api.stream(body).finalResponse() : api.create(body));
    expect(output[0]).toMatchObject({ type: "web_search_call", status: "completed", action: { query: "tide times" } });
    const [{ text, annotations }] = output[1].content;
    expect(annotations.map((one) => text.slice(one.start_index, one.end_index))).toEqual([LINK]);
  });
});

/** Adds the client's search tool to what its SDK sends. */
async function withSearchTool(client, send) {
  const { fetch } = globalThis;
  vi.stubGlobal("fetch", (url, init) => {
    const body = JSON.parse(init.body);
    const tools = [...body.tools, ...(ASKS[client].tools ?? [])];
    return fetch(url, { ...init, body: JSON.stringify({ ...body, ...ASKS[client], tools }) });
  });
  return send().finally(vi.unstubAllGlobals);
}

test("the text before a search reaches the client while the search runs", async () => {
  const searching = Promise.withResolvers();
  provider.answer = inOrder({ text: "One moment.", ...SEARCH }, ANSWER);
  engine.answer = (call) => searching.promise.then(() => findTides(call));
  const body = { model: "openai-chat", ...HELLO["openai-chat"], ...ASKS["openai-chat"] };
  const stream = openaiClient(gateway).chat.completions.stream(body);
  stream.on("content", (_, soFar) => soFar === "One moment." && searching.resolve());
  expect(await stream.finalContent()).toBe(`One moment.\n\n${ANSWER.text}`);
});

test("a Gemini client gets the queries and supports", async () => {
  const request = { model: "openai-chat", contents: "hello", config: ASKS.gemini };
  const { candidates } = await geminiClient(gateway).models.generateContent(request);
  expect(candidates[0].groundingMetadata).toMatchObject({
    webSearchQueries: ["tide times"],
    groundingSupports: [{ segment: { text: LINK }, groundingChunkIndices: [0] }],
  });
});

test("a Chat client gets the sources of an answer that links to none", async () => {
  provider.answer = inOrder(SEARCH, { text: "At noon." });
  expect(sourcesIn("openai-chat", (await ask("openai-chat")).text)).toEqual([TIDES.url, GOSSIP.url]);
});

test("words before a search stay out of a JSON answer", async () => {
  provider.answer = inOrder({ text: "Let me look.", ...SEARCH }, { text: '{"at":"noon"}' });
  const { text } = await ask("openai-chat", { response_format: { type: "json_object" } });
  expect(JSON.parse(text).choices[0].message.content).toBe('{"at":"noon"}');
});

test("a request whose model does not search makes one call, and one that does pays for each call and search", async () => {
  provider.answer = inOrder({ text: "Hello." });
  const plain = await gateway.logOf((await ask("openai-responses")).response);
  expect([provider.calls.length, engine.calls.length, plain.cost]).toEqual([1, 0, 0]);
  provider.answer = inOrder(SEARCH, ANSWER);
  const searched = await gateway.logOf((await ask("openai-responses")).response);
  expect(searched.cost).toBeCloseTo(0.008);
  expect(searched.usage.input).toBe(2 * plain.usage.input);
});

test("a budget that is spent meanwhile refuses the next round, and the first is billed", async () => {
  engine.answer = async (call) => {
    engine.answer = findTides;
    provider.answer = inOrder({ calls: [searchFor("ebb"), searchFor("flood")] }, ANSWER);
    await gateway.logOf((await ask("anthropic", {}, { model: "anthropic", key: POOR })).response);
    findTides(call);
  };
  const { response } = await ask("anthropic", {}, { model: "anthropic", key: POOR });
  expect([response.status, provider.calls.length]).toEqual([429, 2]);
  expect((await gateway.logOf(response)).cost).toBeGreaterThan(0.008);
});

describe("a turn's own rounds and fees count against its budget", () => {
  const askAs = (name) => ask("anthropic", {}, { model: "anthropic", key: keyOf(name) });

  test("so a model that would search on has to answer in time", async () => {
    provider.answer = (call) => call.reply(call.body.tool_choice?.type === "none" ? ANSWER : SEARCH);
    const { response, text } = await askAs("modest");
    expect([JSON.parse(text).stop_reason, engine.calls.length]).toEqual(["end_turn", 4]);
    expect(response.headers.get("x-dragoman-adjusted")).toContain("tools.web_search");
    expect((await gateway.logOf(response)).cost).toBeLessThan(BUDGETS.modest);
  });

  test.each([
    ["short", 1],
    ["penniless", 0],
  ])("and nothing is bought once it is spent: %s", async (name, searches) => {
    const { response, text } = await askAs(name);
    expect([response.status, provider.calls.length, engine.calls.length]).toEqual([429, 1, searches]);
    expect(text).toContain("daily budget");
  });
});

describe("limits", () => {
  test.each([
    ["anthropic", claudeTool({ allowed_domains: ["example.org"] }), [TIDES]],
    ["anthropic", claudeTool({ blocked_domains: ["example.com"] }), [TIDES]],
    ["anthropic", claudeTool({ allowed_domains: ["example.com/sea", "example.org/tide"] }), [GOSSIP]],
    ["anthropic", claudeTool({ allowed_domains: ["ample.org"] }), []],
    ["openai-responses", { tools: [{ type: "web_search", filters: { allowed_domains: ["example.com"] } }] }, [GOSSIP]],
    ["gemini", { tools: [{ google_search: { exclude_domains: ["example.org"] } }] }, [GOSSIP]],
  ])("a filter holds although the engine ignores it: %s %j", async (client, body, kept) => {
    provider.answer = inOrder(SEARCH, { text: "Done." });
    expect(sourcesIn(client, (await ask(client, body)).text)).toEqual(kept.map(({ url }) => url));
    for (const page of [TIDES, GOSSIP]) expect(provider.calls[1].text.includes(page.content)).toBe(kept.includes(page));
  });

  test("past max_uses the model is told, and then has to answer", async () => {
    provider.answer = inOrder({ calls: ["a", "b", "c"].map(searchFor) }, ANSWER);
    const { text } = await ask("anthropic", claudeTool({ max_uses: 2 }));
    expect([engine.calls.length, errorsIn(text)]).toEqual([2, ["max_uses_exceeded"]]);
    expect(provider.calls[1].body.tool_choice).toBe("none");
  });

  test("a model that never stops searching is cut off, and each round extends the one before", async () => {
    provider.answer = inOrder(SEARCH);
    const { text } = await ask("anthropic");
    expect([provider.calls.length, engine.calls.length, JSON.parse(text).stop_reason]).toEqual([10, 9, "max_tokens"]);
    const [earlier, later] = provider.calls.slice(2).map(({ body }) => body.messages);
    expect(later.slice(0, -2)).toEqual(earlier);
  });

  test("a search is forced only once, and a client's function keeps its name", async () => {
    const tools = [{ type: "web_search" }, { type: "function", name: "web_search", parameters: {} }];
    await ask("openai-responses", { tools: tools.slice(0, 1), tool_choice: { type: "web_search_preview" } });
    expect(provider.calls.map(({ body }) => body.tool_choice)).toEqual(["required", "auto"]);
    provider.calls.length = 0;
    provider.answer = inOrder({ calls: [{ ...searchFor("tides"), name: "gateway_web_search" }] }, ANSWER);
    await ask("openai-responses", { tools, tool_choice: "required" });
    expect(provider.calls.map(({ body }) => body.tool_choice)).toEqual(["required", "auto"]);
    expect(provider.calls[0].body.tools.map((tool) => tool.function.name)).toEqual([
      "gateway_web_search",
      "web_search",
    ]);
  });

  test("results are few and short, and only web pages", async () => {
    const long = { ...TIDES, title: "t".repeat(9000), content: "c".repeat(9000) };
    engine.answer = (call) => call.json({ results: [{ url: "javascript:void(0)" }, ...Array(50).fill(long)] });
    await ask("anthropic");
    expect(provider.calls[1].text.length).toBeLessThan(16_000);
    expect(provider.calls[1].text).not.toContain("javascript");
  });

  test("a malformed option is the client's fault", async () => {
    const { response, text } = await ask("anthropic", claudeTool({ allowed_domains: "example.org" }));
    expect([response.status, provider.calls.length]).toEqual([400, 0]);
    expect(text).toContain("tools.web_search.allowed_domains");
  });
});

test.each([
  ["unavailable", (call) => call.json({ detail: `bad key ${ENGINE_KEY}` }, 401)],
  ["too_many_requests", (call) => call.json({}, 429)],
  ["unavailable", (call) => call.open().end("<html>")],
  ["unavailable", (call) => call.response.destroy()],
])("a failed search is told to the model as %s, costs nothing, and shows no key", async (code, answer) => {
  engine.answer = answer;
  const { response, text } = await ask("anthropic");
  expect([response.status, errorsIn(text)]).toEqual([200, [code]]);
  expect(provider.calls[1].text).toContain(`The search failed: ${code}`);
  const line = await gateway.logOf(response);
  expect(line.cost).toBe(0);
  expect(JSON.stringify([line, text, provider.calls[1].text])).not.toContain(ENGINE_KEY);
});

describe("a history with the gateway's searches", () => {
  const more = { role: "user", content: "more" };

  test.each([true, false])("reaches Anthropic as text, in passthrough: %s", async (passes) => {
    const { content } = JSON.parse((await ask("anthropic")).text);
    const messages = [...HELLO.anthropic.messages, { role: "assistant", content }, more];
    const body = passes ? { messages } : { messages, tools: undefined };
    await ask("anthropic", body, { model: passes ? `claude/${MODEL.anthropic}` : "gemini" });
    const { text } = provider.calls.at(-1);
    expect(text).not.toMatch(/server_tool_use|web_search_tool_result|dgm/);
    for (const kept of ["tide times", TIDES.url, TIDES.content]) expect(text).toContain(kept);
    expect(text.includes("web_search_20250305")).toBe(passes);
  });

  test("extends the last round's prompt", async () => {
    provider.answer = inOrder({ text: "Wait.", calls: ["a", "b"].map(searchFor) }, SEARCH, ANSWER);
    const { content } = JSON.parse((await ask("anthropic")).text);
    await ask("anthropic", { messages: [...HELLO.anthropic.messages, { role: "assistant", content }, more] });
    const [lastRound, nextTurn] = provider.calls.slice(2).map(({ body }) => body.messages);
    expect(nextTurn.slice(0, -2)).toEqual(lastRound);
  });

  test.each(["openai-chat", "openai/gpt-5", `claude/${MODEL.anthropic}`])(
    "of which Codex keeps the id has its results at %s",
    async (model) => {
      const { output } = JSON.parse((await ask("openai-responses", { store: false })).text);
      const [{ id, type, status, action }, message] = output;
      const input = [more, { id, type, status, action: { type: "search", query: action.query } }, message, more];
      await ask("openai-responses", { input, store: false }, { model });
      expect(provider.calls.at(-1).text).toContain(TIDES.content);
      expect(provider.calls.at(-1).text).not.toMatch(/"web_search_call"|dgm/);
      await ask("openai-responses", { input, store: false }, { model, key: OTHER });
      expect(provider.calls.at(-1).text).not.toContain(TIDES.content);
    },
  );

  test("is stored, and can be referred to", async () => {
    const { id, output } = JSON.parse((await ask("openai-responses")).text);
    const references = output.map((item) => ({ type: "item_reference", id: item.id }));
    for (const body of [{ previous_response_id: id }, { input: [more, ...references, more] }]) {
      const { response } = await ask("openai-responses", body, { model: "openai/gpt-5" });
      expect(response.status).toBe(200);
      expect(provider.calls.at(-1).text).toContain(TIDES.content);
      expect(provider.calls.at(-1).text).not.toContain('"web_search_call"');
    }
  });
});

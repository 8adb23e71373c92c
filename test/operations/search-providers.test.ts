import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { validate } from "../../lib/config/validate.ts";
import { HELLO, post } from "../support/clients.ts";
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
import { DIALECTS } from "../support/wire.ts";

const [provider, engine] = await Promise.all([startProvider(), startEngine()]);
const at = (dialect, settings = {}) => providerConfig(provider.url, dialect, ["main"], settings);
const CLAUDE = `claude/${MODEL.anthropic}`;
const config = {
  providers: {
    claude: at("anthropic"),
    flaky: at("anthropic"),
    google: at("gemini"),
    house: at("openai-chat"),
    compatible: at("anthropic"),
    openai: at("openai-responses", { vendor: "openai", protocol: undefined }),
    router: at("openai-chat", { vendor: "openrouter" }),
    perplexity: at("openai-responses", { vendor: "perplexity" }),
  },
  models: {
    claude: [CLAUDE],
    newest: ["claude/claude-opus-5"],
    google: [`google/${MODEL.gemini}`],
    gpt: ["openai/gpt-5"],
    "gpt-search": ["openai/gpt-5-search-api"],
    router: ["router/meta/llama-4"],
    perplexity: ["perplexity/perplexity/sonar"],
    house: ["house/house-model"],
    mixed: [`flaky/${MODEL.anthropic}`, "house/house-model"],
    "house-first": ["house/house-model", CLAUDE],
  },
};
const gateway = await startGateway(config);
afterAll(() => Promise.all([gateway.close(), provider.close(), engine.close()]));

const { url, title } = TIDES;
const TEXT = "At noon.";
const sse = (value) => `event: ${value.type}\ndata: ${JSON.stringify(value)}\n\n`;
const span = { url, title, start_index: 0, end_index: TEXT.length };

/** A reply after a search of the provider's own. */
function searched(call) {
  const [whole] = call.stream ? [] : call.pieces({ text: TEXT }).map((piece) => JSON.parse(piece));
  const pieces = call.pieces({ text: TEXT });
  if (call.dialect === "anthropic") {
    const use = { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "tides" } };
    const content = [{ type: "web_search_result", url, title, encrypted_content: "sealed" }];
    const result = { type: "web_search_tool_result", tool_use_id: use.id, content };
    const citations = [{ type: "web_search_result_location", url, title, cited_text: "Noon" }];
    if (whole) return call.json({ ...whole, content: [use, result, { ...whole.content[0], citations }] });
    const events = [
      { type: "content_block_start", index: 8, content_block: { ...use, input: {} } },
      { type: "content_block_delta", index: 8, delta: { type: "input_json_delta", partial_json: '{"query":"tides"}' } },
      { type: "content_block_stop", index: 8 },
      { type: "content_block_start", index: 9, content_block: result },
      { type: "content_block_stop", index: 9 },
    ];
    return call.open().end(pieces.toSpliced(1, 0, ...events.map(sse)).join(""));
  }
  if (call.dialect === "openai-responses") {
    const item = call.body.model.includes("sonar")
      ? { type: "search_results", queries: ["tides"], results: [{ url, title, snippet: "Noon" }] }
      : { type: "web_search_call", id: "ws_1", action: { type: "search", query: "tides", sources: [{ url }] } };
    if (whole) return call.json({ ...whole, output: [item, ...whole.output] });
    return call
      .open()
      .end(pieces.toSpliced(1, 0, sse({ type: "response.output_item.done", output_index: 9, item })).join(""));
  }
  const groundingMetadata = {
    webSearchQueries: ["tides"],
    groundingChunks: [{ web: { uri: url, title } }],
    groundingSupports: [{ segment: { endIndex: TEXT.length }, groundingChunkIndices: [0] }],
  };
  const [mark, members] =
    call.dialect === "gemini"
      ? ['"finishReason"', { groundingMetadata }]
      : ['"role"', { annotations: [{ type: "url_citation", url_citation: span }] }];
  return call.open().end(pieces.join("").replace(mark, `${JSON.stringify(members).slice(1, -1)},${mark}`));
}

beforeEach(() => {
  provider.calls.length = engine.calls.length = 0;
  provider.answer = searched;
  engine.answer = findTides;
});

async function ask(client, model, body = {}, stream = false) {
  const response = await post(gateway, client, model, { body: { ...HELLO[client], ...ASKS[client], ...body }, stream });
  const adjusted = response.headers.get("x-dragoman-adjusted");
  return { response, status: response.status, adjusted, text: await response.text(), sent: provider.calls[0]?.body };
}
const claudeTool = (options) => ({ tools: [{ ...ASKS.anthropic.tools[0], ...options }] });
const CODEX = {
  tools: [
    { type: "function", name: "shell" },
    { type: "web_search", external_web_access: false },
  ],
};

async function standalone(body) {
  const headers = { authorization: `Bearer ${KEY}` };
  const response = await fetch(`${gateway.url}/openai/v1/alpha/search`, {
    method: "POST",
    headers,
    body: JSON.stringify(body),
  });
  return { response, status: response.status, ...(await response.json()) };
}
const TIDE_QUERY = { search_query: [{ q: "tides" }] };

describe("with no search configured", () => {
  const HOSTS = [
    ["claude", "anthropic", '"web_search_20250305"'],
    ["google", "gemini", '"googleSearch"'],
    ["gpt", "openai-responses", '{"type":"web_search"}'],
    ["gpt-search", "openai-chat", '"web_search_options"'],
    ["router", "", '"openrouter:web_search"'],
    ["perplexity", "openai-responses", '{"type":"web_search"}'],
  ];
  const cases = HOSTS.flatMap(([model, own, tool]) =>
    DIALECTS.filter((client) => client !== own).map((client) => [client, model, tool]),
  );

  describe.each([false, true])("streamed: %s", (stream) => {
    test.each(cases)("a %s client gets the search of %s", async (client, model, tool) => {
      const { text } = await ask(client, model, {}, stream);
      expect(provider.calls.map((call) => call.text.includes(tool))).toEqual([true]);
      expect(sourcesIn(client, text)).toEqual([url]);
      const tellsQuery = client !== "openai-chat" && provider.calls[0].dialect !== "openai-chat";
      expect(/\\?"tides\\?"/.test(text)).toBe(tellsQuery);
    });
  });

  const use = (id) => ({ type: "server_tool_use", id, name: "web_search", input: { query: `about ${id}` } });
  const found = (tool_use_id) => ({
    type: "web_search_tool_result",
    tool_use_id,
    content: [{ type: "web_search_result", url, title, encrypted_content: "sealed" }],
  });
  const PAUSED = [{ type: "thinking", thinking: "Hm.", signature: "signed" }, use("a"), found("a"), use("b")];
  function eventsOf({ input, thinking, signature, text, ...block }, index) {
    const deltas = Object.entries({ thinking, signature, text }).flatMap(([name, value]) =>
      value ? { type: `${name}_delta`, [name]: value } : [],
    );
    if (input) deltas.push({ type: "input_json_delta", partial_json: JSON.stringify(input) });
    return [
      { type: "content_block_start", index, content_block: block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ];
  }
  const says = (content, stop_reason) => (call) => {
    const usage = { input_tokens: 10, output_tokens: 5 };
    if (!call.stream) return call.json({ content, stop_reason, usage });
    const ending = [{ type: "message_delta", delta: { stop_reason }, usage }, { type: "message_stop" }];
    call
      .open()
      .end([{ type: "message_start", message: {} }, ...content.flatMap(eventsOf), ...ending].map(sse).join(""));
  };

  describe.each([false, true])("a turn that Anthropic pauses (streamed: %s)", (stream) => {
    test.each(["openai-responses", "openai-chat", "gemini"])("goes on for a %s client", async (client) => {
      provider.answer = inOrder(
        says(PAUSED, "pause_turn"),
        says([found("b"), { type: "text", text: TEXT }], "end_turn"),
      );
      const { text, response } = await ask(client, "newest", {}, stream);
      const [first, second] = provider.calls.map(({ body }) => body);
      expect(second).toMatchObject({ tools: first.tools, messages: [{ role: "user" }, { content: PAUSED }] });
      expect(second.thinking).toEqual(first.thinking);
      expect(text).toContain(TEXT);
      expect(text).not.toMatch(/"length"|MAX_TOKENS|"incomplete"|sealed/);
      if (client !== "openai-chat") expect(text).toContain("about b");
      expect((await gateway.logOf(response)).usage.output).toBe(10);
    });
  });

  test("a turn that is always paused keeps its limit, and is cut off in the end", async () => {
    provider.answer = says(PAUSED, "pause_turn");
    const { text } = await ask("openai-responses", "newest", { max_tool_calls: 3, reasoning: { effort: "high" } });
    expect(provider.calls.map(({ body }) => body.tools[0].max_uses)).toEqual([3, 2, 1, 1, 1, 1, 1, 1, 1, 1]);
    expect(provider.calls[1].body.thinking).toEqual(provider.calls[0].body.thinking);
    expect(JSON.parse(text).status).toBe("incomplete");
  });

  test("a whole reply ends in its answer, wherever the provider puts its sources", async () => {
    const { content } = JSON.parse((await ask("anthropic", "google")).text);
    expect(content.map(({ type }) => type)).toEqual(["server_tool_use", "web_search_tool_result", "text"]);
  });

  test("options are mapped, and those that a provider lacks are reported", async () => {
    const user_location = { type: "approximate", city: "Brest" };
    const body = claudeTool({ allowed_domains: ["example.org"], max_uses: 3, user_location });
    expect((await ask("anthropic", "gpt", body)).sent).toMatchObject({
      tools: [{ type: "web_search", filters: { allowed_domains: ["example.org"] }, user_location }],
      max_tool_calls: 3,
      include: expect.arrayContaining(["web_search_call.action.sources"]),
    });
    expect((await ask("anthropic", "google", claudeTool({ max_uses: 3, user_location }))).adjusted).toMatch(
      /max_uses.*user_location/,
    );
  });

  test.each([
    ["house", {}],
    ["google", { allowed_domains: ["example.org"] }],
    ["gpt", { blocked_domains: ["example.org"] }],
  ])("a request that %s cannot serve is refused, naming the setting", async (model, options) => {
    const { status, text } = await ask("anthropic", model, claudeTool(options));
    expect([status, provider.calls.length]).toEqual([400, 0]);
    expect(text).toContain("`search:`");
  });

  test("a target without a search is skipped for one that has it", async () => {
    await ask("gemini", "house-first");
    expect(provider.calls.map(({ dialect }) => dialect)).toEqual(["anthropic"]);
  });

  test.each(["house", "google"])("Codex goes on without its search at %s", async (model) => {
    provider.answer = inOrder({ text: "ok" });
    const { status, adjusted } = await ask("openai-responses", model, CODEX);
    expect([status, adjusted]).toEqual([200, "tools.web_search"]);
    expect(provider.calls[0].text).not.toMatch(/search/i);
  });

  test("Codex goes on where the provider's search is turned off", async () => {
    provider.answer = inOrder((call) => call.fail(400, "Web search is not enabled for this organization."), {
      text: "ok",
    });
    expect((await ask("openai-responses", "claude", CODEX)).status).toBe(200);
    expect(provider.calls.at(-1).text).not.toMatch(/search/i);
  });

  test("alpha/search uses the model's own search, or names the setting", async () => {
    expect((await standalone({ model: "google", commands: TIDE_QUERY })).output).toContain(url);
    expect((await standalone({ model: "house", commands: TIDE_QUERY })).error.message).toContain("`search:`");
  });
});

describe("with an engine", () => {
  const use = (search) => gateway.apply({ ...config, search });
  const searchOnce = () => inOrder({ calls: [searchFor("tides")] }, { text: TEXT });

  test("the same protocol keeps its bytes, both ways", async () => {
    await use(engine.settings);
    const body = `{"model":"${CLAUDE}", "max_tokens":9,"messages":[], "tools":[{"type":"web_search_20260209","name":"web_search"}]}`;
    const text = await (await post(gateway, "anthropic", CLAUDE, { body })).text();
    expect(provider.calls[0].text).toBe(body.replace("claude/", ""));
    expect(text).toContain('"encrypted_content":"sealed"');
  });

  test.each([
    ["a server that only speaks the protocol", "compatible/glm-5", {}],
    ["a limit that the provider lacks", "google", { max_uses: 2 }],
    ["a filter that the provider lacks", "gpt", { blocked_domains: ["example.com"] }],
  ])("the gateway searches for %s", async (_, model, options) => {
    provider.answer = searchOnce();
    expect(sourcesIn("anthropic", (await ask("anthropic", model, claudeTool(options))).text)).toContain(url);
    expect(engine.calls).toHaveLength(1);
  });

  test("an alias fails over from a provider's search to the gateway's, and back", async () => {
    provider.answer = inOrder((call) => call.fail(500, "down"), { calls: [searchFor("tides")] }, { text: TEXT });
    expect(sourcesIn("anthropic", (await ask("anthropic", "mixed", {}, true)).text)).toContain(GOSSIP.url);
    provider.answer = inOrder((call) => call.fail(500, "down"), searched);
    expect((await ask("anthropic", "house-first")).text).toContain('"encrypted_content":"sealed"');
  });

  test("a later round that fails over keeps its results", async () => {
    await gateway.apply({ ...config, models: { two: ["house/other-model", CLAUDE] }, search: engine.settings });
    provider.answer = inOrder({ calls: [searchFor("tides")] }, (call) => call.fail(500, "down"), { text: TEXT });
    expect((await ask("anthropic", "two")).text).toContain(TEXT);
    expect(provider.calls[2].dialect).toBe("anthropic");
    expect(provider.calls[2].text).toContain(TIDES.content);
  });

  const { content } = TIDES;
  test.each([
    [
      "brave",
      { web: { results: [{ url, title, description: content }] } },
      "GET /res/v1/web/search",
      "x-subscription-token",
      0.005,
      /tides\+site%3Aexample.org.*freshness=pw/,
    ],
    [
      "tavily",
      { results: [TIDES] },
      "POST /search",
      "authorization",
      0.008,
      /"include_domains":\["example.org"\],"time_range":"week"/,
    ],
    [
      "exa",
      { results: [{ url, title, highlights: [content] }], costDollars: { total: 0.006 } },
      "POST /search",
      "x-api-key",
      0.006,
      /"includeDomains":\["example.org"\],"startPublishedDate":"/,
    ],
    ["searxng", { results: [TIDES, GOSSIP] }, "GET /search", "authorization", 0, /format=json&time_range=week/],
  ])("alpha/search runs on %s", async (name, reply, line, header, cost, asked) => {
    await use({ ...engine.settings, engine: name });
    engine.answer = (call) => call.json(reply);
    const commands = { search_query: [{ q: "tides", recency: 3, domains: ["example.org"] }], open: [{ ref_id: url }] };
    const { output, response } = await standalone({ model: "house", commands });
    const [call] = engine.calls;
    expect([`${call.method} ${call.path}`, call.headers[header].endsWith(ENGINE_KEY)]).toEqual([line, true]);
    expect(`${call.query}${call.text}`).toMatch(asked);
    expect(output).toMatch(/High water.*not open/s);
    expect(output).not.toContain(GOSSIP.url);
    expect((await gateway.logOf(response)).cost).toBe(cost);
  });

  const within = (allowed_domains, blocked_domains) =>
    standalone({ model: "house", commands: TIDE_QUERY, settings: { filters: { allowed_domains, blocked_domains } } });

  test("Brave gets a filter as plain operators, or as ranking rules if it is long", async () => {
    await use({ ...engine.settings, engine: "brave" });
    const hosts = [..."abcdef"].map((name) => `${name}.org`);
    await within(["https://a.org/docs/*", "*.b.org"], ["c.org/*/ads", "d.org"]);
    await within([...hosts, "g.org,boost=9"]);
    await within(undefined, [...hosts, "g.org/ads"]);
    expect(engine.calls.map(({ query }) => [query.get("q"), query.get("goggles")?.split("\n")])).toEqual([
      ["tides site:a.org/docs OR site:b.org -site:d.org", undefined],
      ["tides", ["$discard", ...hosts.map((host) => `$site=${host}`)]],
      ["tides", hosts.map((host) => `$discard,site=${host}`)],
    ]);
  });

  test.each([
    [[["google", "CAPTCHA"]], "The search failed"],
    [[], "no results"],
  ])(
    "an empty reply of SearXNG's is a failure if its engines did not answer: %j",
    async (unresponsive_engines, told) => {
      await use({ ...engine.settings, engine: "searxng" });
      engine.answer = (call) => call.json({ results: [], unresponsive_engines });
      expect((await within()).output).toContain(told);
    },
  );

  test("a borrowed model that has not searched is a failure, and not an empty web", async () => {
    await use({ model: "google" });
    provider.answer = inOrder({ text: "From memory: noon." });
    expect((await within()).output).toContain("The search failed");
  });

  test("the operator's price replaces the list price", async () => {
    await use({ ...engine.settings, price: 0.5 });
    expect((await gateway.logOf((await standalone({ model: "house", commands: TIDE_QUERY })).response)).cost).toBe(0.5);
  });

  test("another model's search is borrowed and billed, whichever models the key may use", async () => {
    await gateway.apply({
      ...config,
      search: { model: "google" },
      keys: { tester: { secret: KEY, models: ["router2/*"] } },
      providers: { ...config.providers, router2: at("openai-chat") },
    });
    provider.answer = inOrder({ calls: [searchFor("tides")] }, searched, { text: "Noon." });
    const { text, response } = await ask("anthropic", "router2/plain");
    expect(provider.calls.map(({ dialect }) => dialect)).toEqual(["openai-chat", "gemini", "openai-chat"]);
    expect(provider.calls[2].text).toContain(TEXT);
    expect(objectsIn(text).find(({ type }) => type === "web_search_result")).toMatchObject({ url, title });
    expect((await gateway.logOf(response)).cost).toBeGreaterThan(0.014);
  });
});

test.each([
  [{}, "needs an `engine` or a `model`"],
  [{ engine: "brave" }, "needs the engine's `apiKey`"],
  [{ engine: "searxng" }, "needs the `baseUrl`"],
  [{ engine: "exa", apiKey: "secret", model: "claude" }, "nothing beside a `model`"],
  [{ engine: "bing", apiKey: "secret" }, "search.engine"],
])("the setting %j is refused", (search, problem) => {
  expect(() => validate({ ...config, search })).toThrow(problem);
});

test.each([
  ["gogle/gemini", 'search.model: there is no provider "gogle"'],
  ["finder", "search.model: must be provider/model or an alias"],
])("a configuration whose search model is %s is refused", (model, message) => {
  const providers = { google: { vendor: "gemini" } };
  expect(() => validate({ providers, search: { model } })).toThrow(message);
  expect(() => validate({ providers, search: { model: "google/gemini" } })).not.toThrow();
});

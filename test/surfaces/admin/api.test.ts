import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadConfigFile } from "../../../lib/config/load.ts";
import { ADMIN_TOKEN, KEY, MODEL, providerConfig, secretOf, startGateway } from "../../support/gateway.ts";
import { startProvider } from "../../support/provider.ts";

const OTHER_KEY = "another-gateway-key-0123456789";
const HELLO = { model: "smart", messages: [{ role: "user", content: "Hello" }] };

/** The tests run side by side, each on its own gateway. */
async function start({ onTestFinished }, configure = () => ({})) {
  const provider = await startProvider();
  const config = {
    providers: { claude: providerConfig(provider.url, "anthropic") },
    models: { smart: [`claude/${MODEL.anthropic}`] },
    keys: { tester: { secret: KEY } },
    ...configure(provider.url),
  };
  const gateway = await startGateway(config);
  onTestFinished(() => Promise.all([provider.close(), gateway.close()]));
  async function post(method, path, body, headers) {
    const response = await fetch(gateway.url + path, { method, headers, body: JSON.stringify(body) });
    return { status: response.status, body: await response.json() };
  }
  const admin = (method, path, body = undefined, headers = { authorization: `Bearer ${ADMIN_TOKEN}` }) =>
    post(method, `/internal/v1/${path}`, body, headers);
  const chat = async (key = KEY, body = HELLO) =>
    (await post("POST", "/openai/v1/chat/completions", body, { authorization: `Bearer ${key}` })).status;
  const explain = (body, more = {}) =>
    admin("POST", "explain", { path: "/openai/v1/chat/completions", body: JSON.stringify(body), ...more });
  return { provider, gateway, config, admin, chat, explain };
}

const refusal = (status, text) => ({ status, body: { error: { message: expect.stringContaining(text) } } });

/** One valid call of every endpoint, in an order in which all succeed. */
const everyCall = (config) => [
  ["GET", "config"],
  ["POST", "config/plan", { ...config, keys: { tester: { secret: `${KEY}-next` } } }],
  ["PUT", "config", config],
  ["PUT", "accounts/claude/spare", { apiKey: secretOf("spare") }],
  ...["check", "disable", "enable", "reset"].map((verb) => ["POST", `accounts/claude/spare/${verb}`]),
  ["GET", "status"],
  ["POST", "explain", { path: "messages", body: JSON.stringify({ ...HELLO, max_tokens: 5 }) }],
  ["DELETE", "accounts/claude/spare"],
  ["PUT", "keys/ana", { secret: OTHER_KEY }],
  ["GET", "keys"],
  ["DELETE", "keys/ana"],
  ["GET", "usage"],
];

describe.concurrent("secrets", () => {
  test("a gateway key opens nothing under /internal, and the admin token nothing else", async (context) => {
    const { admin, chat, config } = await start(context);
    const offers = [{ authorization: `Bearer ${KEY}` }, { "x-api-key": KEY }, { "x-goog-api-key": KEY }, {}];
    for (const [method, path, body] of [...everyCall(config), ["GET", "nothing"]]) {
      for (const headers of offers) expect((await admin(method, `${path}?key=${KEY}`, body, headers)).status).toBe(401);
    }
    expect([await chat(ADMIN_TOKEN), await chat()]).toEqual([401, 200]);
  });

  test("no reply and no log line holds one, even when the provider quotes them all", async (context) => {
    const settings = { headers: { "x-team": "header-secret-value" }, query: { sig: "query-secret-value" } };
    const { admin, config, gateway, provider } = await start(context, (url) => ({
      providers: { claude: providerConfig(url, "anthropic", ["main"], settings) },
    }));
    provider.answer = (call) => call.fail(401, `invalid x-api-key ${JSON.stringify(call.headers)} ${call.query}`);
    const replies = [];
    for (const call of everyCall(config)) replies.push(await admin(...call));
    expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([200]));
    replies.push(await admin("DELETE", `keys/${KEY}`), await admin("GET", KEY));

    await context.expect.poll(() => gateway.logs.length).toBe(replies.length);
    expect(gateway.logs).toContainEqual(
      expect.objectContaining({ message: "admin", route: "DELETE keys/:key", subject: { key: "ana" }, status: 200 }),
    );
    expect(JSON.stringify(replies)).toContain("invalid x-api-key");
    expect(JSON.stringify([replies, gateway.logs])).not.toMatch(/provider-secret|secret-value|0123456789|[\da-f]{64}/);
  });
});

describe.concurrent("apply", () => {
  test("removes only over the generation that was shown", async (context) => {
    const { admin, chat, config, gateway } = await start(context);
    const smaller = { ...config, keys: {} };
    expect(await admin("PUT", "config", smaller)).toMatchObject(refusal(409, "would remove"));
    const { body: shown } = await admin("POST", "config/plan", smaller);
    expect(shown.changes).toEqual([{ action: "remove", path: "keys.tester", fields: [] }]);

    await gateway.apply({ ...config, keys: { ...config.keys, colleague: { secret: OTHER_KEY } } });
    expect(await admin("PUT", `config?over=${shown.generation}`, smaller)).toMatchObject(refusal(409, "same time"));
    expect(await chat(OTHER_KEY)).toBe(200);
  });

  test("leaves alone what commands have made, and names each clash", async (context) => {
    const { admin, chat, config, provider } = await start(context);
    await Promise.all([
      admin("PUT", "keys/ana", { secret: OTHER_KEY }),
      admin("PUT", "accounts/claude/spare", { apiKey: secretOf("spare"), priority: 1 }),
      admin("POST", "accounts/claude/main/disable"),
    ]);
    expect((await admin("PUT", "config", { ...config, routing: { maxAttempts: 3 } })).body.changes).toEqual([
      { action: "change", path: "routing", fields: [{ name: "maxAttempts", from: 10, to: 3 }] },
    ]);
    expect([await chat(OTHER_KEY), provider.calls[0].secret]).toEqual([200, secretOf("spare")]);

    const withProvider = (...args) => ({ ...config, providers: { claude: providerConfig(provider.url, ...args) } });
    for (const [call, cause] of [
      [["PUT", "config", { ...config, keys: { ana: { secret: KEY } } }], "keys.ana: a command has made"],
      [["PUT", "config", { ...config, keys: { twin: { secret: OTHER_KEY } } }], 'that of the key "ana"'],
      [["PUT", "config", withProvider("anthropic", ["spare"])], "accounts.spare: a command has added"],
      [
        [
          "PUT",
          "config",
          { providers: { claude: { ...config.providers.claude, accounts: { main: { apiKey: OTHER_KEY } } } } },
        ],
        `accounts.main.apiKey: is the gateway's own key "ana"`,
      ],
      [["PUT", "config", withProvider("openai-chat")], "Keep the provider and its runtime"],
      [["PUT", "config", { providers: { claude: providerConfig("http://127.0.0.1:1", "anthropic") } }], "and hosts"],
      [["POST", "config/plan", {}], "account remove claude/spare"],
      [["PUT", "keys/tester", { secret: `${KEY}-new` }], 'The configuration has a key "tester"'],
      [["PUT", "keys/ana", { secret: `${KEY}-new` }], 'There is a key "ana" already'],
      [["PUT", "keys/twin", { secret: KEY }], "secret is in use"],
      [["PUT", "accounts/claude/main?replace=true", { apiKey: "x" }], "The configuration has an account"],
      [["PUT", "accounts/claude/spare", { apiKey: "x" }], "--replace"],
      [["DELETE", "accounts/claude/main"], "comes from the configuration"],
    ]) {
      expect(await admin(...call)).toMatchObject(refusal(409, cause));
    }
  });

  test("does not bring a revoked key back under any name, but a new secret works", async (context) => {
    const { admin, chat, config } = await start(context);
    expect(await chat()).toBe(200);
    await admin("DELETE", "keys/tester");
    expect(await chat()).toBe(401);
    const { body } = await admin("PUT", "config", {
      ...config,
      keys: { renamed: { secret: KEY }, tester: { secret: OTHER_KEY } },
    });
    expect(body.warnings).toEqual([expect.stringContaining("keys.renamed has been revoked")]);
    expect([await chat(), await chat(OTHER_KEY)]).toEqual([401, 200]);
  });

  test("finds no change in an export whose variables are set", async (context) => {
    const secrets = {
      A_B_C_API_KEY: "one",
      A_B_C_API_KEY_2: "two",
      A_B_X_TEAM: "three",
      _9_V: "four",
      KEYS_CONSTRUCTOR_SECRET: KEY,
    };
    const { admin } = await start(context, (url) => ({
      providers: {
        "a-b": { baseUrl: url, headers: { "x-team": "three" }, accounts: { c: { apiKey: "one", weight: 2 } } },
        a: { runtime: "gemini", accounts: { "b.c": { apiKey: "two", priority: -1 } }, traits: { "g*": {} } },
        9: { runtime: "bedrock", region: "eu-west-1", query: { v: "four", flag: "" }, timeouts: { idle: 5 } },
      },
      models: JSON.parse(`{ "__proto__": "a/x", "*": ["9/*", "a/$\{literal}"] }`),
      keys: { constructor: { secret: KEY, models: ["a*"], limits: { expires: "2099-01-01" } } },
    }));
    const { body } = await admin("GET", "config");
    expect(body.variables.toSorted()).toEqual(Object.keys(secrets).sort());

    const folder = mkdtempSync(join(tmpdir(), "dragoman-"));
    context.onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, "export.json"), JSON.stringify(body.configuration));
    const changes = async (variables) =>
      (await admin("POST", "config/plan", await loadConfigFile(join(folder, "export.json"), variables))).body.changes;
    // Providers come in the order of their names, so `a` has the variable without a number.
    const right = { ...secrets, A_B_C_API_KEY: "two", A_B_C_API_KEY_2: "one" };
    expect(await changes(right)).toEqual([]);
    expect(await changes({ ...right, A_B_X_TEAM: "new" })).toEqual([
      { action: "change", path: "providers.a-b", fields: [{ name: "headers.x-team", from: "***", to: "***" }] },
    ]);
  });
});

describe.concurrent("accounts", () => {
  test("status tells why and until when one rests, and a reset puts it back at once", async (context) => {
    const { admin, chat, provider } = await start(context);
    provider.answer = (call) => call.fail(429, "Slow down.", { "retry-after": "600" });
    expect(await chat()).toBe(429);
    const rests = async () => (await admin("GET", "status")).body.providers[0].accounts[0].rests;
    await context.expect
      .poll(rests)
      .toEqual([{ model: MODEL.anthropic, cause: "rate_limited", until: expect.any(String) }]);
    expect((Date.parse((await rests())[0].until) - Date.now()) / 60_000).toBeCloseTo(10, 0);

    provider.answer = (call) => call.reply({ text: "ok" });
    expect(await chat()).toBe(429);
    await admin("POST", "accounts/claude/main/reset");
    expect([await chat(), await rests()]).toEqual([200, []]);
  });

  test("a refused login shows in status until a reset", async (context) => {
    const { admin, provider } = await start(context, (url) => ({
      providers: {
        claude: {
          runtime: "codex",
          unofficial: true,
          baseUrl: url,
          tokenUrl: `${url}/token`,
          accounts: { main: { refreshToken: "spent-token", clientId: "id" } },
        },
      },
    }));
    provider.answer = (call) => call.json({ error: "invalid_grant" }, 400);
    const state = async () => (await admin("GET", "status")).body.providers[0].accounts[0].state;
    expect((await admin("POST", "accounts/claude/main/check")).body.outcome).toBe("credentials_refused");
    expect(await state()).toBe("needs login");
    await admin("POST", "accounts/claude/main/reset");
    expect(await state()).toBe("ready");
  });

  test("a check calls even one that rests, and ends its rest when it passes", async (context) => {
    const { admin, chat, provider } = await start(context);
    const check = async () => (await admin("POST", "accounts/claude/main/check")).body;
    provider.answer = (call) => call.fail(401, "invalid x-api-key");
    expect(await check()).toMatchObject({ outcome: "credentials_refused", model: MODEL.anthropic });
    expect(await chat()).toBe(503);
    provider.answer = (call) => call.reply({ text: "OK" });
    expect([(await check()).outcome, await chat()]).toEqual(["ok", 200]);
    expect(provider.calls.map(({ body }) => body.max_tokens).slice(0, 2)).toEqual([16, 16]);
  });

  test("a check finds a chat model behind a wildcard, and never passes without a call", async (context) => {
    const { admin, provider } = await start(context, (url) => ({
      providers: { a: providerConfig(url, "openai-chat", ["a"]), b: providerConfig(url, "openai-chat", ["b"]) },
      models: { embed: "a/text-embedding-3-small", "gpt-*": "a/gpt-*" },
    }));
    const data = ["other", "gpt-image-1", "gpt-5"].map((id) => ({ id }));
    provider.answer = (call) => {
      if (call.secret === secretOf("b")) return call.json({}, 404);
      return call.method === "GET" ? call.json({ data }) : call.reply({ text: "OK" });
    };
    const [a, b] = await Promise.all(["a/a", "b/b"].map((id) => admin("POST", `accounts/${id}/check`)));
    expect([a.body, b.body]).toMatchObject([{ model: "gpt-5", outcome: "ok" }, { outcome: "untested" }]);
    expect(provider.calls.find(({ method }) => method === "POST").body.max_completion_tokens).toBe(16);
  });
});

describe.concurrent("explain", () => {
  test("shows what a real request then sends, to the same account, and calls nobody", async (context) => {
    const { chat, explain, provider } = await start(context, (url) => {
      const accounts = Object.fromEntries([..."abcdef"].map((name) => [name, { apiKey: secretOf(name) }]));
      return { providers: { claude: { runtime: "anthropic", baseUrl: url, accounts } } };
    });
    const request = { ...HELLO, seed: 7 };
    const { body } = await explain(request);
    expect(provider.calls).toEqual([]);
    await chat(KEY, request);
    const [{ text, path, headers, secret }] = provider.calls;
    const chosen = body.route.find((step) => step.chosen);
    expect(body.request).toMatchObject({ method: "POST", url: provider.url + path, body: text });
    expect({ ...headers, "x-api-key": "***" }).toMatchObject(body.request.headers);
    expect(secretOf(chosen.account)).toBe(secret);
    expect(chosen.adjustments).toContainEqual(expect.objectContaining({ field: "seed", action: "dropped" }));
  });

  test("passes over a target that cannot carry the request, and keeps to the key's models", async (context) => {
    const { explain } = await start(context, (url) => ({
      providers: { claude: providerConfig(url, "anthropic"), house: providerConfig(url, "openai-chat") },
      models: { smart: [`claude/${MODEL.anthropic}`, "house/model"] },
      keys: { narrow: { secret: KEY, models: ["fast"] } },
    }));
    expect(
      (await explain({ ...HELLO, seed: 7 }, { headers: { "X-Dragoman-Strict": "true" } })).body.route,
    ).toMatchObject([
      { chosen: false, refusal: expect.stringContaining("seed would be dropped") },
      { chosen: true, mode: "passthrough" },
    ]);
    const path = "/gemini/v1beta/models/house/a%2Fb:streamGenerateContent?alt=sse";
    const { body } = await explain({ contents: [{ parts: [{ text: "Hi" }] }] }, { path });
    expect(JSON.parse(body.request.body)).toMatchObject({ model: "a/b", stream: true });
    expect(await explain(HELLO, { key: "narrow" })).toMatchObject(refusal(403, "may not use"));
    expect(await explain({ model: "smart", messages: 5 })).toMatchObject(refusal(400, "messages"));
  });

  test.for([
    ["bedrock", {}],
    ["codex", { refreshToken: "hidden-1", clientId: "hidden-2" }],
    ["copilot", { githubToken: "hidden-1" }],
    ["kiro", { refreshToken: "hidden-1", clientId: "hidden-2", clientSecret: "hidden-3" }],
    ["code-assist", { refreshToken: "hidden-1", clientId: "hidden-2", clientSecret: "hidden-3" }],
  ])("does not sign in to %s", async ([runtime, main], context) => {
    const { explain, provider } = await start(context, (url) => ({
      providers: {
        claude: {
          runtime,
          unofficial: true,
          baseUrl: url,
          accounts: { main },
          ...(runtime !== "bedrock" && { tokenUrl: url }),
        },
      },
    }));
    const { body } = await explain(HELLO);
    expect(body).toMatchObject({ request: { body: expect.stringContaining("Hello") }, note: expect.any(String) });
    expect(JSON.stringify(body)).not.toMatch(/hidden|made-up/);
    expect(provider.calls).toEqual([]);
  });
});

test("a bad request gets its cause", async (context) => {
  const { admin } = await start(context);
  for (const [call, status, cause] of [
    [["PUT", "config", []], 400, "must be a JSON object"],
    [
      ["PUT", "config", { providers: { p: { vendor: "groq", headers: { a: "x".repeat(400_000) } } } }],
      400,
      "provider p: is larger",
    ],
    [["PUT", "keys/a%20b", { secret: OTHER_KEY }], 400, "key: a name has"],
    [["PUT", "keys/old", { secret: OTHER_KEY, limits: { expires: "2020-01-01" } }], 400, "is in the past"],
    [["PUT", "accounts/claude/x", {}], 400, "apiKey: is required"],
    [["POST", "accounts/constructor/main/reset"], 404, "no provider"],
    [["DELETE", "keys/nobody"], 404, "no key"],
    [["DELETE", "status"], 405, "takes GET"],
    [["GET", "usage?from=2027-02-30"], 400, "does not exist"],
    [["GET", "usage?from=2020-01-01&to=2027-01-01"], 400, "at most 366 days"],
    [["POST", "explain", { path: "/openai/v1/embeddings", body: "{}" }], 400, "path: must be that of a conversation"],
  ]) {
    expect(await admin(...call)).toMatchObject(refusal(status, cause));
  }
});

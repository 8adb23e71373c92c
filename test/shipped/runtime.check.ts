import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { FUNCTIONS } from "../../lib/http/functions.ts";
import { INTERVALS } from "../../lib/store/intervals.ts";
import { readPointer } from "../../lib/store/pointer.ts";
import { send, signIn } from "../console/session.ts";
import { resourcesOf } from "../infra/template.ts";
import { anthropicClient, application, HELLO, post } from "../support/clients.ts";
import { deploy } from "../support/cloudformation.ts";
import { KEY, MODEL, providerConfig } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { signatureOf } from "../support/wire.ts";
import { cliOf, opening, startStack, telemetryOf } from "./stack.ts";

const ORIGIN = "https://app.example.com";
const LIMITED_KEY = "test-limited-key-0123456789abcdef";

const { assembly, template, aws, table, start, requestsRecorded } = await startStack({ corsOrigins: [ORIGIN] });
const provider = await startProvider();
const instances = Object.fromEntries(
  await Promise.all(Object.entries(FUNCTIONS).map(async ([name, { id }]) => [name, await start(id)])),
);
afterAll(() => Promise.all([...Object.values(instances), provider].map((one) => one.close())));
const cli = cliOf(instances.admin);

const configuration = {
  providers: {
    chat: providerConfig(provider.url, "openai-chat"),
    claude: providerConfig(provider.url, "anthropic"),
    pool: providerConfig(provider.url, "anthropic", ["first", "second"]),
    aws: { runtime: "bedrock", baseUrl: aws.url, accounts: { role: {} } },
  },
  keys: {
    tester: { secret: KEY },
    limited: { secret: LIMITED_KEY, limits: { requestsPerMinute: 100, monthlyBudget: 10 } },
  },
};
const NOVA = "amazon.nova-pro-v1:0";
const CLAUDE = `claude/${MODEL.anthropic}`;

afterEach(async () => {
  for (const instance of Object.values(instances)) {
    await instance.idle();
    expect(instance.faults).toEqual([]);
  }
  expect(aws.calls.filter(({ allowed }) => !allowed)).toEqual([]);
});

// The tests share the instances, as requests do, and the later ones rely on the configuration that admin loads.
it("runs every function in the template", () => {
  expect(resourcesOf(template, "Lambda::Function")).toHaveLength(Object.keys(instances).length + 1);
});

it("protects and migrates the table with the migration's own bundle and role", async () => {
  const migration = await start("Migration");
  onTestFinished(() => migration.close());
  // A first deploy that is rolled back, and then one that succeeds.
  for (const type of ["Create", "Delete", "Create"]) {
    expect(await deploy(migration.invokeDirectly, type)).toMatchObject({ Status: "SUCCESS" });
    expect(aws.protection.enabled).toBe(type === "Create");
  }
  expect([(await readPointer(table)).indexedAt, migration.faults]).toEqual([expect.any(Number), []]);
});

describe("admin", () => {
  it("loads a configuration, and clears away old generations", async () => {
    for (const maxAttempts of [3, 4, 5]) {
      const file = join(assembly, "dragoman.json");
      writeFileSync(file, JSON.stringify({ ...configuration, routing: { maxAttempts } }));
      expect(await cli("apply", file)).toMatchObject({ applied: true });
    }
    expect(aws.calls).toContainEqual(expect.objectContaining({ caller: "Admin", action: "dynamodb:DeleteItem" }));
  });

  it("serves the console, signs in by a link, and streams its playground", async () => {
    const { url } = await cli("console");
    const [, script] = /src="(.*?)"/.exec(await (await fetch(url)).text());
    expect(await (await fetch(new URL(script, url))).text()).toContain("Keys and teams");
    const session = await signIn(instances.admin, { authorization: `Link ${url.split("#link=")[1]}` });
    const read = async (method, path, body) => (await send(instances.admin, method, path, session, body)).text();
    expect(JSON.parse(await read("GET", "console")).baseUrls.openai).toMatch(/^https:.*OpenAi.*\/openai\/v1$/);
    const chat = { model: CLAUDE, messages: [{ role: "user", content: "Hello" }] };
    expect(await read("POST", "playground", chat)).toMatch(/"content":"ok".*event: end.*"cost":0\.0/s);
  });

  it("makes a key that a surface accepts", async () => {
    const { secret } = await cli("key", "create", "ana");
    const response = await post(instances.openai, "openai-chat", CLAUDE, { key: secret });
    expect((await response.json()).choices[0].message.content).toBe("ok");
    expect(JSON.stringify(await cli("usage"))).toContain('"ana"');
  });

  it("calls providers", async () => {
    expect((await cli("check", "aws", "--model", NOVA)).results).toMatchObject([{ outcome: "ok" }]);
  });
});

describe.each([
  ["openai", "openai-chat", CLAUDE, "[DONE]"],
  ["openai", "openai-responses", CLAUDE, "response.completed"],
  ["anthropic", "anthropic", "chat/gpt-4o", "message_stop"],
  ["gemini", "gemini", CLAUDE, "STOP"],
])("%s, for a client of %s", (name, dialect, model, ending) => {
  const instance = instances[name];
  const stream = (options) => post(instance, dialect, model, { stream: true, ...options });

  it("relays each converted piece before the provider has made the next", async () => {
    const words = ["alpha", "beta", "gamma"];
    let received = "";
    provider.answer = async (call) => {
      call.open();
      for (const piece of call.pieces({ text: words.join(" ") })) {
        call.response.write(piece);
        const word = words.find((one) => piece.includes(one));
        if (word) await vi.waitFor(() => expect(received).toContain(word), 10_000);
      }
      call.response.end();
    };
    const response = await stream({ headers: { origin: ORIGIN } });
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) received += text;
    expect(received).toContain(ending);
    expect(response.headers.get("access-control-allow-origin")).toBe(ORIGIN);
    expect(await telemetryOf(instance, response)).toMatchObject({
      line: { key: "tester", status: 200, attempts: [{ mode: "conversion", outcome: "ok" }] },
      metrics: { service: "Dragoman", Failed: 0, Tokens: 60 },
    });
  });

  it("has written usage by the time that it asks for the next invocation", async () => {
    provider.answer = (call) => call.reply({ text: "ok" });
    const before = await requestsRecorded();
    expect(await (await stream({ key: LIMITED_KEY })).text()).toContain(ending);
    await instance.idle();
    expect(await requestsRecorded()).toBe(before + 1);
  });

  it("ends with an error event at the deadline", async () => {
    provider.answer = (call) => call.open().write(opening(call));
    const { timeoutMs } = instance;
    instance.timeoutMs = 3000;
    const text = await (await stream()).text();
    instance.timeoutMs = timeoutMs;
    expect(text).toMatch(/alpha.*time limit/s);
    expect(text).not.toContain(ending);
  });

  it("outlives a broken stream, which counts as a failure", async () => {
    provider.answer = (call) => call.open().write(opening(call), () => call.response.destroy());
    const response = await stream();
    expect(await response.text()).toMatch(/alpha.*error/s);
    expect(await telemetryOf(instance, response)).toMatchObject({
      line: { status: 200, error: "upstream_failed" },
      metrics: { Failed: 1 },
    });
  });

  it("serves after a freeze in which its connections died", async () => {
    const sockets = [];
    const text = "😀".repeat(20_000);
    provider.answer = (call) => {
      sockets.push(call.response.socket);
      call.reply({ text });
    };
    const app = application(dialect, instance, { model });
    await app.say("Before");
    await instance.idle();
    sockets[0].resetAndDestroy();
    aws.dropConnections();
    await sleep(INTERVALS.freshMs + 100);
    expect((await app.say("After")).text).toBe(text);
  });

  it("signs a call to Bedrock with its role", async () => {
    const app = application(dialect, instance, { model: `aws/${NOVA}` });
    expect((await app.say("Hello")).text).toBe("from Bedrock");
  });
});

describe("state that requests write", () => {
  const { openai, anthropic } = instances;

  it("carries a Chat client's reasoning to the next turn", async () => {
    provider.answer = (call) => call.reply({ reasoning: "Hm.", calls: [{ name: "look", input: {} }] });
    const tools = [{ name: "look", schema: { type: "object" } }];
    const app = application("openai-chat", openai, { model: CLAUDE, think: true, tools });
    await app.answer(await app.say("Look."));
    expect(provider.calls.at(-1).text).toContain(signatureOf("anthropic"));
  });

  it("shares a cooldown, and reports an empty pool", async () => {
    provider.answer = (call) => call.fail(429, "Slow down.", { "retry-after": "600" });
    const response = await post(openai, "openai-chat", "pool/claude");
    expect((await telemetryOf(openai, response)).metrics.PoolExhausted).toBe(1);
    await sleep(INTERVALS.freshMs);
    const { status, headers } = await post(anthropic, "anthropic", "pool/claude");
    expect([status, headers.get("x-dragoman-attempts")]).toEqual([429, "0"]);
  });
});

it("counts tokens on Bedrock with the role", async () => {
  const { messages } = anthropicClient(instances.anthropic);
  const count = await messages.countTokens({
    model: "aws/anthropic.claude-sonnet-4-5",
    messages: HELLO.anthropic.messages,
  });
  expect(count.input_tokens).toBe(4321);
});

it("publishes a budget's alert to the alarm topic", async () => {
  provider.answer = (call) => call.reply({ text: "ok" });
  const { secret } = await cli("key", "create", "thrifty", "--budget", "0.00001");
  await (await post(instances.openai, "openai-chat", CLAUDE, { key: secret })).text();
  await instances.openai.idle();
  const published = aws.calls.filter(({ action }) => action === "sns:Publish");
  expect(published).toMatchObject([{ allowed: true, message: expect.stringContaining('"thrifty" has reached 100%') }]);
});

it("records usage when Lambda resets a stream's connection", async () => {
  const instance = await start(FUNCTIONS.openai.id);
  onTestFinished(() => instance.close());
  provider.answer = (call) => call.open().write(opening(call));
  const before = await requestsRecorded();
  await post(instance, "openai-chat", CLAUDE, { stream: true });
  instance.reset();
  await expect.poll(requestsRecorded, { timeout: 10_000 }).toBe(before + 1);
});

it("mcp serves the official client", async () => {
  provider.answer = (call) => call.reply({ text: "Merhaba" });
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${KEY}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp/v1", instances.mcp.url), { requestInit }));
  const before = await requestsRecorded();
  const { content } = await client.callTool({ name: "chat", arguments: { model: CLAUDE, prompt: "Hello" } });
  await client.close();
  await instances.mcp.idle();
  expect(content[0].text).toContain("Merhaba");
  expect(await requestsRecorded()).toBe(before + 1);
});

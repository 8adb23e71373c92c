import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { afterAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { LIMITS } from "../../lib/limits.ts";
import { localTable } from "../../lib/local/database.ts";
import { startServer } from "../../lib/local/server.ts";
import { openStore } from "../../lib/store/store.ts";
import { application, HELLO, openaiClient, post } from "../support/clients.ts";
import { DATA_KEY, KEY, providerConfig, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { readSpend } from "../support/spend.ts";
import { isWrite, startTableLink, writtenBy } from "../support/table-link.ts";

const DIALECTS = Object.keys(HELLO);
const origin = "https://app.example.com";
const provider = await startProvider();
const prices = { "*": { request: 0.5, input: 1 } };
const config = { providers: { p: providerConfig(provider.url, "openai-chat", ["main"], { prices }) } };
const gateway = await startGateway(config, { compute: "web", corsOrigins: [origin] });
afterAll(() => Promise.all([gateway.close(), provider.close()]));
beforeEach(() => {
  provider.calls.length = 0;
  provider.answer = (call) => call.reply({ text: "héllo 🙂" });
});

/** Has the provider begin each stream and hold back the rest, which the result sends. */
function holdStreams() {
  provider.answer = (call) => call.stream && call.open().write(call.pieces({ text: "one two" }).slice(0, 2).join(""));
  return () => {
    for (const call of provider.calls) call.response.end(call.pieces({ text: "one two" }).slice(2).join(""));
  };
}

async function another(options) {
  const logs = [];
  const platform = { store: gateway.store, log: (_, line) => logs.push(line) };
  const server = await startServer(platform, { compute: "web", ...options });
  onTestFinished(server.close);
  return { ...server, logs };
}

test.each(DIALECTS.flatMap((dialect) => [true, false].map((stream) => [dialect, stream])))(
  "serves the SDK of %s (stream: %s)",
  async (dialect, stream) => {
    const turn = await application(dialect, gateway, { model: "p/m", stream }).say("hello");
    expect(turn.text).toBe("héllo 🙂");
  },
);

test("takes a compressed body, and logs and bills after the reply", async () => {
  const body = gzipSync(JSON.stringify({ model: "p/m", ...HELLO.anthropic }));
  const response = await post(gateway, "anthropic", "p/m", { body, headers: { "content-encoding": "gzip" } });
  expect((await response.json()).content[0].text).toBe("héllo 🙂");
  expect(await gateway.logOf(response)).toMatchObject({ status: 200, key: "tester", cost: expect.closeTo(0.5) });
});

test("names the base URLs for a path that has none", async () => {
  const response = await fetch(`${gateway.url}/v1/chat/completions`, { method: "POST", body: "{}" });
  expect([response.status, await response.text()]).toEqual([404, expect.stringContaining(`${gateway.url}/openai/v1`)]);
});

test("answers preflights, and lets a page read a reply", async () => {
  const headers = { origin, "access-control-request-method": "POST" };
  const preflight = await fetch(`${gateway.url}/openai/v1/responses`, { method: "OPTIONS", headers });
  const reply = await post(gateway, "gemini", "p/m", { stream: true, headers: { origin } });
  await reply.text();
  expect([preflight, reply].map((one) => one.headers.get("access-control-allow-origin"))).toEqual([origin, origin]);
});

test.each([true, false])("a client that leaves ends the provider's call, and pays (stream: %s)", async (stream) => {
  holdStreams();
  gateway.logs.length = 0;
  const client = new AbortController();
  const reply = post(gateway, "anthropic", "p/m", { stream, signal: client.signal }).catch(() => {});
  await (stream ? reply : vi.waitFor(() => expect(provider.calls).toHaveLength(1)));
  client.abort();
  await once(provider.calls[0].response, "close");
  const line = expect.objectContaining({ error: "cancelled", cost: expect.closeTo(0.5) });
  await vi.waitFor(() => expect(gateway.logs).toContainEqual(line));
});

test("a client that leaves in mid-upload reaches no provider", async () => {
  const server = await another();
  const headers = { authorization: `Bearer ${KEY}`, "content-length": 9999 };
  const upload = request(`${server.url}/anthropic/v1/messages`, { method: "POST", headers }).on("error", () => {});
  upload.write(JSON.stringify({ model: "p/m", ...HELLO.anthropic }), () => upload.destroy());
  await vi.waitFor(() => expect(server.logs).toMatchObject([{ status: 499 }]));
  expect(provider.calls).toEqual([]);
});

test.each([true, false])("refuses a body past the limit in the client's shape (declared: %s)", async (declared) => {
  const body = Buffer.alloc(LIMITS.requestBytes + 1, " ");
  const headers = { authorization: `Bearer ${KEY}`, ...(!declared && { "transfer-encoding": "chunked" }) };
  const upload = request(`${gateway.url}/anthropic/v1/messages`, { method: "POST", headers });
  const [response] = await once(upload.end(body), "response");
  expect([response.statusCode, JSON.parse(await text(response)).error.type]).toEqual([413, "request_too_large"]);
});

test("refuses a newcomer while its memory is committed, and not afterwards", async () => {
  const server = await another({ memoryBytes: 1000 });
  const release = holdStreams();
  const first = await post(server, "openai-chat", "p/m", { stream: true });
  const refused = await post(server, "openai-chat", "p/m", { stream: true });
  expect([refused.status, refused.headers.get("retry-after"), provider.calls.length]).toEqual([503, "1", 1]);
  expect((await refused.json()).error.message).toMatch(/no memory to spare/);
  release();
  expect(await first.text()).toMatch(/\[DONE\]\s*$/);
  await vi.waitFor(() => expect(server.logs).toHaveLength(2));
  provider.answer = (call) => call.reply({ text: "ok" });
  expect((await post(server, "openai-chat", "p/m")).status).toBe(200);
});

test("a client that stops reading is cut off at the time limit, and billed", async () => {
  const server = await another({ timeoutMs: 1000 });
  provider.answer = (call) => call.reply({ text: "x".repeat(30_000_000) });
  const headers = { authorization: `Bearer ${KEY}` };
  const stalled = request(`${server.url}/openai/v1/chat/completions`, { method: "POST", headers }, () => {});
  stalled.on("error", () => {}).end(JSON.stringify({ model: "p/m", ...HELLO["openai-chat"] }));
  await vi.waitFor(() => expect(server.logs).toMatchObject([{ cost: expect.closeTo(0.5) }]), 10_000);
});

test("a shutdown ends each request with an error, and records what all have used", async () => {
  const own = await startGateway(config);
  onTestFinished(own.close);
  const server = await startServer({ store: own.store, log() {} }, { compute: "web" });
  holdStreams();
  const streams = await Promise.all(DIALECTS.map((dialect) => post(server, dialect, "p/m", { stream: true })));
  const whole = post(server, "openai-chat", "p/m");
  await vi.waitFor(() => expect(provider.calls).toHaveLength(5));
  const texts = Promise.all([...streams, whole].map(async (response) => (await response).text()));
  await server.close();
  expect(await readSpend(own.store, "tester", Date.now())).toBeCloseTo(2.5);
  expect(await texts).toEqual(Array(5).fill(expect.stringContaining("shutting down")));
  expect((await whole).status).toBe(503);
});

test("requests that end together share their writes, and none is lost", async () => {
  const link = await startTableLink(gateway.database.url);
  const store = openStore(localTable(link.url), async () => DATA_KEY);
  onTestFinished(() => {
    store.table.close();
    return link.close();
  });
  const logs = [];
  const server = await startServer({ store, log: (_, line) => logs.push(line) }, { compute: "web" });
  const before = await readSpend(store, "tester", Date.now());
  const release = holdStreams();
  const streams = await Promise.all(
    Array.from({ length: 40 }, () => post(server, "anthropic", "p/m", { stream: true })),
  );
  release();
  await Promise.all(streams.map((response) => response.text()));
  await server.close();
  const writes = link.calls.filter(isWrite);
  const recorded = writes.flatMap(writtenBy).filter(({ pk }) => pk.S.startsWith("history#all#"));
  expect(recorded.map(({ sk }) => sk.S).sort()).toEqual(logs.map(({ traceId }) => traceId).sort());
  expect([logs.length, (await readSpend(store, "tester", Date.now())) - before]).toEqual([40, expect.closeTo(20, 1)]);
  expect(writes.length).toBeLessThan(40);
});

test("a small request whose reply would not fit is refused before it is paid for", async () => {
  const server = await another({ memoryBytes: 200 * 2 ** 20 });
  vi.spyOn(process.memoryUsage, "rss").mockReturnValue(0);
  onTestFinished(() => void vi.restoreAllMocks());
  const release = holdStreams();
  const neighbour = await post(server, "openai-chat", "p/m", { stream: true });
  const embed = (inputs) => openaiClient(server).embeddings.create({ model: "p/m", input: Array(inputs).fill("a") });
  provider.answer = (call) => call.json({ data: call.body.input.map((_, index) => ({ index, embedding: [1] })) });
  await expect(embed(2048)).rejects.toMatchObject({ status: 503 });
  expect(provider.calls.splice(1)).toEqual([]);
  expect((await embed(100)).data).toHaveLength(100);
  provider.calls.length = 1;
  release();
  await neighbour.text();
});

// What one request can do to a server that goes on after it.
import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, expect, onTestFinished, test, vi } from "vitest";
import { startServer } from "../../lib/local/server.ts";
import { logFault } from "../../lib/web/faults.ts";
import { Memory } from "../../lib/web/memory.ts";
import { HELLO, post } from "../support/clients.ts";
import { KEY, providerConfig, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";

const PATH = "/openai/v1/chat/completions";
const PATIENCE = 5000;
const provider = await startProvider();
const prices = { "*": { request: 0.5 } };
const gateway = await startGateway({
  providers: { p: providerConfig(provider.url, "openai-chat", ["main"], { prices }) },
});
afterAll(() => Promise.all([gateway.close(), provider.close()]));
afterEach(() => vi.restoreAllMocks());

async function start(options, plugins = []) {
  const logs = [];
  const platform = { store: gateway.store, plugins, log: (message, line) => logs.push({ message, ...line }) };
  const server = await startServer(platform, { compute: "web", ...options });
  // A request that hangs would keep the server from closing.
  onTestFinished(() => Promise.race([server.close(), sleep(1000, undefined, { ref: false })]));
  provider.calls.length = 0;
  provider.answer = (call) => call.reply({ text: "one two" });
  return { ...server, logs };
}

const never = () => new Promise(() => {});

const HANGS = {
  "after the provider's answer": (hang) => (_call, _prompt, next) => next().then(hang),
  "in a rewrite": (hang) => (_call, prompt, next) =>
    next(prompt, async function* (events) {
      for await (const event of events) yield event.text === "two" ? await hang() : event;
    }),
};

test.each(Object.keys(HANGS))("a request whose plug-in hangs %s is billed when its client leaves", async (where) => {
  const client = new AbortController();
  const server = await start({}, [HANGS[where](() => never(client.abort()))]);
  const reading = post(server, "openai-chat", "p/m", { stream: true, signal: client.signal });
  await expect(reading.then((response) => response.text())).rejects.toThrow("aborted");
  await vi.waitFor(() => expect(server.logs).toMatchObject([{ error: "cancelled", cost: 0.5 }]), PATIENCE);
});

test("a request whose plug-in hangs in onEnd is logged at its time limit", async () => {
  const server = await start({ timeoutMs: 1000 }, [(call, _prompt, next) => next(call.onEnd(never))]);
  await post(server, "openai-chat", "p/m").catch(() => {});
  await vi.waitFor(() => expect(server.logs).toMatchObject([{ message: "request" }]), PATIENCE);
});

test("an upload that stalls without a key commits no more than its bytes", async () => {
  const bytes = 1e6;
  const server = await start({ memoryBytes: 50 * bytes });
  vi.spyOn(process.memoryUsage, "rss").mockReturnValue(0);
  const { mock } = vi.spyOn(Memory.prototype, "commit");
  const headers = { "content-encoding": "gzip", "transfer-encoding": "chunked" };
  const upload = request(server.url + PATH, { method: "POST", headers }).on("error", () => {});
  onTestFinished(() => void upload.destroy());
  upload.write(Buffer.alloc(bytes));
  const committed = () => mock.calls.reduce((sum, [more]) => sum + more, 0);
  await vi.waitFor(() => expect(committed()).toBeGreaterThanOrEqual(bytes), PATIENCE);
  expect([(await post(server, "openai-chat", "p/m")).status, committed() < 2 * bytes]).toEqual([200, true]);
});

test("requests that wait their turn on one connection end with it", async () => {
  const server = await start();
  provider.answer = () => {};
  const body = JSON.stringify({ model: "p/m", ...HELLO["openai-chat"] });
  const head = `POST ${PATH} HTTP/1.1\r\nhost: x\r\nauthorization: Bearer ${KEY}\r\ncontent-length: ${body.length}`;
  const socket = connect(new URL(server.url).port, "127.0.0.1");
  socket.write(`${head}\r\n\r\n${body}`.repeat(2));
  await vi.waitFor(() => expect(provider.calls).toHaveLength(2), PATIENCE);
  await once(socket.destroy(), "close");
  await vi.waitFor(() => expect(server.logs).toMatchObject(Array(2).fill({ error: "cancelled" })), PATIENCE);
});

test("a process that has no descriptor left to read its memory with refuses the newcomer", async () => {
  const server = await start();
  provider.answer = (call) => call.open().write(call.pieces({ text: "one two" }).slice(0, 2).join(""));
  const first = await post(server, "openai-chat", "p/m", { stream: true });
  vi.spyOn(process.memoryUsage, "rss").mockImplementation(() => {
    throw Object.assign(new Error("Too many open files."), { code: "EMFILE" });
  });
  const refused = await post(server, "openai-chat", "p/m");
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "1"]);
  await first.body.cancel();
});

test("a fault that cannot be described is still logged", () => {
  const log = vi.fn();
  logFault(log, Object.assign(new Error("Odd."), { code: Object.create(null) }));
  expect(log.mock.calls).toEqual([["fault", { cause: "object" }]]);
});

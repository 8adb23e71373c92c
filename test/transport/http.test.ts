import dns from "node:dns";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { Worker } from "node:worker_threads";
import { expect, onTestFinished, test, vi } from "vitest";
import { listen } from "../../lib/local/listen.ts";
import { HttpClient, readText } from "../../lib/transport/http.ts";

const http = new HttpClient();

const OPTIONS = { signal: new AbortController().signal, connectMs: 5000, idleMs: 5000 };

async function serving(handle) {
  const sockets = [];
  const { url, close } = await listen(
    createServer((request, response) => {
      const reused = sockets.includes(request.socket);
      sockets.push(request.socket);
      handle({ request, response, reused, number: sockets.length });
    }),
  );
  onTestFinished(close);
  return {
    sockets,
    url,
    get: async () => readText(await http.send({ method: "GET", url: new URL(url), headers: {} }, OPTIONS), 100),
  };
}

test("a socket serves again", async () => {
  const { get, sockets } = await serving(({ response }) => response.end("ok"));
  expect([await get(), await get(), new Set(sockets).size]).toEqual(["ok", "ok", 1]);
});

test("when pooled sockets have died unnoticed, the request goes once more on a new one", async () => {
  const { get, sockets } = await serving(({ request, response, reused }) =>
    reused ? request.socket.resetAndDestroy() : response.end("ok"),
  );
  await Promise.all([get(), get(), get()]);
  expect([await get(), sockets.length]).toEqual(["ok", 5]);
});

test("a new socket that breaks is the provider's failure, and is not tried again", async () => {
  const { get, sockets } = await serving(({ request }) => request.socket.resetAndDestroy());
  await expect(get()).rejects.toMatchObject({
    code: "upstream_failed",
    message: expect.not.stringContaining("127.0.0.1"),
  });
  expect(sockets).toHaveLength(1);
});

test("a handshake that never ends meets the connect time-out", async () => {
  const server = createServer().removeAllListeners("connection");
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket));
  const { url, close } = await listen(server);
  const sending = http.send(
    { method: "GET", url: new URL(url.replace("http", "https")), headers: {} },
    { ...OPTIONS, connectMs: 100 },
  );
  await expect(sending).rejects.toMatchObject({
    code: "timeout",
    message: expect.stringContaining("accept a connection"),
  });
  for (const socket of sockets) socket.destroy();
  await close();
});

/** While its thread sleeps, the queue of connections fills, and a further one takes a second. */
const SLOW_TO_ACCEPT = `
  const server = require("node:http").createServer((_, response) => response.end("ok"));
  server.listen({ host: "127.0.0.1", port: 0, backlog: 1 }, () => {
    require("node:worker_threads").parentPort.postMessage(server.address().port);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 700);
  });`;

test("a provider with several addresses gets its full time to connect", async () => {
  const worker = new Worker(SLOW_TO_ACCEPT, { eval: true });
  const [port] = await once(worker, "message");
  const queued = [1, 2].map(() => connect(port, "127.0.0.1").on("error", () => {}));
  await Promise.all(queued.map((socket) => once(socket, "connect")));
  const addresses = ["127.0.0.1", "127.0.0.2"].map((address) => ({ address, family: 4 }));
  const lookup = vi.spyOn(dns, "lookup").mockImplementation((_host, _options, done) => done(null, addresses));
  onTestFinished(async () => {
    lookup.mockRestore();
    await worker.terminate();
  });
  const response = await http.send({ method: "GET", url: new URL(`http://localhost:${port}`), headers: {} }, OPTIONS);
  expect(await readText(response, 100)).toBe("ok");
});

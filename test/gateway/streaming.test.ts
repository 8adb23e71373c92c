import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { application, post } from "../support/clients.ts";
import { startPool } from "../support/pool.ts";
import { DIALECTS } from "../support/wire.ts";

const TURN = { text: "one two three four five six seven" };
const opening = (call) => call.open().write(call.pieces(TURN).slice(0, 5).join(""));

function reading(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  /** All that has arrived, once it holds `needle` or has ended. */
  return async (needle = "\0") => {
    while (!text.includes(needle)) {
      const { value, done } = await reader.read();
      if (done) break;
      text += value;
    }
    return text;
  };
}

/** Lets a test skip minutes of silence while sockets go on working. */
function skippableTime() {
  vi.useFakeTimers({
    toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date"],
    shouldAdvanceTime: true,
  });
  onTestFinished(() => vi.useRealTimers());
}

const called = async (provider, count = 1) => {
  while (provider.calls.length < count) await sleep(5);
  await sleep(50);
  return provider.calls[count - 1];
};

describe.each(["openai-chat", "anthropic"])("from a %s provider", (dialect) => {
  test("text arrives while the provider is still writing, and a client that leaves stops it at no cost", async () => {
    const { gateway, provider } = await startPool([[dialect, ["a", "b"]]], { a: opening });
    const client = new AbortController();
    const response = await post(gateway, "anthropic", "pool", { stream: true, signal: client.signal });
    expect(await reading(response)("two")).toContain("one");
    client.abort();
    await once(provider.calls[0].response, "close");
    const line = await gateway.logOf(response);
    expect(line).toMatchObject({ error: "cancelled", partial: true, attempts: [{ outcome: "cancelled" }] });
    expect(line.attempts[0].cooldownMs).toBeUndefined();
    expect(line.usage.output).toBeGreaterThan(0);
  });

  test("a client that does not read holds the provider back", async () => {
    const TOTAL = 4000;
    let written = 0;
    const a = async (call) => {
      opening(call);
      // Each character takes six bytes, so the reply outgrows the sockets' buffers and not the limit on its text.
      const piece = call.pieces({ text: "\x01".repeat(1000) }).find((event) => event.includes("u0001"));
      for (; written < TOTAL; written++) if (!call.response.write(piece)) await once(call.response, "drain");
    };
    const { gateway } = await startPool([[dialect, ["a"]]], { a });
    const response = await post(gateway, "anthropic", "pool", { stream: true });
    for (let before = -1; before !== written; await sleep(300)) before = written;
    expect(written).toBeLessThan(TOTAL);
    const reader = response.body.getReader();
    while (written < TOTAL) expect((await reader.read()).done).toBe(false);
    await reader.cancel();
  });

  test("silence past the idle time-out ends the stream with an error", async () => {
    const { gateway } = await startPool([[dialect, ["a"], { timeouts: { idle: 0.3 } }]], { a: opening });
    await expect(application("anthropic", gateway, { model: "pool", stream: true }).say("hi")).rejects.toThrow(
      /did not send more/,
    );
  });
});

test("a client that leaves before any output stops the failover", async () => {
  const { gateway, provider, used } = await startPool([["gemini", ["a", "b"]]], { a: () => {} });
  const client = new AbortController();
  const pending = post(gateway, "anthropic", "pool", { signal: client.signal }).catch(() => {});
  const call = await called(provider);
  client.abort();
  await Promise.all([pending, once(call.response, "close")]);
  await vi.waitFor(() => expect(gateway.logs).toMatchObject([{ status: 499 }]));
  expect(used()).toEqual(["a"]);
});

describe.each(DIALECTS)("a %s client", (client) => {
  test("gets an error event shortly before the function's time is up", async () => {
    skippableTime();
    const { gateway, provider } = await startPool([["anthropic", ["a"]]], { a: opening }, { timeoutMs: 60_000 });
    const turn = application(client, gateway, { model: "pool", stream: true })
      .say("hi")
      .catch((error) => error);
    await called(provider);
    vi.advanceTimersByTime(58_000);
    expect((await turn).message).toMatch(/time limit/);
  });

  test("reads one answer through keep-alives, although the provider changed behind the open stream", async () => {
    skippableTime();
    const { gateway, provider } = await startPool(
      [
        ["openai-chat", ["a"]],
        ["anthropic", ["b"]],
      ],
      { a: () => {}, b: opening },
    );
    const turn = application(client, gateway, { model: "pool", stream: true }).say("hi");
    const first = await called(provider);
    await vi.advanceTimersByTimeAsync(50_000);
    first.fail(500, "Down");
    const second = await called(provider, 2);
    await vi.advanceTimersByTimeAsync(50_000);
    second.response.end(second.pieces(TURN).slice(5).join(""));
    expect((await turn).text).toBe(TURN.text);
  });
});

test("a stream opens provisionally after 20 s, and a later failure travels inside it", async () => {
  skippableTime();
  const { gateway, provider } = await startPool([["anthropic", ["a"]]], { a: () => {} });
  const pending = post(gateway, "openai-chat", "pool", { stream: true });
  const call = await called(provider);
  await vi.advanceTimersByTimeAsync(20_000);
  const response = await pending;
  expect([response.status, response.headers.get("x-dragoman-provisional")]).toEqual([200, "true"]);
  call.fail(400, "Too odd");
  expect(await reading(response)()).toMatch(/^: ping\n\n(: ping\n\n)*data: \{"error":\{"message":"Too odd"/);
});

test("a whole reply never opens early, so a late error keeps its status", async () => {
  skippableTime();
  const { gateway, provider } = await startPool([["anthropic", ["a"]]], { a: () => {} });
  const pending = post(gateway, "openai-chat", "pool");
  const call = await called(provider);
  await vi.advanceTimersByTimeAsync(100_000);
  call.fail(429, "Slow down");
  expect((await pending).status).toBe(429);
});

test("a Responses client, which ignores comments, gets its preamble and keep-alive events before it gives up", async () => {
  skippableTime();
  const a = (call) => call.open().write(call.pieces(TURN)[0]);
  const { gateway, provider, used } = await startPool([["openai-chat", ["a", "b"]]], { a });
  const pending = post(gateway, "openai-responses", "pool", { stream: true });
  const call = await called(provider);
  await vi.advanceTimersByTimeAsync(280_000);
  const read = reading(await pending);
  expect(await read('"keepalive"')).toMatch(/response\.created.*"keepalive"/s);
  call.response.destroy();
  const text = await read();
  expect([text.match(/event: response\.(created|failed|completed)/g), used()]).toEqual([
    ["event: response.created", "event: response.failed"],
    ["a"],
  ]);
});

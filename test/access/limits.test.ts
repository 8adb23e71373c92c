import { gzipSync } from "node:zlib";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { readUsage } from "../../lib/store/usage.ts";
import { application, post } from "../support/clients.ts";
import { startInstances } from "../support/cluster.ts";
import { KEY, providerConfig } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { readSpend } from "../support/spend.ts";
import { DIALECTS, USAGE } from "../support/wire.ts";

const PRICES = { "*": { input: 1000, cacheRead: 100, output: 5000 } };
/** Of 11 tokens in, 40 from the cache and 9 out. */
const COST = 0.06;

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date("2031-12-31T23:00:00.500Z") });
});
afterEach(() => {
  vi.useRealTimers();
});

async function start(limits, settings = { prices: PRICES }) {
  const provider = await startProvider();
  const providers = { house: providerConfig(provider.url, "openai-chat", ["first", "second"], settings) };
  const cluster = await startInstances({ providers, keys: { team: { secret: KEY, limits } } }, 1);
  onTestFinished(async () => {
    await cluster.close();
    await provider.close();
  });
  const [gateway] = cluster.gateways;
  const send = (options = {}) => post(gateway, "openai-chat", "house/model", options);
  return {
    ...cluster,
    gateway,
    provider,
    send,
    rekey: (team) => cluster.apply({ providers, keys: { team } }),
    usage: () => readUsage(cluster.store, "2031-01-01", "2032-12-31"),
    /** Returns the log line of a request, once that is over. */
    async ask(options = {}) {
      const response = await send(options);
      await response.arrayBuffer();
      return cluster.logOf(response);
    },
  };
}

const REFUSALS = {
  "openai-chat": ["invalid_api_key", "rate_limit_exceeded", "insufficient_quota"],
  "openai-responses": ["invalid_api_key", "rate_limit_exceeded", "insufficient_quota"],
  anthropic: ["authentication_error", "rate_limit_error", "rate_limit_error"],
  gemini: ["UNAUTHENTICATED", "RESOURCE_EXHAUSTED", "RESOURCE_EXHAUSTED"],
};

test.each(DIALECTS)("the %s SDK reads each refusal as its vendor's own", async (dialect) => {
  const { gateway, provider, ask } = await start({
    expires: "2031-12-31T23:30Z",
    requestsPerMinute: 1,
    monthlyBudget: 2 * COST,
  });
  const [expired, rated, spent] = REFUSALS[dialect];
  async function expectRefusal(status, sign, words) {
    const app = application(dialect, gateway, { model: "house/model" });
    const error = await app.say("hello").catch((thrown) => thrown);
    expect(error).toMatchObject({ status, message: expect.stringContaining(words) });
    expect(error.code ?? error.message).toContain(sign);
  }

  await ask();
  await expectRefusal(429, rated, "Try again in 60s");
  vi.setSystemTime(Date.now() + 60_000);
  await ask();
  await expectRefusal(429, spent, "monthly budget of $0.12");
  vi.setSystemTime(new Date("2031-12-31T23:30Z"));
  await expectRefusal(401, expired, "expired at 2031-12-31T23:30");
  expect(provider.calls).toHaveLength(2);
});

test("a rate limit says when to come back, and refusals do not put that off", async () => {
  const { ask, send } = await start({ requestsPerMinute: 1 });
  await ask();
  vi.setSystemTime(Date.now() + 45_000);
  expect((await send()).headers.get("retry-after")).toBe("15");
  vi.setSystemTime(Date.now() + 15_000);
  expect(await ask()).toMatchObject({ status: 200 });
});

test("a flood past the rate limit is refused without the table", async () => {
  // The SDK repeats a refused write if its clock is far from the table's.
  vi.setSystemTime(vi.getRealSystemTime());
  const { ask, table } = await start({ requestsPerMinute: 2 });
  const lines = await Promise.all(Array.from({ length: 20 }, () => ask()));
  expect(lines.filter(({ error }) => error === "rate_limited")).toHaveLength(18);
  const counted = table.calls.filter(({ input }) => input.Key?.pk.S.startsWith("limit#"));
  expect(counted.map(({ operation }) => operation)).toEqual(["UpdateItem", "UpdateItem", "UpdateItem", "GetItem"]);
});

test("requests that wait behind one that the table fails are refused with it, and later ones are not", async () => {
  const { ask, table } = await start({ requestsPerMinute: 100 });
  await ask();
  table.fail();
  const lines = await Promise.all(Array.from({ length: 5 }, () => ask()));
  expect(lines.map(({ status }) => status)).toEqual(Array(5).fill(503));
  table.recover();
  expect(await ask()).toMatchObject({ status: 200 });
});

describe("a budget", () => {
  test("stops retries, outlasts a new secret, and is renewed with the month", async () => {
    const limits = { monthlyBudget: COST };
    const { ask, send, rekey } = await start(limits);
    await ask();
    const { headers } = await send();
    expect([headers.get("retry-after"), headers.get("x-should-retry")]).toEqual(["3600", "false"]);

    const key = `${KEY}-rotated`;
    await rekey({ secret: key, limits });
    vi.setSystemTime(new Date("2031-12-31T23:59:59Z"));
    expect(await ask({ key })).toMatchObject({ error: "quota_exhausted" });
    vi.setSystemTime(new Date("2032-01-01"));
    expect(await ask({ key })).toMatchObject({ status: 200 });
  });

  test("counts what the key spent before it was set", async () => {
    const { ask, rekey } = await start(undefined);
    await ask();
    await rekey({ secret: KEY, limits: { monthlyBudget: COST } });
    vi.setSystemTime(Date.now() + 2000);
    expect(await ask()).toMatchObject({ error: "quota_exhausted" });
  });

  test("of zero admits nothing", async () => {
    const { ask } = await start({ monthlyBudget: 0 });
    expect(await ask()).toMatchObject({ error: "quota_exhausted" });
  });

  test("is used up by a model without a price", async () => {
    const { ask, usage } = await start({ monthlyBudget: 0.0001 }, {});
    expect(await ask()).toMatchObject({ cost: 0.0009, unpriced: true });
    expect(await ask()).toMatchObject({ error: "quota_exhausted" });
    expect(await usage()).toMatchObject([{ requests: 1, unpricedRequests: 1, cost: 0.0009 }]);
  });
});

describe("usage", () => {
  test("is kept by the day on which a request began, and read with both ends included", async () => {
    const { ask, store, provider } = await start(undefined);
    expect(await ask()).toMatchObject({ cost: COST, usage: USAGE });
    provider.answer = (call) => {
      vi.setSystemTime(new Date("2032-01-01"));
      call.reply({ text: "late" });
    };
    await ask({ stream: true });
    await ask();

    const names = { key: "team", provider: "house", model: "model", estimatedRequests: 0, unpricedRequests: 0 };
    const newYear = { ...names, ...USAGE, day: "2032-01-01", requests: 1, cost: COST, saved: expect.any(Number) };
    expect(await readUsage(store, "2032-01-01", "2032-01-01")).toEqual([newYear]);
    expect(await readUsage(store, "2031-12-31", "2031-12-31")).toMatchObject([{ requests: 2, input: 22, cost: 0.12 }]);
    expect(await readUsage(store, "2032-01-01", "2031-12-31")).toEqual([]);
  });

  test("counts a request once however many accounts refused it, and not at all if all did", async () => {
    const { ask, usage, provider } = await start(undefined);
    provider.answer = (call) => (provider.calls.length === 2 ? call.reply({ text: "ok" }) : call.fail(500, "Down."));
    await ask();
    expect(await ask()).not.toHaveProperty("cost");
    expect(await usage()).toMatchObject([{ requests: 1, ...USAGE }]);
  });

  test("is not doubled when the SDK repeats a write whose answer was lost", async () => {
    const { ask, usage, table, store } = await start(undefined);
    const written = new Set();
    table.fault = ({ operation, input }) => {
      if (operation !== "UpdateItem" || written.has(input.Key.pk.S)) return undefined;
      written.add(input.Key.pk.S);
      return "lose the answer";
    };
    expect(await ask()).not.toHaveProperty("troubles");
    expect(
      table.calls.filter(({ input }) => input.Key?.pk.S.startsWith("usage#") && input.UpdateExpression),
    ).toHaveLength(4);
    expect(await usage()).toMatchObject([{ requests: 1, ...USAGE, cost: COST }]);
    expect(await readSpend(store, "team", Date.now())).toBe(COST);
  });

  test("is written after the reply, which a table that hangs does not hold up", async () => {
    const { send, table, logs } = await start(undefined);
    table.fault = ({ operation }) => (operation === "UpdateItem" ? "hang" : undefined);
    expect(await (await send({ stream: true })).text()).toContain("[DONE]");
    expect(logs).toEqual([]);
  });
});

describe("an estimate is charged", () => {
  const body = { messages: [{ role: "user", content: "four ".repeat(800) }] };
  const aboutAThousand = expect.toSatisfy((tokens) => tokens >= 1000 && tokens < 1100);
  const estimate = {
    requests: 1,
    estimatedRequests: 1,
    input: aboutAThousand,
    cost: expect.toSatisfy((cost) => cost >= 1),
  };

  test("for a stream that is cut before its usage", async () => {
    const { ask, usage, provider } = await start(undefined);
    provider.answer = (call) => call.open().end(call.pieces({ text: "one two three" }).slice(0, 3).join(""));
    await ask({ body, stream: true });
    expect(await usage()).toMatchObject([{ ...estimate, output: expect.toSatisfy((tokens) => tokens > 0) }]);
  });

  test.each([true, false])("when the client leaves before any output (stream: %s)", async (stream) => {
    const { send, usage, provider } = await start(undefined);
    const client = new AbortController();
    provider.answer = () => client.abort();
    const compressed = gzipSync(JSON.stringify({ model: "house/model", stream, ...body }));
    const options = { body: compressed, headers: { "content-encoding": "gzip" }, signal: client.signal };
    await expect(send(options)).rejects.toThrow();
    await expect.poll(usage, { timeout: 10_000 }).toMatchObject([estimate]);
  });

  test("when the provider never answers", async () => {
    const { ask, usage, provider } = await start(undefined, { prices: PRICES, timeouts: { firstOutput: 0.05 } });
    provider.answer = () => {};
    expect(await ask({ body })).toMatchObject({ status: 504, usage: { estimated: true } });
    expect(await usage()).toMatchObject([estimate]);
  });

  test("for a whole reply that breaks off", async () => {
    const { ask, usage, provider } = await start(undefined);
    provider.answer = (call) => call.open().end('{"choices":[');
    await ask({ body });
    expect(await usage()).toMatchObject([estimate]);
  });
});

test.each([
  [{ expires: "2999-01-01" }, []],
  [{ requestsPerMinute: 9, monthlyBudget: 9 }, ["UpdateItem", "UpdateItem"]],
])("with the limits %o, the table gets %o before the provider is called", async (limits, expected) => {
  const { ask, table, provider } = await start(limits);
  await ask();
  table.calls.length = 0;
  const before = [];
  provider.answer = (call) => {
    before.push(...table.calls.map(({ operation }) => operation));
    call.reply({ text: "ok" });
  };
  await ask();
  expect(before.sort()).toEqual(expected);
});

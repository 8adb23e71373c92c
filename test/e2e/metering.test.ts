import { afterAll, expect, test, vi } from "vitest";
import { addUsage, NO_USAGE } from "../../lib/canonical/usage.ts";
import { dayOf, readUsage } from "../../lib/store/usage.ts";
import { post } from "../support/clients.ts";
import { startCluster } from "../support/cluster.ts";
import { providerConfig } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { readSpend } from "../support/spend.ts";
import { DIALECTS } from "../support/wire.ts";

const REQUESTS = 200;
const LIMITS = { counted: undefined, rated: { requestsPerMinute: 50 }, budgeted: { monthlyBudget: 0.0005 } };
const keyOf = (name) => `${name}-gateway-key-0123456789abcdef`;

/** Each reply reports other counts, so a write that is lost cannot hide behind one that is doubled. */
function replyScaled(call, factor) {
  const text = call.pieces({ text: "ok" }).join("");
  call.open().end(text.replace(/(?<=(?:_tokens|TokenCount)":)\d+/g, (count) => count * factor));
  const [output, reasoning] = call.dialect === "anthropic" ? [9, 0] : [6, 3];
  return {
    ...NO_USAGE,
    input: 11 * factor,
    cacheRead: 40 * factor,
    output: output * factor,
    reasoning: reasoning * factor,
  };
}

const provider = await startProvider();
const prices = { "*": { input: 2, cacheRead: 1, output: 10 } };
const cluster = await startCluster(
  {
    providers: Object.fromEntries(
      DIALECTS.map((dialect) => [dialect, providerConfig(provider.url, dialect, ["main"], { prices })]),
    ),
    keys: Object.fromEntries(Object.entries(LIMITS).map(([name, limits]) => [name, { secret: keyOf(name), limits }])),
  },
  3,
);
afterAll(async () => {
  await cluster.close();
  await provider.close();
});

/** All at once, over every process and pair of protocols. It returns when all are accounted for. */
async function burst(key, count = REQUESTS) {
  cluster.logs.length = 0;
  provider.calls.length = 0;
  const responses = await Promise.all(
    Array.from({ length: count }, async (_, n) => {
      const options = { key: keyOf(key), stream: (n >> 4) % 2 === 0 };
      const response = await post(cluster.gateways[n % 3], DIALECTS[n % 4], `${DIALECTS[(n >> 2) % 4]}/model`, options);
      await response.arrayBuffer();
      return response;
    }),
  );
  await vi.waitFor(() => expect(cluster.logs).toHaveLength(count), 30_000);
  expect(cluster.logs.flatMap(({ troubles, cause }) => troubles ?? cause ?? [])).toEqual([]);
  return responses;
}

const rowsOf = async (name) =>
  (await readUsage(cluster.store, "2020-01-01", dayOf(Date.now()))).filter(({ key }) => key === name);
const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);

test("recorded usage equals what the providers reported, token for token", async () => {
  const reported = new Map();
  provider.answer = (call) => {
    const usage = replyScaled(call, provider.calls.length);
    reported.set(call.dialect, addUsage(reported.get(call.dialect) ?? NO_USAGE, usage));
  };
  expect((await burst("counted")).filter(({ ok }) => ok)).toHaveLength(REQUESTS);

  const rows = await rowsOf("counted");
  const recorded = [...Map.groupBy(rows, (row) => row.provider)].map(([name, own]) => [
    name,
    own.reduce(addUsage, NO_USAGE),
  ]);
  expect(new Map(recorded)).toEqual(reported);
  expect([sum(rows, "requests"), sum(rows, "estimatedRequests")]).toEqual([REQUESTS, 0]);
  const cost = ((11 * 2 + 40 + 9 * 10) / 1e6) * ((REQUESTS * (REQUESTS + 1)) / 2);
  expect(sum(rows, "cost")).toBeCloseTo(cost, 9);
  expect(sum(cluster.logs, "cost")).toBeCloseTo(cost, 9);
  expect(await readSpend(cluster.store, "counted", Date.now())).toBeCloseTo(cost, 9);
});

test("a rate limit admits exactly what it says", async () => {
  provider.answer = (call) => call.reply({ text: "ok" });
  const responses = await burst("rated");
  const refused = responses.filter(({ ok }) => !ok);
  expect(provider.calls).toHaveLength(50);
  expect(refused.map(({ status }) => status)).toEqual(Array(150).fill(429));
  for (const { headers } of refused) expect(Number(headers.get("retry-after"))).toSatisfy((s) => s >= 1 && s <= 60);
  expect(sum(await rowsOf("rated"), "requests")).toBe(50);
});

test("a burst passes a budget by one request at most", async () => {
  // The first to be admitted reserves more than the whole budget, and costs more too.
  provider.answer = (call) => replyScaled(call, 10);
  expect((await burst("budgeted", 12)).filter(({ ok }) => ok)).toHaveLength(1);
  expect((await burst("budgeted", 12)).map(({ status }) => status)).toEqual(Array(12).fill(429));
  expect(await readSpend(cluster.store, "budgeted", Date.now())).toBeCloseTo(0.00152, 9);
});

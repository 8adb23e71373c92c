import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Reservation } from "../../lib/store/spend.ts";
import { dayOf, readUsage } from "../../lib/store/usage.ts";
import { HELLO, post } from "../support/clients.ts";
import { startProvider } from "../support/provider.ts";
import { isWrite } from "../support/table-link.ts";
import { DIALECTS } from "../support/wire.ts";
import { admitted, pass, secretFor, startLimited, statuses, stopTheClock, useTheCap } from "./rig.ts";

stopTheClock();

const withBudget = (monthlyBudget, count = 1) => startLimited({ keys: { ana: { limits: { monthlyBudget } } } }, count);
const times = (count, send) => Array(count).fill(send);
const throttleWrites = (call) => (isWrite(call) ? "throttle" : undefined);

describe("a burst", () => {
  test("of 100 requests at $0.50 on a $1 budget costs $1, and the others are told to retry soon", async () => {
    const limited = { limits: { monthlyBudget: 1 } };
    const { ask, burst, spent, provider } = await startLimited({ keys: { ana: limited, ben: limited } }, 2);
    // The table runs in this process, and would time out while the prices load.
    for (const at of [0, 1]) await ask("ben", 0.1, { at });
    provider.calls.length = 0;
    const replies = await burst(times(100, () => ask("ana", 0.5)));
    expect([admitted(replies), provider.calls.length, await spent("ana")]).toEqual([2, 2, 1]);
    for (const { status, headers, error } of replies.filter(({ error }) => error)) {
      expect([status, error.code, headers.get("retry-after")]).toEqual([429, "rate_limit_exceeded", "2"]);
      expect(error.message).toContain("reserved for requests under way");
    }
    expect((await ask("ana")).error.code).toBe("insufficient_quota");
  });

  test("runs all at once far from the budget, also without caps", async () => {
    const { ask, burst, spent } = await withBudget(200);
    const replies = await burst(times(20, () => ask("ana", 0, { body: { max_tokens: undefined } })));
    expect([admitted(replies), await spent("ana")]).toEqual([20, 2]);
  });

  test("reserves for each answer that a request asks for", async () => {
    const { ask, burst } = await withBudget(1);
    expect(admitted(await burst(times(4, () => ask("ana", 0.2, { body: { n: 3 } }))))).toBe(2);
  });

  test("reserves for each image that a request asks for, by whichever path", async () => {
    const { gateways, table } = await startLimited({
      keys: { ana: { passthrough: true, limits: { monthlyBudget: 100 } } },
    });
    const requests = [
      ["generations", { n: 1 }],
      ["generations", { n: 20 }],
      ["generations/", { n: 20 }],
    ];
    for (const [path, fields] of requests) {
      const headers = { authorization: `Bearer ${secretFor("ana")}`, "content-type": "application/json" };
      const body = JSON.stringify({ model: "house/painter", prompt: "a", ...fields });
      await (await fetch(`${gateways[0].url}/openai/v1/images/${path}`, { method: "POST", headers, body })).text();
    }
    const added = table.calls.flatMap(({ input }) => Object.entries(input.ExpressionAttributeValues ?? {}));
    const reserved = added.filter(([name, { N }]) => name.startsWith(":new_h") && N > 0).map(([, { N }]) => N / 1e6);
    expect(reserved).toEqual([1, 20, 20].map((dollars) => expect.closeTo(dollars, 3)));
  });

  test("reserves by the cap of each protocol", async () => {
    const { gateways, table } = await withBudget(100);
    const caps = {
      "openai-chat": { max_completion_tokens: 70 },
      "openai-responses": { max_output_tokens: 70 },
      anthropic: { max_tokens: 70 },
      gemini: { generation_config: { max_output_tokens: 70 } },
    };
    for (const dialect of DIALECTS) {
      const body = { ...HELLO[dialect], ...caps[dialect] };
      await (await post(gateways[0], dialect, "house/model", { key: secretFor("ana"), body })).text();
    }
    const added = table.calls.flatMap(({ input }) => Object.entries(input.ExpressionAttributeValues ?? {}));
    const reserved = added.filter(([name, { N }]) => name.startsWith(":new_h") && N > 0).map(([, { N }]) => N / 1e6);
    expect(reserved).toEqual(Array(4).fill(expect.closeTo(0.07, 4)));
  });
});

test("what a request did not use is free again, and so is all that a failed one reserved", async () => {
  const { ask, provider, spent } = await withBudget(1);
  provider.answer = (call) => call.fail(400, "No.");
  expect((await ask("ana", 5)).status).toBe(400);
  provider.answer = (call) => useTheCap({ ...call, body: { max_tokens: 250 } });
  const left = [];
  for (let n = 0; n < 5; n++) left.push((await ask("ana", 5)).headers.get("x-dragoman-budget-remaining"));
  expect([left, await spent("ana")]).toEqual([["1", "0.75", "0.5", "0.25", "0"], 1]);
});

test("a dead instance's reservation expires after its deadline", async () => {
  vi.setSystemTime(new Date("2031-03-10T12:00Z"));
  const { ask, store } = await withBudget(1);
  await new Reservation(store, "ana", { at: Date.now(), deadline: Date.now() + 900_000 }).add(1);
  pass(900_000);
  expect((await ask("ana")).error.message).toContain("reserved");
  pass(180_000);
  expect((await ask("ana")).status).toBe(200);
});

test("a daily budget is renewed at midnight, and the month's is not", async () => {
  vi.setSystemTime(new Date("2031-03-10T23:00Z"));
  const { ask, get } = await startLimited({ keys: { ana: { limits: { dailyBudget: 1, monthlyBudget: 1.5 } } } });
  await ask("ana", 1);
  const { error, headers } = await ask("ana");
  expect([error.message, headers.get("retry-after")]).toEqual([expect.stringContaining("daily budget of $1"), "3600"]);
  pass(3_600_000);
  expect((await ask("ana", 0.5)).headers.get("x-dragoman-budget-remaining")).toBe("0.5");
  expect((await ask("ana")).error.message).toContain("monthly budget of $1.5");
  expect((await get("ana", "key")).body).toEqual({
    name: "ana",
    team: null,
    limits: { dailyBudget: 1, monthlyBudget: 1.5 },
    spent: { day: 0.5, month: 1.5 },
  });
});

test("what version 0.1 has spent counts, also while it goes on spending", async () => {
  const { ask, store, spent } = await withBudget(1);
  const item = { pk: "usage#spend#ana", sk: dayOf(Date.now()).slice(0, 7) };
  const receipts = Object.fromEntries(Array.from({ length: 48 }, (_, slot) => [`r${slot}`, "AAAAAAAA"]));
  const spendAsBefore = (cost) => store.table.update(item, { set: receipts, add: { cost } });
  await spendAsBefore(0.5);
  expect((await ask("ana", 0.25)).headers.get("x-dragoman-budget-remaining")).toBe("0.5");
  expect(await store.table.get(item)).toMatchObject({ cost: 0.75, v: 1 });
  await spendAsBefore(0.25);
  expect([(await ask("ana")).error.code, await spent("ana")]).toEqual(["insufficient_quota", 1]);
});

describe("while the table's writes are throttled", () => {
  test("40 requests at $0.50 on a $1 budget cost what the first did, and that is recorded later", async () => {
    const { ask, table, provider, spent, store } = await withBudget(1, 2);
    provider.answer = (call) => {
      table.fault = throttleWrites;
      useTheCap(call);
    };
    const { line } = await ask("ana", 0.5, { at: 0 });
    expect(line).toMatchObject({ status: 200, cost: 0.5, unrecorded: true });
    expect(statuses(await Promise.all(times(39, "ana").map((name) => ask(name, 0.5))))).toEqual(Array(39).fill(503));
    expect([provider.calls.length, await spent("ana")]).toEqual([1, 0]);

    table.recover();
    provider.answer = useTheCap;
    const after = [await ask("ana", 0.5, { at: 1 }), await ask("ana", 0.5, { at: 0 })];
    expect([statuses(after), await spent("ana")]).toEqual([[200, 429], 1]);
    const today = dayOf(Date.now());
    expect(await readUsage(store, today, today)).toMatchObject([{ requests: 2, cost: 1 }]);
  });

  test("a write that arrived without an answer is not counted again when it is carried forward", async () => {
    const { ask, table, spent } = await startLimited({ keys: { ana: {}, ben: {} } });
    table.fault = (call) => (isWrite(call) ? "lose the answer" : undefined);
    expect((await ask("ana", 0.5)).line.unrecorded).toBe(true);
    table.recover();
    expect((await ask("ben")).line).not.toHaveProperty("unrecorded");
    expect(await spent("ana")).toBe(0.5);
  });
});

test("tokens per minute admit again once enough of them are a minute old", async () => {
  const { ask, get } = await startLimited({ keys: { ana: { limits: { tokensPerMinute: 1000 } } } }, 2);
  await ask("ana", 0.6);
  pass(40_000);
  await ask("ana", 0.6);
  const { error, headers } = await ask("ana");
  expect([error.message, headers.get("retry-after")]).toEqual([expect.stringContaining("tokens per minute"), "20"]);
  expect((await get("ana", "key")).status).toBe(200);
  pass(20_000);
  expect((await ask("ana")).status).toBe(200);
});

describe("alerts", () => {
  async function start(answer = (call) => call.json({})) {
    const hook = await startProvider(answer);
    onTestFinished(() => hook.close());
    const sections = (monthlyBudget) => ({
      teams: { "a_b_@here": { limits: { monthlyBudget } } },
      keys: { ana: { team: "a_b_@here" } },
      alerts: { webhook: `${hook.url}/hook` },
    });
    const texts = () => hook.calls.map(({ body }) => body.blocks[0].text.text);
    return { ...(await startLimited(sections(1), 2)), hook, sections, texts };
  }

  test("go out once at 80% and once at 100%, as plain text, and afresh for a new budget", async () => {
    const { ask, burst, hook, texts, reconfigure, sections } = await start();
    await ask("ana", 0.79);
    expect(texts()).toEqual([]);
    await burst(times(6, () => ask("ana", 0.01)));
    expect(texts()).toEqual([expect.stringMatching(/^The team "a_b_@here" has reached 80% .* of \$1\.$/)]);
    expect(hook.calls[0].body).toMatchObject({
      text: expect.stringContaining("`a_b_@here`"),
      blocks: [{ text: { type: "plain_text" } }],
    });
    expect((await ask("ana", 0.75)).line.alerts).toEqual([expect.stringContaining("100% of its budget for the month")]);
    expect(statuses([await ask("ana"), await ask("ana")])).toEqual([429, 429]);
    expect(texts()).toHaveLength(2);
    await reconfigure(sections(2));
    await ask("ana");
    expect(texts().slice(2)).toEqual([expect.stringContaining("80% of its budget for the month: $1.7 of $2")]);
  });

  test("that reach nobody are left to a later request", async () => {
    const { ask, hook } = await start((call) => call.json({}, 500));
    expect((await ask("ana", 1)).line.troubles).toEqual([expect.stringContaining("sending an alert")]);
    hook.answer = (call) => call.json({});
    expect((await ask("ana")).line).toMatchObject({ status: 429, alerts: [expect.stringContaining("100%")] });
  });
});

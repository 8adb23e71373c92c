import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { bundle } from "../../infra/bundle.ts";
import { findPage } from "../../lib/history/reading.ts";
import { readReply } from "../e2e/chaos-replies.ts";
import { recordedUsage, totalOf } from "../e2e/chaos-traffic.ts";
import { HELLO, post } from "../support/clients.ts";
import { KEY, providerConfig } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { readSpend } from "../support/spend.ts";
import { DIALECTS } from "../support/wire.ts";
import { FAULT_NAMES } from "./faulty-plugin.ts";
import { startWebProcess } from "./web-process.ts";

/** The most that the platform sends to one environment. */
const AT_ONCE = 128;
/** With 16 choices each, these want more than 1,024 sockets. */
const GREEDY = 70;
const PATIENCE = { timeout: 45_000 };

const folder = mkdtempSync(join(tmpdir(), "dragoman-web-"));
afterAll(() => rmSync(folder, { recursive: true }));
bundle("web", folder, [join(import.meta.dirname, "faulty-plugin.ts")]);

const answerTo = ({ text }) => `This answers ${/request-\d+/.exec(text)} to the end.`;

/** The provider begins each stream, and holds back the rest of every reply until `release`. */
async function start() {
  const held = [];
  const provider = await startProvider((call) => {
    const pieces = call.pieces({ text: answerTo(call) });
    if (call.stream) call.open().write(pieces.splice(0, 3).join(""));
    held.push(() => (call.stream ? call.response : call.open()).end(pieces.join("")));
  });
  onTestFinished(provider.close);
  const prices = { "*": { request: 0.25, input: 1 } };
  const web = await startWebProcess(join(folder, "index.mjs"), {
    providers: { p: providerConfig(provider.url, "anthropic", ["main"], { prices }) },
    keys: { tester: { secret: KEY, limits: { monthlyBudget: 1e6 } } },
    storage: { conversationDays: 0 },
  });
  function release() {
    provider.answer = (call) => call.reply({ text: answerTo(call) });
    for (const finish of held.splice(0)) finish();
  }
  return { provider, web, release };
}

/** Resolves once the stream has begun. */
async function open(web, number, headers = {}) {
  const dialect = DIALECTS[number % DIALECTS.length];
  const body = JSON.parse(JSON.stringify(HELLO[dialect]).replace("hello", `request-${number}`));
  const response = await post(web, dialect, "p/model", { body, stream: true, headers });
  return { reply: readReply(response, dialect, true).catch((error) => ({ shape: String(error) })) };
}

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, number) => make(number)));
const repliesOf = (streams) => Promise.all(streams.map(({ reply }) => reply));
const whole = (_, number) => ({ shape: "open end", text: `This answers request-${number} to the end.` });

async function expectAllRecorded({ store, logged }, count) {
  const lines = logged("request");
  expect(new Set(lines.flatMap(({ troubles = [] }) => troubles))).toEqual(new Set());
  const { records } = await findPage(store.table, {}, 2 * count);
  expect([lines.length, records.length]).toEqual([count, count]);
  expect(records.map(({ id }) => id).sort()).toEqual(lines.map(({ traceId }) => traceId).sort());
  const { cost, tokens } = totalOf(lines);
  expect(cost).toBeGreaterThan(count * 0.25);
  expect(await recordedUsage(store)).toEqual({ cost: expect.closeTo(cost, 6), tokens });
  expect(await readSpend(store, "tester", Date.now())).toBeCloseTo(cost, 6);
}

test("128 streams at once outlive a plug-in's stray faults, and all are recorded", async () => {
  const { web, release } = await start();
  const streams = await times(AT_ONCE, (number) => open(web, number, { "x-fault": FAULT_NAMES[number >> 2] ?? "" }));
  await vi.waitFor(() => expect(web.logged("fault")).toHaveLength(4 * FAULT_NAMES.length), PATIENCE);
  release();
  expect(await repliesOf(streams)).toEqual(streams.map(whole));
  await vi.waitFor(() => expect(web.logged("request")).toHaveLength(AT_ONCE), PATIENCE);
  await expectAllRecorded(web, AT_ONCE);
});

test("SIGTERM in mid-stream ends each reply with an error, and leaves usage and history in the table", async () => {
  const { web } = await start();
  const streams = await times(AT_ONCE, (number) => open(web, number));
  expect(await web.terminate()).toBe(0);
  expect(new Set((await repliesOf(streams)).map(({ shape }) => shape))).toEqual(new Set(["open error"]));
  await expectAllRecorded(web, AT_ONCE);
});

test("requests that want more sockets than the process may have harm no other, and rest no account", async () => {
  const { provider, web, release } = await start();
  const streams = await times(8, (number) => open(web, number));
  const body = { ...HELLO["openai-chat"], n: 16 };
  let answered = 0;
  const greedy = times(GREEDY, async () => {
    const response = await post(web, "openai-chat", "p/model", { body });
    answered++;
    return response.status;
  });
  await vi.waitFor(() => expect(answered + provider.calls.length / body.n).toBeGreaterThanOrEqual(GREEDY), PATIENCE);
  release();
  expect.soft(new Set(await greedy)).toEqual(new Set([200, 503]));
  expect(await repliesOf(streams)).toEqual(streams.map(whole));
  await web.terminate();
  const lines = web.logged("request");
  expect.soft(lines.filter(({ attempts }) => attempts.some(({ cooldownMs }) => cooldownMs))).toHaveLength(0);
  expect.soft(lines.filter(({ troubles }) => String(troubles).includes("EMFILE"))).toHaveLength(0);
  expect(web.logged("fault")).toEqual([]);
});

import { afterAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { pipeline } from "../../lib/gateway/pipeline.ts";
import { JSON_TYPE } from "../../lib/http/messages.ts";
import { surfaceHandler } from "../../lib/lambda/surface-handler.ts";
import { imitateLambdaRuntime } from "../../lib/local/function-url.ts";
import { converse } from "../../lib/operations/conversation/converse.ts";
import { conversationEndpoint } from "../../lib/operations/conversation/endpoint.ts";
import { openaiChat } from "../../lib/protocols/openai-chat/index.ts";
import { Reservation } from "../../lib/store/spend.ts";
import { openaiSurface } from "../../lib/surfaces/openai.ts";
import { post } from "../support/clients.ts";
import { startFunctionUrl } from "../support/function-url.ts";
import { KEY, providerConfig, startStore } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";

const provider = await startProvider();
const { database, store } = await startStore({
  providers: { p: providerConfig(provider.url, "openai-chat", ["main"], { prices: { "*": { request: 0.5 } } }) },
  models: { both: ["p/one", "p/two"] },
  keys: { tester: { secret: KEY }, thrifty: { secret: `${KEY}-thrifty`, limits: { monthlyBudget: 1 } } },
});

beforeEach(() => {
  provider.calls.length = 0;
  provider.answer = (call) => call.reply({ text: `from ${call.body.model}` });
});
afterAll(async () => {
  store.table.close();
  await Promise.all([provider.close(), database.close()]);
});

/** One Chat request through the real handler, with these steps around dispatch. */
async function ask(steps, options = {}) {
  const lines = [];
  const endpoints = [{ ...conversationEndpoint(openaiChat), serve: pipeline(converse, steps) }];
  imitateLambdaRuntime();
  const handler = surfaceHandler({ ...openaiSurface, endpoints }, { store, log: (_, line) => lines.push(line) });
  const server = await startFunctionUrl(handler);
  onTestFinished(() => server.close());
  const response = await post(server, "openai-chat", "both", options);
  const text = await response.text();
  await vi.waitFor(() => expect(lines).toHaveLength(1), 10_000);
  return { status: response.status, text, line: lines[0] };
}

const only = (position, operation) => ({ ...operation, targets: [operation.targets[position]] });

test("steps run in order on the way down, and in reverse on the way back", async () => {
  const seen = [];
  const noting = (name) => async (_, operation, next) => {
    seen.push(`into ${name}`);
    const answer = await next(operation);
    seen.push(`out of ${name}`);
    return answer;
  };
  await ask([noting("a"), noting("b")]);
  expect(seen).toEqual(["into a", "into b", "out of b", "out of a"]);
});

test("a step can change the operation", async () => {
  expect((await ask([(_, operation, next) => next(only(1, operation))])).text).toContain("from two");
});

test("a step can answer by itself, which calls no provider and costs nothing", async () => {
  const { text, line } = await ask([async () => ({ type: "whole", headers: JSON_TYPE, body: '{"mine":true}' })]);
  expect([text, provider.calls, line.cost]).toEqual(['{"mine":true}', [], undefined]);
});

test("a step that throws fails the request", async () => {
  const { status } = await ask([() => Promise.reject(new Error("broken"))]);
  expect([status, provider.calls]).toEqual([500, []]);
});

test("each call of next is an entry in the ledger", async () => {
  const twice = async (_, operation, next) => {
    await next(only(0, operation));
    return next(only(1, operation));
  };
  const once = (await ask([])).line;
  const { text, line } = await ask([twice]);
  expect(text).toContain("from two");
  expect(line).toMatchObject({ cost: 1, usage: { output: 2 * once.usage.output } });
  expect(line.attempts.map(({ model, outcome }) => `${model} ${outcome}`)).toEqual(["one ok", "two ok"]);
});

test("a step can wrap a stream", async () => {
  async function* renamed(events) {
    for await (const chunk of events) yield Buffer.from(chunk).toString().replaceAll("one", "1");
  }
  const wrapping = async (_, operation, next) => {
    const answer = await next(operation);
    return { ...answer, events: renamed(answer.events) };
  };
  const { text, line } = await ask([wrapping], { stream: true });
  expect(text).not.toContain("one");
  expect(text).toContain("[DONE]");
  expect(line).toMatchObject({ cost: 0.5, attempts: [{ outcome: "ok" }] });
});

test("a stream that a step drops is hung up on, and still billed", async () => {
  const closed = Promise.withResolvers();
  provider.answer = (call) => {
    if (call.body.model === "two") return call.reply({ text: "second" });
    call.response.on("close", closed.resolve);
    call.open().write(call.pieces({ text: "never ends" }).slice(0, 2).join(""));
  };
  const dropping = async (_, operation, next) => {
    await next(only(0, operation));
    return next(only(1, operation));
  };
  const { text, line } = await ask([dropping], { stream: true });
  await closed.promise;
  expect(text).toContain("second");
  expect(line).toMatchObject({ cost: 1, attempts: [{ outcome: "cancelled" }, { outcome: "ok" }] });
});

test("each further call of a step is reserved, and refused once others have the rest of the budget", async () => {
  const other = new Reservation(store, "thrifty", { at: Date.now(), deadline: Date.now() + 60_000 });
  const reserved = [];
  const rounds = async (_call, operation, next) => {
    for (const dollars of [0, 0, 1]) {
      await next(operation);
      reserved.push((await other.add(dollars)).reserved);
    }
    return next(operation);
  };
  const { status, line } = await ask([rounds], { key: `${KEY}-thrifty` });
  expect([reserved, status, line.cost]).toEqual([[0.5, 1, 1.5], 429, 1.5]);
});

import { hash } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { COOLDOWN_RULES } from "../../lib/routing/failure-policy.ts";
import { EDGES } from "../hardening/endpoint-table.ts";
import { post } from "../support/clients.ts";
import { startCluster } from "../support/cluster.ts";
import { providerConfig, secretOf } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { DIALECTS } from "../support/wire.ts";
import { AFTER_OUTPUT, BEFORE_OUTPUT, inAnyProtocol } from "./chaos-faults.ts";
import { readReply } from "./chaos-replies.ts";

const REQUESTS = Number(process.env.CHAOS_REQUESTS ?? 400);
const SEED = process.env.CHAOS_SEED ?? "1";
const CONCURRENCY = 50;
const UPSTREAMS = [...DIALECTS, "bedrock"];
const TIME_LIMIT_MS = 60_000 + REQUESTS * 100;

/** A choice depends on the seed and on what it is about, and not on the order in which requests run. */
const pick = (choices, ...about) =>
  choices[hash("sha256", [SEED, ...about].join(), "buffer").readUInt32BE() % choices.length];

/** A short run gives each test one edge, and a long run both. */
const edgesFor = (position) => (process.env.CHAOS_REQUESTS ? EDGES : [EDGES[position]]);

const answerOf = (id, account) => `This answers ${id} from ${account} to the end.`;

/** Each pool has four accounts, each of another protocol. The first three are flaky, and the last is steady. */
function poolsAt(url) {
  const timeouts = { firstOutput: 1, idle: 1 };
  const providers = UPSTREAMS.flatMap((upstream) => [
    [`flaky-${upstream}`, providerConfig(url, upstream, [`flaky-${upstream}`], { timeouts })],
    [`steady-${upstream}`, providerConfig(url, upstream, [`steady-${upstream}`])],
  ]);
  const models = UPSTREAMS.map((last, position) => {
    const flaky = [1, 2, 3].map((step) => `flaky-${UPSTREAMS[(position + step) % UPSTREAMS.length]}/model`);
    return [`pool-${last}`, [...flaky, `steady-${last}/model`]];
  });
  return {
    providers: Object.fromEntries(providers),
    models: Object.fromEntries(models),
    routing: { maxCooldown: 0.01 },
  };
}

const prompt = (dialect, text) =>
  ({
    "openai-chat": { messages: [{ role: "user", content: text }] },
    "openai-responses": { input: text },
    anthropic: { max_tokens: 50, messages: [{ role: "user", content: text }] },
    gemini: { contents: [{ role: "user", parts: [{ text }] }] },
  })[dialect];

/** Sends `count` requests to two processes. A flaky account meets one of `faults` in two calls of three. */
async function runChaos(compute, count, faults, streams) {
  const faultFor = (id, account) =>
    account.startsWith("flaky") && pick([true, true, false], id, account) && pick(Object.keys(faults), account, id);
  const met = new Set();
  const provider = await startProvider((received) => {
    const call = inAnyProtocol(received);
    provider.calls.length = 0;
    const [id] = /request-\d+/.exec(call.text);
    const account = call.secret.slice(secretOf("").length);
    const fault = faultFor(id, account);
    if (!fault) return call.reply({ text: answerOf(id, account) });
    met.add(fault);
    return faults[fault](call, answerOf(id, account));
  });
  const cluster = await startCluster(poolsAt(provider.url), 2, { compute });
  onTestFinished(async () => {
    await cluster.close();
    await provider.close();
  });

  async function ask(id) {
    const client = pick(DIALECTS, id, "client");
    const stream = pick(streams, id, "stream");
    const model = `pool-${pick(UPSTREAMS, id, "pool")}`;
    const response = await post(pick(cluster.gateways, id, "process"), client, model, {
      body: prompt(client, id),
      stream,
    });
    const [account] = response.headers.get("x-dragoman-resolved-model")?.split("/") ?? ["nobody"];
    const way = `${client} on ${account.replace(/^\w+-/, "")}, stream: ${stream}`;
    return { id, account, way, fault: faultFor(id, account), ...(await readReply(response, client, stream)) };
  }
  const ids = Array.from({ length: count }, (_, n) => `request-${n}`).values();
  const replies = [];
  await Promise.all(
    Array.from({ length: CONCURRENCY }, async () => {
      for (const id of ids) replies.push(await ask(id));
    }),
  );
  await vi.waitFor(() => expect(cluster.logs).toHaveLength(count), 30_000);
  expect([...met].sort()).toEqual(Object.keys(faults).sort());
  return { replies, logs: cluster.logs };
}

const isRight = ({ id, account, shape, text }) => shape === "open end" && text === answerOf(id, account);
const waysOf = (replies) => new Set(replies.map(({ way }) => way));
const tally = (names) => Object.fromEntries([...Map.groupBy(names, String)].map(([name, all]) => [name, all.length]));

test.each(edgesFor(0))(
  "failures before output are never seen: no answer fails, or is mixed or doubled (%s)",
  {
    timeout: TIME_LIMIT_MS,
  },
  async (compute) => {
    const { replies, logs } = await runChaos(compute, REQUESTS, BEFORE_OUTPUT, [true, false]);
    const failovers = logs.flatMap(({ attempts }) => attempts.slice(0, -1).map(({ outcome }) => outcome));
    if (process.env.CHAOS_REQUESTS)
      console.info(`${replies.filter(isRight).length} right answers, ${failovers.length} failovers`, tally(failovers));

    expect(replies.filter((reply) => reply.fault || !isRight(reply))).toEqual([]);
    expect(waysOf(replies).size).toBe(DIALECTS.length * UPSTREAMS.length * 2);
    expect(failovers.length).toBeGreaterThanOrEqual(REQUESTS / 10);
    expect([...new Set(failovers)].sort()).toEqual(Object.keys(COOLDOWN_RULES).sort());
  },
);

test.each(edgesFor(1))(
  "a failure after output ends its reply in an error event, and harms no other (%s)",
  {
    timeout: TIME_LIMIT_MS,
  },
  async (compute) => {
    const { replies, logs } = await runChaos(compute, Math.max(250, REQUESTS / 5), AFTER_OUTPUT, [true]);
    const { broken = [], sound = [] } = Object.groupBy(replies, ({ fault }) => (fault ? "broken" : "sound"));
    if (process.env.CHAOS_REQUESTS)
      console.info(`${sound.length} sound replies, ${broken.length} broken`, tally(broken.map(({ fault }) => fault)));

    const isHonest = ({ id, shape, text }) => shape === "open error" && text === `This answers ${id} `;
    expect(broken.filter((reply) => !isHonest(reply))).toEqual([]);
    expect(sound.filter((reply) => !isRight(reply))).toEqual([]);
    expect(waysOf(broken).size).toBe(DIALECTS.length * UPSTREAMS.length);
    expect(logs.filter(({ error, partial }) => error && partial)).toHaveLength(broken.length);
  },
);

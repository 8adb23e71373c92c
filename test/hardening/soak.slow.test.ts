import { Agent, request } from "node:http";
import { test, vi } from "vitest";
import { AFTER_OUTPUT, BEFORE_OUTPUT, inAnyProtocol } from "../e2e/chaos-faults.ts";
import { inTurns, recordedUsage, startTraffic } from "../e2e/chaos-traffic.ts";
import { HELLO } from "../support/clients.ts";
import { KEY, providerConfig } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { DIALECTS } from "../support/wire.ts";
import { conversationRequest } from "./corpus.ts";
import { EDGES } from "./endpoint-table.ts";
import { startGatewayProcess } from "./gateway-process.ts";
import { Random } from "./random.ts";

const REQUESTS = Number(process.env.SOAK_REQUESTS ?? 1000);
const SEED = Number(process.env.SOAK_SEED ?? 1);
const ROUNDS = 10;
const CONCURRENCY = 32;
const UPSTREAMS = [...DIALECTS, "bedrock"];
const ANSWER = "This answer comes from the provider, in a few words.";

const random = new Random(SEED);

/** A healthy provider, but for the faults that a prompt asks for. The account `flaky` also fails by itself. */
function answer(raw) {
  const call = inAnyProtocol(raw);
  if (call.text.includes("stall early")) return undefined;
  if (call.text.includes("stall late")) return AFTER_OUTPUT.silence(call, ANSWER);
  if (call.text.includes("break late")) return random.pick(Object.values(AFTER_OUTPUT))(call, ANSWER);
  if (call.text.includes("fail always") || (call.secret.endsWith("flaky") && random.chance(0.2)))
    return random.pick(Object.values(BEFORE_OUTPUT))(call);
  const calls = call.text.includes("use a tool") ? [{ name: "look", input: { at: "it" } }] : [];
  return call.reply({ reasoning: "Let me think.", text: ANSWER, calls });
}

/** Each prompt and session is new, and so is the odd model, so that anything kept by them would show. */
function nextRequest(serial) {
  const dialect = random.pick(DIALECTS);
  const model = `${random.pick(UPSTREAMS)}/${random.chance(0.01) ? `model-${serial}` : "model"}`;
  const saying = (text, stream = random.chance(0.6)) => {
    const body = JSON.parse(JSON.stringify(HELLO[dialect]).replace("hello", `${text} ${serial}`));
    return conversationRequest(dialect, model, body, stream);
  };
  const kinds = [
    [60, () => saying("hello")],
    [8, () => saying("use a tool")],
    [2, () => saying("a long prompt ".repeat(5000))],
    [4, () => saying("break late", true)],
    [2, () => saying("fail always")],
    [4, () => ({ ...saying("stall early"), leaveAfterMs: 20 })],
    [4, () => ({ ...saying("stall late", true), leaveAtOutput: true })],
    [3, () => ({ ...saying("hello"), key: `wrong-${serial}` })],
    [3, () => ({ ...saying("hello"), body: ["not a request"] })],
    [3, () => conversationRequest(dialect, `nowhere-${serial}`, HELLO[dialect], false)],
  ];
  return random.pick(kinds.flatMap(([weight, make]) => Array(weight).fill(make)))();
}

/** Resolves to the status, or to "left" if the client hung up. */
function send(url, agent, serial) {
  const { path, body, key = KEY, leaveAfterMs, leaveAtOutput } = nextRequest(serial);
  const headers = {
    authorization: `Bearer ${key}`,
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    "x-session-id": `session-${serial}`,
  };
  return new Promise((resolve, reject) => {
    const leave = () => {
      resolve("left");
      sent.destroy();
    };
    const sent = request(`${url}/${path}`, { method: "POST", agent, headers }, (response) => {
      if (leaveAtOutput) response.once("data", leave);
      response.on("error", reject).on("end", () => resolve(response.statusCode));
      response.resume();
    });
    sent.on("error", reject).end(JSON.stringify(body), () => leaveAfterMs && setTimeout(leave, leaveAfterMs));
  });
}

// Every second request is a conversation on a connection that is kept, and the others go through the endpoint table.
test.concurrent.for(EDGES)(
  "memory stays flat, and no socket or timer is left behind (%s)",
  { timeout: 240_000 + REQUESTS * 200 },
  async (compute, { expect, onTestFinished }) => {
    let openCalls = 0;
    const provider = await startProvider((call) => {
      provider.calls.length = 0;
      openCalls++;
      call.response.once("close", () => openCalls--);
      return answer(call);
    });
    const timeouts = { firstOutput: 0.5, idle: 0.5 };
    const providers = UPSTREAMS.map((name) => [
      name,
      providerConfig(provider.url, name, ["flaky", "steady"], { timeouts }),
    ]);
    const traffic = await startTraffic({ seed: SEED, share: 0.2, timeouts });
    const config = { ...traffic.config, providers: { ...traffic.config.providers, ...Object.fromEntries(providers) } };
    const gateway = await startGatewayProcess(config, { compute, memoryBytes: 2 ** 30 });
    onTestFinished(() => Promise.all([gateway.close(), provider.close(), traffic.close()]));

    const outcomes = {};
    const samples = [];
    for (let round = 1; round <= ROUNDS; round++) {
      const agent = new Agent({ keepAlive: true });
      const [from, to] = [round - 1, round].map((rounds) => Math.ceil((REQUESTS * rounds) / ROUNDS));
      await inTurns(from, to, CONCURRENCY, async (serial) => {
        const outcome =
          serial % 2 === 0
            ? await send(gateway.url, agent, serial)
            : ((await traffic.ask(gateway, serial >> 1, { connection: "close" })).reply?.status ?? "left");
        outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
      });
      agent.destroy();
      const atRest = async () => {
        const vitals = await gateway.vitals();
        expect([openCalls, traffic.openCalls]).toEqual([0, 0]);
        expect(vitals).toMatchObject({ busySockets: 0, timers: 0, committed: 0, internalErrors: 0 });
        expect(vitals.lines).toBe(Math.ceil(to / 2) + traffic.sent);
        return vitals;
      };
      samples.push({ requests: to, ...(await vi.waitFor(atRest, { timeout: 20_000, interval: 100 })) });
    }

    if (process.env.SOAK_REQUESTS) console.table(samples);
    if (process.env.SOAK_REQUESTS) console.table(outcomes);
    expect(Object.keys(outcomes)).toEqual(expect.arrayContaining(["200", "400", "401", "404", "502", "left"]));
    expect(outcomes[200]).toBeGreaterThan(REQUESTS / 3);
    expect((await recordedUsage(gateway.store)).cost).toBeCloseTo(samples.at(-1).cost, 6);
    // The first half warms the code up. Only the pools of idle sockets remain, to the provider and to the table.
    expect(samples.at(-1).heldMb - samples[ROUNDS / 2 - 1].heldMb).toBeLessThan(3);
    expect(samples.at(-1).allSockets).toBeLessThan(4 * CONCURRENCY);
  },
);

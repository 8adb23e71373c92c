import { afterEach, beforeEach, onTestFinished, vi } from "vitest";
import { HELLO, post } from "../support/clients.ts";
import { startInstances } from "../support/cluster.ts";
import { providerConfig } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { readSpend } from "../support/spend.ts";

export const secretFor = (name) => `${name}-gateway-key-0123456789abcdef`;

/** Only output costs anything: a dollar for a thousand tokens. */
export const PRICES = { "*": { input: 0, output: 1000 } };

/** The clock stands still, near enough to the table's for the SDK. */
export function stopTheClock() {
  beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"] }));
  afterEach(() => void vi.useRealTimers());
}

export const pass = (ms) => vi.setSystemTime(Date.now() + ms);

/** Answers a Chat request with as many tokens as it allows. */
export const useTheCap = (call) =>
  call.json({
    id: "1",
    choices: [{ index: 0, message: { role: "assistant", content: "ok" }, finish_reason: "stop" }],
    usage: { prompt_tokens: 10, completion_tokens: call.body.max_tokens ?? 100 },
  });

/** Gateways with these `keys`, whose secrets are `secretFor` their names, and any other sections of a file. */
export async function startLimited({ keys = {}, ...sections }, count = 1) {
  const provider = await startProvider(useTheCap);
  const configOf = (keys, sections) => ({
    providers: { house: providerConfig(provider.url, "openai-chat", ["main"], { prices: PRICES }) },
    keys: Object.fromEntries(Object.entries(keys).map(([name, key]) => [name, { secret: secretFor(name), ...key }])),
    ...sections,
  });
  const cluster = await startInstances(configOf(keys, sections), count);
  const held = [];
  onTestFinished(async () => {
    cluster.table.recover();
    await cluster.close();
    await provider.close();
  });
  let turn = 0;

  /** A request that may cost `dollars`, to the next gateway. It returns once the request has been accounted for. */
  async function ask(name, dollars = 0.1, { model = "house/model", body, at = turn++, ...options } = {}) {
    const capped = { ...HELLO["openai-chat"], max_tokens: dollars * 1000, ...body };
    const gateway = cluster.gateways[at % count];
    const response = await post(gateway, "openai-chat", model, { key: secretFor(name), body: capped, ...options });
    const { error } = await response.json();
    return { status: response.status, headers: response.headers, error, line: await cluster.logOf(response) };
  }

  async function get(name, path, headers = {}) {
    const init = { headers: { authorization: `Bearer ${secretFor(name)}`, ...headers } };
    const response = await fetch(`${cluster.gateways[0].url}/openai/v1/${path}`, init);
    return { status: response.status, body: await response.json() };
  }

  return {
    ...cluster,
    provider,
    ask,
    get,
    spent: (payer) => readSpend(cluster.store, payer, Date.now()),
    async reconfigure({ keys, ...sections }) {
      await cluster.apply(configOf(keys, sections));
      pass(2000);
    },
    /** Sends all at once. The provider answers only when each has reached it or been refused. */
    async burst(asks) {
      let refused = 0;
      provider.answer = (call) => void held.push(call);
      const replies = asks.map((send) => send().finally(() => refused++));
      await vi.waitUntil(() => held.length + refused >= asks.length, { timeout: 30_000 });
      provider.answer = useTheCap;
      held.splice(0).forEach(useTheCap);
      return Promise.all(replies);
    },
  };
}

export const statuses = (replies) => replies.map(({ status }) => status);
export const admitted = (replies) => replies.filter(({ status }) => status === 200).length;

import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { teamPayer } from "../../lib/store/spend.ts";
import { dayOf, readUsage } from "../../lib/store/usage.ts";
import { EDGES } from "../hardening/endpoint-table.ts";
import { Random } from "../hardening/random.ts";
import { post } from "../support/clients.ts";
import { startCluster } from "../support/cluster.ts";
import { providerConfig } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { readSpend } from "../support/spend.ts";
import { isWrite } from "../support/table-link.ts";

const [REQUESTS, AT_ONCE, CAP] = [240, 12, 100];
const SEED = Number(process.env.CHAOS_SEED ?? 1);
const PRICE = { input: 100, output: 1000 };
const costOf = (input, output) => (input * PRICE.input + output * PRICE.output) / 1e6;
const PROMPT_TOKENS = 10;

const TEAM = { name: "ops", budget: 3 };
const KEYS = {
  ana: { team: TEAM.name, limits: { monthlyBudget: 1 } },
  ben: { team: TEAM.name },
  cem: { limits: { dailyBudget: 1.5 } },
  dua: {},
};
const secretFor = (name) => `${name}-gateway-key-0123456789abcdef`;

const event = (fields) => `data: ${JSON.stringify(fields)}\n\n`;
const usageOf = (output) => ({ input_tokens: PROMPT_TOKENS, output_tokens: output });

/** The ways in which the provider answers. Each is given `report`, which adds a count to the provider's own tally. */
const ANSWERS = {
  whole: (call, report) => call.open().end(withUsage(call, report()).join("")),
  refusal: (call) => call.fail(500, "Down."),
  overload: (call) => call.fail(429, "Slow down.", { "retry-after-ms": "1" }),
  "failure with usage"(call, report) {
    const error = { code: "server_error", message: "It broke." };
    const response = { id: "resp_1", object: "response", status: "failed", output: [], error, usage: report() };
    call.open().end(call.stream ? event({ type: "response.failed", response }) : JSON.stringify(response));
  },
};
/** Each call takes one of these at random. */
const MIX = ["whole", "whole", "whole", "whole", "whole", "whole", "refusal", "overload", "failure with usage"];

const withUsage = (call, usage) =>
  call.pieces({ text: "ok" }).map((piece) => {
    const [, head = "", json] = /^(.*?data: )?(\{.*\})\s*$/s.exec(piece);
    const text = JSON.stringify(JSON.parse(json), (name, value) => (name === "usage" && value ? usage : value));
    return head ? `${head}${text}\n\n` : text;
  });

test.each(EDGES)("the bill is the providers' tally, and budgets hold (%s)", { timeout: 120_000 }, async (compute) => {
  const random = new Random(2 * SEED + EDGES.indexOf(compute) - 1);
  const tally = Object.fromEntries(Object.keys(KEYS).map((name) => [name, 0]));
  const provider = await startProvider(async (call) => {
    const [answer, output, wait] = [ANSWERS[random.pick(MIX)], 1 + random.below(CAP), random.below(30)];
    await sleep(wait);
    answer(call, () => {
      tally[call.body.input] += costOf(PROMPT_TOKENS, output);
      return usageOf(output);
    });
  });
  const cluster = await startCluster(
    {
      providers: { p: providerConfig(provider.url, "openai-responses", ["a", "b", "c"], { prices: { "*": PRICE } }) },
      teams: { [TEAM.name]: { limits: { monthlyBudget: TEAM.budget } } },
      keys: Object.fromEntries(Object.entries(KEYS).map(([name, key]) => [name, { secret: secretFor(name), ...key }])),
      routing: { maxCooldown: 0.001 },
    },
    3,
    { compute },
  );
  onTestFinished(() => Promise.all([cluster.close(), provider.close()]));
  const { gateways, table, logs, store } = cluster;

  let sent = 0;
  const isOutage = () => sent >= 50 && sent < 80;
  table.fault = (call) => (isWrite(call) && (isOutage() || random.chance(0.15)) ? "throttle" : undefined);
  // A reservation that was never released would keep its budget from ever being spent.
  const unspent = new Set(["ana", "ben", "cem"]);
  async function client() {
    while (sent < REQUESTS || unspent.size > 0) {
      sent++;
      const name = random.pick(Object.keys(KEYS));
      const options = {
        key: secretFor(name),
        stream: random.chance(0.5),
        body: { input: name, max_output_tokens: CAP },
      };
      const response = await post(random.pick(gateways), "openai-responses", "p/model", options);
      // The provider has written all of its reply by now, so what it reported does not depend on the hang-up.
      const text = await (response.ok && random.chance(0.2) ? response.body.cancel() : response.text());
      if (text?.includes("insufficient_quota")) unspent.delete(name);
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, client));
  await expect.poll(() => logs.length, { timeout: 60_000 }).toBe(sent);
  expect(logs.some(({ unrecorded }) => unrecorded)).toBe(true);

  // Any request lets an instance write what it carries.
  table.recover();
  for (const { url } of gateways) {
    const response = await fetch(`${url}/openai/v1/key`, {
      headers: { authorization: `Bearer ${secretFor("dua")}` },
    });
    expect(await cluster.logOf(response)).not.toHaveProperty("unrecorded");
  }

  const rows = await readUsage(store, dayOf(0), dayOf(Date.now()));
  for (const [name, charged] of Object.entries(tally)) {
    const recorded = rows.filter(({ key }) => key === name).reduce((sum, { cost }) => sum + cost, 0);
    expect([recorded, await readSpend(store, name, Date.now())]).toEqual(Array(2).fill(expect.closeTo(charged, 9)));
  }
  const ofTeam = tally.ana + tally.ben;
  expect(await readSpend(store, teamPayer(TEAM.name), Date.now())).toBeCloseTo(ofTeam, 9);
  const oneRequest = Math.max(...logs.map(({ cost = 0 }) => cost));
  expect(Math.max(tally.ana - 1, tally.cem - 1.5, ofTeam - TEAM.budget)).toBeLessThanOrEqual(oneRequest);
});

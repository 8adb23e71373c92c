import { test, vi } from "vitest";
import { EDGES, ROUTES } from "../hardening/endpoint-table.ts";
import { startCluster } from "../support/cluster.ts";
import { readSpend } from "../support/spend.ts";
import { inTurns, problemsIn, recordedUsage, startTraffic, totalOf } from "./chaos-traffic.ts";

const REQUESTS = Number(process.env.CHAOS_REQUESTS ?? 2 * ROUTES.length);
const SEED = Number(process.env.CHAOS_SEED ?? 1);
const AT_ONCE = 16;

test.concurrent.for(EDGES)(
  "whatever providers and clients do, each endpoint's reply is honest and billed (%s)",
  { timeout: 120_000 + REQUESTS * 200 },
  async (compute, { expect, onTestFinished }) => {
    const timeouts = { firstOutput: 3, idle: 1 };
    const traffic = await startTraffic({ seed: 2 * SEED + EDGES.indexOf(compute), share: 0.55, timeouts });
    const cluster = await startCluster(traffic.config, 1, { compute });
    onTestFinished(() => Promise.all([cluster.close(), traffic.close()]));
    const { gateways, logs, store, table } = cluster;

    const outcomes = await inTurns(0, REQUESTS, AT_ONCE, (number) => {
      table.calls.length = 0;
      return traffic.ask(gateways[0], number);
    });
    await vi.waitFor(() => expect([logs.length, traffic.openCalls]).toEqual([traffic.sent, 0]), 30_000);
    if (process.env.CHAOS_REQUESTS)
      console.info(`${compute}: ${logs.length} requests, ${logs.filter(({ error }) => error).length} failed`);

    expect.soft(problemsIn(outcomes, logs)).toEqual([]);
    expect.soft(logs.filter(({ message, error }) => message !== "request" || error === "internal")).toEqual([]);
    expect(new Set(logs.map(({ traceId }) => traceId)).size).toBe(traffic.sent);
    const { cost, tokens } = totalOf(logs);
    expect(await recordedUsage(store)).toEqual({ cost: expect.closeTo(cost, 6), tokens });
    const limited = totalOf(logs.filter(({ key }) => key === "limited"));
    expect(limited.cost).toBeGreaterThan(0);
    expect(await readSpend(store, "limited", Date.now())).toBeCloseTo(limited.cost, 6);
    expect([...traffic.met].sort()).toEqual(traffic.faultNames.sort());
  },
);

import { expect, test, vi } from "vitest";
import { RateLimit } from "../../lib/store/rate-limit.ts";
import { Reservation, teamPayer } from "../../lib/store/spend.ts";
import { recordTokens } from "../../lib/store/token-rate.ts";
import { pass, startLimited, stopTheClock } from "../access/rig.ts";
import { isWrite, readUnits, sizeOf, writtenBy } from "../support/table-link.ts";

stopTheClock();

const team = "t".repeat(64);
const payer = teamPayer(team);
const limits = { requestsPerMinute: 1e6, tokensPerMinute: 1e12, dailyBudget: 1e6, monthlyBudget: 1e7 };
const start = () => startLimited({ teams: { [team]: { limits } }, keys: { ana: { team } } });

test("a request writes twice to its team's budget, and once to each of its rates", async () => {
  const { ask, table } = await start();
  await ask("ana");
  table.calls.length = 0;
  await ask("ana");
  const partitions = table.calls
    .filter(isWrite)
    .flatMap(writtenBy)
    .map(({ pk }) => pk.S);
  expect(partitions.filter((pk) => pk.endsWith(payer)).sort()).toEqual(
    ["limit", "limit#tokens", "usage#spend", "usage#spend"].map((kind) => `${kind}#${payer}`),
  );
  expect(readUnits(table.calls)).toBe(1);
});

test("each of a team's items stays within one write unit, however many requests and instances use it", async () => {
  vi.setSystemTime(new Date("2031-03-01T12:00Z"));
  const { store } = await start();
  const { table } = store;
  const sizes = [];
  async function measure(pk, withReceipts = true) {
    const receipts = Array.from({ length: withReceipts ? 40 : 0 }, (_, slot) => [`r${slot}`, 2 ** 47]);
    for (const item of await table.queryWithExpired(pk)) {
      const attributes = Object.entries({ ...item, ...Object.fromEntries(receipts) });
      const typed = attributes.map(([name, value]) => [name, { [typeof value === "number" ? "N" : "S"]: `${value}` }]);
      sizes.push(sizeOf(Object.fromEntries(typed)));
    }
  }
  const reserving = () => new Reservation(store, payer, { at: Date.now(), deadline: Date.now() + 900_000 });

  for (let day = 0; day < 6; day++) {
    // A minute of 500 requests a second, at a dollar each, that never end.
    for (let minute = 0; minute < (day === 5 ? 20 : 1); minute++) {
      await reserving().add(30_000.123456);
      pass(60_000);
    }
    const reservation = reserving();
    await reservation.add(1);
    await reservation.settle(123_456.123456789);
    for (const period of ["day", "month"])
      for (const percent of [80, 100]) await reservation.claimAlert({ period, percent, budget: 1e6 });
    await measure(`usage#spend#${payer}`);
    if (day < 5) pass(86_400_000);
  }

  const rate = new RateLimit(table, payer, 1e6);
  for (let second = 0; second < 60; second++) {
    await recordTokens(store, payer, 500 * 200_000);
    await rate.prune((await rate.take()).counts);
    pass(1000);
  }
  await measure(`limit#tokens#${payer}`);
  await measure(`limit#${payer}`, false);
  expect(sizes.length).toBeGreaterThan(8);
  expect(Math.max(...sizes)).toBeLessThanOrEqual(1024);
});

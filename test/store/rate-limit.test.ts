import * as fc from "fast-check";
import { afterAll, expect, test, vi } from "vitest";
import { localTable, startDatabase } from "../../lib/local/database.ts";
import { RateLimit } from "../../lib/store/rate-limit.ts";

const database = await startDatabase();
const table = localTable(database.url);
vi.useFakeTimers({ toFake: ["Date"] });
afterAll(async () => {
  vi.useRealTimers();
  table.close();
  await database.close();
});

const START = Date.UTC(2100, 0, 1);
let keys = 0;

/** Returns a maker of instances that share one limit, and know nothing of each other. */
function limitOf(perMinute) {
  const name = `key-${++keys}`;
  return () => new RateLimit(table, name, perMinute);
}

async function verdictAt(limit, now) {
  vi.setSystemTime(now);
  const verdict = await limit().take();
  if (verdict.admitted) await limit().prune(verdict.counts);
  return verdict;
}

const take = async (limit, now) => (await verdictAt(limit, now)).admitted;

test("no 60 seconds hold more than the limit, no refusal is a second early, and the time to come back is right", async () => {
  const gap = fc.oneof(fc.nat(1500), fc.nat(30_000), fc.integer({ min: 58_000, max: 62_000 }));
  const step = fc.record({ gap, comesBack: fc.boolean() });
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 3 }),
    fc.array(step, { minLength: 10, maxLength: 16 }),
    async (perMinute, steps) => {
      const limit = limitOf(perMinute);
      const admitted = [];
      let now = START;
      const within = (ms) => admitted.filter((time) => time > now - ms).length;
      for (const { gap, comesBack } of steps) {
        now += gap;
        const { roomAt } = await verdictAt(limit, now);
        if (roomAt !== undefined) {
          expect(within(61_000)).toBeGreaterThanOrEqual(perMinute);
          expect(roomAt - now).toBeLessThanOrEqual(60_000);
          if (!comesBack) continue;
          expect(await take(limit, roomAt - 1)).toBe(false);
          now = roomAt;
          expect(await take(limit, now)).toBe(true);
        }
        admitted.push(now);
        expect(within(60_000)).toBeLessThanOrEqual(perMinute);
      }
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 12 });
});

test("a burst on each side of a minute's turn shares one limit", async () => {
  const limit = limitOf(5);
  const times = Array.from({ length: 20 }, (_, position) => START + (position % 2 ? 100 : -100));
  const results = await Promise.all(times.map((now) => take(limit, now)));
  expect(results.filter(Boolean)).toHaveLength(5);
});

test("a request whose write is overtaken by a later one cannot overfill that one's minute", async () => {
  const limit = limitOf(1);
  expect(await take(limit, START + 5000)).toBe(true);
  expect(await take(limit, START)).toBe(false);
});

test("pruning keeps the item small, and never undoes a request counted meanwhile", async () => {
  const limit = limitOf(2);
  for (let minute = 0; minute < 10; minute++) await take(limit, START + minute * 120_000);
  const now = START + 3_600_000;
  vi.setSystemTime(now);
  const { counts } = await limit().take();
  expect(Object.keys(counts).length).toBeLessThan(130);
  await limit().take();
  await limit().prune(counts);
  expect(await take(limit, now)).toBe(false);
});

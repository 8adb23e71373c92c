import * as fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { localTable, startDatabase } from "../../lib/local/database.ts";
import { RateLimit } from "../../lib/store/rate-limit.ts";

const database = await startDatabase();
const table = localTable(database.url);
afterAll(async () => {
  table.close();
  await database.close();
});

const START = Date.UTC(2100, 0, 1);
let keys = 0;
const limitOf = (perMinute) => new RateLimit(table, `key-${++keys}`, perMinute);

async function take(limit, now) {
  const counts = await limit.take(now);
  if (counts) await limit.prune(counts, now);
  return counts !== undefined;
}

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
        if (!(await take(limit, now))) {
          expect(within(61_000)).toBeGreaterThanOrEqual(perMinute);
          const roomAt = await limit.roomAt();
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
  await fc.assert(property, { seed: 7, numRuns: 20 });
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
  const first = await limit.take(now);
  expect(Object.keys(first).length).toBeLessThan(130);
  await limit.take(now);
  await limit.prune(first, now);
  expect(await take(limit, now)).toBe(false);
});

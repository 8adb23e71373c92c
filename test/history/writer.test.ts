import { expect, onTestFinished, test, vi } from "vitest";
import { HistoryWriter } from "../../lib/history/writer.ts";
import { requestId } from "../../lib/telemetry/request-id.ts";
import { startStore } from "../support/gateway.ts";

test("gives up the records that a slow table has kept waiting, and writes later ones", async () => {
  const { store, database } = await startStore({});
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => {
    vi.useRealTimers();
    store.table.close();
    return database.close();
  });
  const writer = new HistoryWriter();
  const fields = { key: "ana", tags: [], status: 200, totalMs: 1, attempts: [], ledger: [] };
  const write = () => writer.write(store, { ...fields, id: requestId(Date.now()), at: new Date().toISOString() }, 1);

  const burst = Promise.allSettled(Array.from({ length: 30 }, write));
  await new Promise(setImmediate);
  vi.advanceTimersByTime(6000);
  const outcomes = (await burst).map(({ reason }) => reason?.message);
  // Each has two items, so the two lanes take twelve each.
  expect(outcomes).toEqual([...Array(24).fill(), ...Array(6).fill("The table is too slow for the history.")]);
  await expect(write()).resolves.toBeUndefined();
});

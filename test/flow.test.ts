import { expect, test } from "vitest";
import { Flow } from "../lib/flow.ts";

/** Counts to three, and notes in `log` what it does. */
const counting = (log, failure) =>
  new Flow(async (sink) => {
    try {
      for (const number of [1, 2, 3]) {
        log.push(number);
        if (!(await sink(number))) return false;
      }
      if (failure) throw failure;
      return true;
    } finally {
      await new Promise(setImmediate);
      log.push("closed");
    }
  });

test("as an iterable, it makes nothing ahead of its reader", async () => {
  const log = [];
  for await (const number of counting(log)) log.push(await Promise.resolve(`read ${number}`));
  expect(log).toEqual([1, "read 1", 2, "read 2", 3, "read 3", "closed"]);
});

test("a reader that leaves stops the source, and waits for it", async () => {
  const log = [];
  for await (const _ of counting(log)) break;
  expect(log).toEqual([1, "closed"]);
});

test("a failure reaches the reader after the items before it", async () => {
  const read = [];
  const reading = (async () => {
    for await (const number of counting([], new Error("cut"))) read.push(number);
  })();
  await expect(reading).rejects.toThrow("cut");
  expect(read).toEqual([1, 2, 3]);
});

test.each([
  [9, true, [1, 2, 3, "closed"]],
  [2, false, [1, 2, "closed"]],
])("a generator flows into a sink that takes %i, and is closed", async (most, isWhole, expected) => {
  const log = [];
  const generator = counting(log)[Symbol.asyncIterator]();
  expect([await Flow.from(generator).into((number) => number < most), log]).toEqual([isWhole, expected]);
});

import { setTimeout as sleep } from "node:timers/promises";

const LONGEST_HOLD_MS = 10_000;

/**
 * When Lambda resets a stream's connection, its runtime client leaves a rejection unhandled, which ends the process at
 * once. This puts that off until the work that was last given to the result is done, which is the request's bill.
 */
export function exitHolder(): (work: Promise<unknown>) => void {
  let latest: Promise<unknown> | undefined;
  async function exitLater(reason: unknown) {
    await Promise.race([latest, sleep(LONGEST_HOLD_MS)]).catch(() => {});
    process.nextTick(() => {
      throw reason;
    });
  }
  return (work) => {
    if (!latest) process.on("unhandledRejection", exitLater);
    latest = work;
  };
}

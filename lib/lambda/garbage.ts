import type { Context } from "aws-lambda";
import { collectGarbage } from "../garbage.ts";

/** Ordinary requests keep a function below this size, so they never pay for a collection. */
const LEAST_MB = 180;
const SHARE_OF_MEMORY = 0.35;
/** A process that a collection has not shrunk is left alone until it has grown by this much. */
const GROWTH_MB = 32;

const residentMb = () => process.memoryUsage.rss() / 2 ** 20;

/**
 * Makes the function that frees what a large request has left, once its client has its reply.
 * V8 collects by the limit on its heap, which Lambda sets at nine tenths of the memory, and knows of no other.
 * Two requests that each fit could then end the function.
 */
export function garbageCollector() {
  let collectedToMb = 0;
  return ({ memoryLimitInMB }: Partial<Context>): void => {
    // Only Lambda states a size.
    if (!memoryLimitInMB) return;
    const mostMb = Math.max(LEAST_MB, Number(memoryLimitInMB) * SHARE_OF_MEMORY, collectedToMb + GROWTH_MB);
    if (residentMb() <= mostMb) return;
    collectGarbage();
    collectedToMb = residentMb();
  };
}

import type { Log } from "../telemetry/log.ts";
import { describeError } from "../telemetry/trace.ts";

/** From now on, a fault that no request catches, such as one in a plug-in's timer, does not end the others. */
export function surviveFaults(log: Log): void {
  process.on("uncaughtException", (thrown) => logFault(log, thrown));
}

export function logFault(log: Log, thrown: unknown): void {
  log("fault", { cause: describeFault(thrown) });
}

/** A plug-in can throw anything, and a fault in the last handler of faults would end the process. */
function describeFault(thrown: unknown): string {
  try {
    return describeError(thrown);
  } catch {
    return typeof thrown;
  }
}

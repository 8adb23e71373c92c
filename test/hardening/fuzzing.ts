import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { exchange } from "./endpoints.ts";
import { Random } from "./random.ts";

const CASES = Number(process.env.FUZZ_CASES ?? 10_000);
const SEED = Number(process.env.FUZZ_SEED ?? 1);
const PATIENCE_MS = 30_000;

/** Runs a share of the cases. Each returns how it ended, and each fault is shown once, with the seed of its first case. */
export function fuzz(name, share, setUp) {
  const cases = Math.ceil(CASES * share);
  test(name, { timeout: 60_000 + cases * 500 }, async () => {
    const run = await setUp();
    const faults = new Map();
    const outcomes = { served: 0, refused: 0 };
    for (let seed = SEED; seed < SEED + cases; seed++) {
      try {
        outcomes[await run(new Random(seed), seed)]++;
      } catch (thrown) {
        const where = (thrown.cause ?? thrown).stack.split("\n", 4).join("\n");
        if (!faults.has(where)) faults.set(where, `FUZZ_SEED=${seed} ${where}`);
      }
    }
    if (process.env.FUZZ_CASES) console.log(name, outcomes);
    expect([...faults.values()]).toEqual([]);
    expect(Object.keys(Object.prototype)).toEqual([]);
    // Mutations that all failed at the door, or changed nothing, would show nothing.
    expect(Math.min(outcomes.served, outcomes.refused)).toBeGreaterThan(cases / 20);
  });
}

const fault = (what, detail) => new Error(`${what}\n${detail}\n\n`);

/** What may go wrong beside a request, through a provider's fault or the client's. Any other trouble is a bug. */
const EXCUSED = [
  /^(searching the web|listing the models of \w+): GatewayError (?!internal)/,
  // The mock provider answers input that a real one refuses.
  /^storing a response: GatewayError invalid_request/,
];
const isBug = (trouble) => !EXCUSED.some((pattern) => pattern.test(trouble));

/** Sends a request, and throws unless it ends, has one log line, and meets no bug of the gateway's. */
export async function checkedExchange(gateway, request) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const reply = await exchange(gateway, { ...request, signal }).catch((error) => {
    throw fault(`${request.path.slice(0, 80)} has no whole reply`, error.cause ?? error);
  });
  const id = reply.headers.get("x-dragoman-request-id");
  // A path below no base URL reaches no function.
  if (!id && reply.status === 404) return reply;
  while (!gateway.logs.some(({ traceId }) => traceId === id) && !signal.aborted) await sleep(1);
  const lines = gateway.logs.splice(0);
  // The playground's request has a line beside the admin API's.
  const own = lines.at(-1)?.route === "POST playground" ? lines.slice(-1) : lines;
  if (own.length !== 1) throw fault(`${own.length} log lines`, JSON.stringify(lines));
  for (const { endpoint, route, error, cause, troubles = [], attempts = [] } of lines) {
    const isInternal = [error, ...attempts.map(({ outcome }) => outcome)].includes("internal");
    if (isInternal || troubles.some(isBug) || (route && cause)) throw fault(endpoint ?? route, cause ?? troubles);
  }
  if (reply.status === 500) throw fault(`${own[0].endpoint} answered 500`, reply.text);
  return reply;
}

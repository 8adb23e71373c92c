import { setTimeout as sleep } from "node:timers/promises";
import { startInstance } from "../instance.ts";
import { printTable, verdict } from "../report.ts";
import { startRig } from "../rig.ts";
import { interleave } from "../statistics.ts";
import { dragoman } from "../subjects.ts";
import { agent, burst, flood, SHORT } from "../workloads.ts";

/** Beyond ten, this leaves room for noise and for the collector. Quadratic growth would be near a hundred. */
const LINEAR = 12;
/** A process that kept what its client had not read would grow by the whole stream. */
const FLAT = 1.2;

/** CPU until the reply ends, at a usual size and at ten times that. */
export async function growth(folder) {
  await using rig = await startRig(folder);
  const { anthropic } = await dragoman(rig);
  await using instance = await startInstance(anthropic);
  await using few = await startInstance((await dragoman(rig, 100)).anthropic);
  await using many = await startInstance((await dragoman(rig, 1000)).anthropic);
  const compare = async (usual, tenfold) => (await interleave({ usual, tenfold }, { rounds: 30, perTurn: 2 }))("cpu");
  const sizes = (make, size, how = {}) =>
    compare(instance.prepare(make(size), how), instance.prepare(make(size * 10), how));
  const row = (title, { usual, tenfold }, limit = LINEAR) => [
    title,
    usual,
    tenfold,
    `≤ ${limit} ×`,
    verdict(tenfold / usual, limit),
  ];
  printTable([
    ["Dragoman A", "At that size", "At ten times", "Target", "Ratio"],
    row("Request of 100 tool calls, CPU ms", await sizes(agent, 100)),
    row("Converted stream of 2,000 events, CPU ms", await sizes(burst, 2000)),
    row("Passthrough stream of 2,000 events, CPU ms", await sizes(burst, 2000, { passthrough: true })),
    row("Pool of 100 accounts, CPU ms", await compare(few.prepare(SHORT), many.prepare(SHORT))),
    row(
      "Passthrough of 24 MB to a slow reader, peak MB",
      { usual: await slowReader(anthropic, 200_000), tenfold: await slowReader(anthropic, 2_000_000) },
      FLAT,
    ),
  ]);
  return [];
}

/** The peak memory of a new process whose provider sends at full speed, while its client takes 20 MB a second. */
async function slowReader(subject, events) {
  await using instance = await startInstance(subject);
  let megabytes = 0;
  async function afterChunk(chunk) {
    const before = Math.floor(megabytes);
    megabytes += chunk.length / 2 ** 20;
    if (Math.floor(megabytes) > before) await Promise.all([sleep(50), instance.readMeters()]);
  }
  await instance.prepare(SHORT)();
  await instance.prepare(flood(events), { passthrough: true, afterChunk })();
  return instance.peakRss;
}

export async function memory(folder) {
  await using rig = await startRig(folder);
  const { anthropic } = await dragoman(rig);
  printTable([
    ["Function size, MB", "Peak MB, short requests", "380 KB requests", "5.2 MB requests"],
    await peaksInLambda(anthropic, 256),
    await peaksInLambda(anthropic, 512),
  ]);
  return [];
}

/** Under the limits that Lambda puts on the heap of a function of this size. */
async function peaksInLambda(subject, megabytes) {
  const young = Math.floor(megabytes / 10);
  const limits = [`--max-semi-space-size=${young >> 1}`, `--max-old-space-size=${megabytes - young}`];
  const env = { ...subject.env, AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(megabytes) };
  await using instance = await startInstance({ ...subject, env }, limits);
  async function peakAfter(workload, rounds) {
    await interleave({ only: instance.prepare(workload) }, { rounds });
    return instance.peakRss;
  }
  return [megabytes, await peakAfter(SHORT, 300), await peakAfter(agent(100), 200), await peakAfter(agent(1600), 30)];
}

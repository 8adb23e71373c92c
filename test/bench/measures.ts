import { setTimeout as sleep } from "node:timers/promises";
import { startInstance } from "./instance.ts";
import { agent, burst, flood, paced, SHORT } from "./workloads.ts";

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, one]) => [key, change(one)]));

/**
 * Runs the calls in turns, and starts each round with another, so that drift hits all alike. The first
 * third of the rounds is for warming up. Returns a function that gives each call's median of a figure.
 */
async function interleave(calls, { rounds, perTurn = 1 }) {
  const names = Object.keys(calls);
  const samples = mapValues(calls, () => []);
  for (let round = 0; round < rounds; round++) {
    const first = round % names.length;
    for (const name of [...names.slice(first), ...names.slice(0, first)]) {
      for (let call = 0; call < perTurn; call++) {
        const sample = await calls[name]();
        if (round >= rounds / 3) samples[name].push(sample);
      }
    }
  }
  return (figure, scale = 1) => mapValues(samples, (list) => median(list.map((sample) => sample[figure])) * scale);
}

const byName = (list, make) => Object.fromEntries(list.map((one) => [one.name, make(one)]));

export function coldStarts(subjects) {
  const launch = (subject) => async () => {
    await using instance = await startInstance(subject);
    return await instance.prepare(SHORT)();
  };
  return interleave(byName(subjects, launch), { rounds: 17 });
}

/** One process of each subject serves all of these, so its peak memory is over the same work. */
export async function warmRuns(subjects, aws) {
  await using running = new AsyncDisposableStack();
  const instances = [];
  for (const subject of subjects) instances.push(running.use(await startInstance(subject)));
  const run = (workload, turns, options) =>
    interleave(
      byName(instances, (instance) => instance.prepare(workload, options)),
      turns,
    );
  const short = await run(SHORT, { rounds: 90, perTurn: 10 });
  return {
    short,
    converted: await run(burst(2000), { rounds: 24, perTurn: 3 }),
    passedThrough: await run(burst(2000), { rounds: 24, perTurn: 3 }, { passthrough: true }),
    paced: await run(paced(200), { rounds: 9 }),
    agent: await run(agent(100), { rounds: 36, perTurn: 5 }),
    peakRss: byName(instances, ({ peakRss }) => peakRss),
    awsCalls: await awsCalls(
      subjects.find(({ name }) => name === "anthropic"),
      aws,
    ),
  };
}

/** By operation: for an instance's first request, and on average for each that follows at once. */
async function awsCalls(subject, aws, requests = 500) {
  await using instance = await startInstance(subject);
  const call = instance.prepare(SHORT);
  await aws.ask("calls");
  await call();
  const first = await aws.ask("calls");
  for (let made = 0; made < requests; made++) await call();
  return { first, later: mapValues(await aws.ask("calls"), (count) => count / requests) };
}

/** CPU until the reply ends, at a usual size and at ten times that. */
export async function scaling(subject, withAccounts) {
  await using instance = await startInstance(subject);
  const compare = async (usual, tenfold) => (await interleave({ usual, tenfold }, { rounds: 30, perTurn: 2 }))("cpu");
  const sizes = (make, size, options) =>
    compare(instance.prepare(make(size), options), instance.prepare(make(size * 10), options));
  await using few = await startInstance(await withAccounts(100));
  await using many = await startInstance(await withAccounts(1000));
  return {
    request: await sizes(agent, 100),
    converted: await sizes(burst, 2000),
    passedThrough: await sizes(burst, 2000, { passthrough: true }),
    accounts: await compare(few.prepare(SHORT), many.prepare(SHORT)),
  };
}

/** The peak memory under the limits that Lambda puts on the heap of a function of this size. */
export async function memoryInLambda(subject, megabytes) {
  const young = Math.floor(megabytes / 10);
  const limits = [`--max-semi-space-size=${young >> 1}`, `--max-old-space-size=${megabytes - young}`];
  await using instance = await startInstance(subject, limits);
  async function peakAfter(workload, rounds) {
    await interleave({ only: instance.prepare(workload) }, { rounds });
    return instance.peakRss;
  }
  return {
    megabytes,
    short: await peakAfter(SHORT, 300),
    usual: await peakAfter(agent(100), 200),
    largest: await peakAfter(agent(1600), 30),
  };
}

/** The peak memory of a new process whose provider sends at full speed, while its client takes 20 MB a second. */
export async function slowReader(subject, events) {
  await using instance = await startInstance(subject);
  let megabytes = 0;
  async function afterChunk(chunk) {
    const before = Math.floor(megabytes);
    megabytes += chunk.length / 2 ** 20;
    if (Math.floor(megabytes) > before) await Promise.all([sleep(50), instance.readMeters()]);
  }
  await instance.prepare(SHORT)();
  await instance.prepare(flood(events), { passthrough: true, afterChunk })();
  return { megabytes, peakRss: instance.peakRss };
}

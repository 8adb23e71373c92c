import { startInstance, startInstances } from "../instance.ts";
import { against, printSubjects, printTable } from "../report.ts";
import { startRig } from "../rig.ts";
import { byName, interleave, mapValues } from "../statistics.ts";
import { dragoman, floors, peers } from "../subjects.ts";
import { agent, burst, paced, SHORT } from "../workloads.ts";

async function everySubject(rig) {
  const { counts, ...own } = await dragoman(rig);
  return { counts, own, subjects: [...Object.values({ ...floors(rig), ...own }), ...peers(rig)] };
}

export async function cold(folder) {
  await using rig = await startRig(folder);
  const { subjects } = await everySubject(rig);
  const launch = (subject) => async () => {
    await using instance = await startInstance(subject);
    return await instance.prepare(SHORT)();
  };
  const starts = await interleave(byName(subjects, launch), { rounds: 12 });
  const row = ["Cold start to first reply, CPU ms", starts("cpuSinceLaunch")];
  printSubjects([row, ["After that reply, CPU ms", starts("cpuAfter")]]);
  return [against(...row, 0.45, "llms")];
}

/** One process of each subject serves all of these, so its peak memory is over the same work. */
export async function warm(folder) {
  await using rig = await startRig(folder);
  const { subjects, own, counts } = await everySubject(rig);
  await using instances = await startInstances(subjects);
  const run = (workload, turns, how = {}) =>
    interleave(
      byName(instances, ({ prepare }) => prepare(workload, how)),
      turns,
    );
  const bursts = async (how) => (await run(burst(2000), { rounds: 21, perTurn: 3 }, how))("cpu", 1000 / 2000);
  const short = await run(SHORT, { rounds: 63, perTurn: 10 });
  const targeted = [
    ["First token, warm, ms", short("firstToken"), 0.8, "llms"],
    ["Converted event in a burst, CPU µs", await bursts(), 0.5, "llms"],
    ["Passthrough event in a burst, CPU µs", await bursts({ passthrough: true }), 1.5, "pipe"],
    ["380 KB agent request, ms", (await run(agent(100), { rounds: 28, perTurn: 5 }))("total"), 0.8, "llms"],
  ];
  const oneByOne = (await run(paced(200), { rounds: 7 }))("cpu", 1000 / 200);
  targeted.push(["Peak memory, one request at a time, MB", byName(instances, ({ peakRss }) => peakRss), 0.5, "llms"]);
  printSubjects([
    ...targeted,
    ["Converted event, one by one, CPU µs", oneByOne],
    ["After a short reply, CPU ms", short("cpuAfter")],
  ]);
  await printAwsCalls(own.anthropic, counts);
  return targeted.map((row) => against(...row));
}

/** For an instance's first request, and on average for each that follows at once. */
async function printAwsCalls(subject, counts, requests = 200) {
  await counts();
  await using instance = await startInstance(subject);
  const call = instance.prepare(SHORT);
  await call();
  const first = (await counts()).calls;
  for (let made = 0; made < requests; made++) await call();
  const later = mapValues((await counts()).calls, (count) => count / requests);
  const list = (calls) => Array.from(Object.entries(calls), ([name, count]) => `${count} ${name}`).join(", ");
  printTable([
    ["Request", "AWS calls, before and after the reply"],
    ["An instance's first", list(first)],
    ["Each later one", list(later)],
  ]);
}

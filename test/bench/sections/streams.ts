import { setTimeout as sleep } from "node:timers/promises";
import { conversationCall, startInstance } from "../instance.ts";
import { options } from "../options.ts";
import { against, figure, printSubjects, printTable, verdict } from "../report.ts";
import { startRig } from "../rig.ts";
import { interleave, mapValues, median } from "../statistics.ts";
import { dragoman, floors, peers } from "../subjects.ts";
import { burst, EVENT_GAP_MS, live, times } from "../workloads.ts";

/** The most that a web function takes at once. */
const CROWD = 128;
const EVENTS = 500;
/** Between two looks at the memory. Each costs the subject a little. */
const SAMPLE_MS = 1000;

/**
 * A warm process's figures for each of so many streams at once, the work after their replies included. They
 * begin over the first tenth of a stream's time, so that their events are spread evenly.
 */
async function streamsAtOnce(subject, atOnce, { events = EVENTS, passthrough = false, counts = undefined }) {
  await using instance = await startInstance(subject);
  async function wave(workload, streams, overMs) {
    const call = conversationCall(subject, workload, passthrough);
    const sent = Promise.all(times(streams, (at) => sleep((at * overMs) / streams).then(() => instance.send(call))));
    while (!(await Promise.race([sent, sleep(SAMPLE_MS)]))) await instance.readMeters();
    return { replies: await sent, cpu: (await instance.settle()).now };
  }
  // A process that has served for a while has compiled its code, and has its connections open.
  await interleave({ only: instance.prepare(burst(20), { passthrough }) }, { rounds: 300 });
  const before = await wave(live(50), atOnce, 500);
  const logged = instance.log.bytes;
  await counts?.();
  // Streams that follow each other are too far apart to share their reads of the table.
  if (atOnce === 1) await sleep(2000);
  const { replies, cpu } = await wave(live(events), atOnce, (events * EVENT_GAP_MS) / 10);
  const { readUnits, writeUnits } = (await counts?.()) ?? {};
  const each = { cpu: cpu - before.cpu, logBytes: instance.log.bytes - logged, readUnits, writeUnits };
  return {
    ...mapValues(each, (total) => total / atOnce),
    atOnce,
    peakRss: instance.peakRss,
    seconds: median(replies.map(({ total }) => total)) / 1000,
    secondsUntilLogged: (instance.log.lastAt - replies.at(-1).start) / 1000,
  };
}

export async function crowd(folder) {
  await using rig = await startRig(folder, { tls: true });
  const events = options.quick ? 150 : EVENTS;
  const gateways = [(await dragoman(rig)).web, ...peers(rig).filter(({ name }) => name === "llms")];
  async function each(subjects, passthrough) {
    const runs = {};
    for (const subject of subjects) runs[subject.name] = await streamsAtOnce(subject, CROWD, { events, passthrough });
    return runs;
  }
  const bare = await each([floors(rig).pipe], true);
  const runs = { converted: await each(gateways, false), passthrough: await each(gateways, true) };
  const rows = Object.entries(runs).flatMap(([kind, run]) => {
    const row = (title, read) => [`${CROWD} streams, ${kind}, ${title}`, mapValues({ ...bare, ...run }, read)];
    return [
      [...row("CPU µs per event", ({ cpu }) => (cpu * 1000) / events), 1.15, "pipe"],
      [...row("peak MB", ({ peakRss }) => peakRss), 0.6, "llms"],
      row(`seconds for ${events} events`, ({ seconds }) => seconds),
    ];
  });
  printSubjects(rows);
  return rows.filter(([, , limit]) => limit).map((row) => against(...row));
}

/** US dollars for a million, in us-east-1 on arm64. */
const PRICES = {
  url: { requests: 0.2, gbSeconds: 13.3334 },
  web: { requests: 0.3, cpuSeconds: 27.6944, gbSeconds: 3.6667 },
  writeUnits: 0.625,
  readUnits: 0.125,
  logGb: 500_000,
};
const FUNCTION_GB = 0.5;

/** A function is billed for its whole size, until its work ends. */
const atUrl = ({ secondsUntilLogged }) => PRICES.url.requests + FUNCTION_GB * secondsUntilLogged * PRICES.url.gbSeconds;

/** The streams in an environment share the memory that it uses. */
const onWeb = ({ cpu, peakRss, seconds, atOnce }) =>
  PRICES.web.requests +
  (cpu / 1000) * PRICES.web.cpuSeconds +
  (peakRss / 1024 / atOnce) * seconds * PRICES.web.gbSeconds;

const ofRecords = ({ writeUnits, readUnits, logBytes }) =>
  writeUnits * PRICES.writeUnits + readUnits * PRICES.readUnits + (logBytes / 2 ** 30) * PRICES.logGb;

export async function cost(folder) {
  await using rig = await startRig(folder, { tls: true });
  const { anthropic, web, counts } = await dragoman(rig);
  const url = await streamsAtOnce(anthropic, 1, { counts });
  const alone = await streamsAtOnce(web, 1, { counts });
  const full = await streamsAtOnce(web, CROWD, { counts });
  const row = (title, run, compute) => [
    title,
    ...[run.cpu, run.peakRss, compute(run), run.writeUnits, run.readUnits, run.logBytes, ofRecords(run)].map(figure),
  ];
  printTable([
    [
      "A million converted streams",
      "CPU ms",
      "Peak MB",
      "Compute, $",
      "Write units",
      "Read units",
      "Log bytes",
      "Table and log, $",
    ],
    row("Function URL of 512 MB", url, atUrl),
    row("Web, always 1 at once", alone, onWeb),
    row(`Web, always ${CROWD} at once`, full, onWeb),
  ]);
  return [
    [
      `Compute for a million 10 s streams (web: ${CROWD} at once), $`,
      "≤ 13 with web",
      atUrl(url).toFixed(2),
      verdict(onWeb(full), 13),
    ],
    ["Table and log for those, $", "≤ 8", verdict(ofRecords(url), 8), verdict(ofRecords(full), 8)],
  ];
}

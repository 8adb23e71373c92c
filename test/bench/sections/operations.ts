import { setTimeout as sleep } from "node:timers/promises";
import { cliStart } from "../operations/cli.ts";
import { CONVERSATIONS, LIMITED, PLAIN, STORED } from "../operations/conversations.ts";
import { MEDIA } from "../operations/media.ts";
import { REPORTS } from "../operations/reports.ts";
import { startRunner } from "../operations/runner.ts";
import { TEXT } from "../operations/text.ts";
import { options } from "../options.ts";
import { printTable, verdict } from "../report.ts";
import { median } from "../statistics.ts";

const LIMIT = 1.5;
/** The fewer that `--match` leaves, the longer each runs. */
const SECONDS = { all: 100, each: 10 };
const CLI = "The CLI's start";

/** The reports come first, so that they read the same table whichever others run. */
const CASES = [...REPORTS, ...CONVERSATIONS, ...TEXT, ...MEDIA].flatMap((scenario) =>
  Object.keys(scenario.sizes ?? { small: 1 }).map((size) => ({ title: `${scenario.title}, ${size}`, scenario, size })),
);

/** So that the first cases do not pay for compiling what all share. Chosen cases run long enough to do without. */
const WARM_UPS = CONVERSATIONS.filter(({ title }) => title.endsWith("to chat, streamed"));

export async function operations(folder) {
  await using runner = await startRunner(folder);
  const isWanted = (title) => new RegExp(options.match, "i").test(title);
  const wanted = CASES.filter(({ title }) => isWanted(title));
  const turns = { rounds: 6, perTurn: 2, seconds: Math.min(SECONDS.each, SECONDS.all / wanted.length) };
  for (const scenario of options.match ? [] : WARM_UPS) await runner.run(scenario, "small", { ...turns, seconds: 2 });
  const results = [];
  const add = (title, { medians, tableCalls = 0 }) =>
    results.push({ title, tableCalls: String(tableCalls), total: medians("total"), cpu: medians("cpu") });
  for (const { title, scenario, size } of wanted) add(title, await runner.run(scenario, size, turns));
  if (isWanted(CLI)) add(CLI, { medians: await cliStart(folder) });

  const judged = (values, own) => (own in values ? verdict(values[own] / values.floor, LIMIT) : "");
  const cells = (values) => [values.floor, values.url, values.web, judged(values, "url"), judged(values, "web")];
  const head = (figure) => [`${figure}: floor`, "URL", "Web", "URL ratio", "Web ratio"];
  printTable([
    ["Operation", "Table calls", ...head("Last byte, ms"), ...head("CPU ms")],
    ...results.map(({ title, tableCalls, total, cpu }) => [title, tableCalls, ...cells(total), ...cells(cpu)]),
  ]);
  return Object.entries({ total: "last byte", cpu: "CPU" }).map(([figure, name]) => [
    `Any other operation, ${name}`,
    `≤ ${LIMIT} × JSON`,
    ...["url", "web"].map((own) =>
      summary(
        results.map((result) => result[figure]),
        own,
      ),
    ),
  ]);
}

function summary(figures, own) {
  const ratios = figures.filter((values) => own in values).map((values) => values[own] / values.floor);
  if (ratios.length === 0) return "";
  const within = `${ratios.filter((ratio) => ratio <= LIMIT).length} of ${ratios.length} within`;
  return `${verdict(Math.max(...ratios), LIMIT)} at worst; median ${median(ratios).toFixed(2)}; ${within}`;
}

const ROUND_TRIP_MS = 5;

/** An instance trusts what it has read for 1.5 s. */
const SPARSE = { rounds: 6, beforeRound: () => sleep(1600) };

/** What a request waits for when the table is as far away as a deployed one. */
export async function table(folder) {
  await using runner = await startRunner(folder, ROUND_TRIP_MS);
  async function row(title, scenario, size, turns = { rounds: 15, perTurn: 3 }) {
    const { medians } = await runner.run(scenario, size, turns);
    const of = (own) => ["firstToken", "total", "untilLogged"].map((figure) => medians(figure)[own]);
    return [title, medians("total").floor, ...of("url"), ...of("web")];
  }
  const head = (own) => [`${own}: first byte`, "Last byte", "Work done"];
  printTable([
    [`With ${ROUND_TRIP_MS} ms to the table, ms`, "Floor", ...head("URL"), ...head("Web")],
    await row("Warm", PLAIN, "small"),
    await row("Sparse traffic, with stale reads", PLAIN, "small", SPARSE),
    await row(LIMITED.title, LIMITED, "small"),
    await row("The same, with stale reads", LIMITED, "small", SPARSE),
    await row(`${STORED.title} of ${STORED.sizes.small} turns`, STORED, "small"),
    await row(`${STORED.title} of ${STORED.sizes.large} turns`, STORED, "large", { rounds: 12 }),
  ]);
  return [];
}

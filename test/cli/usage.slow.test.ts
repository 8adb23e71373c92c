import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import dynaliteDb from "dynalite/db/index.js";
import { afterAll, beforeAll, expect, test } from "vitest";
import { NO_USAGE } from "../../lib/canonical/usage.ts";
import { startDatabase } from "../../lib/local/database.ts";
import { marshal } from "../../lib/store/expressions.ts";
import { attributesOf, placeOf, SHARDS_PER_KEY } from "../../lib/store/usage-rows.ts";
import { DATA_KEY } from "../support/gateway.ts";
import { workplace } from "./run.ts";

const [KEYS, DAYS, ROWS] = [1000, 365, 219_000];
const YEAR = "--from 2026-01-01 --to 2026-12-31";
const TOKEN = "unused";
const opened = new AsyncDisposableStack();
let gateway: ChildProcess;
let url: string;

/** Each key is used on three days in five. The rows go straight into the files of a stopped dynalite. */
async function seed(path) {
  const files = dynaliteDb.create({ path });
  const description = await promisify(files.getTable)("dragoman");
  const sums = { ...NO_USAGE, requests: 2, input: 100, output: 10, estimatedRequests: 0, unpricedRequests: 0 };
  for (let date = 0; date < DAYS; date++) {
    const day = new Date(Date.UTC(2026, 0, 1 + date)).toISOString().slice(0, 10);
    const batch = [];
    for (let n = 0; n < KEYS; n++) {
      if ((n + date) % 5 >= 3) continue;
      const [team, tags] = n === 0 ? [null, ["=beta", "web"]] : [`team${n % 10}`, []];
      const labels = { day, key: `key${n}`, team, tags, provider: "house", model: "small" };
      const money = { cost: (n + 1) / 1000, saved: 0.001 };
      const value = marshal({
        ...placeOf(labels, (n + date) % SHARDS_PER_KEY),
        ...attributesOf(labels),
        ...sums,
        ...money,
        v: 1,
      });
      batch.push({ type: "put", key: dynaliteDb.createKey(value, description), value });
    }
    await promisify(files.getItemDb("dragoman").batch)(batch);
  }
  await files.db.close();
}

beforeAll(async () => {
  const path = await mkdtemp(join(tmpdir(), "dragoman-usage-"));
  opened.defer(() => rm(path, { recursive: true }));
  await (await startDatabase(path)).close();
  await seed(path);
  const database = opened.adopt(await startDatabase(path), (one) => one.close());
  // About what is left for the heap in a function of 512 MB. Node ends the process when it needs more.
  gateway = fork(new URL("../hardening/gateway-child.ts", import.meta.url), [database.url, DATA_KEY], {
    execArgv: ["--expose-gc", "--max-old-space-size=400", "--max-semi-space-size=16"],
  });
  opened.defer(() => gateway.kill("SIGKILL"));
  [url] = await once(gateway, "message");
}, 240_000);

afterAll(() => opened.disposeAsync());

async function usage(options) {
  const env = { DRAGOMAN_ADMIN_TOKEN: TOKEN, NODE_OPTIONS: "--max-old-space-size=100" };
  const { code, stdout, stderr } = await workplace(env).run(`usage --url ${url} ${options}`);
  expect(code, stderr).toBe(0);
  return stdout;
}

async function get(query) {
  const headers = { authorization: `Bearer ${TOKEN}` };
  return (await fetch(`${url}/internal/v1/usage?${query}`, { headers })).json();
}

async function expectMemoryToFit(annotate) {
  gateway.send("vitals");
  const [{ peakMb }] = await once(gateway, "message");
  await annotate(`The gateway's peak so far is ${Math.round(peakMb)} MB.`);
  expect(peakMb).toBeLessThan(480);
}

test("a year of 1,000 keys is reported row by row, within the default memory", { timeout: 240_000 }, async ({
  annotate,
}) => {
  const { rows, total } = JSON.parse(await usage(`${YEAR} --by day,key --json`));
  expect(new Set(rows.map(({ day, key }) => day + key)).size).toBe(ROWS);
  expect(rows).toHaveLength(ROWS);
  const precedes = (a, b) => a.day < b.day || (a.day === b.day && a.cost > b.cost);
  expect(rows.findIndex((row, at) => at > 0 && !precedes(rows[at - 1], row))).toBe(-1);
  expect(total).toMatchObject({
    requests: 2 * ROWS,
    cost: expect.closeTo(219 * 500.5, 5),
    saved: expect.closeTo(219, 5),
  });
  await expectMemoryToFit(annotate);
});

test("a year by key has each key once, the dearest first", async () => {
  const { rows } = JSON.parse(await usage(`${YEAR} --json`));
  expect(rows).toHaveLength(KEYS);
  expect(rows[0]).toMatchObject({ key: "key999", requests: 2 * 219, cost: 219 });
}, 240_000);

test("99,600 groups are sorted by cost within the default memory, and a year of them is refused", {
  timeout: 240_000,
}, async ({ annotate }) => {
  async function firstRows(to) {
    let page = await get(`from=2026-01-01&to=${to}&by=day,key&sort=cost&limit=1`);
    while (page.rows?.length === 0) page = await get(`cursor=${page.next}&limit=1`);
    return page;
  }
  const { rows, next } = await firstRows("2026-06-15");
  expect([...rows, ...(await get(`cursor=${next}&limit=1`)).rows]).toMatchObject([
    { day: "2026-01-02", key: "key999" },
    { day: "2026-01-03", key: "key999" },
  ]);
  expect((await firstRows("2026-12-31")).error.message).toMatch(/more than 100000 groups/);
  await expectMemoryToFit(annotate);
});

test("a caller that does not ask for pages is told to, and gets no part of the report", async () => {
  expect((await get("from=2026-01-01&to=2026-12-31")).error.message).toMatch(/^limit: is required/);
}, 60_000);

test("a table by tag counts a request under each of its tags, and once in the total", async () => {
  expect((await usage("--to 2026-01-03 --by team,tag --key key0")).split("\n")).toEqual([
    "From 2026-01-01 to 2026-01-03 (UTC)",
    "TEAM     TAG    REQUESTS  INPUT  OF IT CACHED  OUTPUT    COST  BY COST",
    `(none)   =beta         6    300             0      30  $0.003  ${"█".repeat(20)}`,
    `(none)   web           6    300             0      30  $0.003  ${"█".repeat(20)}`,
    "(total)                6    300             0      30  $0.003",
    "A request with several tags counts under each, and once in the total.",
    "Saved by prompt caching: $0.003",
    "",
  ]);
});

test("CSV has every count, and a tag is not a formula in it", async () => {
  expect((await usage("--to 2026-01-03 --by team,tag --tag =beta --csv")).split("\n")).toEqual([
    "team,tag,requests,input,cacheRead,cacheWrite,cacheWrite1h,output,reasoning,cost,estimatedRequests,unpricedRequests,saved",
    ",'=beta,6,300,0,0,0,30,0,0.003,0,0,0.003",
    "",
  ]);
});

test("a report without rows is still JSON", async () => {
  expect(JSON.parse(await usage("--to 2025-01-31 --json"))).toMatchObject({ rows: [], total: { cost: 0 } });
});

import { afterAll, beforeAll, expect, it } from "vitest";
import { validate } from "../../lib/config/validate.ts";
import { recordSample } from "../../lib/history/sample.ts";
import { saveConfiguration } from "../../lib/store/generations.ts";
import { migrate } from "../../lib/store/migration.ts";
import { inParallel } from "../../lib/store/parallel.ts";
import { type Rig, secretFor, startRig } from "../store/rig.ts";
import { MODEL, providerConfig } from "../support/gateway.ts";
import { isWrite, readUnits, sizeOf, writtenBy } from "../support/table-link.ts";
import { sample } from "./rig.ts";

/** More than any page looks at, so that the smaller table is no cheaper for running out. */
const RECORDS = 500;
let rig: Rig;

const configure = (storage) =>
  saveConfiguration(
    rig.store,
    validate({
      providers: { main: providerConfig(rig.provider.url, "anthropic") },
      models: { smart: `main/${MODEL.anthropic}` },
      keys: { busy: { secret: secretFor("busy") } },
      storage,
    }),
  );

beforeAll(async () => {
  rig = await startRig();
  await migrate(rig.store.table);
});
afterAll(() => rig.close());

const isHistory = ({ input }) => JSON.stringify(input).includes('"history#');

it("writes nothing with historyDays: 0", async () => {
  await configure({ historyDays: 0 });
  expect((await (await rig.startInstance()).chat("busy")).status).toBe(200);
  expect(rig.link.calls.filter(isHistory)).toEqual([]);
});

it("writes six units in three calls for a request beside its usage, and spreads each over partitions", async () => {
  await configure({});
  const instance = await rig.startInstance();
  await instance.chat("busy");
  rig.link.calls.length = 0;
  const requests = 100;
  for (let n = 0; n < requests; n++) await instance.chat("busy");
  const calls = rig.link.calls.filter(isHistory);
  expect(calls.filter((call) => !isWrite(call))).toEqual([]);
  const items = calls.flatMap(writtenBy);
  expect([calls.length, items.length]).toEqual([3 * requests, 6 * requests]);
  expect(Math.max(...items.map(sizeOf))).toBeLessThanOrEqual(1024);
  const partitions = Map.groupBy(items, ({ pk }) => pk.S);
  expect(Math.max(...partitions.values().map(({ length }) => length))).toBeLessThan(requests / 2);
});

it("answers, and bills, when the history cannot be written", async () => {
  const instance = await rig.startInstance();
  const requests = async () => (await instance.admin("GET", "usage")).body.total.requests;
  const before = await requests();
  rig.link.fault = (call) => (isHistory(call) ? "deny" : undefined);
  expect((await instance.chat("busy")).status).toBe(200);
  rig.link.recover();
  expect(await requests()).toBe(before + 1);
});

it("reads no more for a list or a chart when there are ten times the records", async () => {
  const start = Date.now() - 3_000_000;
  const rare = await recordSample(
    rig.store,
    sample({ at: start - 1, key: "rare", model: "rare", session: "rare", requestedModel: "seldom" }),
  );
  let made = 0;
  const growTo = (size) =>
    inParallel(
      Array.from({ length: size - made }, () => made++),
      (n) =>
        recordSample(
          rig.store,
          sample({ at: start + (n % RECORDS) * 1000, session: "s", error: "timeout", ledger: [] }),
        ),
    );
  const instance = await rig.startInstance();
  const since = (days) => `overview?from=${new Date(Date.now() - days * 86_400_000).toISOString()}`;
  const finding = ["key=rare", "model=rare", "model=seldom", "session=rare"].map((query) => `requests?${query}`);
  const lists = ["", "key=ana", "model=smart", "session=s", "failed=true", "key=ana&model=rare"].map(
    (query) => `requests?${query}`,
  );
  const paths = [...finding, ...lists, `requests/${rare}`, since(1 / 24), since(30), since(365)];
  async function measure() {
    const units = {};
    for (const path of paths) {
      rig.link.calls.length = 0;
      const { status, body } = await instance.admin("GET", path);
      expect(status).toBe(200);
      if (finding.includes(path)) expect(body.requests).toMatchObject([{ id: rare }]);
      // A query is billed for whole items, whatever it projects, so each record in its answer counts as a full kilobyte.
      const calls = rig.link.calls.filter(isHistory);
      const projected = calls
        .flatMap(({ output }) => output.Items ?? [])
        .filter(({ pk }) => pk.S.startsWith("history#all"));
      units[path] = readUnits(calls) + Math.ceil(projected.length / 4);
    }
    return units;
  }
  await growTo(RECORDS);
  const small = await measure();
  await growTo(10 * RECORDS);
  const large = await measure();
  console.table(paths.map((path) => ({ path: path.slice(0, 40), small: small[path], large: large[path] })));
  for (const path of paths) expect(large[path], path).toBeLessThanOrEqual(small[path] * 1.1 + 4);
}, 240_000);

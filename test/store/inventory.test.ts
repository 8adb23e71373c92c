import { expect, onTestFinished, test, vi } from "vitest";
import { validate } from "../../lib/config/validate.ts";
import { localTable, startDatabase } from "../../lib/local/database.ts";
import { saveConfiguration } from "../../lib/store/generations.ts";
import { readInventory } from "../../lib/store/inventory.ts";
import { accountItem, keyItem } from "../../lib/store/records.ts";
import { FRESH_MS, Snapshots } from "../../lib/store/snapshots.ts";
import { LIVE, openStore } from "../../lib/store/store.ts";

const CONFIGURATION = validate({ providers: { openai: { accounts: { main: { apiKey: "one" } } } } });
const spare = (apiKey) => ({ name: "spare", priority: 0, weight: 1, credential: { apiKey } });

async function newStore() {
  const database = await startDatabase();
  const store = openStore(localTable(database.url), async () => "a data key");
  onTestFinished(() => {
    vi.useRealTimers();
    store.table.close();
    return database.close();
  });
  await saveConfiguration(store, CONFIGURATION);
  return { store, table: store.table, vault: await store.vault() };
}

test("commands' records cost no extra round trip, and nothing is opened or built until one changes", async () => {
  const { store, table, vault } = await newStore();
  await table.put(accountItem(LIVE, "openai", spare("two"), vault));
  const first = await readInventory(store);
  const [query, open] = [vi.spyOn(table, "query"), vi.spyOn(vault, "open")];

  await table.put({ pk: LIVE, sk: "cooldown#other", data: "{}" });
  expect((await readInventory(store, first)).catalog).toBe(first.catalog);
  expect([query.mock.calls.length, open.mock.calls.length]).toEqual([1, 0]);

  await table.put(accountItem(LIVE, "openai", spare("three"), vault));
  const { accounts } = (await readInventory(store, first)).catalog.providers.get("openai");
  expect(accounts.map(({ credential }) => credential.apiKey).sort()).toEqual(["one", "three"]);
  expect([query.mock.calls.length, open.mock.calls.length]).toEqual([2, 1]);
});

test("a request does not settle for a slow read that began before the change that it must see", async () => {
  const { store, table } = await newStore();
  const snapshots = new Snapshots(store);
  const [answered, delivery] = [Promise.withResolvers(), Promise.withResolvers()];
  const query = table.query.bind(table);
  vi.spyOn(table, "query").mockImplementationOnce(async (pk) => {
    const items = await query(pk);
    answered.resolve();
    await delivery.promise;
    return items;
  });
  const early = snapshots.current();
  await answered.promise;
  await table.put(keyItem(LIVE, { name: "new", secret: "a secret" }));
  vi.setSystemTime(Date.now() + FRESH_MS);
  const late = snapshots.current();
  delivery.resolve();
  expect([(await early).catalog.keys.size, (await late).catalog.keys.size]).toEqual([0, 1]);
});

test("of two configurations applied over one generation, exactly one gets in", async () => {
  const { store } = await newStore();
  const { generation: over } = await readInventory(store);
  const names = ["a", "b"];
  const saves = await Promise.allSettled(
    names.map((name) => saveConfiguration(store, validate({ providers: { [name]: {} } }), { over })),
  );
  expect(saves.map(({ reason }) => reason?.status).sort()).toEqual([409, undefined]);
  const winners = names.filter((_, position) => saves[position].status === "fulfilled");
  expect([...(await readInventory(store)).catalog.providers.keys()]).toEqual(winners);
});

import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { migrationHandler } from "../../lib/lambda/migration-handler.ts";
import { localClient } from "../../lib/local/database.ts";
import { marshal } from "../../lib/store/expressions.ts";
import { INTERVALS } from "../../lib/store/intervals.ts";
import { migrate } from "../../lib/store/migration.ts";
import { readPointer } from "../../lib/store/pointer.ts";
import { Table } from "../../lib/store/table.ts";
import { hashKey } from "../../lib/store/vault.ts";
import { deploy } from "../support/cloudformation.ts";
import { providerConfig } from "../support/gateway.ts";
import { dieAfter, isWrite } from "../support/table-link.ts";
import { startProtection } from "./protection.ts";
import { RELEASED_DATA_KEY, releasedItems } from "./released-table.ts";
import { type Rig, secretFor, startRig } from "./rig.ts";

const VERDICTS = { filed: 200, made: 200, "made-limited": 200, "filed-revoked": 401, "made-revoked": 401, never: 401 };
const ORPHAN = "config#00000000-0000-4000-8000-000000000000";
/** Four index items, two for the cooldown, two listings, three deletions for the orphan, and the pointer. */
const WRITES = 12;

let rig: Rig;

beforeEach(async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  rig = await startRig({ dataKey: RELEASED_DATA_KEY });
  await rig.load(releasedItems(rig.provider.url));
});

afterEach(async () => {
  vi.useRealTimers();
  await rig.close();
});

const startInstance = (intervals) => rig.startInstance({ linked: false, ...intervals });
const isMigrated = async () => (await readPointer(rig.store.table)).indexedAt !== undefined;

async function expectVerdicts(instance, verdicts = VERDICTS) {
  vi.setSystemTime(Date.now() + INTERVALS.freshMs);
  const statuses = {};
  for (const name of Object.keys(verdicts)) statuses[name] = (await instance.chat(name)).status;
  expect(statuses).toEqual(verdicts);
}

async function expectMigrated(instance) {
  expect(await isMigrated()).toBe(true);
  rig.provider.calls.length = 0;
  await expectVerdicts(instance);
  // Of the accounts ahead of this one, the first is cooling down and the second is disabled.
  expect(rig.provider.calls.map(({ secret }) => secret)).toEqual(Array(3).fill("provider-secret-added"));
  const items = await rig.scan();
  expect(items.filter(({ pk, sk }) => pk === ORPHAN || sk.startsWith("cooldown#"))).toEqual([]);
}

/** What the admin API of version 0.1 writes to make the key "late", and to revoke "made". */
function changeAsReleased() {
  const item = (sk, data) => marshal({ pk: "live", sk, v: 1, data: JSON.stringify(data) });
  const [late, made] = ["late", "made"].map((name) => hashKey(secretFor(name)));
  return rig.load([
    item("key#late", { kind: "key", key: { name: "late" }, hash: late }),
    item(`revoked#${made}`, { kind: "revoked", hash: made, name: "made" }),
  ]);
}
const CHANGED = { ...VERDICTS, late: 200, made: 401 };

test("a released table serves before and after its migration, and keeps all that version 0.1 reads keys from", async () => {
  const running = await startInstance();
  const kept = (await rig.scan()).filter(({ pk, sk }) => pk !== ORPHAN && !sk.startsWith("cooldown#"));
  await expectVerdicts(running);
  await migrate(rig.linkedTable);
  expect(rig.link.calls.filter(isWrite)).toHaveLength(WRITES);
  await expectMigrated(running);
  await expectMigrated(await startInstance());
  expect(await rig.scan()).toEqual(expect.arrayContaining(kept.map((item) => expect.objectContaining(item))));
});

test.each(Array.from({ length: WRITES }, (_, writes) => writes))(
  "a migration that dies after %i writes misjudges no key, and the next completes it",
  async (writes) => {
    rig.link.fault = dieAfter(writes);
    await expect(migrate(rig.linkedTable)).rejects.toThrow();
    expect(await isMigrated()).toBe(false);
    const running = await startInstance();
    await expectVerdicts(running);
    await migrate(rig.store.table);
    await expectMigrated(running);
  },
);

test("a second migration changes nothing", async () => {
  await migrate(rig.store.table);
  const migrated = await rig.scan();
  vi.setSystemTime(Date.now() + 60_000);
  await migrate(rig.store.table);
  expect(await rig.scan()).toEqual(migrated);
});

test("a key that was looked up just before the migration is not refused just after it", async () => {
  const running = await startInstance();
  await running.chat("filed");
  // The key is read later than the pointer, so it is still fresh when the pointer is read again.
  vi.setSystemTime(Date.now() + INTERVALS.freshMs - 100);
  expect((await running.chat("made")).status).toBe(200);
  vi.setSystemTime(Date.now() + 50);
  await migrate(rig.store.table);
  vi.setSystemTime(Date.now() + 50);
  expect((await running.chat("made")).status).toBe(200);
});

test("what version 0.1 changes after an interrupted migration holds, then and after the next", async () => {
  const running = await startInstance();
  rig.link.fault = dieAfter(WRITES - 1);
  await expect(migrate(rig.linkedTable)).rejects.toThrow();
  await changeAsReleased();
  await expectVerdicts(running, CHANGED);
  await migrate(rig.store.table);
  await expectVerdicts(running, CHANGED);
});

test("a migration does not bring back a key that is revoked while it runs", async () => {
  const running = await startInstance({ freshMs: 1 });
  let changed: ReturnType<typeof change>;
  const change = () =>
    Promise.all([
      running.admin("DELETE", "keys/made"),
      running.admin("PUT", "keys/late", { secret: secretFor("late") }),
    ]);
  rig.link.fault = async (call) => {
    if (!isWrite(call)) return;
    changed ??= change();
    await changed;
  };
  await migrate(rig.linkedTable);
  expect((await changed).map(({ status }) => status)).toEqual([200, 200]);
  await expectVerdicts(running, CHANGED);
});

describe("the custom resource", () => {
  let protection: Awaited<ReturnType<typeof startProtection>>;
  beforeEach(async () => {
    protection = await startProtection(rig.link.url);
    return protection.close;
  });

  function send(type, { remainingMs = 900_000, ...options } = {}) {
    const handler = migrationHandler(() => localClient(protection.url, { maxAttempts: 1 }));
    return deploy((event) => handler(event, { getRemainingTimeInMillis: () => remainingMs }), type, options);
  }

  test("migrates on Create, and repeats an answer that is refused", async () => {
    expect(await send("Create", { refusals: 1 })).toEqual({
      Status: "SUCCESS",
      PhysicalResourceId: "migration",
      StackId: "stack",
      RequestId: "request",
      LogicalResourceId: "Migration",
      method: "PUT",
      type: undefined,
    });
    await expectMigrated(await startInstance());
  });

  test("neither waits nor scans on an Update of a migrated table, and keeps its id", async () => {
    await migrate(rig.store.table);
    const answer = await send("Update", { WaitSeconds: "600" });
    expect(answer).toMatchObject({ Status: "SUCCESS", PhysicalResourceId: "migration" });
    expect(rig.link.calls.map(({ operation }) => operation)).not.toContain("Scan");
  });

  test("hands the keys back to version 0.1 on Delete, until the next Create", async () => {
    const running = await startInstance();
    await send("Create");
    await expectVerdicts(running);
    expect(await send("Delete")).toMatchObject({ Status: "SUCCESS" });
    await changeAsReleased();
    await expectVerdicts(running, CHANGED);
    await send("Create");
    expect(await isMigrated()).toBe(true);
    await expectVerdicts(running, CHANGED);
  });

  test("can be deleted when its table is gone", async () => {
    expect(await send("Delete", { TableName: "gone" })).toMatchObject({ Status: "SUCCESS" });
    expect(rig.link.calls[0].output.__type).toContain("ResourceNotFoundException");
  });

  test.each(["Create", "Delete"])("answers a %s that the table denies with the reason", async (type) => {
    rig.link.fail("deny");
    expect(await send(type)).toMatchObject({ Status: "FAILED", Reason: expect.stringContaining("AccessDenied") });
  });

  test("answers before the function's time is up, and leaves no call to go on in a later invocation", async () => {
    const reading = vi.spyOn(Table.prototype, "get");
    onTestFinished(() => reading.mockRestore());
    rig.link.fail("hang");
    const answer = await send("Create", { remainingMs: 20_300 });
    expect(answer).toMatchObject({ Status: "FAILED", Reason: expect.stringContaining("ran out of time") });
    await expect(reading.mock.results[0].value).rejects.toMatchObject({ name: "AbortError" });
  });

  describe("and the table's deletion protection", () => {
    const SUCCESS = { Status: "SUCCESS" };
    /** As in a table that the deploy has just made. */
    const emptyTable = async () =>
      Promise.all((await rig.scan()).map(({ pk, sk }) => rig.store.table.delete({ pk, sk })));

    test.each(["Create", "Update"])("%s turns it on, also if the migration then fails", async (type) => {
      rig.link.fail("deny");
      expect(await send(type)).toMatchObject({ Status: "FAILED" });
      expect(protection.requests).toEqual([{ TableName: "dragoman", DeletionProtectionEnabled: true }]);
    });

    test("a released table keeps it when the upgrade is rolled back, or the stack is destroyed", async () => {
      for (const type of ["Create", "Update", "Delete"]) {
        expect(await send(type)).toMatchObject(SUCCESS);
        expect(protection.enabled).toBe(true);
      }
    });

    test("a new table loses it when the first deploy is rolled back, though DynamoDB refuses at first", async () => {
      await emptyTable();
      await send("Create");
      expect(protection.enabled).toBe(true);
      protection.refusals = ["ThrottlingException"];
      expect(await send("Delete")).toMatchObject(SUCCESS);
      expect(protection.enabled).toBe(false);
    });

    test("a new table keeps it once it has a configuration", async () => {
      await emptyTable();
      await send("Create");
      const { admin } = await startInstance();
      const providers = { chat: providerConfig(rig.provider.url, "openai-chat") };
      expect((await admin("PUT", "config", { providers })).status).toBe(200);
      expect(await send("Delete")).toMatchObject(SUCCESS);
      expect(protection.enabled).toBe(true);
    });

    test("a table that cannot be read keeps it", async () => {
      await send("Create");
      rig.link.fault = (call) => (isWrite(call) ? undefined : "deny");
      expect(await send("Delete")).toMatchObject({ Status: "FAILED" });
      expect(protection.enabled).toBe(true);
    });

    test("an adopted table is migrated, and its protection left alone", async () => {
      await emptyTable();
      for (const type of ["Create", "Update", "Delete"]) {
        expect(await send(type, { TableOrigin: "adopted" })).toMatchObject(SUCCESS);
        expect(await isMigrated()).toBe(type !== "Delete");
      }
      expect(protection.requests).toEqual([]);
    });

    test("a first deploy that may not turn it on fails, and can be rolled back", async () => {
      await emptyTable();
      protection.refusals = Array(2).fill("AccessDeniedException");
      expect(await send("Create")).toMatchObject({ Status: "FAILED", Reason: expect.stringContaining("AccessDenied") });
      expect(await send("Delete")).toMatchObject(SUCCESS);
    });

    test("a table that is being updated is waited for, but not past the answer", async () => {
      protection.refusals = Array(2).fill("ResourceInUseException");
      expect(await send("Create", { remainingMs: 20_300 })).toMatchObject({ Status: "FAILED" });
      // If the first call were still trying, it would add a request while this one waits.
      expect(await send("Create")).toMatchObject(SUCCESS);
      expect([protection.enabled, protection.requests.length]).toEqual([true, 3]);
    });
  });
});

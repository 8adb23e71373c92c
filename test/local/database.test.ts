import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { localTable, startDatabase } from "../../lib/local/database.ts";

test("knowing its port is not enough to reach a data folder's table", async () => {
  const folder = await mkdtemp(join(tmpdir(), "dragoman-"));
  const database = await startDatabase(folder);
  onTestFinished(() => database.close().then(() => rm(folder, { recursive: true })));
  const item = { pk: "live", sk: "key#intruder" };
  await expect(localTable(new URL(database.url).origin).put(item)).rejects.toMatchObject({ status: 403 });
  expect(await localTable(database.url).get(item)).toBeUndefined();
});

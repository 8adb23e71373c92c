import { randomBytes } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { loadConfigFile } from "../config/load.ts";
import { validate } from "../config/validate.ts";
import { saveConfiguration } from "../store/generations.ts";
import { openStore } from "../store/store.ts";
import { localTable, startDatabase } from "./database.ts";
import { startServer } from "./server.ts";

export interface ServeOptions {
  readonly config?: string;
  readonly port: number;
  readonly data: string;
}

export async function serve({ config, port, data }: ServeOptions): Promise<void> {
  const configuration = config === undefined ? undefined : validate(await loadConfigFile(config, process.env));
  await mkdir(data, { recursive: true, mode: 0o700 });
  const [dataKey, adminToken] = [await secretIn(join(data, "data-key")), await secretIn(join(data, "admin-token"))];
  const database = await startDatabase(join(data, "table"));
  const store = openStore(localTable(database.url), async () => dataKey);
  if (configuration) await saveConfiguration(store, configuration);
  const log = (message: string, fields: object) =>
    console.log(JSON.stringify({ timestamp: new Date(), message, ...fields }));
  const { url } = await startServer({ store, adminToken: async () => adminToken, log }, { port });
  console.log(`listening on ${url}`);
}

/** Made once and never replaced: without its data key, a table cannot be read. */
async function secretIn(file: string): Promise<string> {
  await writeFile(file, randomBytes(32).toString("base64url"), { flag: "wx", mode: 0o600 }).catch((error) => {
    if (error.code !== "EEXIST") throw error;
  });
  return (await readFile(file, "utf8")).trim();
}

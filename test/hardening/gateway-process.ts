import { fork } from "node:child_process";
import { once } from "node:events";
import { validate } from "../../lib/config/validate.ts";
import { localTable, startDatabase } from "../../lib/local/database.ts";
import { saveConfiguration } from "../../lib/store/generations.ts";
import { openStore } from "../../lib/store/store.ts";
import { DATA_KEY, KEY } from "../support/gateway.ts";

/** About what is left for the heap in a function of 512 MB. Node ends the process when it needs more. */
const CAPS = ["--max-old-space-size=400", "--max-semi-space-size=16"];

/** The real handlers in a process of their own, under a cap on memory. */
export async function startGatewayProcess(config, options = {}) {
  const database = await startDatabase();
  const store = openStore(localTable(database.url), async () => DATA_KEY);
  await saveConfiguration(store, validate({ keys: { tester: { secret: KEY } }, ...config }));
  const child = fork(new URL("gateway-child.ts", import.meta.url), [database.url, DATA_KEY, JSON.stringify(options)], {
    execArgv: ["--expose-gc", ...CAPS],
  });
  const next = async () => (await once(child, "message"))[0];
  return {
    url: await next(),
    store,
    vitals() {
      child.send("vitals");
      return next();
    },
    async close() {
      child.kill("SIGKILL");
      store.table.close();
      await database.close();
    },
  };
}

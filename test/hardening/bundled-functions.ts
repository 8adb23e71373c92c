import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bundle } from "../../infra/bundle.ts";
import { validate } from "../../lib/config/validate.ts";
import { ENVIRONMENT } from "../../lib/lambda/environment.ts";
import { localTable, startDatabase } from "../../lib/local/database.ts";
import { listen } from "../../lib/local/listen.ts";
import { saveConfiguration } from "../../lib/store/generations.ts";
import { migrate } from "../../lib/store/migration.ts";
import { openStore } from "../../lib/store/store.ts";

const DATA_KEY = "test-data-key-0123456789abcdef";

/** The default size of a function. */
export const MEMORY_MB = 512;
const YOUNG_MB = Math.floor(MEMORY_MB / 10);
const LAMBDA_FLAGS = [`--max-semi-space-size=${YOUNG_MB >> 1}`, `--max-old-space-size=${MEMORY_MB - YOUNG_MB}`];

/** The functions as the stack bundles them, over one table. `start` gives a fresh instance of one. */
export async function deployFunctions(config) {
  const database = await startDatabase();
  const store = openStore(localTable(database.url), async () => DATA_KEY);
  await migrate(store.table);
  await saveConfiguration(store, validate(config));
  store.table.close();
  const secrets = await listen(createServer((_, reply) => reply.end(JSON.stringify({ SecretString: DATA_KEY }))));
  const env = {
    AWS_ENDPOINT_URL_DYNAMODB: database.url,
    AWS_ENDPOINT_URL: secrets.url,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "made-up",
    AWS_SECRET_ACCESS_KEY: "made-up",
    AWS_EC2_METADATA_DISABLED: "true",
    [ENVIRONMENT.stack]: "Test",
    [ENVIRONMENT.table]: "dragoman",
    [ENVIRONMENT.dataKeySecret]: "data-key",
  };
  const folder = mkdtempSync(join(tmpdir(), "dragoman-"));
  const built = new Set();
  return {
    start(name) {
      if (!built.has(name)) bundle(name, join(folder, name));
      built.add(name);
      return startInstance(join(folder, name, "index.mjs"), env);
    },
    async close() {
      await Promise.all([secrets.close(), database.close()]);
      rmSync(folder, { recursive: true });
    },
  };
}

async function startInstance(file, env) {
  const child = fork(join(import.meta.dirname, "function-host.cjs"), [file, `${MEMORY_MB}`], {
    env,
    execArgv: LAMBDA_FLAGS,
  });
  const next = async () => (await once(child, "message"))[0];
  const url = await next();
  return {
    /** Gives the reply's size and its two ends, since the whole may be huge. */
    async send(path, headers, body) {
      const [response] = await once(request(`${url}/${path}`, { method: "POST", headers }).end(body), "response");
      let [bytes, start, end] = [0, "", ""];
      for await (const chunk of response) {
        bytes += chunk.length;
        if (start.length < 1000) start += chunk.toString("utf8", 0, 1000);
        end = (end + chunk.subarray(-1000)).slice(-1000);
      }
      return { status: response.statusCode, bytes, start, end };
    },
    /** Once the last invocation has ended. */
    vitals() {
      child.send("vitals");
      return next();
    },
    close: () => child.kill("SIGKILL"),
  };
}

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished, vi } from "vitest";
import { SURFACES } from "../../lib/http/functions.ts";
import { ENVIRONMENT, WEB_NODE_OPTIONS } from "../../lib/lambda/environment.ts";
import { listen } from "../../lib/local/listen.ts";
import { DATA_KEY, startStore } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { startTableLink } from "../support/table-link.ts";

const TABLE_MS = 5;

/** A bundle of the web function as the platform runs it, with 1,024 descriptors and a table that is 5 ms away. */
export async function startWebProcess(file, config) {
  const { database, store } = await startStore(config);
  const table = await startTableLink(database.url);
  table.fault = () => sleep(TABLE_MS);
  const secrets = await startProvider((call) => call.json({ SecretString: DATA_KEY }));
  const { url, close: freePort } = await listen(createServer());
  await freePort();

  const env = {
    AWS_LAMBDA_HTTP_ENDPOINT: new URL(url).host,
    NODE_OPTIONS: WEB_NODE_OPTIONS,
    AWS_ENDPOINT_URL: table.url,
    AWS_ENDPOINT_URL_SECRETS_MANAGER: secrets.url,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "made-up",
    AWS_SECRET_ACCESS_KEY: "made-up",
    AWS_EC2_METADATA_DISABLED: "true",
    [ENVIRONMENT.stack]: "Test",
    [ENVIRONMENT.table]: "dragoman",
    [ENVIRONMENT.dataKeySecret]: "data-key",
    [ENVIRONMENT.surfaces]: SURFACES.join(" "),
    [ENVIRONMENT.timeoutSeconds]: "900",
  };
  const command = ["-c", 'ulimit -n 1024 && exec "$0" "$1"', process.execPath, file];
  const child = spawn("/bin/sh", command, { env, stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(child, "close");
  const lines = [];
  createInterface(child.stdout).on("line", (line) => lines.push(JSON.parse(line)));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await closed;
    store.table.close();
    await Promise.all([table.close(), secrets.close()]);
    await database.close();
  });
  await vi.waitFor(async () => (await fetch(url)).text(), 30_000);

  return {
    url,
    store,
    logged: (kind) => lines.filter(({ message }) => message === kind),
    /** Gives the exit code. */
    async terminate() {
      child.kill("SIGTERM");
      return (await closed)[0];
    },
  };
}

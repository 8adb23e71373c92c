import type { Platform } from "../gateway/platform.ts";
import { SURFACES } from "../http/functions.ts";
import { setting } from "../lambda/environment.ts";
import { surviveFaults } from "./faults.ts";
import { WebServer } from "./server.ts";

// An import would read every export, and the one for WebSocket loads all of fetch into the cold start.
const { createServer } = process.getBuiltinModule("node:http");

/** Of the second in which an environment must shut down, clients get this much to take their last bytes. */
const LAST_BYTES_MS = 200;

/** Half of an environment's descriptors. Clients, the table and idle connections need the rest. */
const MAX_CALLS = 512;

/** Runs as a Lambda Web Function, until the platform ends it. */
export function runWebFunction(platform: Platform): void {
  const names = setting("surfaces").split(" ");
  const timeoutMs = Number(setting("timeoutSeconds")) * 1000;
  const surfaces = SURFACES.filter((name) => names.includes(name));
  const web = new WebServer({ ...platform, maxCalls: MAX_CALLS }, { surfaces, timeoutMs });
  const [, host, port] = /^\[?(.*?)\]?:(\d+)$/.exec(process.env.AWS_LAMBDA_HTTP_ENDPOINT ?? "") ?? [];
  if (!port) throw new Error("AWS_LAMBDA_HTTP_ENDPOINT must be HOST:PORT.");

  // The platform decides when an idle connection ends. If the server did, a request could meet one as it closes.
  createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, web.handle.bind(web)).listen(Number(port), host, () =>
    surviveFaults(platform.log),
  );
  // Usage that the table has refused would otherwise wait for the next request.
  const { totals, backoffMs } = platform.store;
  setInterval(() => totals.catchUp(), backoffMs);
  process.once("SIGTERM", async () => {
    await web.stop(LAST_BYTES_MS);
    process.stdout.write("", () => process.exit());
  });
}

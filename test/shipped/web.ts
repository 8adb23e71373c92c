import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { vi } from "vitest";
import { listen } from "../../lib/local/listen.ts";

/**
 * As Lambda's runtime does, this imports the entry, so that it is not the main module. That runtime also wraps what
 * goes through `console`, after which CloudWatch finds no fields or metrics in it.
 */
const RUNTIME = `
  for (const level of ["log", "info", "warn", "error"])
    console[level] = (message) => process.stdout.write(JSON.stringify({ level, message }) + "\\n");
  await import("./" + process.env.AWS_LAMBDA_NODEJS_ENTRYPOINT);`;

/** One environment of a web function. It is ready once it accepts a connection. */
export async function startEnvironment(folder, environment) {
  const free = await listen(createServer());
  await free.close();
  const { host, hostname, port } = new URL(free.url);
  const child = spawn(process.execPath, ["--input-type=module", "--eval", RUNTIME], {
    cwd: folder,
    stdio: ["ignore", "pipe", "inherit"],
    env: { ...environment, AWS_LAMBDA_HTTP_ENDPOINT: host },
  });
  const logs = [];
  createInterface(child.stdout).on("line", (line) => logs.push(line));
  const closed = once(child, "close");
  const stop = async (signal) => {
    child.kill(signal);
    return (await closed)[0];
  };
  const probe = async () => {
    const socket = connect(port, hostname);
    await once(socket, "connect").finally(() => socket.destroy());
  };
  await vi.waitFor(probe, 60_000).catch(async (error) => {
    await stop("SIGKILL");
    throw error;
  });
  return { url: free.url, logs, stop, close: () => stop("SIGKILL") };
}

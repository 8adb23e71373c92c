import { createServer } from "node:http";
import type { Platform } from "../gateway/platform.ts";
import type { ConsoleFiles } from "../http/console.ts";
import { type Compute, type FunctionName, functionAt, SURFACES } from "../http/functions.ts";
import { strayReply } from "../http/stray.ts";
import { adminHandler } from "../lambda/admin-handler.ts";
import { type StreamingHandler, streamingHandler } from "../lambda/streaming-handler.ts";
import { surfaceHandler } from "../lambda/surface-handler.ts";
import type { ConsoleHost } from "../surfaces/admin/console.ts";
import { SURFACE_LOADERS } from "../surfaces/registry.ts";
import { type WebOptions, WebServer } from "../web/server.ts";
import { imitateLambdaRuntime, invoke } from "./function-url.ts";
import { type Listening, listen } from "./listen.ts";

const LAMBDA_TIMEOUT_MS = 900_000;

export interface ServerOptions extends Pick<ConsoleHost, "makeSamples">, Partial<Omit<WebOptions, "surfaces">> {
  readonly port?: number;
  readonly compute?: Compute;
}

/** Its files are built when a browser first asks, so that no start waits for them. */
function localConsole(makeSamples: ConsoleHost["makeSamples"]): ConsoleHost {
  let files: Promise<ConsoleFiles> | undefined;
  return {
    files: () => (files ??= import("../bundling/console.ts").then(({ consoleFiles }) => consoleFiles())),
    origins: Object.fromEntries(SURFACES.map((name) => [name, ""])),
    makeSamples,
  };
}

/** Serves every function on one port. They are the deployed ones, each with its own instance as in Lambda. */
export async function startServer(platform: Platform, options: ServerOptions = {}): Promise<Listening> {
  const { port, compute, makeSamples, memoryBytes, timeoutMs = LAMBDA_TIMEOUT_MS } = options;
  imitateLambdaRuntime();
  const web = compute === "web" ? new WebServer(platform, { surfaces: SURFACES, timeoutMs, memoryBytes }) : undefined;
  const handlers = new Map<FunctionName | undefined, StreamingHandler>();
  handlers.set("admin", adminHandler(platform, localConsole(makeSamples)));
  if (!web) for (const name of SURFACES) handlers.set(name, surfaceHandler(await SURFACE_LOADERS[name](), platform));
  const stray = streamingHandler(async (request) => strayReply(request, SURFACES));

  const running = new Set<Promise<unknown>>();
  const server = createServer({ keepAliveTimeout: 65_000 }, (request, response) => {
    const handler = handlers.get(functionAt(request.url?.split("?", 1)[0] ?? ""));
    request.headers["x-forwarded-proto"] = "http";
    if (web && !handler) return web.handle(request, response);
    // An invocation fails only when its client has gone.
    const invocation = invoke(handler ?? stray, request, response, timeoutMs).catch(() => response.destroy());
    running.add(invocation);
    invocation.then(() => running.delete(invocation));
  });
  const { url, close } = await listen(server, port);
  return {
    url,
    async close() {
      await web?.stop();
      await close();
      // Usage is written after a reply, so the table must outlive the last invocation.
      await Promise.all(running);
    },
  };
}

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { listen } from "../../lib/local/listen.ts";
import { startFunctionUrl } from "../support/function-url.ts";
import { ROOT } from "./commands.ts";

const CLIENT = join(ROOT, "node_modules/.cache/lambda-runtime/node_modules/aws-lambda-ric/index.mjs");
const END_OF_PRELUDE = Buffer.alloc(8);

/**
 * One instance of a function under AWS's own runtime client, behind a Function URL. As in Lambda,
 * it is frozen from the moment that it asks for its next invocation.
 */
export async function startInstance({ folder, handler, environment, timeoutMs }) {
  const events = new EventEmitter();
  /** `faults` holds all that Lambda would count as an error. */
  const instance = { timeoutMs, logs: [], faults: [] };
  let [waiting, current, replying] = [undefined, undefined, undefined];

  const api = await listen(
    createServer(async (request, response) => {
      if (request.url.endsWith("/next")) {
        child.kill("SIGSTOP");
        waiting = response;
        events.emit("idle");
        return;
      }
      replying = request.socket;
      if (request.url.endsWith("/response")) await (current ? relay(request, current) : text(request)).catch(() => {});
      else instance.faults.push(request.url);
      if (Object.keys(request.trailers).length > 0) instance.faults.push(request.trailers);
      response.writeHead(202).end();
    }),
  );

  const child = spawn(process.execPath, ["--require", join(import.meta.dirname, "without-addon.cjs"), CLIENT], {
    cwd: folder,
    stdio: ["ignore", "pipe", "inherit"],
    env: { ...lambdaEnvironment(api, folder, handler), ...environment },
  });
  createInterface(child.stdout).on("line", (line) => instance.logs.push(line));
  const exited = once(child, "exit");
  const died = exited.then(([code]) => Promise.reject(new Error(`Exit code ${code}:\n${instance.logs.join("\n")}`)));
  died.catch(() => {});
  const idle = async () => waiting ?? (await Promise.race([once(events, "idle"), died]));

  async function invoke(event, response) {
    await idle();
    const next = waiting;
    [waiting, current] = [undefined, response];
    next.writeHead(200, {
      "content-type": "application/json",
      "lambda-runtime-aws-request-id": randomUUID(),
      "lambda-runtime-deadline-ms": Date.now() + instance.timeoutMs,
      "lambda-runtime-invoked-function-arn": "arn:aws:lambda:us-east-1:123456789012:function:test",
    });
    next.end(JSON.stringify(event));
    child.kill("SIGCONT");
    await idle();
  }

  // An instance serves one request at a time, and an MCP client may send two at once.
  let last = Promise.resolve();
  function invokeInTurn(event, response) {
    const turn = last.then(() => invoke(event, response));
    last = turn.catch(() => {});
    return turn;
  }

  const front = await startFunctionUrl(invokeInTurn);
  await idle();
  return Object.assign(instance, {
    url: front.url,
    /** Settles once the instance is frozen again, and fails if it has died. */
    idle,
    /** Breaks the connection on which the function is sending its reply. */
    reset: () => replying.resetAndDestroy(),
    /** As CloudFormation does, without a URL. */
    invokeDirectly: (event) => invoke(event, undefined),
    async close() {
      child.kill("SIGKILL");
      await Promise.all([exited, front.close(), api.close()]);
    },
  });
}

const lambdaEnvironment = (api, folder, handler) => ({
  AWS_LAMBDA_RUNTIME_API: new URL(api.url).host,
  AWS_LAMBDA_NODEJS_USE_ALTERNATIVE_CLIENT_1: "true",
  AWS_LAMBDA_FUNCTION_NAME: "test",
  AWS_LAMBDA_FUNCTION_VERSION: "$LATEST",
  AWS_LAMBDA_FUNCTION_MEMORY_SIZE: "512",
  AWS_LAMBDA_LOG_GROUP_NAME: "test",
  AWS_LAMBDA_LOG_STREAM_NAME: "test",
  LAMBDA_TASK_ROOT: folder,
  _HANDLER: handler,
});

/** The function's stream starts with the status and headers, as JSON. */
async function relay(stream, response) {
  let start = Buffer.alloc(0);
  for await (const chunk of stream) {
    if (response.headersSent) {
      response.write(chunk);
      continue;
    }
    start = Buffer.concat([start, chunk]);
    const end = start.indexOf(END_OF_PRELUDE);
    if (end < 0) continue;
    const { statusCode, headers } = JSON.parse(start.subarray(0, end));
    response.writeHead(statusCode, headers).write(start.subarray(end + END_OF_PRELUDE.length));
  }
  response.end();
}

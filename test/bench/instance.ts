import { EventEmitter, once } from "node:events";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { startChild } from "./child.ts";
import { DIALECTS, streamedText } from "./dialects.ts";
import { wordsOf } from "./workloads.ts";

const PROBE = ["--require", join(import.meta.dirname, "hosts/probe.cjs")];
const [FIRST_WORD] = wordsOf(1);

/**
 * A subject's process, and a client for it. A call is a request with an `isRight` for its reply's bytes, and perhaps
 * the `firstWord` to wait for. Times are in milliseconds.
 */
export async function startInstance(subject, flags = []) {
  const { name, file, args, env, execArgv = [] } = subject;
  const child = await startChild(file, args, { env, execArgv: [...PROBE, ...execArgv, ...flags] });
  const agent = new Agent({ keepAlive: true });
  const log = followLog(child.stdout);
  let answered = 0;

  async function send(call, afterChunk = undefined) {
    const result = await exchange(instance.url, agent, call, afterChunk);
    if (result.status !== 200 || !call.isRight(result.reply))
      throw new Error(`${name} gave a wrong reply at ${call.path}: ${result.status} ${result.reply.subarray(0, 1000)}`);
    answered++;
    return result;
  }

  /** Dragoman's work outlasts its reply, and ends with the log line. */
  async function settle() {
    if (subject.logs) await log.reaches(answered);
    return readMeters();
  }

  async function readMeters() {
    const meters = await child.ask("meters");
    instance.peakRss = Math.max(instance.peakRss, meters.rss);
    return meters;
  }

  async function measure(call, afterChunk = undefined) {
    const { start, firstToken, total, reply, type } = await send(call, afterChunk);
    const { arrived, replied, now } = await settle();
    const cpus = { cpu: replied - arrived, cpuSinceLaunch: replied, cpuAfter: now - replied };
    return { firstToken, total, untilLogged: log.lastAt - start, reply, type, ...cpus };
  }

  /** Returns a function that measures the workload. */
  function prepare(workload, { passthrough = false, afterChunk = undefined } = {}) {
    const call = conversationCall(subject, workload, passthrough);
    return async () => {
      const { reply: _, ...figures } = await measure(call, afterChunk);
      return figures;
    };
  }

  const url = `http://127.0.0.1:${child.address}`;
  const instance = { name, url, peakRss: 0, log, send, settle, readMeters, measure, prepare };
  return Object.assign(instance, { [Symbol.asyncDispose]: child[Symbol.asyncDispose] });
}

/** Starts them all, to be ended together. */
export async function startInstances(subjects) {
  await using starting = new AsyncDisposableStack();
  const instances = [];
  for (const subject of subjects) instances.push(starting.use(await startInstance(subject)));
  const running = starting.move();
  return Object.assign(instances, { [Symbol.asyncDispose]: () => running.disposeAsync() });
}

export function conversationCall({ client, route }, { conversation, text }, passthrough = false) {
  const upstream = passthrough ? client : Object.values(DIALECTS).find((dialect) => dialect !== client);
  const { path, model, headers } = route(upstream);
  const body = Buffer.from(
    JSON.stringify({ model, stream: true, max_tokens: 32_000, ...client.request(conversation) }),
  );
  const isWhole = (reply) => client.ending.test(reply.slice(-100)) && streamedText(reply, client) === text;
  return { path, headers, body, firstWord: FIRST_WORD, isRight: (bytes) => isWhole(bytes.toString()) };
}

function followLog(stdout) {
  const lines = new EventEmitter();
  const log = {
    requests: 0,
    bytes: 0,
    lastAt: 0,
    async reaches(requests) {
      while (log.requests < requests) await once(lines, "request", { signal: AbortSignal.timeout(30_000) });
    },
  };
  createInterface(stdout).on("line", (line) => {
    log.bytes += Buffer.byteLength(line) + 1;
    if (!/"message":"(request|admin)"/.test(line)) return;
    // Work that was given up would make a figure too good.
    if (line.includes('"troubles":[{')) console.error("Trouble:", JSON.stringify(JSON.parse(line).troubles));
    log.requests++;
    log.lastAt = performance.now();
    lines.emit("request");
  });
  return log;
}

async function exchange(url, agent, { method = "POST", path, type, headers, body, firstWord = "" }, afterChunk) {
  const options = { method, agent, headers: { ...headers, "content-type": type ?? "application/json" } };
  const start = performance.now();
  const [response] = await once(request(url + path, options).end(body), "response");
  const chunks = [];
  let firstToken = 0;
  for await (const chunk of response) {
    if (!firstToken && chunk.includes(firstWord)) firstToken = performance.now() - start;
    chunks.push(chunk);
    if (afterChunk) await afterChunk(chunk);
  }
  const total = performance.now() - start;
  const { statusCode: status, headers: returned } = response;
  return { start, firstToken, total, status, type: returned["content-type"], reply: Buffer.concat(chunks) };
}

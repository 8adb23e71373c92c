import { once } from "node:events";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { startChild } from "./child.ts";
import { DIALECTS } from "./dialects.ts";
import { wordsOf } from "./workloads.ts";

const PROBE = ["--require", join(import.meta.dirname, "hosts/probe.cjs")];
const [FIRST_WORD] = wordsOf(1);

/** A subject's process, and a client for it. */
export async function startInstance(subject, execArgv = []) {
  const { name, file, args, env, client, route } = subject;
  const child = await startChild(file, args, { env, execArgv: [...PROBE, ...execArgv] });
  const agent = new Agent({ keepAlive: true });
  const instance = { name, peakRss: 0, readMeters, prepare, [Symbol.asyncDispose]: child[Symbol.asyncDispose] };

  async function readMeters(when = "now") {
    const meters = await child.ask(when);
    instance.peakRss = Math.max(instance.peakRss, meters.rss);
    return meters;
  }

  /** Returns a function that makes the call, checks its reply, and gives its figures in milliseconds. */
  function prepare(workload, { passthrough = false, afterChunk } = {}) {
    const upstream = passthrough ? client : Object.values(DIALECTS).find((dialect) => dialect !== client);
    const { path, model, headers } = route(upstream);
    const fields = { model, stream: true, max_tokens: 32_000, ...client.request(workload.conversation) };
    const body = Buffer.from(JSON.stringify(fields));
    const options = { method: "POST", agent, headers: { ...headers, "content-type": "application/json" } };
    return async () => {
      const { reply, ...times } = await exchange(`http://127.0.0.1:${child.address}${path}`, options, body, afterChunk);
      const { arrived, replied, settled } = await readMeters("settle");
      if (!client.ending.test(reply.slice(-100)) || textOf(reply, client) !== workload.text)
        throw new Error(`${name} gave a wrong reply to "${workload.conversation.question}":\n${reply.slice(0, 1000)}`);
      return { ...times, cpu: replied - arrived, cpuSinceLaunch: replied, cpuAfter: settled - replied };
    };
  }
  return instance;
}

async function exchange(url, options, body, afterChunk) {
  const start = performance.now();
  const [response] = await once(request(url, options).end(body), "response");
  const chunks = [];
  let firstToken = 0;
  for await (const chunk of response) {
    if (!firstToken && chunk.includes(FIRST_WORD)) firstToken = performance.now() - start;
    chunks.push(chunk);
    await afterChunk?.(chunk);
  }
  return { firstToken, total: performance.now() - start, reply: Buffer.concat(chunks).toString() };
}

const textOf = (reply, dialect) =>
  Array.from(reply.matchAll(/^data: (\{.*)$/gm), ([, json]) => dialect.textOf(JSON.parse(json))).join("");

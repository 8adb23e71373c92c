// The mock provider, as a process. It does little for each request, since its time is part of every figure.
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { listen } from "../../lib/local/listen.ts";
import { DIALECTS } from "./dialects.ts";
import { wordsOf } from "./workloads.ts";

const streams = new Map();

function streamOf(dialect, events) {
  const key = `${dialect.name} ${events}`;
  if (!streams.has(key)) {
    const parts = [...dialect.opening, ...wordsOf(events).map(dialect.delta), ...dialect.closing(events)];
    streams.set(key, { parts, whole: Buffer.from(parts.join("")) });
  }
  return streams.get(key);
}

const PACES = {
  burst: ({ whole }, response) => response.end(whole),
  "opening-first"({ parts }, response, { opening }) {
    response.write(parts.slice(0, opening.length + 1).join(""));
    setTimeout(() => response.end(parts.slice(opening.length + 1).join("")), 2);
  },
  flood: ({ parts }, response) => Readable.from(parts).pipe(response),
  async paced({ parts }, response) {
    for (const part of parts) {
      response.write(part);
      await sleep(1);
    }
    response.end();
  },
};

/** The history and the tools have arrived to their ends, in this dialect's form. */
function isWhole(body, dialect, steps, tools) {
  const [result, schema] = dialect === DIALECTS.chat ? ["tool_call_id", "parameters"] : ["tool_use_id", "input_schema"];
  const marks = [`"${result}":"call_${steps - 1}"`, `item-${steps - 1}`, `"tool_${tools - 1}"`, `"${schema}"`];
  return steps === 0 || marks.every((mark) => body.lastIndexOf(mark) >= 0);
}

const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  const dialect = Object.values(DIALECTS).find(({ path }) => path === request.url);
  const body = await buffer(request);
  const at = body.indexOf("events=");
  const question = /^events=(\d+) pace=([\w-]+) steps=(\d+) tools=(\d+)/.exec(body.toString("latin1", at, at + 80));
  const [, events, pace, steps, tools] = question ?? [];
  if (!dialect || !question || !isWhole(body, dialect, Number(steps), Number(tools)))
    return response.writeHead(400).end("The request did not reach the provider whole.");
  response.writeHead(200, { "content-type": "text/event-stream" });
  PACES[pace](streamOf(dialect, Number(events)), response, dialect);
});

process.on("disconnect", () => process.exit()).send((await listen(server)).url);

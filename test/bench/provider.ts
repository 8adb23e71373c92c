// The mock provider of conversations, as a process. It does little for each request, since its time is part of every figure.
import { Readable } from "node:stream";
import { isDeepStrictEqual } from "node:util";
import { DIALECTS } from "./dialects.ts";
import { serve } from "./tls.ts";
import { agent, EVENT_GAP_MS, wordsOf } from "./workloads.ts";

const streams = new Map();

function streamOf(dialect, events) {
  const key = `${dialect.name} ${events}`;
  if (!streams.has(key)) {
    const parts = [...dialect.opening, ...wordsOf(events).map(dialect.delta), ...dialect.closing(events)];
    streams.set(key, { parts, whole: Buffer.from(parts.join("")) });
  }
  return streams.get(key);
}

/** Each part has its own due time, so that a late timer does not make the stream longer. */
function every(gapMs) {
  return ({ parts }, response) => {
    const start = performance.now();
    function send(position) {
      if (position === parts.length - 1) return response.end(parts[position]);
      response.write(parts[position]);
      setTimeout(send, Math.max(1, Math.round(start + (position + 1) * gapMs - performance.now())), position + 1);
    }
    send(0);
  };
}

const PACES = {
  burst: ({ whole }, response) => response.end(whole),
  "opening-first"({ parts }, response, { opening }) {
    response.write(parts.slice(0, opening.length + 1).join(""));
    setTimeout(() => response.end(parts.slice(opening.length + 1).join("")), 2);
  },
  flood: ({ parts }, response) => Readable.from(parts).pipe(response),
  paced: every(1),
  live: every(EVENT_GAP_MS),
};

/** A subject sends the same bytes each time, so each of its requests is read only once. */
const checked = new Set();

/** Every tool and every result has arrived, in this dialect's form. */
function isWhole(body, dialect, steps) {
  const key = `${dialect.name} ${steps} ${body.length}`;
  if (steps === 0 || checked.has(key)) return true;
  const [got, meant] = [JSON.parse(body), dialect.request(agent(steps).conversation)].map(dialect.substanceOf);
  return isDeepStrictEqual(got, meant) && Boolean(checked.add(key));
}

await serve(process.argv[2], async (request, response) => {
  const dialect = Object.values(DIALECTS).find(({ path }) => path === request.url);
  const body = Buffer.concat(await request.toArray());
  const at = body.indexOf("events=");
  const question = /^events=(\d+) pace=([\w-]+) steps=(\d+)/.exec(body.toString("latin1", at, at + 80));
  const [, events, pace, steps] = question ?? [];
  if (!dialect || !question || !isWhole(body, dialect, Number(steps)))
    return response.writeHead(400).end("The request did not reach the provider whole.");
  response.writeHead(200, { "content-type": "text/event-stream" });
  PACES[pace](streamOf(dialect, Number(events)), response, dialect);
});

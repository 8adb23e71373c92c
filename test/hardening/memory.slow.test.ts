// Lambda ends a function whose resident size passes its memory, which the limit on the heap alone does not prevent.
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { type Listening, listen } from "../../lib/local/listen.ts";
import { KEY } from "../support/gateway.ts";
import { deployFunctions, MEMORY_MB } from "./bundled-functions.ts";
import { configAt, LARGEST, storedTurn } from "./largest.ts";
import { replyTo } from "./replies.ts";

const DIALECTS = { messages: "anthropic", completions: "openai-chat", generateContent: "gemini" };

let provider: Listening;
let functions: Awaited<ReturnType<typeof deployFunctions>>;
let reply: string | ((body: Buffer) => string) | undefined;
/** By function. Each serves a whole group, so a request meets the garbage of those before it. */
const instances = new Map();

/** Unlike the usual provider, it neither parses nor keeps a request. */
async function answer(request, response) {
  const [path, body] = [request.url, await buffer(request)];
  if (path === "/token") return response.end('{"access_token":"access-token"}');
  const usual = () => JSON.stringify(replyTo({ path, text: "", dialect: DIALECTS[/\w+$/.exec(path)[0]] }).whole);
  const text = typeof reply === "function" ? reply(body) : (reply ?? usual());
  response.writeHead(200, { "content-type": text.startsWith("data:") ? "text/event-stream" : "application/json" });
  response.end(text);
}

async function send({ path, body, type = "application/json" }, answer = undefined) {
  reply = answer;
  const [name] = path.split("/");
  if (!instances.has(name)) instances.set(name, await functions.start(name));
  const headers = {
    authorization: `Bearer ${KEY}`,
    accept: "application/json, text/event-stream",
    "content-type": type,
    "content-encoding": "gzip",
  };
  const { status, start, end } = await instances.get(name).send(path, headers, gzipSync(body, { level: 1 }));
  expect({ status, end }).toEqual({ status: 200, end: expect.not.stringMatching(/"error":\{|"isError"/) });
  return start;
}

beforeAll(async () => {
  provider = await listen(createServer({ keepAliveTimeout: 600_000 }, answer));
  functions = await deployFunctions(configAt(provider.url));
});
afterAll(() => Promise.all([provider.close(), functions.close()]));

function withinMemory() {
  afterEach(async () => {
    for (const instance of instances.values()) {
      const { peakMb, longestLine } = await instance.vitals();
      expect(peakMb).toBeLessThan(MEMORY_MB);
      // CloudWatch splits a longer line.
      expect(longestLine).toBeLessThan(256 * 1024);
    }
  });
  afterAll(() => {
    for (const instance of instances.values()) instance.close();
    instances.clear();
  });
}

describe.each(Object.entries(LARGEST))("the default memory holds the largest %s", (_, cases) => {
  withinMemory();
  test.each(Object.entries(cases))("%s", (_, make) => send(...make()));
});

describe("the default memory holds the largest stored conversation", () => {
  withinMemory();
  test("turn by turn", async () => {
    const turns = 3;
    let previous = "";
    for (let turn = 0; turn < turns; turn++)
      [, previous] = /"id":"(.+?)"/.exec(await send(storedTurn(turns, previous)));
  });
});

// Each case runs against a gateway under a cap on memory. One that took quadratic time would not end.
import { gzipSync } from "node:zlib";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { WRAPPER_PREFIX } from "../../lib/conversion/reasoning/wrapper.ts";
import { LIMITS } from "../../lib/limits.ts";
import { startProvider } from "../support/provider.ts";
import { exchange, providersAt } from "./endpoints.ts";
import { startGatewayProcess } from "./gateway-process.ts";
import { calling, fields, hello, list, nested, numbered } from "./largest.ts";
import { sendReply } from "./replies.ts";

const MB = 2 ** 20;
const CHAT = "openai/v1/chat/completions";
const CLAUDE = "claude/claude-sonnet-4-5";

let provider: Awaited<ReturnType<typeof startProvider>>;
let gateway: Awaited<ReturnType<typeof startGatewayProcess>>;

/** A fresh gateway for the enclosing group. Its process may never have been larger than a function of this size. */
function within(megabytes) {
  beforeAll(start);
  afterAll(() => Promise.all([gateway.close(), provider.close()]));
  afterEach(async () => {
    const { peakMb, longestLine } = await gateway.vitals();
    expect(peakMb).toBeLessThan(megabytes);
    // CloudWatch splits a longer line.
    expect(longestLine).toBeLessThan(256 * 1024);
  });
}

async function start() {
  provider = await startProvider();
  const antigravity = {
    runtime: "antigravity",
    baseUrl: provider.url,
    tokenUrl: `${provider.url}/token`,
    unofficial: true,
  };
  const main = { refreshToken: "refresh-token", clientId: "client", clientSecret: "client-secret", project: "project" };
  gateway = await startGatewayProcess({
    providers: { ...providersAt(provider.url), narrow: { ...antigravity, accounts: { main } } },
    routing: { maxCooldown: 0.001 },
  });
}

const tool = (schema) => `${hello},"tools":[{"type":"function","function":{"name":"f","parameters":${schema}}}]`;

function send(members, { path = CHAT, model = CLAUDE, answer = sendReply, headers = {} } = {}) {
  provider.calls.length = 0;
  provider.answer = (call) => (call.path === "/token" ? call.json({ access_token: "access-token" }) : answer(call));
  const text = members.startsWith("--") ? members : `{"model":"${model}",${members}}`;
  return exchange(gateway, {
    path,
    bytes: gzipSync(text, { level: 1 }),
    headers: { "content-encoding": "gzip", ...headers },
  });
}

describe("a request past a limit is refused", () => {
  within(512);
  const emptyLists = () => `"messages":${list("[]", 3e6)}`;
  const doubling = numbered(40, (n) => `"d${n}":{"anyOf":${list(`{"$ref":"#/$defs/d${n + 1}"}`, 2)}}`);
  const wrapper = (json) => WRAPPER_PREFIX + btoa(`1:${json}`);
  const multipart = { path: "openai/v1/images/edits", headers: { "content-type": "multipart/form-data; boundary=b" } };
  it.each([
    ["its decompressed size", () => `"x":"${"a".repeat(LIMITS.decompressedBytes)}"`, {}, 413, /once decompressed/],
    ["nesting", () => `"x":${"[".repeat(10 * MB)}`, {}, 400, /nested more than 200/],
    ["nesting, in MCP", () => `"x":${nested(1e6)}`, { path: "mcp/v1" }, 400, /nested more than 200/],
    ["values", emptyLists, {}, 413, /JSON values/],
    ["values, in MCP", emptyLists, { path: "mcp/v1" }, 413, /JSON values/],
    ["the keys of one object", () => fields(LIMITS.objectKeys), {}, 400, /more than 100000 keys/],
    ["nesting inside arguments", () => calling(nested(1e6)), {}, 400, /tool arguments.*nested more than 1000/],
    ["values in all arguments", () => calling(...Array(9).fill(`{"a":${list("{}", 2e5)}}`)), {}, 413, /tool arguments/],
    [
      "values inside a wrapper",
      () => `"input":[{"type":"reasoning","encrypted_content":"${wrapper(list("{}", 2e6))}"}]`,
      { path: "openai/v1/responses" },
      413,
      /reasoning state/,
    ],
    [
      "a schema that doubles at each reference",
      () => tool(`{"properties":{"a":{"$ref":"#/$defs/d0"}},"$defs":{${doubling}}}`),
      { model: "narrow/gemini-3-pro" },
      400,
      /references are written out/,
    ],
    [
      "a long type that circular references repeat",
      () => tool(`{"type":"${"a".repeat(MB)}","anyOf":${list('{"$ref":"#"}', 1e5)}}`),
      { model: "narrow/gemini-3-pro" },
      400,
      /references are written out/,
    ],
    [
      "references that are open at once",
      () => {
        const references = numbered(5e4, (n) => `{"$ref":"#/$defs/field${n}"}`);
        return tool(
          `{"allOf":[${references}],"anyOf":[${references}],"$defs":{${fields(5e4).replaceAll(":0", ":{}")}}}`,
        );
      },
      { model: "narrow/gemini-3-pro" },
      400,
      /nested too deeply/,
    ],
    [
      "the parts of a form",
      () => `${'--b\r\nContent-Disposition: form-data; name="a"; filename="a"\r\n\r\n\r\n'.repeat(1e5)}--b--`,
      multipart,
      400,
      /more than 1000 parts/,
    ],
  ])("%s", async (_name, members, options, status, words) => {
    expect(await send(members(), options)).toMatchObject({ status, text: expect.stringMatching(words) });
    expect(provider.calls.filter(({ path }) => path !== "/token")).toEqual([]);
  });
});

describe("a reply past a limit is refused", () => {
  within(512);
  /** Writes until the gateway hangs up. */
  const endless = (opening, piece) => (call) => {
    const response = call.open();
    let serial = 0;
    const write = () => response.write(piece(serial++), (error) => error || write());
    response.write(opening, write);
  };
  const once = (text) => (call) => call.open().end(text());
  const chunk = (delta) => `data: {"choices":[{"delta":${delta}}]}\n\n`;
  const filler = "a".repeat(MB);
  const converted = {
    path: "gemini/v1beta/models/chat/gpt-5:generateContent",
    members: '"contents":{"parts":{"text":"a"}}',
  };
  const convertedStream = { ...converted, path: "gemini/v1beta/models/chat/gpt-5:streamGenerateContent?alt=sse" };
  const passed = { model: "chat/gpt-5", members: hello };
  const passedStream = { ...passed, members: `${hello},"stream":true` };
  const wholeCases = Object.entries({ converted, passed }).flatMap(([how, request]) => [
    [`a whole reply, ${how}`, request, endless('{"a":"', () => filler), /reply is larger than \d+ bytes/],
    [`nesting, ${how}`, request, once(() => nested(1e6)), /nested more than 1000/],
    [`values, ${how}`, request, once(() => `{"a":${list("[]", 1e7)}}`), /more than \d+ values/],
  ]);
  it.each([
    ...wholeCases,
    ["an event, converted", convertedStream, endless("data: ", () => filler), /event of more than/],
    ["an event, passed", passedStream, endless("data: ", () => filler), /event of more than/],
    ["a preamble", passedStream, endless("", () => `: ${filler}\n\n`), /reply is larger/],
    [
      "what a decoder holds back",
      convertedStream,
      endless("", () => chunk(`{"tool_calls":[{"function":{"arguments":"${filler}"}}]}`)),
      /reply is larger/,
    ],
    [
      "events",
      convertedStream,
      endless(chunk('{"tool_calls":[{"function":{"name":"f"}}]}'), () =>
        chunk(`{"tool_calls":${list('{"function":{"arguments":"a"}}', 1000)}}`),
      ),
      /500000 events/,
    ],
    ["blocks", convertedStream, endless("", () => chunk('{"content":"a","refusal":"b"}')), /10000 blocks/],
  ])("%s", async (_name, { members, ...options }, answer, words) => {
    expect((await send(members, { ...options, answer })).text.slice(-500)).toMatch(words);
  });
});

// Markers go in as every kind of credential and as the prompt, and must not come out anywhere that is kept or shown.
import { inflateRawSync } from "node:zlib";
import { DynamoDBClient, paginateScan } from "@aws-sdk/client-dynamodb";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { linkPathOf, send, signIn } from "../console/session.ts";
import { inTurns } from "../e2e/chaos-traffic.ts";
import { setUp, VENDORS } from "../runtimes/vendors.ts";
import { exceptionFrame } from "../support/event-stream.ts";
import { ADMIN_TOKEN, DATA_KEY, KEY, secretOf, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { errorBody, errorEvent } from "../support/wire.ts";
import {
  configurationAt,
  EDGES,
  ENDPOINT_TABLE,
  ENGINE_KEY,
  filled,
  MODELS,
  ROUTES,
  requestOf,
  SET_UP,
} from "./endpoint-table.ts";
import { exchange } from "./endpoints.ts";
import { framed, isAws, replyTo, sendReply } from "./replies.ts";

const PROMPT = "marker-prompt";
const SETTINGS = { headers: { "x-tenant": "Token marker-header/+value" }, query: { sig: "marker-query/+ ~value" } };
const TRACING_HEADERS = { authorization: "Basic marker-collector" };
const CREDENTIALS = [
  "marker-header",
  "marker-query",
  secretOf("main"),
  ENGINE_KEY,
  KEY,
  ADMIN_TOKEN,
  DATA_KEY,
  "marker-collector",
];

/** All that a call held but its prompt, as a careless provider would quote it. */
const echo = ({ headers, query }) => `Refused ?${query} with ${JSON.stringify(headers)}`;

function failInside(call, opening) {
  const { protocol, events } = replyTo(call);
  if (!events) return call.json(errorBody(call.dialect, 500, echo(call)));
  const error = isAws(protocol)
    ? exceptionFrame("internalServerException", { message: echo(call) })
    : errorEvent(protocol, echo(call));
  return call.open().end(Buffer.concat([framed(protocol, events.slice(0, opening)), Buffer.from(error)]));
}

/** A provider's own words go to the client that wrote the prompt, so only the first of these may show it to the client. */
const ANSWERS = {
  "quotes the prompt": (call) =>
    call.fail(400, `${echo(call)} ${call.text}`, { "x-request-id": call.secret }, call.secret),
  answers: sendReply,
  "refuses the credential": (call) => call.fail(401, echo(call), { "www-authenticate": echo(call) }),
  "limits the rate": (call) => call.fail(429, echo(call), { "retry-after": "0.001" }, call.secret),
  "fails in plain text": (call) => call.response.writeHead(500).end(echo(call)),
  redirects: (call) => call.response.writeHead(307, { location: `/elsewhere?${call.query}` }).end(echo(call)),
  "fails inside a 200": (call) => failInside(call, 0),
  "fails after output": (call) => failInside(call, 4),
};

/** Binary attributes are read as text too, so that one which was not sealed would show. */
async function tableText({ database }) {
  const credentials = { accessKeyId: "local", secretAccessKey: "local" };
  const client = new DynamoDBClient({ endpoint: database.url, region: "local", credentials });
  const pages = await Array.fromAsync(paginateScan({ client }, { TableName: "dragoman" }));
  client.destroy();
  const readable = (name, value) => {
    if (name === "record" && value.B) return inflateRawSync(value.B).toString();
    return value instanceof Uint8Array ? Buffer.from(value).toString("latin1") : value;
  };
  return JSON.stringify(
    pages.flatMap(({ Items }) => Items),
    readable,
  );
}

const admin = (gateway, method, path, body = undefined) =>
  exchange(gateway, { path: `internal/v1/${path}`, method, body, key: ADMIN_TOKEN });

const leaks = (text, markers) =>
  markers.flatMap((marker) => {
    const at = text.indexOf(marker);
    return at < 0 ? [] : text.slice(Math.max(0, at - 200), at + 50);
  });

/** Every record in full. */
async function historyOf(gateway) {
  const get = async (path) => JSON.parse((await admin(gateway, "GET", path)).text);
  const records = [];
  for (let cursor = ""; cursor !== undefined; ) {
    const { requests, next } = await get(`requests?cursor=${cursor}`);
    records.push(...(await Promise.all(requests.map(({ id }) => get(`requests/${id}`)))));
    cursor = next;
  }
  return records;
}

/** `replies` are all that the gateway has sent so far. */
async function expectNoLeaks(gateway, replies, credentials, quotesPrompt = false) {
  await vi.waitFor(() => expect(gateway.logs.length).toBeGreaterThanOrEqual(replies.length), 20_000);
  const reports = await Promise.all(
    ["config", "status", "keys", "usage", "overview"].map((path) => admin(gateway, "GET", path)),
  );
  expect(reports.map(({ status }) => status)).toEqual([200, 200, 200, 200, 200]);
  const history = await historyOf(gateway);
  expect(history).toHaveLength(gateway.logs.filter(({ key }) => key).length);
  const spans = gateway.collector?.calls.map(({ text }) => text) ?? [];
  const kept = [
    JSON.stringify([gateway.logs, reports, history, spans, replies.map(({ headers }) => [...headers])]),
    await tableText(gateway),
  ];
  expect(kept.flatMap((text) => leaks(text, [...credentials, PROMPT]))).toEqual([]);
  const hidden = ({ status }) => (status < 300 || quotesPrompt ? credentials : [...credentials, PROMPT]);
  expect(replies.flatMap((reply) => leaks(reply.text, hidden(reply)).map((leak) => `${reply.path}: ${leak}`))).toEqual(
    [],
  );
}

async function start(answer, storage = {}, compute = "url") {
  const collector = await startProvider((call) => call.json({}));
  const provider = await startProvider((call) => (call.text.includes(SET_UP) ? sendReply : answer)(call));
  const config = {
    ...configurationAt(provider.url, SETTINGS),
    storage,
    tracing: { otlp: collector.url, headers: TRACING_HEADERS },
  };
  const gateway = { ...(await startGateway(config, { compute })), collector };
  onTestFinished(() => Promise.all([gateway.close(), provider.close(), collector.close()]));
  return { provider, gateway, config };
}

async function sendAll(gateway, requests) {
  const replies = [];
  for (const request of requests) replies.push({ path: request.path, ...(await exchange(gateway, request)) });
  return replies;
}

/** Gives the replies to the routes' requests, and to those that store what they need. */
async function sendRoutes(gateway, routes) {
  const replies = [];
  async function send(request) {
    const [reply] = await sendAll(gateway, [request]);
    replies.push(reply);
    return reply;
  }
  // One at a time, since another's failure would rest the account that a set-up needs.
  const requests = await inTurns(0, routes.length, 1, (position) => requestOf(routes[position], PROMPT, send));
  await inTurns(0, requests.length, 4, (position) => send(requests[position]));
  return replies;
}

/** The table's requests that need nothing stored. The first eight are conversations. */
const endpointRequests = (model, prompt = "hello") =>
  ENDPOINT_TABLE.filter(
    ({ name, request }) =>
      request.body && !/\{(response|conversation)\}/.test(JSON.stringify(request)) && !name.endsWith("with a search"),
  ).map(({ request }) => filled(request, { model, prompt }));

// The edges share the routes between them, and swap their halves from one answer to the next.
const CASES = Object.keys(ANSWERS).flatMap((how, round) =>
  EDGES.map((compute, edge) => [how, compute, ROUTES.filter((_, position) => (position + round) % 2 === edge)]),
);

it.each(CASES)("no endpoint leaks when its provider %s (%s)", async (how, compute, routes) => {
  const { provider, gateway } = await start(ANSWERS[how], {}, compute);
  const searches = ROUTES.filter(({ name }) => name === "standalone search");
  const replies = [
    ...(await sendRoutes(gateway, [...new Set([...routes, ...searches])])),
    ...(await sendAll(gateway, [{ path: `gemini/v1beta/models?key=${KEY}`, method: "GET" }])),
  ];
  const sent = provider.calls.map((call) => echo(call) + call.text).join();
  // The provider gets its own markers and the prompt, and nothing of the gateway's.
  expect([...CREDENTIALS, PROMPT].filter((marker) => sent.includes(marker))).toEqual([
    ...CREDENTIALS.slice(0, 4),
    PROMPT,
  ]);
  await expectNoLeaks(gateway, replies, CREDENTIALS, how === "quotes the prompt");
  expect(gateway.collector.calls.length).toBeGreaterThan(replies.length / 2);
});

it.each(["quotes the prompt", "fails after output"])(
  "kept content is sealed, and has no credential, when a provider %s",
  async (how) => {
    const { gateway } = await start(ANSWERS[how], { historyContent: "all" });
    const replies = await sendAll(
      gateway,
      MODELS.flatMap((model) => endpointRequests(model, PROMPT).slice(0, 6)),
    );
    await vi.waitFor(() => expect(gateway.logs).toHaveLength(replies.length), 20_000);
    const history = JSON.stringify(await historyOf(gateway));
    expect(history).toContain(PROMPT);
    expect(leaks(history, CREDENTIALS)).toEqual([]);
    const list = await admin(gateway, "GET", "requests");
    const elsewhere = JSON.stringify([gateway.logs, list, gateway.collector.calls.map(({ text }) => text)]);
    expect(leaks(elsewhere + (await tableText(gateway)), [...CREDENTIALS, PROMPT])).toEqual([]);
  },
);

it("a refusal quotes neither the body nor the key", async () => {
  const { gateway } = await start(sendReply);
  const misplaced = (body) =>
    Object.keys(body)
      .filter((name) => name !== "model")
      .slice(0, 4)
      .map((name) => ({ ...body, [name]: [{ type: [PROMPT] }, PROMPT] }));
  const requests = endpointRequests("claude/claude-sonnet-4-5", PROMPT).flatMap((request) => [
    { ...request, key: `${KEY}-mistyped` },
    { ...request, bytes: `{"prompt":${PROMPT}}` },
    { ...request, headers: { "x-dragoman-strict": "true" } },
    ...misplaced(request.body).map((body) => ({ ...request, body })),
  ]);
  await expectNoLeaks(gateway, await sendAll(gateway, requests), CREDENTIALS);
});

it("the admin API gives back nothing secret that it was given", async () => {
  const { gateway, config } = await start(ANSWERS["refuses the credential"]);
  const { chat } = config.providers;
  const { path, body } = endpointRequests("claude/claude-sonnet-4-5")[0];
  const replies = await Promise.all([
    admin(gateway, "POST", "config/plan", { ...config, providers: { other: chat } }),
    admin(gateway, "PUT", "config", {
      providers: { chat: { ...chat, headers: [KEY], baseUrl: `x${KEY}`, runtime: KEY } },
    }),
    admin(gateway, "PUT", "accounts/chat/added", { apiKey: "marker-added-key" }),
    admin(gateway, "PUT", "accounts/chat/wrong", { apiKey: ["marker-added-key"], priority: "marker-added-key" }),
    admin(gateway, "PUT", "keys/added", { secret: "marker-added-key-0123456789abcdef" }),
    admin(gateway, "POST", "accounts/chat/main/check?model=gpt-5"),
    admin(gateway, "POST", "accounts/google/main/check"),
    admin(gateway, "POST", "explain", { path: `/${path}`, body: JSON.stringify(body) }),
    admin(gateway, "GET", ADMIN_TOKEN),
    exchange(gateway, { path: "internal/v1/keys", method: "GET", key: `${ADMIN_TOKEN}-mistyped` }),
  ]);
  expect(replies.map(({ status }) => status)).toEqual([200, 400, 200, 400, 200, 200, 200, 200, 404, 401]);
  await expectNoLeaks(gateway, replies, [...CREDENTIALS, "marker-added-key"]);
});

it.each(Object.keys(ANSWERS))(
  "the console is sent no secret, and its own are not kept, when a provider %s",
  async (how) => {
    const { gateway, provider } = await start(ANSWERS[how]);
    const [, link] = (await linkPathOf(gateway)).split("=");
    const session = await signIn(gateway, { authorization: `Link ${link}` });
    const secrets = [link, session.cookie.split("=")[1], session["x-dragoman-session"]];
    async function read(method, path, body = undefined) {
      const response = await send(gateway, method, path, session, body);
      expect(response.status).toBe(200);
      return JSON.stringify([...response.headers]) + (await response.text());
    }
    const messages = [{ role: "user", content: PROMPT }];
    const shown = await Promise.all([
      ...MODELS.map((model) => read("POST", "playground", { model, messages })),
      ...["console", "models", "status", "keys", "teams"].map((path) => read("GET", path)),
    ]);
    expect(leaks(shown.join(), [...CREDENTIALS, ...secrets])).toEqual([]);
    expect(leaks(provider.calls.map(echo).join(), secrets)).toEqual([]);
    await expectNoLeaks(gateway, [], [...CREDENTIALS, ...secrets]);
  },
);

describe.each(Object.keys(VENDORS).filter((runtime) => VENDORS[runtime].grant))("%s's tokens", (runtime) => {
  it.each(["/token", "any other path"])("do not leak when %s quotes them", async (where) => {
    const { vendor, gateway, model } = await setUp(runtime, SETTINGS);
    vendor.intercept = (call) => {
      if ((call.path === "/token") !== (where === "/token")) return false;
      return call.json({ error: "invalid_grant", message: echo(call) + (where === "/token" ? call.text : "") }, 401);
    };
    const replies = await sendAll(gateway, endpointRequests(model, PROMPT).slice(0, 2));
    expect(replies[0].text).toContain("[redacted]");
    const tokens = ["first-refresh-token", "rotated-refresh-token", "client-secret", ...vendor.accessTokens];
    await expectNoLeaks(gateway, replies, [...CREDENTIALS, ...tokens]);
  });
});

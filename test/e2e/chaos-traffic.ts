// Traffic to every endpoint, from clients that may leave, to a provider that may fail. Chaos and the soak share it.
import { dayOf, readUsage } from "../../lib/store/usage.ts";
import { configurationAt, filled, ROUTES, requestOf, SET_UP } from "../hardening/endpoint-table.ts";
import { exchange } from "../hardening/endpoints.ts";
import { Random } from "../hardening/random.ts";
import { encoded, FIRST_SERIAL, promptOf, replyTo, sendReply, serialOf } from "../hardening/replies.ts";
import { KEY } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { errorBody } from "../support/wire.ts";

const LIMITED_KEY = "limited-gateway-key-0123456789abcdef";

const ok = ({ response }, type) => response.writeHead(200, { "content-type": type });

/** Sends the first half of the valid reply. */
function half(call, then = () => {}) {
  const { type, bytes } = encoded(replyTo(call));
  ok(call, type).write(bytes.subarray(0, bytes.length >> 1), then);
}

/** These show in the status or on the connection. */
const PLAIN_FAULTS = {
  "rate limit": (call) => call.fail(429, "Slow down.", { "retry-after": "30" }),
  quota: (call) => call.fail(402, "Insufficient balance."),
  credentials: (call) => call.fail(401, "Invalid API key."),
  refusal: (call) => call.fail(400, "That is not allowed."),
  "missing model": (call) => call.fail(404, "The model does not exist."),
  overload: (call) => call.fail(529, "Overloaded."),
  "proxy's page": (call) => call.response.writeHead(502).end("<html>Bad gateway</html>"),
  redirect: (call) => call.response.writeHead(307, { location: "/elsewhere" }).end(),
  "no HTTP": (call) => call.response.socket.end("Go away.\r\n\r\n"),
  "dropped connection": (call) => call.response.destroy(),
  "drop halfway": (call) => half(call, () => call.response.destroy()),
  "no answer": () => {},
  "silence halfway": (call) => half(call),
  "client leaves": (_, client) => client.abort(),
  "client leaves halfway": (call, client) => half(call, () => setTimeout(() => client.abort(), 20)),
};

/** These show only in the content of a 200. */
const CONTENT_FAULTS = {
  "end halfway": (call) => half(call, () => call.response.end()),
  "empty body": (call) => ok(call, encoded(replyTo(call)).type).end(),
  "empty object": (call) => call.json({}),
  "page in a 200": (call) => ok(call, "text/html").end("<html>Sign in to the network</html>"),
  "error in a 200": (call) => call.json(errorBody(call.dialect, 500, "It broke.")),
};

const FAULTS = { ...PLAIN_FAULTS, ...CONTENT_FAULTS };

/** Whether a client would take it for a failure. An SDK looks for an error in a 200 only if that is a stream. */
function isFailure({ status, headers, text }) {
  if (status >= 300) return true;
  if (!headers.get("content-type")?.includes("event-stream")) return false;
  const last = text.match(/^(data: ?)?\{.*/gm)?.at(-1) ?? "";
  return /"error":\{|"type":"(error|response\.failed)"|"isError":true/.test(last);
}

/** What is wrong with a request's outcome, if anything. `faults` has an entry for each call, unset if it was sound. */
function problemWith({ route, serial, faults, reply, thrown }, line) {
  if (thrown) return faults.some((fault) => fault?.startsWith("client leaves")) ? undefined : `broke off: ${thrown}`;
  const serials = Array.from(reply.text.matchAll(/(?:ask|said)(\d{7})/g), ([, one]) => Number(one));
  if (serials.some((one) => one !== serial)) return "has another request's data";
  if (!line) return "has no log line";
  if (isFailure(reply)) {
    if (!line.error && line.status < 300) return "failed, and is logged as a success";
    // Another request's fault can rest the accounts for a moment.
    return faults.some(Boolean) || line.exhausted ? undefined : "failed for no reason";
  }
  if (faults.some(Boolean) && route.admits?.test([...reply.headers] + reply.text)) return undefined;
  if (faults.at(-1) || line.error) return "failed, and looks like a success";
  return reply.text.includes(filled(route.shows, { serial, prompt: promptOf(serial) }))
    ? undefined
    : "lacks its answer";
}

/** `share` of the provider's calls meet a fault. What a request does depends on the seed and its number alone. */
export async function startTraffic({ seed, share, timeouts }) {
  const underWay = new Map();
  const met = new Set();
  const traffic = { sent: 0, openCalls: 0, met, faultNames: Object.keys(FAULTS) };
  const provider = await startProvider((call) => {
    provider.calls.length = 0;
    traffic.openCalls++;
    call.response.once("close", () => traffic.openCalls--);
    const { route, random, faults, client, isStoring } = underWay.get(serialOf(call)) ?? {};
    if (!route || (isStoring && call.text.includes(SET_UP))) return sendReply(call);
    const fault = random.chance(share) ? random.pick(Object.keys(route.opaque ? PLAIN_FAULTS : FAULTS)) : undefined;
    faults.push(fault);
    if (!fault) return sendReply(call);
    met.add(fault);
    return FAULTS[fault](call, client);
  });

  const settings = { timeouts, prices: { "*": { request: 0.001, input: 1, output: 2 } } };
  const config = configurationAt(provider.url, settings, ["one", "two"]);
  const limits = { monthlyBudget: 1e6, tokensPerMinute: 1e9 };
  config.keys.limited = { secret: LIMITED_KEY, passthrough: true, limits };

  /** Requests take the routes in turn. */
  async function ask(gateway, number, headers = {}) {
    const [route, serial] = [ROUTES[number % ROUTES.length], FIRST_SERIAL + 1 + number];
    const random = new Random(seed * 1_000_003 + number);
    const state = { route, serial, random, faults: [], client: new AbortController(), isStoring: true };
    const key = random.chance(0.2) ? LIMITED_KEY : KEY;
    const { signal } = state.client;
    const send = (request) => {
      traffic.sent++;
      return exchange(gateway, { ...request, key, signal, headers: { ...headers, ...request.headers } });
    };
    underWay.set(serial, state);
    const request = await requestOf(route, promptOf(serial), (setUp) => untilServed(() => send(setUp)));
    state.isStoring = false;
    const outcome = await send(request).then(
      (reply) => ({ reply }),
      (thrown) => ({ thrown }),
    );
    underWay.delete(serial);
    return { route, serial, faults: state.faults, ...outcome };
  }
  return Object.assign(traffic, { config, ask, close: provider.close });
}

async function untilServed(send, tries = 5) {
  const reply = await send();
  return reply.status === 200 || tries === 1 ? reply : untilServed(send, tries - 1);
}

/** Gives `work` each number of a range, so many at once. */
export async function inTurns(from, to, atOnce, work) {
  const numbers = Array.from({ length: to - from }, (_, offset) => from + offset).values();
  const results = [];
  const worker = async () => {
    for (const number of numbers) results.push(await work(number));
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
  return results;
}

/** Each kind of problem once, with its first case. */
export function problemsIn(outcomes, lines) {
  const byId = new Map(lines.map((line) => [line.traceId, line]));
  const problems = new Map();
  for (const outcome of outcomes) {
    const { route, faults, reply } = outcome;
    const problem = problemWith(outcome, byId.get(reply?.headers.get("x-dragoman-request-id")));
    const kind = `${route.name} on ${route.model} ${problem} after ${faults.findLast(Boolean)}`;
    if (problem && !problems.has(kind)) problems.set(kind, `${kind}: ${reply?.status} ${reply?.text.slice(-300)}`);
  }
  return [...problems.values()].sort();
}

/** The sums of a log line, or of a row of usage. */
const amountsOf = ({ cost = 0, usage, ...row }) => {
  const { input = 0, cacheRead = 0, output = 0, reasoning = 0 } = usage ?? row;
  return { cost, tokens: input + cacheRead + output + reasoning };
};

export function totalOf(all) {
  const sum = (name) => all.reduce((total, one) => total + amountsOf(one)[name], 0);
  return { cost: sum("cost"), tokens: sum("tokens") };
}

export const recordedUsage = async (store) => totalOf(await readUsage(store, dayOf(0), dayOf(Date.now())));

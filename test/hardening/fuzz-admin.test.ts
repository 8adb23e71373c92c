import { expect, onTestFinished, test } from "vitest";
import { pathPattern } from "../../lib/http/router.ts";
import { ENDPOINTS } from "../../lib/surfaces/admin/api.ts";
import { ADMIN_TOKEN, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { CONVERSATIONS } from "./corpus.ts";
import { configurationAt, filled } from "./endpoint-table.ts";
import { checkedExchange, fuzz } from "./fuzzing.ts";
import { damaged, misaddressed, mutated, placesIn, vocabularyOf } from "./mutate.ts";
import { sendReply } from "./replies.ts";

const limits = { requestsPerMinute: 9, tokensPerMinute: 9000, dailyBudget: 1.5, monthlyBudget: 9 };
const key = { secret: "fuzzed-key-{name}-0123456789abcdef", models: ["chat/*"], limits: { expires: "2099-01-01" } };
const team = { models: ["smart"], limits };
const account = { apiKey: "made-up", priority: 1, weight: 2, requestsPerMinute: 9 };

const configuration = (url) => {
  const base = configurationAt(url);
  const settings = {
    headers: { "x-tenant": "one" },
    query: { version: "1" },
    body: { user: "ann" },
    timeouts: { connect: 1 },
    models: { deployed: "gpt-5" },
    traits: { "gpt-*": { webSearch: true } },
    prices: { "*": { input: 1, output: 2 } },
  };
  return {
    ...base,
    providers: { ...base.providers, chat: { ...base.providers.chat, ...settings } },
    models: {
      smart: ["claude/claude-sonnet-4-5", { split: { "chat/gpt-5": 3, "responses/gpt-5": 1 } }],
      careful: { targets: ["smart"], onOverflow: "google/gemini-3-pro-preview" },
      "gpt-*": "chat/gpt-*",
    },
    teams: { ops: team },
    keys: { ...base.keys, ann: { ...key, secret: "configured-key-0123456789abcdef", team: "ops" } },
    storage: { historyDays: 7, historyContent: "all" },
  };
};

const row = (line, body = undefined, after = undefined) => {
  const [method, path] = line.split(" ");
  return { method, path, body, after };
};
const madeKey = row("PUT keys/{name}?imported=true", key);
const madeTeam = row("PUT teams/{name}", team);
const madeAccount = row("PUT accounts/chat/{name}?replace=true", account);
const range = "from=2020-01-01&to=2099-01-01";

const REPORTS = ["config", "status", "keys", "teams", "models", "overview"].map((path) => row(`GET ${path}`));

/** These may call a provider, so their gateway's configuration never changes: a mutated one could name any host. */
const QUESTIONS = [
  row("GET usage?from={today}&to={today}&by=day,tag,model&sort=cost&key=tester&limit=1&cursor="),
  row(`GET requests?${range}&key=tester&model=smart&session=&failed=false&limit=1&cursor=&after=`),
  row("GET requests/{id}"),
  row("GET overview?from={today}&to={today}"),
  row("POST explain", {
    path: "/anthropic/v1/messages",
    body: "{turn}",
    headers: { "anthropic-beta": "x" },
    key: "ann",
  }),
  row("POST playground", { model: "smart", ...CONVERSATIONS["openai-chat"] }),
  row("POST accounts/chat/main/check?model=gpt-5"),
  row("GET console"),
  row("POST console/links"),
  row("POST console/session"),
];

const changesAt = (url) => [
  ...Array(3).fill(row("POST config/plan", configuration(url))),
  ...Array(3).fill(row("PUT config?over={generation}", configuration(url))),
  madeKey,
  row("PATCH keys/{name}", { team: "ops", passthrough: true, limits: { ...limits, expires: null } }, madeKey),
  row("DELETE keys/{name}", undefined, madeKey),
  madeTeam,
  row("PATCH teams/{name}", { models: null, limits }, madeTeam),
  row("DELETE teams/{name}", undefined, madeTeam),
  madeAccount,
  row("DELETE accounts/chat/{name}", undefined, madeAccount),
  ...["disable", "enable", "reset"].map((action) => row(`POST accounts/chat/{name}/${action}`, undefined, madeAccount)),
];

/** The token opens neither outside the demo. */
const REFUSED = [row("DELETE console/session"), row("POST console/samples")];

const VOCABULARY = vocabularyOf("config", "surfaces/admin", "models");
const PARTS = placesIn([changesAt("http://127.0.0.1").map(({ body }) => ({ ...body }))]);

test("each admin endpoint is fuzzed", () => {
  const rows = [...REPORTS, ...QUESTIONS, ...changesAt("http://127.0.0.1"), ...REFUSED];
  const isReached = ({ method, path }) =>
    rows.some((one) => one.method === method && pathPattern(path).test(one.path.split("?")[0]));
  expect(ENDPOINTS.filter((endpoint) => !isReached(endpoint))).toEqual([]);
});

async function start() {
  const provider = await startProvider(sendReply);
  const gateway = await startGateway(configuration(provider.url), { intervals: { freshMs: 1 } });
  onTestFinished(() => Promise.all([gateway.close(), provider.close()]));
  const send = (request) => checkedExchange(gateway, { ...request, key: ADMIN_TOKEN });
  const addressed = (template, values = {}) => filled({ ...template, path: `internal/v1/${template.path}` }, values);
  return { provider, gateway, send, addressed };
}

function withMutatedBody(random, request) {
  const body = mutated(random, request.body, PARTS, VOCABULARY);
  return { ...request, bytes: damaged(random, Buffer.from(JSON.stringify(body))) };
}

const changed = (random, request) =>
  request.body && random.chance(0.85) ? withMutatedBody(random, request) : misaddressed(random, request, VOCABULARY);

fuzz("no report or trial of the admin API fails on a mutated request", 0.006, async () => {
  const { provider, gateway, send, addressed } = await start();
  const turn = { model: "careful", ...CONVERSATIONS.anthropic };
  const { headers } = await checkedExchange(gateway, { path: "anthropic/v1/messages", body: turn });
  const values = { id: headers.get("x-dragoman-request-id"), today: new Date().toISOString().slice(0, 10) };
  const rows = [...QUESTIONS, ...REFUSED];
  return async (random, seed) => {
    provider.calls.length = 0;
    const request = addressed(rows[seed % rows.length], values);
    if (request.body?.body) request.body.body = JSON.stringify(mutated(random, turn, placesIn(turn)));
    const { status } = await send(request.body?.body && random.chance(0.5) ? request : changed(random, request));
    return status < 300 ? "served" : "refused";
  };
});

fuzz("a mutated change is refused, or leaves a gateway that can report", 0.006, async () => {
  const { provider, gateway, send, addressed } = await start();
  const rows = changesAt(provider.url);
  return async (random, seed) => {
    const template = rows[seed % rows.length];
    const values = { name: `made-${seed}` };
    if (template.after) await send(addressed(template.after, values));
    if (template.path.includes("{generation}"))
      values.generation = JSON.parse((await send(addressed(rows[0]))).text).generation;
    const { status } = await send(changed(random, addressed(template, values)));
    if (status >= 300) return "refused";
    const report = await send(addressed(random.pick(REPORTS)));
    if (values.generation) await gateway.apply(configuration(provider.url));
    if (report.status !== 200) throw new Error(`A report fails after ${template.path}\n${report.text}\n\n`);
    return "served";
  };
});

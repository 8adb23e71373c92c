// A scenario has a `title`, and `make(inputs, size, prepared)` gives one call of it: a request, the provider's `script`
// and a `check` of the reply. It may have `sizes`, a `key`, and a `setUp(inputs, size, send)` that gives `prepared`.
import { FUNCTIONS } from "../../../lib/http/functions.ts";
import { startInstances } from "../instance.ts";
import { options } from "../options.ts";
import { startRig } from "../rig.ts";
import { bearer, secretOf } from "../secrets.ts";
import { interleave, mapValues, sum } from "../statistics.ts";
import { floors } from "../subjects.ts";
import { times } from "../workloads.ts";
import { inputsOf } from "./inputs.ts";

/** Different inputs, which a scenario's calls take in turn. */
const VARIANTS = 3;

function configuration(url) {
  const accounts = { main: { apiKey: "made-up" } };
  const limits = { monthlyBudget: 1_000_000, requestsPerMinute: 100_000, tokensPerMinute: 1_000_000_000 };
  const keys = { plain: {}, reported: {}, limited: { limits } };
  return {
    providers: {
      chat: { baseUrl: `${url}/v1`, accounts },
      responses: { protocol: "openai-responses", baseUrl: `${url}/v1`, accounts },
      messages: { runtime: "anthropic", baseUrl: url, accounts },
      gemini: { runtime: "gemini", baseUrl: url, accounts },
      // Without a key, calls are signed with the function's own.
      bedrock: { runtime: "bedrock", baseUrl: url, accounts: { main: {} } },
    },
    search: { engine: "tavily", baseUrl: url, apiKey: "made-up" },
    keys: Object.fromEntries(Object.entries(keys).map(([name, key]) => [name, { ...key, secret: secretOf(name) }])),
  };
}

function callOf({ body, headers, key = "plain", check, script = [], ...request }) {
  return {
    ...request,
    script,
    headers: { ...bearer(secretOf(key)), ...headers },
    body: Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body) ?? ""),
    isRight: (bytes) => check(bytes.toString(), bytes),
  };
}

function inTurn(list, use) {
  let made = 0;
  return () => use(list[made++ % list.length]);
}

/** Every function, the web server and the JSON floor, before one scripted provider and one table. */
export async function startRunner(folder, roundTripMs = 0) {
  await using starting = new AsyncDisposableStack();
  const rig = starting.use(await startRig(folder, { provider: "operations/provider.ts" }));
  const { program, counts } = await rig.deploy(configuration(rig.url), roundTripMs);
  const programs = [floors(rig).json, ...["web", ...Object.keys(FUNCTIONS)].map(program)];
  const [floor, web, ...functions] = starting.use(await startInstances(programs));
  const functionFor = ({ path }) => functions.find(({ name }) => FUNCTIONS[name].prefix.test(path));

  async function send(call) {
    await rig.provider.ask({ script: call.script });
    return functionFor(call).measure(call);
  }

  /**
   * The floor's part is to relay each call that the gateway makes. Where the gateway answers by itself,
   * it relays the client's request, and the provider gives the gateway's answer.
   */
  async function relaysOf(call) {
    await send(call);
    await rig.provider.ask({ script: call.script, keep: true });
    await counts();
    const { type, reply } = await functionFor(call).measure(call);
    const made = await rig.provider.ask({ script: [] });
    const own = { path: `/own/${crypto.randomUUID()}`, needs: [], type, body: reply };
    const relays = made.length > 0 ? made : [{ request: { ...call, path: own.path }, reply }];
    return {
      tableCalls: sum(Object.values((await counts()).calls)),
      script: made.length > 0 ? call.script : [...call.script, own],
      calls: relays.map(({ request, reply }) => ({ ...request, isRight: (bytes) => bytes.equals(reply) })),
    };
  }

  async function relay({ calls }) {
    const samples = [];
    for (const call of calls) samples.push(await figuresOf(floor, call));
    return mapValues(samples[0], (_, figure) => sum(samples.map((sample) => sample[figure])));
  }

  /** The medians of the `floor`, of the function behind its `url` and of the `web` server, and a warm call's AWS calls. */
  async function run({ title, sizes, key, setUp, make }, size, turns) {
    const inputs = inputsOf(`${options.seed} ${title} ${size}`);
    const prepared = await setUp?.(inputs, sizes?.[size], async (made) => String((await send(callOf(made))).reply));
    const calls = times(VARIANTS, () => callOf({ key, ...make(inputs, sizes?.[size], prepared) }));
    const relays = [];
    for (const call of calls) relays.push(await relaysOf(call));
    await rig.provider.ask({ script: relays.flatMap(({ script }) => script) });
    const own = functionFor(calls[0]);
    const subjects = { url: own, ...(own.name !== "admin" && { web }) };
    const measures = mapValues(subjects, (instance) => inTurn(calls, (call) => figuresOf(instance, call)));
    const medians = await interleave({ floor: inTurn(relays, relay), ...measures }, turns);
    return { medians, tableCalls: Math.min(...relays.map(({ tableCalls }) => tableCalls)) };
  }

  const running = starting.move();
  return { run, [Symbol.asyncDispose]: () => running.disposeAsync() };
}

async function figuresOf(instance, call) {
  const { firstToken, total, untilLogged, cpu } = await instance.measure(call);
  return { firstToken, total, untilLogged, cpu };
}

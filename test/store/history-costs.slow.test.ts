import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { openaiClient } from "../support/clients.ts";
import { startInstances } from "../support/cluster.ts";
import { providerConfig } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { storingProvider } from "../support/storing-provider.ts";
import { isWrite, readUnits } from "../support/table-link.ts";

const TURNS = 200;
const [OPENAI, CLAUDE] = ["openai/gpt-5", "claude/claude-sonnet-4-5"];

const { reply } = storingProvider();
const provider = await startProvider((call) => reply(call, { text: `answer ${provider.calls.length}.` }));
const providers = {
  openai: providerConfig(provider.url, "openai-responses"),
  claude: providerConfig(provider.url, "anthropic"),
};
const { gateways, table, close } = await startInstances({ providers }, 2);
const [writer, reader] = gateways.map((gateway) => openaiClient(gateway));
afterAll(() => Promise.all([close(), provider.close()]));

const isStorage = ({ input }) => /"(turn|output|conversation|response)#/.test(JSON.stringify(input));
const bytesOf = (item) =>
  Object.entries(item).reduce((sum, [name, { S, N, B }]) => sum + name.length + (S ?? N ?? atob(B)).length, 0);

async function writeUnits(body) {
  table.calls.length = 0;
  const response = await writer.responses.create(body);
  const writes = table.calls.filter(isWrite).filter(isStorage);
  return { response, units: writes.reduce((sum, { input }) => sum + Math.ceil(bytesOf(input.Item ?? {}) / 1024), 0) };
}

/** Asks an instance that has seen none of it. A read is in a later round trip than each that was answered before it came. */
async function load(body) {
  table.calls.length = 0;
  const trips = new Map();
  table.fault = async (call) => {
    if (!isStorage(call)) return;
    trips.set(call, 1 + Math.max(0, ...[...trips].filter(([{ output }]) => output).map(([, trip]) => trip)));
    await sleep(200);
  };
  await reader.responses.create({ model: CLAUDE, store: false, input: "last", ...body });
  table.recover();
  const answers = provider.calls.at(-1).text.match(/answer \d+\./g);
  return { trips: Math.max(...trips.values()), units: readUnits([...trips.keys()]), turns: new Set(answers).size };
}

test.each([
  [CLAUDE, 2],
  [OPENAI, 4],
])("a chain on %s writes %i units a turn, and loads in three round trips however it branches", async (model, least) => {
  const written = [];
  let previous_response_id: string | undefined;
  for (let turn = 0; turn < TURNS; turn++) {
    if (turn % 3 === 0) await writer.responses.create({ model, previous_response_id, input: "abandoned" });
    const input = turn === TURNS - 2 ? randomBytes(500_000).toString("base64") : `question ${turn}`;
    const { response, units } = await writeUnits({ model, previous_response_id, input });
    if (turn !== TURNS - 2) written.push(units);
    previous_response_id = response.id;
  }
  expect(written[0]).toBe(least);
  expect(Math.max(...written)).toBeLessThanOrEqual(least + 1);
  const { units, ...loaded } = await load({ previous_response_id });
  expect(loaded).toEqual({ trips: 3, turns: TURNS });
  expect(units).toBeLessThan(1.1 * TURNS + 500_000 / 4000 + 10);
  expect(provider.calls.at(-1).text).not.toContain("abandoned");
});

test.each([
  [CLAUDE, 1],
  [OPENAI, 2],
])("the AI SDK's references to %s load in %i round trips", async (model, trips) => {
  const input = [];
  for (let turn = 0; turn < TURNS; turn++) {
    input.push({ role: "user", content: `question ${turn}` });
    const { output } = await writer.responses.create({ model, input });
    input.push(...output.map(({ id }) => ({ type: "item_reference", id })));
  }
  expect(await load({ input })).toEqual({ trips, turns: TURNS, units: trips * TURNS });
});

test("a conversation loads in two round trips", async () => {
  const items = Array.from({ length: TURNS }, (_, turn) => [
    { role: "user", content: `question ${turn}` },
    { role: "assistant", content: `answer ${turn}.` },
  ]).flat();
  const { id } = await writer.conversations.create({ items });
  expect(await load({ conversation: id })).toEqual({ trips: 2, turns: TURNS, units: 2 * TURNS + 1 });
});

test("an instance reads a long chain once, and then only what is new, until another deletes a turn of it", async () => {
  const ids = [];
  for (let turn = 0; turn < 40; turn++)
    ids.push((await writer.responses.create({ model: CLAUDE, previous_response_id: ids.at(-1), input: "more" })).id);
  expect(await load({ previous_response_id: ids[38] })).toMatchObject({ units: 43, turns: 39 });
  // The head, two earlier ones, the deletion mark and the new turn.
  expect(await load({ previous_response_id: ids[39] })).toMatchObject({ units: 5, turns: 40 });
  await writer.responses.delete(ids[3]);
  await expect(load({ previous_response_id: ids[39] })).rejects.toThrow(/earlier turn.*deleted/);
  table.recover();
});

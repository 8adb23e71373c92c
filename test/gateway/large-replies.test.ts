import { afterAll, beforeAll, expect, test } from "vitest";
import { LIMITS } from "../../lib/limits.ts";
import { HELLO, post } from "../support/clients.ts";
import { providerConfig, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";

let provider: Awaited<ReturnType<typeof startProvider>>;
let gateway: Awaited<ReturnType<typeof startGateway>>;

beforeAll(async () => {
  provider = await startProvider();
  gateway = await startGateway({ providers: { house: providerConfig(provider.url, "openai-chat", ["one", "two"]) } });
});
afterAll(() => Promise.all([gateway.close(), provider.close()]));

const deep = `{"a":${"[".repeat(3000)}`;
const long = (length) => (call) => call.reply({ text: "a".repeat(length) });

test.each([
  ["passed through", "openai-chat", false, (call) => call.open().end(deep)],
  ["converted", "anthropic", false, long(LIMITS.replyCharacters + 1)],
  ["as a stream's first event", "anthropic", true, (call) => call.open().end(`data: ${deep}\n\n`)],
])("a reply that is too large is charged once and rests no account: %s", async (_, dialect, stream, answer) => {
  const ask = () => post(gateway, dialect, "house/model", { body: { ...HELLO[dialect], stream } });
  provider.calls.length = 0;
  provider.answer = answer;
  const response = await ask();
  expect(response.status).toBe(413);
  expect((await gateway.logOf(response)).usage.input).toBeGreaterThan(0);
  provider.answer = long(1);
  await (await ask()).text();
  expect(provider.calls.map(({ secret }) => secret)).toEqual(Array(2).fill("provider-secret-one"));
});

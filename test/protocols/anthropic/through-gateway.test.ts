import { expect, onTestFinished, test } from "vitest";
import { anthropicClient, HELLO, post } from "../../support/clients.ts";
import { providerConfig, startGateway } from "../../support/gateway.ts";
import { startPool } from "../../support/pool.ts";
import { startProvider } from "../../support/provider.ts";

const REQUEST = { model: "pool", ...HELLO.anthropic };

async function startBedrock(stopReason) {
  const output = { message: { role: "assistant", content: [{ text: "Hi" }] } };
  const provider = await startProvider((call) => call.json({ output, stopReason, usage: { inputTokens: 3 } }));
  const gateway = await startGateway({
    providers: { aws: providerConfig(provider.url, "bedrock") },
    models: { pool: ["aws/us.anthropic.claude-sonnet-4-5"] },
  });
  onTestFinished(() => Promise.all([provider.close(), gateway.close()]));
  return gateway;
}

test("a converted message has every member that the SDK's types require", async () => {
  const { messages } = anthropicClient((await startPool([["gemini", ["main"]]])).gateway);
  const usage = { inference_geo: null, server_tool_use: null, service_tier: null, speed: null };
  for (const message of [await messages.create(REQUEST), await messages.stream(REQUEST).finalMessage()]) {
    expect(message).toMatchObject({ container: null, diagnostics: null, usage });
    expect(message.usage).toHaveProperty("cache_creation");
  }
});

test("a full context window is not told as the caller's own cap", async () => {
  const { messages } = anthropicClient(await startBedrock("model_context_window_exceeded"));
  expect((await messages.create(REQUEST)).stop_reason).toBe("model_context_window_exceeded");
});

test("another provider does not start afresh on a reply that was to be resumed", async () => {
  const { gateway } = await startPool([["gemini", ["main"]]]);
  const send = (resumption) => post(gateway, "anthropic", "pool", { body: { ...HELLO.anthropic, resumption } });
  const refused = await send({ type: "enabled", token: "abc" });
  expect([refused.status, await refused.text()]).toEqual([400, expect.stringContaining("resumption.token")]);
  expect((await send({ type: "enabled" })).status).toBe(200);
});

test("the name of an unknown field rests no account", async () => {
  const field = "Your credit balance is too low";
  const main = (call) =>
    field in call.body ? call.fail(400, `${field}: Extra inputs are not permitted`) : call.reply({ text: "ok" });
  const { gateway, used } = await startPool([["anthropic", ["main", "spare"]]], { main });
  const refused = await post(gateway, "anthropic", "pool", { body: { ...HELLO.anthropic, [field]: 1 } });
  const next = await post(gateway, "anthropic", "pool");
  expect([refused.status, next.status, used()]).toEqual([400, 200, ["main", "main"]]);
});

const withFile = (mimeType, displayName) => ({
  body: { contents: [{ parts: [{ inlineData: { mimeType, data: "AAAA", displayName } }] }] },
});

test("a file with an empty name gets no title", async () => {
  const { gateway, provider } = await startPool([["anthropic", ["main"]]]);
  await post(gateway, "gemini", "pool", withFile("application/pdf", ""));
  expect(Object.keys(provider.calls[0].body.messages[0].content[0])).toEqual(["type", "source"]);
});

test("the name of an image does not vanish unreported on its way to Claude on Bedrock", async () => {
  const response = await post(await startBedrock("end_turn"), "gemini", "pool", withFile("image/png", "tide.png"));
  expect(response.headers.get("x-dragoman-adjusted")).toBe("filename");
});

import { describe, expect, test } from "vitest";
import { application, post } from "../support/clients.ts";
import { DIALECTS, signatureOf } from "../support/wire.ts";
import { SIGNATURE } from "./aws-vendors.ts";
import { setUp, VENDORS } from "./vendors.ts";

const place = { type: "string", minLength: 1 };
const schema = {
  type: "object",
  properties: { port: { $ref: "#/$defs/place" } },
  $defs: { place },
  required: ["port"],
};
const tools = [
  { name: "tide", schema },
  { name: "moon", schema: { type: "object", properties: {}, additionalProperties: false } },
];

function nextTurn({ text }) {
  if (text.includes("result of moon")) return { text: "High water at noon." };
  if (text.includes("result of tide")) return { reasoning: "Now the moon.", calls: [{ name: "moon", input: {} }] };
  return { reasoning: "First the tide.", text: "Checking.", calls: [{ name: "tide", input: { port: "Brest" } }] };
}

/** Each runtime and model, with the reasoning state that must come back to it. */
const TARGETS = [
  ["bedrock", VENDORS.bedrock.model, SIGNATURE],
  ["zai", "glm-4.7", undefined],
  ["local", "qwen3:8b", undefined],
  ["codex", "gpt-5-codex", signatureOf("openai-responses")],
  ["copilot", "claude-opus-4.5", signatureOf("anthropic")],
  ["copilot", "gpt-5-codex", signatureOf("openai-responses")],
  ["copilot", "gpt-4.1", undefined],
  ["kiro", "claude-sonnet-4.6", SIGNATURE],
  ["code-assist", "gemini-3-pro-preview", signatureOf("gemini")],
  ["antigravity", "claude-sonnet-4-5", signatureOf("gemini")],
  ["antigravity", "gemini-3-pro-high", signatureOf("gemini")],
];

describe.each(TARGETS)("%s serving %s", (runtime, name, signature) => {
  const model = `${runtime}/${name}`;

  test.each(DIALECTS)("a %s client completes a loop of two tool calls, streamed and whole", async (dialect) => {
    const { vendor, gateway } = await setUp(runtime);
    vendor.turn = nextTurn;
    for (const stream of [true, false]) {
      const app = application(dialect, gateway, { model, stream, tools, think: true });
      const first = await app.say("When is high water?");
      expect(first.text).toBe("Checking.");
      expect(first.calls.map(({ name, input }) => [name, input])).toEqual([["tide", { port: "Brest" }]]);
      const second = await app.answer(first);
      expect(second.calls.map(({ name, input }) => [name, input])).toEqual([["moon", {}]]);
      expect(await app.answer(second)).toEqual({ text: "High water at noon.", calls: [] });
      if (signature) expect(vendor.turns.at(-1).text.split(signature)).toHaveLength(3);
    }
    expect(vendor.turns).toHaveLength(6);
    expect(new Set(vendor.calls.map(({ headers }) => headers["user-agent"]))).toEqual(new Set(["dragoman"]));
    expect(vendor.refreshes).toBe(VENDORS[runtime].grant ? 1 : 0);
  });

  test("an image arrives, and usage is counted or marked as estimated", async () => {
    const { vendor, gateway } = await setUp(runtime);
    const data = btoa("the bytes of a picture");
    const content = [{ type: "image", source: { type: "base64", media_type: "image/png", data } }];
    const body = { max_tokens: 50, messages: [{ role: "user", content }] };
    const response = await post(gateway, "anthropic", model, { body, stream: true });
    expect(await response.text()).toContain("message_stop");
    expect(vendor.turns[0].text).toContain(data);
    const { usage } = await gateway.logOf(response);
    expect(usage).toMatchObject(runtime === "kiro" ? { estimated: true } : { input: 11, cacheRead: 40 });
  });
});

import { describe, expect, test } from "vitest";
import { traitsOf, UNKNOWN_MODEL } from "../../lib/models/families.ts";
import { HELLO } from "../support/clients.ts";
import { written } from "./conversations.ts";
import { send } from "./harness.ts";

const withTools = (client, turns = [{ user: ["Go."] }]) => written(client, { turns });
const budget = (budget_tokens) => ({ thinking: { type: "enabled", budget_tokens } });
const ADAPTIVE = { thinking: { type: "adaptive" } };
const OFF = { thinking: { type: "disabled" } };

/** `expected` names top-level members of the body; `undefined` means absent. */
function check({ sent, adjusted }, expected, reported) {
  expect(Object.fromEntries(Object.keys(expected).map((key) => [key, sent[key]]))).toEqual(expected);
  expect(adjusted).toEqual(reported);
}

describe("the model-family table", () => {
  test.each([
    ["us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"],
    ["anthropic/Claude-Sonnet-4.5", "claude-sonnet-4-5"],
    ["anthropic/claude-4.5-sonnet-20250929", "claude-sonnet-4-5"],
    ["claude-4-opus-20250514", "claude-opus-4-1"],
    ["claude-sonnet-4-20250514", "claude-sonnet-4"],
    ["claude-opus-5-20270101", "claude-opus-5"],
    ["openai/gpt-5-2025-08-07", "gpt-5"],
    ["models/gemini-2.5-flash-preview", "gemini-2.5-flash"],
  ])("%s is %s", (id, plain) => expect(traitsOf(id)).toEqual(traitsOf(plain)));

  test.each([
    ["claude-opus-4-10", "claude-opus-4-7"],
    ["claude-opus-9", "claude-opus-5-5"],
    ["gpt-5.10", "gpt-5.6"],
    ["gpt-9", "gpt-6"],
    ["gemini-10-pro", "gemini-3.1-pro"],
  ])("%s, which is newer than the table, behaves as %s", (id, newest) =>
    expect(traitsOf(id)).toEqual(traitsOf(newest)),
  );

  test.each([
    ["claude-3-5-haiku", { claude: true, reasoningControls: [], maxOutputTokens: 8192 }],
    ["claude-opus-4-7", { sampling: "none", reasoningControls: ["effort"], prefill: false }],
    ["gpt-4o-mini", { reasoningControls: [], outputCapField: "max_completion_tokens" }],
    ["o3-mini", { reasoningOff: "never", sampling: "none" }],
    ["gemini-2.5-pro", { signedCalls: false, resultMedia: false }],
    ["google/gemini-3-pro", { signedCalls: true, resultMedia: true }],
  ])("%s", (id, traits) => expect(traitsOf(id)).toMatchObject(traits));

  test("a name of no family is unknown, and an override changes only what it names", () => {
    for (const id of ["house-model", "solo1", "constructor"]) expect(traitsOf(id)).toBe(UNKNOWN_MODEL);
    expect(traitsOf("claude-opus-4-7", { cacheMarks: false })).toEqual({
      ...traitsOf("claude-opus-4-7"),
      cacheMarks: false,
    });
  });
});

describe("in conversion", () => {
  test.each([
    ["claude-sonnet-4-5", { reasoning_effort: "high" }, budget(24_576), []],
    [
      "claude-sonnet-4-5",
      { reasoning_effort: "high", max_tokens: 2000 },
      { ...budget(1500), max_tokens: 2000 },
      ["reasoning_effort changed"],
    ],
    ["claude-sonnet-4-5", { reasoning_effort: "high", max_tokens: 1000 }, OFF, ["reasoning_effort changed"]],
    [
      "claude-sonnet-4-5",
      { reasoning_effort: "low", tool_choice: "required" },
      { ...OFF, tool_choice: { type: "any" } },
      ["reasoning_effort changed"],
    ],
    [
      "claude-sonnet-4-5",
      { reasoning_effort: "low", temperature: 0 },
      { temperature: undefined },
      ["temperature dropped"],
    ],
    [
      "claude-sonnet-4-5",
      { temperature: 1.5, top_p: 0.5 },
      { temperature: 1, top_p: undefined },
      ["top_p dropped", "temperature changed"],
    ],
    [
      "claude-sonnet-4-5",
      { max_tokens: 999_999 },
      { max_tokens: 64_000, temperature: undefined },
      ["max_tokens changed"],
    ],
    ["claude-sonnet-4-5", budget(3000), budget(3000), []],
    ["claude-sonnet-4-5", { reasoning: { max_tokens: 3000, mode: "x" } }, budget(3000), ["reasoning.mode dropped"]],
    [
      "claude-opus-4-7",
      { reasoning: { effort: "minimal", exclude: true } },
      { thinking: { type: "adaptive", display: "omitted" }, output_config: { effort: "low" } },
      ["reasoning changed"],
    ],
    ["claude-opus-5", OFF, OFF, []],
    ["claude-opus-5-5", { tool_choice: "required" }, { tool_choice: { type: "auto" } }, ["tool_choice changed"]],
    ["claude-3-5-haiku", budget(3000), { thinking: undefined }, ["thinking dropped"]],
  ])("Chat to %s: %j", (model, asked, expected, reported) => {
    check(send("openai-chat", "anthropic", { ...withTools("openai-chat"), ...asked }, { model }), expected, reported);
  });

  test.each([
    ["gpt-5", budget(2000), { reasoning_effort: "low" }, []],
    [
      "gpt-5",
      { ...budget(30_000), max_tokens: 40_000 },
      { reasoning_effort: "high", max_completion_tokens: 40_000 },
      [],
    ],
    ["gpt-5", OFF, { reasoning_effort: "minimal" }, ["thinking changed"]],
    ["gpt-5.1", ADAPTIVE, { reasoning_effort: "medium" }, []],
    [
      "gpt-4.1",
      { ...OFF, output_config: { effort: "low" } },
      { reasoning_effort: undefined },
      ["output_config.effort dropped"],
    ],
    [
      "claude-sonnet-4-5",
      { ...budget(2000), tool_choice: { type: "any" } },
      { reasoning_effort: "none" },
      ["thinking changed"],
    ],
    [
      "house-model",
      { top_k: 5, ...OFF },
      { top_k: undefined, reasoning_effort: undefined },
      ["top_k dropped", "thinking dropped"],
    ],
  ])("Messages to %s over Chat: %j", (model, asked, expected, reported) => {
    check(send("anthropic", "openai-chat", { ...withTools("anthropic"), ...asked }, { model }), expected, reported);
  });

  test("a Chat provider gets a vendor's reasoning object as the client wrote it", () => {
    for (const asked of [
      { thinking: { type: "enabled", clear_thinking: false }, reasoning_effort: "high" },
      { reasoning: { max_tokens: 2000 }, reasoning_effort: undefined },
      { ...OFF, reasoning_effort: undefined },
    ]) {
      check(send("openai-chat", "openai-chat", { ...HELLO["openai-chat"], ...asked }), asked, []);
    }
  });

  test("the length of a summary reaches a Responses provider, and is reported for others", () => {
    const body = { input: "Go.", reasoning: { effort: "low", summary: "detailed" } };
    check(send("openai-responses", "openai-responses", body), { reasoning: body.reasoning }, []);
    check(send("openai-responses", "openai-responses", body, { model: "gpt-4.1" }), { reasoning: undefined }, [
      "reasoning dropped",
    ]);
    expect(send("openai-responses", "gemini", body).adjusted).toEqual(["reasoning.summary dropped"]);
  });

  test("a budget gives way to a tool loop that another provider began", () => {
    const loop = [
      { user: ["Go."] },
      { calls: [{ id: "a", name: "read", input: {} }] },
      { results: [{ id: "a", content: ["A"] }] },
    ];
    const thinking = (turns) =>
      send("openai-chat", "anthropic", { ...withTools("openai-chat", turns), reasoning_effort: "low" }).sent.thinking
        .type;
    expect([thinking(loop), thinking([...loop, { assistant: "Done.", calls: [] }, { user: ["More."] }])]).toEqual([
      "disabled",
      "enabled",
    ]);
  });

  test("a format that the target cannot enforce is asked for in words, and adds no tool", () => {
    const body = { ...withTools("openai-chat"), response_format: { type: "json_object" } };
    const { sent, adjusted } = send("openai-chat", "anthropic", body);
    expect([sent.system[0].text, sent.tools.length, adjusted]).toEqual([
      expect.stringContaining("JSON alone"),
      3,
      ["response_format changed"],
    ]);
  });
});

describe("in passthrough", () => {
  const pass = (client, asked, options) =>
    send(client, client, { ...withTools(client), ...asked }, { passthrough: true, ...options });

  test.each([
    [
      "anthropic",
      "claude-opus-4-7",
      { ...budget(20_000), temperature: 0.2 },
      {
        ...ADAPTIVE,
        thinking: { type: "adaptive", display: "summarized" },
        output_config: { effort: "high" },
        temperature: undefined,
      },
      ["temperature dropped"],
    ],
    [
      "anthropic",
      "claude-haiku-4-5",
      { ...ADAPTIVE, max_tokens: 128_000 },
      { ...budget(8192), max_tokens: 64_000 },
      ["max_tokens changed"],
    ],
    ["anthropic", "glm-4.7", OFF, OFF, []],
    [
      "openai-chat",
      "gpt-5",
      { max_tokens: 9, temperature: 0 },
      { max_tokens: undefined, max_completion_tokens: 9, temperature: undefined },
      ["temperature dropped"],
    ],
    ["openai-chat", "gpt-5", OFF, { thinking: undefined, reasoning_effort: "minimal" }, ["thinking changed"]],
    ["openai-chat", "deepseek-v4", { ...OFF, tool_choice: "required" }, { ...OFF, tool_choice: "required" }, []],
    [
      "openai-chat",
      "claude-haiku-4.5",
      { reasoning: { max_tokens: 2000 } },
      { reasoning: { max_tokens: 2000 }, reasoning_effort: undefined },
      [],
    ],
    [
      "openai-responses",
      "gpt-5",
      { reasoning: { effort: "max", summary: "concise" } },
      { reasoning: { effort: "high", summary: "concise" } },
      ["reasoning.effort changed"],
    ],
    [
      "gemini",
      "gemini-2.5-pro",
      { generation_config: { seed: 1, thinking_config: { thinking_budget: 0 } } },
      { generation_config: { seed: 1, thinking_config: { thinking_budget: 128 } } },
      ["generationConfig.thinkingConfig changed"],
    ],
  ])("%s, aliased to %s: %j", (client, model, asked, expected, reported) => {
    check(pass(client, asked, { model }), expected, reported);
  });

  test.each([
    ["the client named the model itself", { model: "claude-opus-4-7", modelChanged: false }, '"temperature" : 0.20'],
    ["the model is unknown", { model: "house-model" }, '"temperature" : 7.0'],
    [
      "the model takes it all",
      { model: "claude-sonnet-4-5" },
      '"thinking" : { "budget_tokens":2e3, "type":"enabled" }',
    ],
  ])("only the model's name changes when %s", (_, options, setting) => {
    const text = (model) => `{ "model" : "${model}",\n ${setting}, "novelty":1.0, "max_tokens":4000, "messages":[] }`;
    const { planned, adjusted } = send("anthropic", "anthropic", text("asked"), { passthrough: true, ...options });
    expect([planned.body, adjusted]).toEqual([text(options.model), []]);
  });
});

describe("a request to think reaches the model", () => {
  const atLevel = (thinkingLevel, model) =>
    send(
      "gemini",
      "anthropic",
      { ...HELLO.gemini, generationConfig: { thinkingConfig: { thinkingLevel } } },
      { model },
    );

  test("Gemini's level turns Claude's thinking on, unless it is the lowest", () => {
    check(atLevel("HIGH", "claude-sonnet-4-5"), budget(24_576), []);
    check(atLevel("HIGH", "claude-sonnet-4-6"), { ...ADAPTIVE, output_config: { effort: "high" } }, []);
    expect(atLevel("MINIMAL", "claude-sonnet-4-6").sent.thinking).toBeUndefined();
  });

  test("a summary is asked of a Claude that thinks by default, and turns no other's thinking on", () => {
    const summarised = (model) =>
      send("openai-responses", "anthropic", { input: "Go.", reasoning: { summary: "auto" } }, { model });
    check(summarised("claude-opus-5"), { thinking: { type: "adaptive", display: "summarized" } }, []);
    check(summarised("claude-opus-4-7"), { thinking: undefined }, []);
  });

  test.each([
    ["openai.gpt-oss-120b-1:0", { reasoning_effort: "high" }, []],
    ["global.openai.gpt-6-luna", { reasoning: { effort: "high" } }, []],
    [
      "us.amazon.nova-2-lite-v1:0",
      { reasoningConfig: { type: "enabled", maxReasoningEffort: "medium" } },
      ["reasoning_effort changed"],
    ],
    ["qwen.qwen3-32b-v1:0", undefined, ["reasoning_effort dropped"]],
  ])("%s on Bedrock gets an effort in its own form", (model, additionalModelRequestFields, reported) => {
    const body = { ...HELLO["openai-chat"], reasoning_effort: "high" };
    check(send("openai-chat", "bedrock-converse", body, { model }), { additionalModelRequestFields }, reported);
  });
});

test.each([0, -1])("Chat's top_k of %i sets no limit", (top_k) =>
  check(send("openai-chat", "anthropic", { ...HELLO["openai-chat"], top_k }), { top_k: undefined }, []),
);

import { describe, expect, test } from "vitest";
import { anthropicClient, post } from "../support/clients.ts";
import { DIALECTS } from "../support/wire.ts";
import { answers, asksForSummary, compactionWorld, LONG } from "./compaction-harness.ts";

const world = compactionWorld();
const api = (of = world) => anthropicClient(of.gateway).beta.messages;
function send(stream, fields, of = world) {
  const body = { max_tokens: 100, ...fields };
  return stream ? api(of).stream(body).finalMessage() : api(of).create(body);
}

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const HISTORY = [user("first-question"), assistant(LONG), user("second-question")];
const CLAUDE = "claude/claude-sonnet-4-5";
const tokens = (value) => ({ type: "input_tokens", value });
const edits = (...list) => ({ context_management: { edits: list } });
const COMPACT = { type: "compact_20260112", trigger: tokens(1000) };
const CLEAR = { type: "clear_tool_uses_20250919", trigger: tokens(1), keep: { type: "tool_uses", value: 1 } };

const toolLoop = (names) => [
  user("go"),
  ...names.flatMap((name, at) => [
    assistant([{ type: "tool_use", id: `call_${at}`, name, input: { query: `input-${at}` } }]),
    user([{ type: "tool_result", tool_use_id: `call_${at}`, content: `result-${at} ${"pad ".repeat(100)}` }]),
  ]),
];
const found = (pattern) => world.sent().match(pattern) ?? [];

describe.each(DIALECTS.flatMap((model) => [false, true].map((stream) => [model, stream])))(
  "on a server that speaks %s (stream: %s)",
  (model, stream) => {
    test("the compact edit summarises, answers, and is not repeated", async () => {
      const message = await send(stream, { model, messages: HISTORY, ...edits(COMPACT) });
      expect(message).toMatchObject({
        content: [{ type: "compaction", content: expect.stringMatching(/^the-summary/) }, { text: "the-answer" }],
        context_management: { applied_edits: [] },
        usage: {
          output_tokens: 9,
          iterations: ["compaction", "message"].map((type) => ({ type, input_tokens: 11, output_tokens: 9 })),
        },
      });
      const messages = [...HISTORY, assistant(message.content), user("third")];
      for (const next of [model, CLAUDE]) {
        expect((await send(stream, { model: next, messages, ...edits(COMPACT) })).content).toHaveLength(1);
        expect(world.sent()).toMatch(/the-summary.*second-question.*the-answer.*third/);
        expect(world.sent()).not.toMatch(/old-answer|dgmcmp/);
      }
    });

    test.each([
      edits({ ...COMPACT, pause_after_compaction: true, instructions: "own-words" }),
      { compaction: { type: "summarize", instructions: "own-words" } },
    ])("a summary can come alone", async (fields) => {
      const message = await send(stream, { model, messages: HISTORY, ...fields });
      expect(message).toMatchObject({
        content: [{ type: "compaction", content: "the-summary" }],
        stop_reason: "compaction",
        usage: { output_tokens: 0, iterations: [{ type: "compaction", output_tokens: 9 }] },
      });
      expect(world.provider.calls.map(({ text }) => text.includes("own-words"))).toEqual([true]);
      await send(stream, { model, messages: [assistant(message.content), user("third")] });
      expect(world.sent()).toMatch(/the-summary.*third/);
    });

    test("old tool results are cleared, and reported", async () => {
      const edit = { ...CLEAR, exclude_tools: ["memory"], clear_tool_inputs: ["write"] };
      const messages = toolLoop(["read", "memory", "write", "read"]);
      const { context_management } = await send(stream, { model, messages, ...edits(edit) });
      expect(found(/(input|result)-\d/g)).toEqual(["input-0", "input-1", "result-1", "input-3", "result-3"]);
      expect(context_management.applied_edits).toEqual([
        { type: CLEAR.type, cleared_tool_uses: 2, cleared_input_tokens: expect.closeTo(187, -1) },
      ]);
    });
  },
);

test("nothing is cleared below the trigger, and then only in batches of clear_at_least", async () => {
  const edit = { ...CLEAR, trigger: { type: "tool_uses", value: 3 }, clear_at_least: tokens(150) };
  const cleared = [];
  for (let uses = 3; uses <= 7; uses++) {
    await send(false, { model: "openai-chat", messages: toolLoop(Array(uses).fill("read")), ...edits(edit) });
    cleared.push(found(/been cleared/g).length);
  }
  expect(cleared).toEqual([0, 2, 4, 4, 6]);
});

test("thinking is cleared by turns, and a tool loop is one turn", async () => {
  const thinking = (text) => ({ type: "thinking", thinking: text, signature: "signed" });
  const [go, call, result] = toolLoop(["read"]);
  const messages = [
    user("before"),
    assistant([thinking("thought-0"), { type: "text", text: "said" }]),
    go,
    assistant([thinking("thought-1"), ...call.content]),
    result,
    assistant([thinking("thought-2"), { type: "text", text: "said" }]),
    user("and?"),
  ];
  const type = "clear_thinking_20251015";
  const message = await send(false, { model: "anthropic", messages, ...edits({ type }) });
  expect(found(/thought-\d/g)).toEqual(["thought-1", "thought-2"]);
  expect(message.context_management.applied_edits).toMatchObject([{ type, cleared_thinking_turns: 1 }]);
});

test("a count applies the edits, and tells what it was without them", async () => {
  const body = { model: "openai-chat", messages: toolLoop(["read", "read", "read"]) };
  const whole = await api().countTokens({ ...body, compaction: { type: "summarize" } });
  const cleared = await api().countTokens({ ...body, ...edits(CLEAR, { ...COMPACT, trigger: tokens(1) }) });
  expect(cleared.context_management).toEqual({ original_input_tokens: whole.input_tokens });
  expect(cleared.input_tokens).toBeLessThan(whole.input_tokens - 150);
  expect(world.provider.calls).toEqual([]);
});

test("a summary that is cut off is a block without content, which changes nothing", async () => {
  world.provider.answer = (call) => (asksForSummary(call) ? call.reply({ text: "half", cut: true }) : answers(call));
  const { content } = await send(true, { model: "openai-chat", messages: HISTORY, ...edits(COMPACT) });
  expect(content).toMatchObject([{ type: "compaction", content: null }, { text: "the-answer" }]);
  await send(false, { model: "openai-chat", messages: [...HISTORY, assistant(content), user("third")] });
  expect(world.sent()).toMatch(/old-answer.*the-answer.*third/);
});

describe("Anthropic's own", () => {
  const block = { type: "compaction", content: "their-summary", signature: "signed" };
  const messages = [...HISTORY, assistant([block]), user("third")];

  test.each([
    [CLAUDE, { messages, ...edits(CLEAR, COMPACT) }],
    [CLAUDE, { messages: HISTORY, compaction: { type: "summarize" } }],
    [
      `like-anthropic/claude-sonnet-4-5`,
      { messages: HISTORY, ...edits({ type: "clear_thinking_20251015", keep: "all" }) },
    ],
  ])("request goes to %s as bytes", async (model, fields) => {
    const body = JSON.stringify({ model, max_tokens: 9, ...fields }, null, 1);
    await post(world.gateway, "anthropic", "", { body });
    expect(world.provider.calls.map(({ text }) => text)).toEqual([body.replace(model, "claude-sonnet-4-5")]);
  });

  test("summary goes anywhere", async () => {
    await send(false, { model: "claude-then-chat", messages });
    expect(world.provider.calls.map(({ text }) => text.includes("old-answer"))).toEqual([true, false]);
    expect(world.sent()).toMatch(/their-summary.*third/);
  });

  test("compaction is done for a model that lacks it", async () => {
    const refusal = "This model does not support the 'compact_20260112' context management strategy.";
    world.provider.answer = (call) => (call.body.context_management ? call.fail(400, refusal) : answers(call));
    const { content } = await send(false, { model: CLAUDE, messages: HISTORY, ...edits(COMPACT) });
    expect(content).toMatchObject([{ type: "compaction" }, { text: "the-answer" }]);
  });
});

describe("a plug-in", () => {
  const redact = (_, prompt, next) => next(JSON.parse(JSON.stringify(prompt).replaceAll("second-question", "hidden")));
  const guarded = compactionWorld({ plugins: [redact] });

  test.each(["openai-chat", CLAUDE])("sees the summarising call and each summary, for %s", async (model) => {
    const { content } = await send(false, { model, messages: HISTORY, ...edits(COMPACT) }, guarded);
    for (const blocks of [content, [{ type: "compaction", content: "about second-question" }]])
      await send(false, { model, messages: [assistant(blocks), user("third")] }, guarded);
    const sent = guarded.provider.calls.map(({ text }) => text.match(/hidden|second-question/g));
    expect(sent).toEqual(Array(4).fill(["hidden"]));
  });
});

test("Claude's overflow goes to each fallback in turn, and the gateway compacts for the one that cannot", async () => {
  world.provider.answer = (call) =>
    call.dialect === "anthropic" ? call.fail(400, "prompt is too long: 300000 tokens > 200000 maximum") : answers(call);
  const messages = [{ role: "user", content: LONG }];
  const body = { model: "claude-or-larger", max_tokens: 100, messages, compaction: { type: "summarize" } };
  const reply = await anthropicClient(world.gateway).beta.messages.create(body);
  expect(reply.content).toMatchObject([{ type: "compaction", content: "the-summary" }]);
  const sent = world.provider.calls.map(({ body }) => [body.model, body.compaction?.type]);
  expect(sent).toEqual([
    ["claude-sonnet-4-5", "summarize"],
    ["claude-opus-4-5", "summarize"],
    [undefined, undefined],
  ]);
});

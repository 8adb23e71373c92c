import { describe, expect, test } from "vitest";
import { Adjustments } from "../../../lib/canonical/adjustments.ts";
import { chunk, HELLO, passthrough, READ, TRAITS } from "./harness.ts";

function repair(body, { traits, ...context } = {}) {
  const adjustments = new Adjustments();
  const full = { traits: { ...TRAITS, ...traits }, modelChanged: false, adjustments, ...context };
  return { edits: passthrough.repair(body, full), adjusted: adjustments.list().length };
}

const inspect = (request, data) => passthrough.createWatcher(request).inspect(JSON.stringify(data));
const usage = { prompt_tokens: 3, completion_tokens: 2 };

describe("edits", () => {
  const history = { keepsToken: (token) => token === "good", callId: (id) => id.replace("minted", "own") };

  test.each([
    { messages: HELLO, max_tokens: 5 },
    { messages: HELLO, stream: true, stream_options: { include_usage: true } },
    {
      messages: [null, { role: "assistant", reasoning_opaque: "good", tool_calls: [7] }],
      stream: true,
      stream_options: 1,
    },
  ])("%j stays as it is", (body) => {
    expect(repair(body, { history })).toStrictEqual({ edits: {}, adjusted: 0 });
  });

  test("usage is asked for without a report, and only its own chunk is withheld", () => {
    const body = { stream: true, stream_options: { include_obfuscation: false } };
    const stream_options = { include_obfuscation: false, include_usage: true };
    expect(repair(body)).toEqual({ edits: { stream_options }, adjusted: 0 });
    expect(inspect(body, { choices: [], usage })).toMatchObject({ withhold: true, usage: { input: 3 } });
    expect(inspect(body, { ...chunk({}, "stop"), usage }).withhold).toBe(false);
    expect(inspect(body, { choices: [], prompt_filter_results: [] }).withhold).toBe(false);
    expect(inspect({ stream: true, stream_options }, { choices: [], usage }).withhold).toBe(false);
  });

  test("the cap is renamed only for a model that the client did not choose", () => {
    const traits = { openai: true, outputCapField: "max_completion_tokens" };
    expect(repair({ max_tokens: 5 }, { traits }).edits).toStrictEqual({});
    const { edits } = repair({ max_tokens: 5 }, { traits, modelChanged: true });
    expect(edits).toStrictEqual({ max_tokens: undefined, max_completion_tokens: 5 });
  });

  test("another model's turns get the reasoning field that this one needs", () => {
    const body = { tools: [READ], messages: [{ role: "assistant", content: "a" }] };
    const traits = { reasoningReplay: true };
    expect(repair(body, { traits }).edits).toStrictEqual({});
    expect(repair(body, { traits, modelChanged: true }).edits.messages[0].reasoning_content).toBe("");
  });

  test("refused state goes, ids are mapped, and no empty message is left", () => {
    const signedWith = (thought_signature) => ({ extra_content: { google: { thought_signature } } });
    const messages = [
      { role: "assistant", content: null, reasoning_opaque: "bad" },
      {
        role: "assistant",
        x: 1,
        reasoning_details: [{ data: "bad" }],
        tool_calls: [{ id: "minted", ...signedWith("bad") }],
      },
      { role: "tool", tool_call_id: "minted", content: "a" },
    ];
    const before = structuredClone(messages);
    expect(repair({ messages }, { history })).toEqual({
      adjusted: 2,
      edits: {
        messages: [
          { role: "assistant", x: 1, tool_calls: [{ id: "own", ...signedWith("skip_thought_signature_validator") }] },
          { role: "tool", tool_call_id: "own", content: "a" },
        ],
      },
    });
    expect(messages).toEqual(before);
  });

  test("tuning is written under the client's names, and only where it changed", () => {
    const allowed_tools = { mode: "required", tools: [READ] };
    const tool_choice = { type: "allowed_tools", allowed_tools };
    const body = { max_completion_tokens: 9, temperature: 1, top_p: 1, reasoning_effort: "max", tool_choice };
    expect(passthrough.readTuning(body)).toMatchObject({ maxOutputTokens: 9, reasoning: { effort: "max" } });
    const changes = {
      maxOutputTokens: 5,
      topP: undefined,
      reasoning: { enabled: false },
      toolChoice: { type: "auto" },
    };
    expect(passthrough.writeTuning(body, changes)).toStrictEqual({
      max_completion_tokens: 5,
      top_p: undefined,
      reasoning_effort: "none",
      tool_choice: { ...tool_choice, allowed_tools: { ...allowed_tools, mode: "auto" } },
    });
  });
});

describe("the watcher", () => {
  test("skips ordinary deltas, even those that quote its marks", () => {
    const data = JSON.stringify({ ...chunk({ content: '{"usage":{},"error":"x"}' }), usage: null, error: null });
    expect(data).not.toMatch(passthrough.createWatcher({ stream: true }).notable);
  });

  test("does not take a preamble for output", () => {
    const preamble = chunk({ role: "assistant", content: "", tool_calls: [], audio: { data: "" } });
    expect(inspect({ stream: true }, preamble).output).toBe(false);
    expect(inspect({ stream: true }, chunk({ reasoning: "a" })).output).toBe(true);
  });

  test("waits for every choice to finish", () => {
    const watcher = passthrough.createWatcher({ stream: true, n: 2 });
    const finished = [0, 0, 1].map((index) => watcher.inspect(JSON.stringify(chunk({}, "stop", { index }))).finished);
    expect(finished).toEqual([false, false, true]);
  });

  test("tells a whole answer from any other 200", () => {
    const answer = { choices: [{ message: { content: "a" }, finish_reason: "" }] };
    expect([inspect({}, answer).finished, inspect({ stream: true }, answer).finished]).toEqual([true, true]);
    expect(inspect({}, { choices: [] }).error.code).toBe("upstream_failed");
  });
});

import { describe, expect, test } from "vitest";
import { Adjustments } from "../../../lib/canonical/adjustments.ts";
import { PLAIN_MODEL, passthrough, REASONER, user } from "./fixtures.ts";

const history = { keepsToken: (token) => token !== "foreign", callId: (id) => id.replace("stand-in", "original") };
const repair = (body, context) =>
  passthrough.repair(body, { traits: REASONER, adjustments: new Adjustments(), history, ...context });
const reasoning = (id, encrypted_content) => ({ type: "reasoning", id, summary: [], encrypted_content });
const call = (call_id, more) => ({ type: "function_call", call_id, name: "run", arguments: "{}", ...more });
const result = (call_id) => ({ type: "function_call_output", call_id, output: "ok" });

describe("the history filter", () => {
  test("leaves a provider's own history, and what it cannot read, alone", () => {
    expect(repair({ input: [user("dgm"), null, reasoning("rs_1", "own"), call("c", { id: "fc_1" })] })).toEqual({});
    expect(repair({ input: "dgm" })).toEqual({});
  });

  test("removes foreign reasoning and minted ids, and maps calls with their results", () => {
    const adjustments = new Adjustments();
    const said = { role: "assistant", content: "hm" };
    const input = [
      reasoning("rs_dgm1", "foreign"),
      reasoning("rs_dgm2"),
      call("stand-in", { id: "fc_dgm3" }),
      result("stand-in"),
      { ...said, id: "msg_dgm4" },
    ];
    expect(repair({ input }, { adjustments })).toEqual({ input: [call("original"), result("original"), said] });
    expect(adjustments.list().map(({ field }) => field)).toEqual(["input.reasoning", "input.id", "input.call_id"]);
  });

  test("unties only the items that followed removed reasoning", () => {
    const later = [result("a"), reasoning("rs_2", "own"), call("b", { id: "fc_2" })];
    const input = [reasoning("rs_1", "foreign"), call("a", { id: "fc_1" }), ...later];
    expect(repair({ input })).toEqual({ input: [call("a"), ...later] });
  });

  test("lets a reference to a converted item fail rather than vanish", () => {
    expect(repair({ input: [{ type: "item_reference", id: "msg_dgm1" }] })).toEqual({});
  });
});

describe("an alias to another model", () => {
  test("rewrites only what changed, and keeps the rest of each object", () => {
    const tool_choice = { type: "allowed_tools", mode: "required", tools: [] };
    const body = { temperature: 1, top_p: 0.5, reasoning: { effort: "max", context: "all_turns" }, tool_choice };
    expect(passthrough.readTuning(body)).toMatchObject({
      reasoning: { effort: "max" },
      toolChoice: { type: "required" },
    });
    const changes = {
      temperature: undefined,
      reasoning: { enabled: true, effort: "high" },
      toolChoice: { type: "auto" },
    };
    expect(passthrough.writeTuning(body, changes)).toStrictEqual({
      temperature: undefined,
      reasoning: { effort: "high", context: "all_turns" },
      tool_choice: { ...tool_choice, mode: "auto" },
    });
  });

  test("asks no encrypted reasoning of a model that has none", () => {
    const body = { include: ["reasoning.encrypted_content"] };
    expect(repair(body, { traits: PLAIN_MODEL, modelChanged: true })).toEqual({ include: [] });
    expect(repair(body, { traits: PLAIN_MODEL, modelChanged: false })).toEqual({});
  });
});

describe("the watcher", () => {
  const { notable, inspect } = passthrough.createWatcher({});
  const see = (event) => inspect(JSON.stringify(event));
  const usage = { input_tokens: 10, input_tokens_details: { cached_tokens: 8 }, output_tokens: 3 };

  test("learns of a stored response at once, and takes no preamble for output", () => {
    const created = (store) => see({ type: "response.created", response: { id: "resp_1", store, error: null } });
    expect([created(true), created(false)]).toEqual([{ output: false, storedId: "resp_1" }, { output: false }]);
    expect(see({ type: "response.output_item.added", item: { type: "reasoning" } }).output).toBe(false);
    expect(see({ type: "response.output_text.delta", delta: "a" }).output).toBe(true);
  });

  test("finds the end and its usage, streamed or whole", () => {
    const end = { finished: true, usage: { input: 2, cacheRead: 8, output: 3 } };
    expect(see({ type: "response.incomplete", response: { usage } })).toMatchObject({ ...end, last: true });
    expect(see({ output: [], usage })).toMatchObject(end);
    expect(see({ choices: [] }).finished).toBeUndefined();
  });

  test("replaces a bare error only where a retry is the wrong answer", () => {
    const error = (code) => ({ code, message: "No." });
    expect(see({ type: "error", ...error("insufficient_quota") }).unnoticed).toBe(true);
    expect(see({ type: "error", ...error("server_error") }).unnoticed).toBe(false);
    const failed = see({ type: "response.failed", response: { error: error("insufficient_quota") } });
    expect([failed.error.code, failed.unnoticed, failed.finished]).toEqual(["quota_exhausted", undefined, undefined]);
  });

  test("skips deltas, even those that quote an ending", () => {
    const quoting = { type: "response.output_text.delta", delta: '{"type":"response.completed","error":{}}' };
    expect(JSON.stringify(quoting)).not.toMatch(notable);
    for (const text of ['{"type": "response.failed"}', '{"type": "error"}', '{"error": {}}'])
      expect(text).toMatch(notable);
  });
});

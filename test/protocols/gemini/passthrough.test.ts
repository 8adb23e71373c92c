import { expect, test } from "vitest";
import { Adjustments } from "../../../lib/canonical/adjustments.ts";
import { gemini } from "../../../lib/protocols/gemini/index.ts";
import { chunk, GEMINI_2, GEMINI_3, HELLO, model, user } from "./harness.ts";

const { passthrough } = gemini;
const PLACEHOLDER = "skip_thought_signature_validator";
const call = { functionCall: { name: "read" } };
const history = { keepsToken: (token) => token !== "+/++", callId: (id) => id.replace("minted-", "") };

function repair(contents, context) {
  const adjustments = new Adjustments();
  const edits = passthrough.repair({ contents }, { traits: GEMINI_3, modelChanged: false, adjustments, ...context });
  expect(adjustments.list().length > 0).toBe("contents" in edits);
  return edits;
}

test("an ordinary or unrecognisable history is not edited", () => {
  const step = [model({ ...call, thoughtSignature: "c2ln" }), model(call), user({ text: "go on" })];
  expect(repair([...step, null, { parts: 1 }], { history })).toEqual({});
  expect(repair([model(call)], { modelChanged: true })).toEqual({});
  const keepsNone = { ...history, keepsToken: () => false };
  expect(repair([model({ ...call, thoughtSignature: PLACEHOLDER })], { history: keepsNone })).toEqual({});
});

test("a rejected signature becomes the placeholder on a call and goes elsewhere, leaving no empty turn", () => {
  const contents = [
    model({ text: "Hi", thoughtSignature: "+/++" }),
    model({ text: "", thoughtSignature: "+/++" }),
    model({ function_call: { id: "minted-a", name: "read" }, thought_signature: "-_--" }),
    user({ function_response: { id: "minted-a", name: "read", response: {} } }),
  ];
  expect(repair(contents, { history }).contents).toEqual([
    model({ text: "Hi" }),
    model({ function_call: { id: "a", name: "read" }, thought_signature: PLACEHOLDER }),
    user({ function_response: { id: "a", name: "read", response: {} } }),
  ]);
});

test("a filtered history has its unsigned steps signed for the models that demand it", () => {
  expect(repair([model(call, call)], { history }).contents).toEqual([
    model({ ...call, thoughtSignature: PLACEHOLDER }, call),
  ]);
  expect(repair([model(call)], { history, traits: GEMINI_2 })).toEqual({});
});

test("tuning is rewritten in the client's spelling, and its neighbours stay", () => {
  const body = {
    generation_config: {
      top_k: 3,
      top_p: 1,
      seed: 7,
      thinking_config: { include_thoughts: true, thinking_level: "HIGH" },
    },
    tool_config: { function_calling_config: { mode: "ANY", allowed_function_names: ["read"] } },
  };
  expect(passthrough.readTuning(body)).toEqual({
    topK: 3,
    topP: 1,
    reasoning: { enabled: true, effort: "high", visible: true },
    toolChoice: { type: "tool", name: "read" },
  });
  const changes = {
    topK: undefined,
    topP: 0.5,
    reasoning: { enabled: true, budgetTokens: 99 },
    toolChoice: { type: "auto" },
  };
  expect(passthrough.writeTuning(body, changes)).toEqual({
    generation_config: { top_p: 0.5, seed: 7, thinking_config: { include_thoughts: true, thinkingBudget: 99 } },
    tool_config: { function_calling_config: { mode: "AUTO" } },
  });
  expect(passthrough.writeTuning(body, {})).toEqual({});
});

const watcher = passthrough.createWatcher(HELLO);

test.each([
  [{ usageMetadata: { promptTokenCount: 3 } }, { usage: { input: 3 }, output: false, finished: false }],
  [chunk([{ text: "", thoughtSignature: "c2ln" }], "STOP"), { output: false, finished: true }],
  [{ promptFeedback: { blockReason: "SAFETY" } }, { finished: true, error: undefined }],
  [chunk([], "MALFORMED_FUNCTION_CALL"), { finished: false, error: { code: "upstream_failed" } }],
  [{ error: { code: 429, message: "Slow down." } }, { error: { code: "rate_limited" }, unnoticed: true }],
])("the watcher notices %j", (event, observation) => {
  const data = JSON.stringify(event, null, 1);
  expect(data).toMatch(watcher.notable);
  expect(watcher.inspect(data)).toMatchObject(observation);
});

test("the watcher skips plain deltas and survives rubbish", () => {
  const delta = JSON.stringify(chunk([{ text: '"finishReason": "STOP"', thought: true }], null));
  expect(delta).not.toMatch(watcher.notable);
  expect(watcher.inspect(delta)).toMatchObject({ output: true, finished: false });
  expect(watcher.inspect("<html>")).toMatchObject({ output: false, finished: false });
});

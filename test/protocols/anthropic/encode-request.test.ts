import { describe, expect, test } from "vitest";
import type { JsonObject } from "../../../lib/canonical/json.ts";
import { anthropic } from "../../../lib/protocols/anthropic/index.ts";
import { assistant, decoded, encoded, text, thinking, toolResult, toolUse, user } from "./fixtures.ts";

const history = (...messages: object[]) => decoded({ messages }).prompt;

test.each([
  [64_000, undefined, 64_000, undefined, []],
  [undefined, undefined, 32_000, undefined, []],
  [undefined, 40_000, 44_096, 40_000, []],
  [32_000, 32_000, 32_000, 31_999, ["budgetTokens"]],
])("max_tokens is always set, above the budget: cap %s, budget %s", (cap, budgetTokens, max, budget, adjusted) => {
  const sent = encoded({ generation: { reasoning: { enabled: true, budgetTokens } } }, { maxOutputTokens: cap });
  expect([sent.body.max_tokens, sent.body.thinking.budget_tokens, sent.adjusted]).toEqual([max, budget, adjusted]);
});

test("whitespace that the API refuses is removed and reported", () => {
  const { messages } = history(user("a "), assistant("b "), user("c"), assistant("It is "));
  const { body, adjusted } = encoded({ messages, generation: { stop: ["\n", "END"] } });
  expect(body.messages.map(({ content }: JsonObject) => content)).toEqual(
    ["a ", "b ", "c", "It is"].map((words) => [text(words)]),
  );
  expect([body.stop_sequences, adjusted]).toEqual([["END"], ["messages", "stop"]]);
});

test("unsigned reasoning leaves no empty turn, and goes only to models that want it", () => {
  const prompt = history(user("a"), assistant([thinking("")]), user("b"));
  expect(encoded(prompt)).toMatchObject({
    body: { messages: [{ role: "user" }, { role: "user" }] },
    adjusted: ["messages"],
  });
  expect(encoded(prompt, { reasoningReplay: true }).body.messages[1].content).toEqual([thinking("")]);
});

test("options of thinking do not outlive it", () => {
  const { metadata } = decoded({
    thinking: { type: "adaptive", display: "updates" },
    context_management: { edits: [{ type: "clear_thinking_20251015" }] },
  }).prompt;
  const { body } = encoded({ metadata, generation: { reasoning: { enabled: false } } });
  expect([body.thinking, body.context_management]).toEqual([{ type: "disabled" }, undefined]);
});

test("an error result is never empty", () => {
  const { body } = encoded(
    history(user("a"), assistant([toolUse("a")]), user([{ ...toolResult("a"), content: [], is_error: true }])),
  );
  expect(body.messages[2].content[0].content).toBe("Error");
});

test("an email address is not sent as a user id", () => {
  const { body, adjusted } = encoded({ metadata: { userId: "a@b.test" } });
  expect([body.metadata, adjusted]).toEqual([undefined, ["userId"]]);
});

test("media that the API cannot read is not accepted", () => {
  const { acceptsMedia } = anthropic.upstream.rules;
  const source = { type: "base64", data: "AAAA" } as const;
  expect(acceptsMedia({ type: "file", source, mediaType: "application/pdf" })).toBe(true);
  expect(acceptsMedia({ type: "image", source, mediaType: "image/heic" })).toBe(false);
  expect(acceptsMedia({ type: "audio", source, mediaType: "audio/wav" })).toBe(false);
  expect(acceptsMedia({ type: "image", source: { type: "url", url: "gs://bucket/a" } })).toBe(false);
});

describe("schemas", () => {
  const withTool = (parameters?: JsonObject, strict?: boolean) =>
    encoded({ tools: [{ type: "function", name: "t", parameters, strict }] });
  const withFormat = (schema: JsonObject) => encoded({ generation: { outputFormat: { type: "json_schema", schema } } });
  const object = (properties: object, more = {}) => ({ type: "object", properties, ...more });

  test("a tool's root is always an object", () => {
    for (const parameters of [undefined, {}]) {
      expect(withTool(parameters)).toMatchObject({
        body: { tools: [{ input_schema: { type: "object" } }] },
        adjusted: [],
      });
    }
    expect(() => withTool({ type: "string" })).toThrow("to be an object");
  });

  test("a union at a tool's root keeps every property, and requires the common ones", () => {
    const $defs = { b: object({ kind: { const: "b" }, y: {} }, { required: ["kind", "y"] }) };
    const oneOf = [object({ kind: { const: "a" }, x: {} }, { required: ["kind", "x"] }), { $ref: "#/$defs/b" }];
    const { body, adjusted } = withTool({ $defs, oneOf });
    const { description: _, ...schema } = body.tools[0].input_schema;
    const kind = { anyOf: [{ const: "a" }, { const: "b" }] };
    expect([schema, adjusted]).toEqual([object({ kind, x: {}, y: {} }, { $defs, required: ["kind"] }), ["tools"]]);
  });

  test("a strict tool that cannot be enforced keeps its schema and loses its strictness", () => {
    const bounded = object({ n: { type: "integer", minimum: 1 } });
    expect(withTool(bounded, true).body.tools).toEqual([{ name: "t", input_schema: bounded }]);
    expect(withTool(bounded, true).adjusted).toEqual(["tools.strict"]);
    expect(withTool(object({ n: { type: "integer" } }), true).body.tools[0].strict).toBe(true);
  });

  test("an output schema is closed at every depth, and properties named like keywords stay", () => {
    const list = (items: object) => ({ type: "array", items });
    const { body, adjusted } = withFormat(object({ minimum: list(object({ n: { type: "number", minimum: 1 } })) }));
    const closed = { additionalProperties: false };
    const item = object({ n: { type: "number", description: '{"minimum":1}' } }, closed);
    expect([body.output_config.format.schema, adjusted]).toEqual([
      object({ minimum: list(item) }, closed),
      ["outputFormat"],
    ]);
  });

  test("an output schema with a map is refused, since closing it would empty it", () => {
    const map = { type: "object", additionalProperties: { type: "string" } };
    expect(() => withFormat(object({ map }))).toThrow("name its properties");
  });
});

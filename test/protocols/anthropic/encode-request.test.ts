import { expect, test } from "vitest";
import { anthropic } from "../../../lib/protocols/anthropic/index.ts";
import { assistant, decoded, encoded, thinking, toolResult, toolUse, user } from "./fixtures.ts";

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

test("unsigned reasoning leaves no empty turn, and goes only to models that want it", () => {
  const prompt = history(user("a"), assistant([thinking("")]), user("b"));
  expect(encoded(prompt)).toMatchObject({
    body: { messages: [{ role: "user" }, { role: "user" }] },
    adjusted: ["messages.reasoning"],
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

test("media in an assistant's turn is refused, so that routing can look further", () => {
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } };
  expect(() => encoded(history(user("a"), assistant([image]), user("b")))).toThrow("no media in an assistant");
});

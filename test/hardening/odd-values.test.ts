import { expect, it } from "vitest";
import { Adjustments } from "../../lib/canonical/adjustments.ts";
import { parseObject } from "../../lib/canonical/json.ts";
import { LIMITS } from "../../lib/canonical/limits.ts";
import { plan } from "../../lib/conversion/engine.ts";
import { embeddedFailure } from "../../lib/protocols/wire/failure.ts";
import { destination, received } from "./engine.ts";

/** `String`, `Number` and a template all throw on this. */
const UNPRINTABLE = { toString: 1 };

it("reads an error whose code cannot be made a number", () => {
  expect(embeddedFailure({ error: { code: UNPRINTABLE, status: 429, message: "Slow down." } }).code).toBe(
    "rate_limited",
  );
});

it("narrows a schema whose members cannot be made text", () => {
  const odd = { $ref: UNPRINTABLE, required: [UNPRINTABLE], description: UNPRINTABLE, enum: [1] };
  const body = {
    contents: [{ parts: [{ text: "hello" }] }],
    tools: [{ functionDeclarations: [{ name: "f", parametersJsonSchema: { properties: { odd } } }] }],
    toolConfig: { functionCallingConfig: { mode: UNPRINTABLE } },
  };
  const target = destination("gemini", "antigravity/claude-sonnet-4-5");
  expect(plan(received("gemini", JSON.stringify(body), false), target).body).toContain("One of [1].");
});

it("lists so many adjustments, and then says that there are others", () => {
  const adjustments = new Adjustments();
  for (let repeat = 0; repeat < 1000; repeat++) adjustments.dropped(`field${repeat % 500}`, "unknown");
  expect(adjustments.list()).toHaveLength(500);
  adjustments.dropped("one more", "unknown");
  adjustments.dropped("and another", "unknown");
  expect(
    adjustments
      .list()
      .slice(499)
      .map(({ field }) => field),
  ).toEqual(["field499", "(others)"]);
});

it("parses JSON up to the stated depth, and does not count brackets in its strings", () => {
  const ofDepth = (depth) => `{"a":${"[".repeat(depth - 1)}"\\"[[["${"]".repeat(depth - 1)}}`;
  expect(parseObject(ofDepth(LIMITS.innerJsonDepth))).toBeDefined();
  expect(parseObject(ofDepth(LIMITS.innerJsonDepth + 1))).toBeUndefined();
});

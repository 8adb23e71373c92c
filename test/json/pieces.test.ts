import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseInPieces, skim, stringifyInPieces } from "../../lib/json/pieces.ts";
import { LIMITS } from "../../lib/limits.ts";

/** Past the size at which a text is parsed whole. */
const large = (json) => Buffer.from(json + " ".repeat(300_000));
const parse = (bytes) => parseInPieces(bytes, (piece) => JSON.parse(piece.toString()));
const digits = "1,".repeat(200);

const long = fc.string({ unit: fc.constantFrom(...'"\\[]{}:,1 é€'), minLength: 250, maxLength: 300 });
const numbers = fc.array(fc.double({ noNaN: true }), { minLength: 10, maxLength: 30 });
const { value } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, fc.jsonValue({ maxDepth: 1 }), long, numbers, tie("list"), tie("object")),
  list: fc.array(fc.oneof(fc.integer(), tie("value")), { maxLength: 4 }),
  object: fc.dictionary(fc.oneof(long, fc.constantFrom("a", "__proto__")), tie("value"), { maxKeys: 3 }),
}));

test("gives what JSON.parse gives", () => {
  const agrees = (value, indent) => {
    const json = JSON.stringify(value, null, indent);
    expect(JSON.stringify(parse(large(json)))).toBe(JSON.stringify(value));
  };
  fc.assert(fc.property(value, fc.constantFrom(0, 2), agrees), { seed: 1, numRuns: 100 });
});

test.each([`[${digits}]`, `[${digits}1`, `{"a":"${digits}`, `[[${digits}1] 2]`, ""])(
  "refuses broken text %#",
  (json) => {
    expect(parse(large(json))).toBeUndefined();
  },
);

test("skims past long strings and lists", () => {
  expect(skim(large(`{"a":"${digits}","b":[${digits}1],"usage":{"c":[1]}}`))).toEqual({
    a: "",
    b: [],
    usage: { c: [1] },
  });
});

test.each([
  ["nesting", () => "[1,".repeat(200_000)],
  ["values", () => `[${"[],".repeat(LIMITS.replyValues)}0]`],
])("keeps the limit on %s", (_, json) => {
  expect(() => parse(large(json()))).toThrow(expect.objectContaining({ code: "too_large" }));
});

test("writes an iterator as a list", () => {
  const pieces = stringifyInPieces({ a: undefined, b: [{ c: 1 }, "d"].values(), e: [].values(), f: 2 });
  expect([...pieces].join("")).toBe('{"b":[{"c":1},"d"],"e":[],"f":2}');
});

import { excessOf } from "./size.ts";

/** Parsed JSON whose members have not been checked yet. */
export type JsonObject = Readonly<Record<string, unknown>>;

/** An integer too large for a double, which `JSON.stringify` writes back digit for digit. */
export interface RawJson {
  readonly rawJSON: string;
}

/** Node 24 has JSON source text access; TypeScript's library does not describe it yet. */
const exactJson = JSON as unknown as {
  parse(text: string, reviver: (key: string, value: unknown, context: { source?: string }) => unknown): unknown;
  rawJSON(text: string): RawJson;
  isRawJSON(value: unknown): value is RawJson;
};

export const isRawJson = exactJson.isRawJSON;

export function isObject(value: unknown): value is JsonObject {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return false;
  // Raw JSON has no prototype, which is much quicker to see.
  return value instanceof Object || !isRawJson(value);
}

const NOTHING: JsonObject = Object.freeze({});

// Tolerant readers for what providers send: a member of the wrong type counts as absent.
export const asObject = (value: unknown): JsonObject => (isObject(value) ? value : NOTHING);
export const asArray = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);
export const asString = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
export const asNumber = (value: unknown): number | undefined => (typeof value === "number" ? value : undefined);
/** A token count. One that is missing or negative is 0. */
export const asCount = (value: unknown): number => Math.max(0, asNumber(value) ?? 0);

/**
 * Seventeen digits are enough to tell an unsafe integer, and an unbounded quantifier would overflow the stack on
 * megabytes of digits.
 */
const LONG_INTEGER = /[:,[]\s*(-?\d{16,17})/g;

/** `JSON.parse` that keeps the digits of integers beyond 2^53, as `RawJson`. */
export function parseExact(text: string): unknown {
  // A reviver is several times slower, so it runs only where a digit would be lost.
  const losesDigits = text.matchAll(LONG_INTEGER).some((match) => !Number.isSafeInteger(Number(match[1])));
  return losesDigits ? exactJson.parse(text, keepDigits) : JSON.parse(text);
}

function keepDigits(_key: string, value: unknown, { source = "" }: { source?: string }): unknown {
  const lossy = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source);
  return lossy ? exactJson.rawJSON(source) : value;
}

/** The object that `text` holds, or undefined if it is anything else, not JSON, or past the limits. */
export function parseObject(text: string, parse: (text: string) => unknown = parseExact): JsonObject | undefined {
  if (excessOf(text)) return undefined;
  try {
    const value = parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

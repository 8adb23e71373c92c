// JSON that is too large to be one string, which would take up to twice its bytes beside the parsed value.
import { randomUUID } from "node:crypto";
import { LIMITS } from "../limits.ts";
import { BACKSLASH, COLON, checkReplySize, OPEN_BRACKET, QUOTE, replyTooLarge } from "./size.ts";
import type { JsonObject } from "./value.ts";

/** Up to this size, parsing a text whole is quicker. */
const SMALL_TEXT = 256 * 1024;
const SHORTEST_PIECE = 256;
/** Parsed, a list of digits takes four times its size. */
const LONGEST_LIST = 4 * 1024 * 1024;

const BLANK = Buffer.from(" \t\r\n");
const OPENS_NUMBER = Buffer.from("-0123456789");

/**
 * Parses a provider's JSON, within the limits. In a large text, each long string and each long list of numbers is a
 * piece, whose value `read` gives. Undefined if the text is not JSON.
 */
export function parseInPieces(bytes: Buffer, read: (piece: Buffer) => unknown): unknown {
  try {
    return bytes.length <= SMALL_TEXT ? JSON.parse(checked(bytes.toString())) : parseLarge(bytes, read);
  } catch (thrown) {
    if (thrown instanceof SyntaxError) return undefined;
    throw thrown;
  }
}

/** For a look at a reply's form and usage. Its long strings and lists of numbers may come as empty ones. */
export const skim = (bytes: Buffer): unknown => parseInPieces(bytes, (piece) => (piece[0] === QUOTE ? "" : []));

function checked(text: string): string {
  checkReplySize(text);
  return text;
}

function parseLarge(bytes: Buffer, read: (piece: Buffer) => unknown): unknown {
  const mark = randomUUID();
  const values: unknown[] = [];
  let [outline, from] = ["", 0];
  function keepUpTo(end: number): void {
    if (outline.length + end - from > LIMITS.replyBytes) throw replyTooLarge(`${LIMITS.replyBytes} bytes`);
    outline += bytes.toString("utf8", from, end);
  }

  for (const [start, end] of piecesOf(bytes)) {
    keepUpTo(start);
    outline += `"${mark}${values.push(read(bytes.subarray(start, end))) - 1}"`;
    from = end;
  }
  keepUpTo(bytes.length);
  function restored(value: unknown): unknown {
    if (typeof value === "string") return value.startsWith(mark) ? values[Number(value.slice(mark.length))] : value;
    if (typeof value !== "object" || value === null) return value;
    // Changed in place: a reviver takes several times the time and the memory.
    const members = value as Record<string, unknown>;
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) members[key] = restored(members[key]);
    return value;
  }
  return restored(JSON.parse(checked(outline)));
}

function* piecesOf(bytes: Buffer): Generator<[start: number, end: number]> {
  /** A list that opens before this offset has been searched already. */
  let searched = 0;
  for (let at = 0; at < bytes.length; at++) {
    const start = at;
    if (bytes[at] === QUOTE) {
      at = closingQuote(bytes, at);
      if (at - start >= SHORTEST_PIECE && nextToken(bytes, at) !== COLON) yield [start, at + 1];
    } else if (bytes[at] === OPEN_BRACKET && at >= searched && OPENS_NUMBER.includes(nextToken(bytes, at))) {
      searched = bytes.indexOf("]", at) + 1 || bytes.length;
      const length = searched - at;
      if (length < SHORTEST_PIECE || length > LONGEST_LIST || !isFlat(bytes.subarray(at + 1, searched))) continue;
      yield [start, searched];
      at = searched - 1;
    }
  }
}

const isFlat = (entries: Buffer) => !['"', "[", "{"].some((opening) => entries.includes(opening));

/** The first byte after `at` that is not blank. */
function nextToken(bytes: Buffer, at: number): number {
  let next = at + 1;
  while (BLANK.includes(bytes[next] ?? 0)) next++;
  return bytes[next] ?? 0;
}

function closingQuote(bytes: Buffer, opening: number): number {
  for (let at = bytes.indexOf('"', opening + 1); at >= 0; at = bytes.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (bytes[at - 1 - backslashes] === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  throw new SyntaxError("A string has no end.");
}

/** `JSON.stringify`, but a member that is an iterator becomes a list, one entry at a time. */
export function* stringifyInPieces(object: JsonObject): Generator<string> {
  let separator = "";
  yield "{";
  for (const [key, value] of Object.entries(object)) {
    if (value === undefined) continue;
    yield `${separator}${JSON.stringify(key)}:`;
    separator = ",";
    if (value instanceof Iterator) yield* listInPieces(value);
    else yield JSON.stringify(value);
  }
  yield "}";
}

function* listInPieces(entries: Iterable<unknown>): Generator<string> {
  let count = 0;
  yield "[";
  for (const entry of entries) {
    if (count++ > 0) yield ",";
    yield JSON.stringify(entry);
  }
  yield "]";
}

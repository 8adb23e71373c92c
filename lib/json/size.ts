// What parsing a text would cost, found without parsing it.
import { GatewayError, invalid } from "../errors.ts";
import { LIMITS } from "../limits.ts";

interface JsonSize {
  readonly depth: number;
  /** The number of values and keys. */
  readonly values: number;
  /** About how many of the values are numbers. */
  readonly numbers: number;
}

export const [QUOTE, COLON, COMMA, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = Buffer.from('":,{}[]');
export const BACKSLASH = 0x5c;

export const isDigit = (char: number) => char >= 0x30 && char <= 0x39;

export function sizeOf(text: string): JsonSize {
  let [level, depth, values, numbers] = [0, 0, 0, 0];
  for (let at = 0; at < text.length; at++) {
    const char = text.charCodeAt(at);
    if (char === QUOTE) at = closingQuote(text, at);
    else if (char === CLOSE_BRACE || char === CLOSE_BRACKET) level--;
    else if (char === COLON) values++;
    else if (char === COMMA) {
      values++;
      if (isDigit(text.charCodeAt(at - 1))) numbers++;
    } else if (char === OPEN_BRACE || char === OPEN_BRACKET) {
      values++;
      depth = Math.max(depth, ++level);
    }
  }
  return { depth, values, numbers };
}

export function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/** Throws if a client's JSON is past the limits. `what` names it. */
export function checkSize({ depth, values }: Omit<JsonSize, "numbers">, what: string, maxDepth: number): void {
  if (depth > maxDepth) throw invalid(what, `is nested more than ${maxDepth} levels deep`);
  if (values > LIMITS.requestValues) {
    throw new GatewayError("too_large", `${what}: has more than ${LIMITS.requestValues} JSON values and keys`);
  }
}

/**
 * Another account would send as much, and charge for it again. So this is no failure of the provider's: it starts no
 * cooldown, nothing fails over, and SDKs do not retry its status.
 */
export const replyTooLarge = (limit: string) =>
  new GatewayError("too_large", `The provider's reply is larger than ${limit}. Ask for less at once.`);

/** Throws if a provider's JSON is past the limits. */
export function checkReplySize(text: string): void {
  const excess = excessOf(text);
  if (excess) throw new GatewayError("too_large", `The provider sent JSON that ${excess}.`);
}

/**
 * Says which limit a provider's JSON exceeds, if any. Nearly every event is too short to exceed one, and is not
 * scanned.
 */
export function excessOf(text: string): string | undefined {
  if (text.length <= 2 * LIMITS.innerJsonDepth) return undefined;
  const { depth, values, numbers } = sizeOf(text);
  if (depth > LIMITS.innerJsonDepth) return `is nested more than ${LIMITS.innerJsonDepth} levels deep`;
  return values - 0.75 * numbers > LIMITS.replyValues ? `has more than ${LIMITS.replyValues} values` : undefined;
}

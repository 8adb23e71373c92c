import { estimateTokens } from "../canonical/usage.ts";

const MEDIA_TOKENS = 1500;
const SMALLEST_MEDIA = 1000;

/** A guess at the input tokens of a request's text. Base64 counts as media, not by its length. */
export function estimateInput(text: string): number {
  let characters = text.length;
  let media = 0;
  for (const [run] of text.matchAll(/[\w+/=-]{64,}/g)) {
    if (run.length < SMALLEST_MEDIA) continue;
    characters -= run.length;
    media++;
  }
  return estimateTokens(characters) + media * MEDIA_TOKENS;
}

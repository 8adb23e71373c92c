import { estimateTokens } from "../canonical/usage.ts";

const MEDIA_TOKENS = 1500;
const SMALLEST_MEDIA = 1000;
/** Written as `{64,}`, this would overflow the stack on a run of some megabytes. */
const BASE64_RUN = /[\w+/=-]{64}[\w+/=-]*/g;

/** A guess at the input tokens of a request's text. Base64 counts as media, not by its length. */
export function estimateInput(text: string): number {
  let characters = text.length;
  let media = 0;
  for (const [run] of text.matchAll(BASE64_RUN)) {
    if (run.length < SMALLEST_MEDIA) continue;
    characters -= run.length;
    media++;
  }
  return estimateTokens(characters) + media * MEDIA_TOKENS;
}

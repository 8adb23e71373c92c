import { NO_USAGE, type Usage } from "../../canonical/usage.ts";
import type { Chunk } from "../../conversion/relays/relay.ts";
import { GatewayError, unsupported } from "../../errors.ts";
import type { Attempt } from "../../gateway/upstream/attempt.ts";
import { type Result, wholeResult } from "../../gateway/upstream/result.ts";
import { JSON_TYPE } from "../../http/messages.ts";
import type { HttpResponse } from "../../transport/http.ts";

// What embeddings and rerank have in common.

const WRONG_KIND_OF_MODEL =
  /not (allowed to generate|support|supported for) (text |batch)?(embed|rerank)|operation does not work with/i;

/** Waits for the attempt's model, and skips it if it turns out to be made for other work. */
export async function fromModel<Reply>({ candidate }: Attempt, replying: Promise<Reply>): Promise<Reply> {
  try {
    return await replying;
  } catch (thrown) {
    const { code, message, details } = GatewayError.from(thrown);
    if (code === "model_not_found" && candidate.callerNamed) throw thrown;
    throw details.upstream?.status === 501 || WRONG_KIND_OF_MODEL.test(message) ? unsupported(message) : thrown;
  }
}

/** Whether the provider refused the request itself, in words that match. */
export function refusesWith(thrown: unknown, words: RegExp): boolean {
  const { code, message, details } = GatewayError.from(thrown);
  return (code === "invalid_request" || code === "context_overflow") && words.test(`${message} ${details.param}`);
}

export const inputUsage = (input: number, estimated: boolean): Usage => ({
  ...NO_USAGE,
  input,
  ...(estimated && { estimated }),
});

export function jsonResult({ client }: Attempt, response: HttpResponse, body: Chunk, usage: Usage): Result {
  return wholeResult(body, usage, { ...JSON_TYPE, ...client.returnedHeaders(response) });
}

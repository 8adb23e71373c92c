import { GatewayError } from "../../errors.ts";
import type { JsonReply } from "../../gateway/upstream/account-client.ts";
import type { Attempt } from "../../gateway/upstream/attempt.ts";
import { parseInPieces } from "../../json/pieces.ts";
import { OPEN_BRACKET, replyTooLarge } from "../../json/size.ts";
import { isObject, type JsonObject } from "../../json/value.ts";
import { embeddedFailure } from "../../protocols/shared/failure.ts";
import type { UpstreamCall } from "../../runtimes/runtime.ts";
import { largeBody } from "../shared/large-body.ts";
import { fromModel } from "../shared/retrieval.ts";
import { EMBEDDING_LIMITS, isVector } from "./adapters/canonical.ts";

/** In base64, with a little to spare. */
const CHARACTERS_PER_NUMBER = 6;

/** Calls the attempt's model, for a reply of at most `limit` bytes. */
export function fetchReply(attempt: Attempt, call: UpstreamCall, limit: number): Promise<JsonReply> {
  const replying = attempt.client.send(call).then(async (response) => {
    const bytes = await largeBody(response.body, limit);
    return { response, bytes, body: parseReply(bytes) };
  });
  return fromModel(attempt, replying);
}

/** A vector at a time, since the text can be three times the size of its numbers. */
function parseReply(bytes: Buffer): JsonObject {
  let numbers = 0;
  const reply = parseInPieces(bytes, (piece) => {
    const list: number[] | undefined = piece[0] === OPEN_BRACKET ? JSON.parse(piece.toString("latin1")) : undefined;
    numbers += list?.length ?? piece.length / CHARACTERS_PER_NUMBER;
    if (numbers > EMBEDDING_LIMITS.numbers) throw replyTooLarge(`${EMBEDDING_LIMITS.numbers} numbers`);
    if (!list) return JSON.parse(piece.toString());
    // Outside the heap, which V8 lets grow to a multiple of what it holds.
    return isVector(list) ? new Float64Array(list) : list;
  });
  if (!isObject(reply))
    throw new GatewayError("upstream_failed", "The provider sent something other than a JSON object.");
  if (reply.error) throw embeddedFailure(reply);
  return reply;
}

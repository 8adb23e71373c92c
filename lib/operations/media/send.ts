import { Adjustments } from "../../canonical/adjustments.ts";
import type { Usage } from "../../canonical/usage.ts";
import { WatchingRelay } from "../../conversion/relays/watching.ts";
import type { Answer, Operation } from "../../gateway/operation.ts";
import type { Attempt } from "../../gateway/upstream/attempt.ts";
import { type Result, relayedResult, wholeResult } from "../../gateway/upstream/result.ts";
import { skim } from "../../json/pieces.ts";
import { asObject } from "../../json/value.ts";
import { LIMITS } from "../../limits.ts";
import { isEventStream } from "../../transport/http.ts";
import { isReplyTooLarge, largeBody } from "../shared/large-body.ts";
import type { ConvertibleFormat, MediaAdapter, MediaCall, MediaFormat, WholeReply } from "./adapters/format.ts";
import { MediaWatcher, measured, notAnAnswer, readUsage } from "./adapters/openai-replies.ts";
import type { MediaBody } from "./body.ts";

/** A request for images, speech or a transcript. */
export interface Media extends Operation, Pick<MediaCall, "results"> {
  readonly format: MediaFormat;
  readonly body: MediaBody;
}

/** For a provider of the client's own API. */
export async function passThrough(media: Media, attempt: Attempt): Promise<Result> {
  const { format, body, stream } = media;
  attempt.declare("passthrough", new Adjustments());
  const response = await attempt.client.send({ path: format.path, ...body.withModel(attempt.candidate.model) });
  const headers = attempt.client.returnedHeaders(response);
  if (isEventStream(response)) {
    if (!stream) throw notAnAnswer("answer in the form that was asked for");
    const relay = new WatchingRelay(new MediaWatcher(media.results), stream.encodeError);
    // Until the provider's count arrives, the request gives the estimate: the size of base64 says nothing of tokens.
    const { answer, usage } = await relayedResult(response, relay, {
      attempt,
      headers,
      stream,
      estimatesOutput: false,
    });
    return { answer, usage: () => measured(usage(), format.estimateUsage(body.fields)) };
  }
  // Audio has no way to say that it broke off, so none of it is sent until all has come.
  const contentType = response.headers["content-type"] ?? "application/octet-stream";
  // A reply that is to become events has to be parsed.
  const reply = { body: await largeBody(response.body, stream ? LIMITS.replyBytes : LIMITS.fileBytes), contentType };
  try {
    return resultOf(media, reply, format.inspect(reply, body.fields), headers);
  } catch (thrown) {
    if (!isReplyTooLarge(thrown)) attempt.charge(readUsage(asObject(skim(reply.body))), thrown);
    throw thrown;
  }
}

/** For a provider of another API. */
export async function convert<Request, Output>(
  media: Media,
  format: ConvertibleFormat<Request, Output>,
  adapter: MediaAdapter<Request, Output>,
  attempt: Attempt,
): Promise<Result> {
  const { fields } = media.body;
  const { model } = attempt.candidate;
  const adjustments = new Adjustments();
  const request = adapter.encodeRequest(format.decodeRequest(fields, adjustments), model, adjustments);
  attempt.declare("conversion", adjustments);
  const { response, body } = await attempt.client.json({ ...adapter.endpoint(model), body: JSON.stringify(request) });
  const usage = adapter.decodeUsage(body);
  return attempt.charging(usage, () => {
    const createdAt = Math.floor(Date.now() / 1000);
    const reply = format.encodeReply(adapter.decodeReply(body), { fields, usage, createdAt, adjustments });
    return resultOf(media, reply, usage, attempt.client.returnedHeaders(response));
  });
}

/** Some models answer a request for events with one whole reply, in which an SDK would find none. */
function resultOf(media: Media, reply: WholeReply, counted: Usage | undefined, headers: Answer["headers"]): Result {
  const { format, body, stream } = media;
  const usage = measured(counted, format.estimateUsage(body.fields));
  if (stream) return wholeResult(format.toEvents(reply, counted), usage, headers);
  return wholeResult(reply.body, usage, { ...headers, "content-type": reply.contentType });
}

import { setTimeout as sleep } from "node:timers/promises";
import { GatewayError } from "../../errors.ts";
import { Flow } from "../../flow.ts";
import type { HttpReply } from "../../http/messages.ts";
import { SSE_CONTENT_TYPE } from "../../protocols/shared/sse.ts";
import type { Call } from "../call.ts";
import { within } from "../interruptions.ts";
import type { Answer, StreamFormat } from "../operation.ts";
import { ClientStream } from "./client-stream.ts";

/** Gemini CLI waits a minute for headers, and CloudFront by default half of that. */
const OPEN_WITHIN_MS = 20_000;

/** Gemini CLI notices an error only in a network chunk of its own. */
const ERROR_GAP_MS = 50;

/** Opens the client's stream at the first output, or sooner if that takes long. Failover then goes on behind it. */
export async function streamReplyInTime(call: Call, format: StreamFormat, answering: Promise<Answer>) {
  call.trace.record({ type: "streaming" });
  const answer = await within(call.trace.startedAt + OPEN_WITHIN_MS - Date.now(), answering);
  return streamReply(call, format, answer ?? answering);
}

/** With an answer that is still to come, the headers are provisional. */
export function streamReply(call: Call, format: StreamFormat, answer: Answer | Promise<Answer>): HttpReply {
  const stream = new ClientStream(format, call);
  const known = answer instanceof Promise ? undefined : answer;
  if (!known) stream.keepAlive();
  call.trace.record({ type: "streaming" });
  call.tasks.add(
    "relaying",
    write(call, format, answer, stream).finally(() => stream.end()),
  );
  const headers = {
    ...(known?.headers ?? { "x-dragoman-provisional": "true" }),
    "content-type": format.framing?.contentType ?? SSE_CONTENT_TYPE,
    "cache-control": "no-cache",
  };
  return { status: known?.status ?? 200, headers, body: stream.readable };
}

async function write({ trace }: Call, asked: StreamFormat, coming: Answer | Promise<Answer>, stream: ClientStream) {
  let format = asked;
  try {
    const answer = await coming;
    if (answer.type === "whole") return void stream.write(answer.body);
    format = answer.format;
    await Flow.from(answer.events).into((chunk) => stream.write(chunk) || stream.drained());
  } catch (thrown) {
    const error = GatewayError.from(thrown);
    trace.record({ type: "failed", error });
    if (error.code === "cancelled") return;
    await sleep(ERROR_GAP_MS);
    stream.write(format.encodeError(error));
  }
}

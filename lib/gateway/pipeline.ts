import type { HttpReply } from "../http/messages.ts";
import type { Call } from "./call.ts";
import type { Operation } from "./operation.ts";
import { runSteps, type Step } from "./steps.ts";
import { streamReply, streamReplyInTime } from "./streaming/stream-reply.ts";
import type { Perform } from "./upstream/attempt.ts";
import { dispatch } from "./upstream/dispatch.ts";

/** Makes an endpoint's `serve`: the steps, then `perform` with each candidate in turn until one answers. */
export function pipeline<Op extends Operation>(perform: Perform<Op>, steps: readonly Step<Op>[] = []) {
  return async (call: Call, operation: Op): Promise<HttpReply> => {
    if (operation.replyMemory) call.request.commitMemory?.(operation.replyMemory);
    const answering = runSteps(call, operation, steps, (final) => dispatch(call, final, perform));
    if (operation.stream) return streamReplyInTime(call, operation.stream, answering);

    // Without a stream nothing is sent early, so an error keeps its status.
    const answer = await answering;
    if (answer.type === "stream") return streamReply(call, answer.format, answer);
    return { status: answer.status ?? 200, headers: answer.headers, body: answer.body };
  };
}

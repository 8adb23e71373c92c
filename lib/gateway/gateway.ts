import { GatewayError } from "../errors.ts";
import type { HttpReply, Service } from "../http/messages.ts";
import { budgetHeader, traceHeaders } from "../telemetry/headers.ts";
import type { RequestLine } from "../telemetry/request-line.ts";
import { type Accepted, accept } from "./accept.ts";
import { openScope } from "./call.ts";
import { close } from "./closing.ts";
import { errorReply } from "./error-reply.ts";
import type { Instance } from "./instance.ts";
import { limitWaitForReply } from "./interruptions.ts";
import { ReplyCopy } from "./reply-copy.ts";
import type { Surface } from "./surface.ts";

/** A request's way: accept it, let its endpoint answer, and bill it after the reply. */
export function gateway(surface: Surface, instance: Instance): Service<RequestLine> {
  return async (request) => {
    const scope = openScope(instance, request);
    let accepted: Accepted | undefined;
    let reply: HttpReply;
    const waiting = limitWaitForReply(request, scope.abort);
    try {
      scope.signal.throwIfAborted();
      accepted = await accept(surface, scope);
      reply = await accepted.endpoint.serve(accepted.call, accepted.input);
    } catch (thrown) {
      const error = GatewayError.from(thrown);
      scope.trace.record({ type: "failed", error });
      reply = errorReply(surface, error);
    }
    clearTimeout(waiting);
    const { status, headers, body } = reply;
    const keepsBodies = instance.snapshots.catalog?.features.storage?.historyContent === "all";
    const copy = keepsBodies ? new ReplyCopy(body) : undefined;
    const { id } = scope.trace;
    return {
      status,
      headers: {
        // A provider's file may be HTML, and the console may share this origin.
        "content-security-policy": "sandbox",
        // Each SDK looks for an id in one of these two. In a successful reply it may be the provider's own.
        "request-id": id,
        "x-request-id": id,
        ...headers,
        ...traceHeaders(scope.trace),
        ...budgetHeader(scope.admission.remaining),
      },
      body: copy?.body ?? body,
      finish: () => close(scope, { ...accepted, status, copy }),
    };
  };
}

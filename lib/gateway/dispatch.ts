import { candidatesOf } from "../routing/candidates.ts";
import type { Target } from "../routing/catalog.ts";
import { resolve } from "../routing/resolve.ts";
import { firstAnswer } from "./failover.ts";
import type { HttpReply } from "./http.ts";
import type { Operation } from "./operation.ts";
import { streamReply } from "./stream-reply.ts";
import type { Call } from "./surface.ts";

/** Where agents name their session. */
const SESSION_HEADERS = ["x-claude-code-session-id", "session-id", "session_id", "x-session-affinity", "x-session-id"];

/** Routes an operation, fails over until it has an answer, and replies. `targets` takes the place of its model's. */
export async function dispatch(call: Call, operation: Operation, targets?: readonly Target[]): Promise<HttpReply> {
  const { catalog, key, trace, request } = call;
  trace.requestedModel = operation.model;
  trace.stream = operation.stream !== undefined;
  const conversation =
    SESSION_HEADERS.map((name) => request.headers[name]).find(Boolean) ?? operation.conversation ?? trace.id;
  const all = candidatesOf(targets ?? resolve(catalog, key, operation.model), {
    conversation,
    preferred: operation.preferred,
  });
  const winning = firstAnswer(call, operation, operation.narrow?.(all) ?? all);
  if (operation.stream) return streamReply(call, operation.stream, winning);

  // A whole reply never opens early, so its errors keep their status.
  const { attempt, answer } = await winning;
  attempt.complete(answer);
  const body = answer.held.length === 1 ? answer.held[0] : undefined;
  return {
    status: answer.status ?? 200,
    headers: answer.headers,
    body: body ?? Buffer.concat(answer.held.map((chunk) => Buffer.from(chunk))),
  };
}

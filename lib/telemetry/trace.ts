import type { Adjustments } from "../canonical/adjustments.ts";
import type { ErrorCode, GatewayError } from "../errors.ts";
import { requestId } from "./request-id.ts";

const MAX_TROUBLES = 20;

/** What became of one try of one candidate. The attempt writes it, and everything else only reads it. */
export interface AttemptRecord {
  readonly provider: string;
  readonly account: string;
  readonly model: string;
  /** In milliseconds since the epoch. */
  readonly startedAt: number;
  /** `unsupported` without an `upstreamStatus` means that the target was skipped without a call. */
  outcome: "pending" | "ok" | ErrorCode;
  mode?: "passthrough" | "conversion";
  adjustments?: Adjustments;
  upstreamStatus?: number;
  /** The provider's own id for its last call. */
  requestId?: string;
  /** What was changed after each refusal, for another call to the same account. */
  repairs?: readonly string[];
  /** The provider's own codes for its failure. */
  errorCodes?: readonly string[];
  /** It can quote the prompt, so it is never logged. */
  errorMessage?: string;
  cooldownMs?: number;
  /** The vendor has refused the account's login for good. */
  needsLogin?: true;
  /** In milliseconds since the epoch. With any outcome but `ok`, the reply broke off after it had begun. */
  firstOutputAt?: number;
  ms?: number;
}

export type TraceEvent =
  | {
      readonly type: "identified";
      readonly key: string;
      readonly team?: string;
      readonly state?: "revoked" | "expired";
    }
  | { readonly type: "tagged"; readonly tags: readonly string[] }
  | { readonly type: "matched"; readonly endpoint: string }
  | { readonly type: "requested"; readonly model: string }
  /** The client has asked for a stream, or gets one. */
  | { readonly type: "streaming" }
  | { readonly type: "attempted"; readonly attempt: Readonly<AttemptRecord> }
  /** The reply cache has answered. */
  | { readonly type: "cached" }
  /** No candidate was left to try. */
  | { readonly type: "exhausted" }
  /** The operator has been told of a budget. */
  | { readonly type: "alerted"; readonly text: string }
  | { readonly type: "failed"; readonly error: GatewayError };

type EventOf<Type> = Extract<TraceEvent, { readonly type: Type }>;

/** What has happened to one request, in order. Nothing in it is overwritten: headers and log lines are derived. */
export class Trace {
  readonly startedAt = Date.now();
  readonly id = requestId(this.startedAt);
  readonly #events: TraceEvent[] = [];
  readonly #troubles: string[] = [];

  record(event: TraceEvent): void {
    this.#events.push(event);
  }

  /** Records a failure of the gateway's own work, such as a table write, that did not fail the request. */
  trouble(work: string, error: unknown): void {
    if (this.#troubles.length < MAX_TROUBLES) this.#troubles.push(`${work}: ${describeError(error)}`);
  }

  get troubles(): readonly string[] {
    return this.#troubles;
  }

  last<Type extends TraceEvent["type"]>(type: Type): EventOf<Type> | undefined {
    return this.#events.findLast((event): event is EventOf<Type> => event.type === type);
  }

  get alerts(): string[] {
    return this.#events.filter((event) => event.type === "alerted").map(({ text }) => text);
  }

  get attempts(): Readonly<AttemptRecord>[] {
    return this.#events.filter((event) => event.type === "attempted").map(({ attempt }) => attempt);
  }
}

/** An error's name and where it was thrown, without its message, which could quote a prompt. */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return typeof error;
  const frames = error.stack?.slice(String(error).length).match(/^ +at .*/gm) ?? [];
  return [error.name, "code" in error ? error.code : "", ...frames.slice(0, 3).map((frame) => frame.trim())]
    .filter(Boolean)
    .join(" ");
}

export const wasCalled = ({ outcome, upstreamStatus }: Pick<AttemptRecord, "outcome" | "upstreamStatus">) =>
  outcome !== "unsupported" || upstreamStatus !== undefined;

/** The attempt that a reply is credited to: the last that called its provider, or else the last that was skipped. */
export const finalAttempt = <Attempt extends Parameters<typeof wasCalled>[0]>(attempts: readonly Attempt[]) =>
  attempts.findLast(wasCalled) ?? attempts.at(-1);

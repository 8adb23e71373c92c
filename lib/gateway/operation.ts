import type { Chunk } from "../conversion/relays/relay.ts";
import type { GatewayError } from "../errors.ts";
import type { ClientHalf, Framing } from "../protocols/protocol.ts";
import type { Affinity } from "../routing/candidates.ts";
import type { Candidate, Target } from "../routing/catalog.ts";

/** Something that a client wants of a provider, as plain data. Each kind extends it with its own request. */
export interface Operation extends Partial<Affinity> {
  /** As the client named it. */
  readonly model: string;
  /** In fallback order. */
  readonly targets: readonly Target[];
  /** Set for a conversation. `opening` is its first question, and it is `running` once a model has answered in it. */
  readonly thread?: { readonly opening: unknown; readonly running: boolean };
  /** A step has further targets to try if these fail, so a passing fault is not retried. */
  readonly hasMoreTargets?: boolean;
  /** The only candidate, because its account stores something that the request refers to. */
  readonly pinned?: Candidate;
  /** The body names further models for the provider to use, such as its own fallbacks. */
  readonly namesOtherModels?: boolean;
  /** Unset for a conversation. Each kind has cooldowns of its own, so asking a model for the wrong one harms nobody. */
  readonly kind?: string;
  /** For work that providers limit apart from inference, such as a count. It neither obeys cooldowns nor changes them. */
  readonly ignoresCooldowns?: boolean;
  /** No provider charges for it, so it stays out of the ledger. */
  readonly free?: boolean;
  /** Shortens the provider's time to its first output, which is otherwise long enough for a model to think. */
  readonly firstOutputSeconds?: number;
  /** The bytes that its reply may take, where that is far more than the request's size suggests. */
  readonly replyMemory?: number;
  /** Set when the client has asked for a stream of events. */
  readonly stream?: StreamFormat;
}

/** What the gateway adds to a client's stream. */
export interface StreamFormat {
  /** `opened` says whether the first event has been sent. */
  keepAlive(opened: boolean): string;
  encodeError(error: GatewayError): string;
  readonly framing?: Framing;
}

/** Node keeps a finished stream until a full garbage collection, so its format must not refer to the request. */
export function streamFormat({ keepAlive, encodeStreamError }: ClientHalf, framing?: Framing): StreamFormat {
  return { keepAlive, framing, encodeError: (error) => encodeStreamError(error, undefined) };
}

/** An operation's result, in the client's own form. */
export type Answer = WholeAnswer | StreamedAnswer;

interface AnswerHead {
  /** 200 unless set. */
  readonly status?: number;
  readonly headers: Readonly<Record<string, string>>;
}

export interface WholeAnswer extends AnswerHead {
  readonly type: "whole";
  readonly body: Chunk;
}

export interface StreamedAnswer extends AnswerHead {
  readonly type: "stream";
  /** Each chunk holds whole events. If the reply breaks off, this throws a `GatewayError`. */
  readonly events: AsyncIterable<Chunk>;
  readonly format: StreamFormat;
}

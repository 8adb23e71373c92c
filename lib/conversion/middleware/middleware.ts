import type { Adjustments } from "../../canonical/adjustments.ts";
import type { Block, Message } from "../../canonical/content.ts";
import type { EventSink } from "../../canonical/events.ts";
import type { CanonicalRequest } from "../../canonical/request.ts";
import type { ModelTraits } from "../../models/traits.ts";
import type { ClientProtocol, UpstreamRules } from "../../protocols/protocol.ts";
import type { Issuer } from "../reasoning/wrapper.ts";

export interface Context {
  readonly client: ClientProtocol;
  /** The target. It is the issuer of whatever state its reply holds. */
  readonly issuer: Issuer;
  readonly rules: UpstreamRules;
  readonly traits: ModelTraits;
  readonly adjustments: Adjustments;
  /** The provider has refused this history's reasoning state once. */
  readonly withoutReasoning: boolean;
  /** No target can read the media in a tool's result, so a note takes its place. */
  readonly omitsMedia: boolean;
  /** Wrappers by call id, for a client that cannot carry them. */
  readonly storedState: ReadonlyMap<string, string>;
  store(callId: string, wrapper: string): void;
  /** Adds a stage to the reply's way back. Stages run in the reverse order of their middleware. */
  onReply(stage: ReplyStage): void;
}

export type ReplyStage = (next: EventSink) => EventSink;

/**
 * One step that fits a request to its target. It never changes its input, and its output for a longer history is that
 * for the shorter one plus a suffix.
 */
export type Middleware = (request: CanonicalRequest, context: Context) => CanonicalRequest;

export const hasClaudeRefusals = ({ traits, rules }: Context) => traits.claude || rules.claudeRefusals === true;

/** Rewrites each block of the history, or drops it by returning nothing. Messages that are left empty go. */
export function mapBlocks(
  request: CanonicalRequest,
  rewrite: (block: Block, message: Message) => Block | undefined,
): CanonicalRequest {
  const messages: Message[] = [];
  for (const message of request.messages) {
    // Nearly every message passes every step unchanged, so none is copied until a block differs.
    let content: Block[] | undefined;
    message.content.forEach((block, at) => {
      const rewritten = rewrite(block, message);
      if (rewritten !== block) content ??= message.content.slice(0, at);
      if (rewritten) content?.push(rewritten);
    });
    if ((content ?? message.content).length > 0) messages.push(content ? { ...message, content } : message);
  }
  return { ...request, messages };
}

/** Joins neighbours of one role, for the roles that `joins` picks. */
export function joinMessages(messages: readonly Message[], joins: (role: Message["role"]) => boolean): Message[] {
  const runs: [Message, ...Message[]][] = [];
  for (const message of messages) {
    const run = runs.at(-1);
    if (run?.[0].role === message.role && joins(message.role)) run.push(message);
    else runs.push([message]);
  }
  return runs.map((run) => (run.length === 1 ? run[0] : joined(run[0].role, run)));
}

function joined(role: Message["role"], run: readonly Message[]): Message {
  const entries = run.flatMap(({ extensions = {} }) => Object.entries(extensions));
  // Only the target's own extensions are left by now.
  const [[protocol] = []] = entries;
  const extensions = protocol === undefined ? undefined : { [protocol]: entries.flatMap(([, fields]) => fields) };
  return { role, content: run.flatMap(({ content }) => content), extensions };
}

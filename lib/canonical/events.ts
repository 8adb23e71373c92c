import type { GatewayError } from "../errors.ts";
import type { JsonObject } from "../json/value.ts";
import type { Annotations } from "./annotations.ts";
import type { GeneratedImage, ReasoningState, ReasoningVisibility } from "./content.ts";
import type { Extensions } from "./extensions.ts";
import type { SearchBlock } from "./search.ts";
import type { Usage } from "./usage.ts";

/** Reasons that mean a failure, such as a malformed call, are `Error` events and not among these. */
export type FinishReason = "stop" | "stop_sequence" | "tool_calls" | "length" | "content_filter" | "other";

export interface Finish {
  readonly reason: FinishReason;
  /** The finish reason as the provider wrote it. */
  readonly raw?: string;
  readonly stopSequence?: string;
  /** The provider has paused the turn, and goes on if it is sent these blocks of its own. */
  readonly paused?: readonly JsonObject[];
}

export type BlockKind = "text" | "refusal" | "reasoning" | "tool_call" | "image" | "search";

/**
 * A reply, in this order:
 *
 *     MessageStart, blocks, Finish, MessageEnd, Done    or, at any point,    Error, Done
 *
 * `index` names a block and is not a position: blocks are in the order of their starts. A block of
 * text or reasoning ends where the next block starts, or at `Finish`. A tool call runs from
 * `ContentBlockStart` and `ToolCallStart`, which come together, to its `ToolCallEnd`, and may overlap
 * other blocks. An image or a search is a `ContentBlockStart` and a `Metadata`, which come together.
 * `Usage` can come anywhere before `MessageEnd`, and replaces any earlier one.
 */
export type StreamEvent =
  | { readonly type: "MessageStart"; readonly id: string }
  | { readonly type: "ContentBlockStart"; readonly index: number; readonly kind: BlockKind }
  | { readonly type: "TextDelta"; readonly index: number; readonly text: string }
  | {
      readonly type: "ReasoningDelta";
      readonly index: number;
      readonly text: string;
      readonly visibility: ReasoningVisibility;
    }
  | ToolCallStart
  | { readonly type: "ToolCallArgumentsDelta"; readonly index: number; readonly id: string; readonly text: string }
  | ToolCallEnd
  | { readonly type: "Usage"; readonly usage: Usage }
  | Metadata
  | ({ readonly type: "Finish" } & Finish)
  | { readonly type: "MessageEnd" }
  | { readonly type: "Error"; readonly error: GatewayError }
  | { readonly type: "Done" };

export interface ToolCallStart {
  readonly type: "ToolCallStart";
  readonly index: number;
  /** Empty if the provider sent none. Conversion makes ids unique before a client sees them. */
  readonly id: string;
  readonly name: string;
  readonly namespace?: string;
  readonly freeform?: boolean;
  /** The provider's state on this call. A client gets state through `Metadata` alone. */
  readonly state?: ReasoningState;
}

interface ToolCallEnd {
  readonly type: "ToolCallEnd";
  readonly index: number;
  readonly id: string;
  /** The deltas, joined. */
  readonly text: string;
  /** Unset for a freeform call, and when `text` is not a JSON object. */
  readonly arguments?: JsonObject;
}

/**
 * Annotates the open block that `index` names, or else the whole message. New state replaces earlier state.
 *
 * Annotations add up, and may name a text block that has ended, since some providers send them last. Citations follow
 * the text that they span, and count from the start of its block. Log probabilities precede their text where they can.
 */
export interface Metadata extends Annotations {
  readonly type: "Metadata";
  readonly index?: number;
  readonly state?: ReasoningState;
  readonly image?: GeneratedImage;
  readonly search?: SearchBlock;
  readonly extensions?: Extensions;
}

export type EventSink = (event: StreamEvent) => void;

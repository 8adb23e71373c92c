import { estimateInput } from "../../../conversion/estimate.ts";
import type { Inbound } from "../../../conversion/plan.ts";
import type { Edits } from "../../../json/document.ts";
import type { JsonObject } from "../../../json/value.ts";

/** How one client protocol asks for compaction, carries it in a history, and reports it. */
export interface Form {
  /** The member that holds the history. */
  readonly history: string;
  /** Members by which the provider stores the turn itself, so that it would lack the summary. */
  readonly storedByProvider: readonly string[];
  /** Those in the history, in order. */
  compactions(body: JsonObject): Compaction[];
  read(body: JsonObject): Reading;
  summaryRequest(body: JsonObject, asked: SummaryRequest): Edits;
  summaryIn(reply: JsonObject): { readonly text: string; readonly ending: Ending };
  /** The text of the user's message, if the history ends in one. */
  lastRequest(body: JsonObject): string | undefined;
  /** What no summary stands for, if the client may go on without all that came before the compaction. */
  settingsIn?(body: JsonObject): readonly JsonObject[];
  /** The request once its whole history has been summarised. A later turn opens to the same, and more. */
  after(body: JsonObject, summary: Summary): Edits;
  emptyReply(inbound: Inbound, model: string): Reply;
  extension(outcome: Outcome): Extension;
}

/** What is sealed. Histories keep it, so a member may be added and never changed. */
export interface Summary {
  readonly text: string;
  /** The client has chosen which of the user's messages stand before it. */
  readonly keepsUserMessages?: boolean;
  /** The instructions and tools that stood before it. */
  readonly settings?: readonly JsonObject[];
}

export interface Compaction {
  /** Its place in the request. */
  readonly field: string;
  /** The gateway has made it. */
  readonly own: boolean;
  /** Its summary, if anyone can read it. */
  readonly text?: string;
  readonly token?: string;
  /** The request with the summary in the place of the compaction and what it stands for. */
  opened(summary: Summary): Edits;
}

export type Wish = { readonly instructions?: string } & (
  | { readonly when: "now" }
  | { readonly when: "threshold"; readonly threshold?: number; readonly pauses?: boolean }
);

export interface Reading {
  /** Takes out all that the gateway sees to. */
  readonly plain: Edits;
  /** Then clears parts of the history. */
  readonly cleared?: Edits;
  /** What was cleared, if the reply has to tell. */
  readonly applied?: readonly JsonObject[];
  readonly wish?: Wish;
}

export interface SummaryRequest {
  readonly prompt: string;
  readonly forbidsTools: boolean;
  readonly keepsLimit: boolean;
}

export type Ending = "finished" | "tool_call" | "cut" | "refused";

export interface Outcome extends Pick<Reading, "applied"> {
  /** One for each call that asked for a summary. */
  readonly usages: readonly JsonObject[];
  readonly made?: { readonly text: string; readonly token: string; readonly seed: string };
  /** No answer follows the summary. */
  readonly alone?: boolean;
}

export interface Reply {
  readonly whole: JsonObject;
  readonly events: readonly JsonObject[];
}

/** Adds an outcome to one reply. */
export interface Extension {
  whole(reply: JsonObject): JsonObject;
  event(event: JsonObject): JsonObject[];
}

/** A summary as the model reads it. */
export const presented = ({ text }: Summary) =>
  `The earlier part of this conversation has been replaced by this summary. Go on from where it ends.\n\n<summary>\n${text}\n</summary>`;

const OPAQUE = new Set(["signature", "encrypted_content"]);

/** An estimate. Signatures are long, and say nothing of the tokens that they stand for. */
export const tokensOf = (value: unknown) =>
  estimateInput(JSON.stringify(value ?? "", (key, member) => (OPAQUE.has(key) ? undefined : member)));

import type { Adjustments, FieldNames } from "../canonical/adjustments.ts";
import type { Annotations } from "../canonical/annotations.ts";
import type { Block, GeneratedImage, MediaBlock } from "../canonical/content.ts";
import type { StreamEvent } from "../canonical/events.ts";
import type { ReplyWriter } from "../canonical/reply-writer.ts";
import type { CanonicalRequest, Generation, OutputFormat, Prompt } from "../canonical/request.ts";
import type { CanonicalResponse } from "../canonical/response.ts";
import type { ToolChoice } from "../canonical/tools.ts";
import type { GatewayError } from "../errors.ts";
import type { JsonObject } from "../json/value.ts";
import type { ModelTraits } from "../models/traits.ts";
import type { ChoiceForm } from "./choices.ts";
import type { Passthrough } from "./passthrough.ts";
import type { StorageRules } from "./shared/references.ts";

/** A wire format for conversations. Every provider speaks one, and clients speak some. */
export interface Protocol {
  readonly name: string;
  readonly upstream: UpstreamHalf;
}

export interface ClientProtocol extends Protocol {
  readonly client: ClientHalf;
  readonly passthrough: Passthrough;
  readonly storage: StorageRules;
}

// The client half

export interface ClientHalf {
  /** A stream's last event holds the whole reply again. */
  readonly repeatsReply?: boolean;
  /** Matches the endpoint's path below the surface's version, such as `chat/completions`. */
  readonly path: RegExp;
  /** Reads just enough to route. Passthrough needs no more, so the rest is not checked here. */
  readCall(input: ClientInput): ClientCall;
  /** Throws `invalid_request`. Whatever it does not map goes into extensions or `capabilitiesRequired`. */
  decodeRequest(body: JsonObject): DecodedRequest;
  /** The client's own names for the IR fields that adjustments mention. */
  fieldNames(body: JsonObject): FieldNames;
  encodeError(error: GatewayError): ErrorReply;
  /** The text to send while no event is ready. `opened` says whether the stream's first event has been sent. */
  keepAlive(opened: boolean): string;
  /** Set where clients give up on a stream that stays unopened, however it is kept alive. */
  readonly openWithinMs?: number;
  /** An error event for a stream that no encoder is writing. `lastData` is the last event sent, if any. */
  encodeStreamError(error: GatewayError, lastData: string | undefined): string;
  /** Where clients hand reasoning state back: on its block, on the next tool call, or nowhere. */
  readonly stateCarrier: "reasoning" | "tool_call" | "none";
  /** Whether its clients normally set cache marks, so that a request without any has chosen not to cache. */
  readonly marksCache?: boolean;
  /** Set where a request can ask for several answers. */
  readonly choices?: ChoiceForm;
}

export interface ClientInput {
  /** The named groups of `path`, percent-decoded. */
  readonly params: Readonly<Record<string, string>>;
  readonly query: URLSearchParams;
  readonly body: JsonObject;
}

export interface ClientCall {
  readonly model: string;
  readonly stream: boolean;
  /** What every turn of this conversation has in common: a session id, or else its opening. */
  readonly conversation: unknown;
  /** Whether the body itself asks the provider to fall back to other models. */
  readonly namesFallbacks: boolean;
  /** Set when the client wants its stream in another framing than server-sent events. */
  readonly framing?: Framing;
}

/** Rewrites a stream that arrives as whole server-sent events. */
export interface Framing {
  readonly contentType: string;
  push(events: string): string;
  end(): string;
}

/** A prompt, and how to answer it: a reply can depend on how it was asked for. */
export interface DecodedRequest {
  readonly prompt: Prompt;
  /** Whether the reply must hold this tool's arguments as an object. If not, it has room for any text. */
  needsObjectArguments?(tool: string): boolean;
  /** Whether the reply has a form for this image. If not, it comes as text. */
  takesImage?(image: GeneratedImage): boolean;
  /** The annotations that the reply has no form for. */
  readonly lacks?: readonly (keyof Annotations)[];
  encodeResponse(response: CanonicalResponse, context: ReplyContext): JsonObject;
  /** Each call of the result takes one event and gives the text to send for it, often none. */
  createStreamEncoder(context: ReplyContext): (event: StreamEvent) => string;
}

export interface ReplyContext {
  readonly model: string;
  /** Seconds since the epoch. */
  readonly createdAt: number;
}

export interface ErrorReply {
  readonly status: number;
  readonly body: JsonObject;
}

// The upstream half

export interface UpstreamHalf {
  readonly rules: UpstreamRules;
  /** Where a conversation is posted, below the provider's base URL. */
  endpoint(model: string, stream: boolean): UpstreamEndpoint;
  /** The request already obeys `rules` and the model's traits. Throws `unsupported` rather than lose content. */
  encodeRequest(request: CanonicalRequest, context: EncodeContext): JsonObject;
  /** Writes a whole reply, which may turn out to be an error, and closes it. */
  decodeResponse(body: JsonObject, reply: ReplyWriter): void;
  createStreamDecoder(reply: ReplyWriter): StreamDecoder;
}

export interface UpstreamEndpoint {
  /** Percent-encoded, without a leading slash. */
  readonly path: string;
  readonly query?: Readonly<Record<string, string>>;
  readonly headers?: Readonly<Record<string, string>>;
}

export interface EncodeContext {
  readonly traits: ModelTraits;
  readonly adjustments: Adjustments;
}

/** Its output must not depend on where the bytes are cut. Either method may throw a `GatewayError`. */
export interface StreamDecoder {
  push(bytes: Uint8Array): void;
  /** The bytes ended cleanly. The caller ends the `ReplyWriter` afterwards. */
  end(): void;
}

/** What a protocol can carry. Middleware fits each request to these, so that encoders only translate. */
export interface UpstreamRules {
  readonly generation: readonly (keyof Generation)[];
  /** The gateway enforces those beyond this number. */
  readonly maxStopSequences?: number;
  readonly metadata: readonly ("userId" | "cacheKey")[];
  readonly reasoningControls: ModelTraits["reasoningControls"];
  readonly outputFormats: readonly OutputFormat["type"][];
  /** Whether a schema binds only in a strict mode that takes a part of JSON Schema, as OpenAI's does. */
  readonly narrowStrictMode?: boolean;
  readonly toolChoices: readonly ToolChoice["type"][];
  /** Whether it has freeform tools and namespaces. If not, they become plain functions. */
  readonly richTools: boolean;
  /** Legal tool names. It must admit `[A-Za-z][A-Za-z0-9_]{0,63}`, the form of a replacement. */
  readonly toolName: RegExp;
  /** Legal call ids. It must admit nine letters and digits, the form of a replacement. */
  readonly callId: RegExp;
  readonly acceptsMedia: (media: MediaBlock) => boolean;
  /** Media that fails this moves from its tool result to a user message. */
  readonly acceptsResultMedia: (media: MediaBlock) => boolean;
  /** Whether a result can say that it is an error. If not, its text says so. */
  readonly resultErrors: boolean;
  /** Whether system messages may stand inside the history. If not, they become marked user text. */
  readonly systemMessages: boolean;
  /** Whether the history must start with the user, and then take turns. */
  readonly alternatingRoles: boolean;
  readonly cacheMarks: boolean;
  /** Set where only some blocks can bear a mark. A mark on any other moves back to the nearest that can. */
  readonly bearsCacheMark?: (block: Block) => boolean;
  /** Whether it refuses what Claude refuses, whichever model is behind it. */
  readonly claudeRefusals?: boolean;
}

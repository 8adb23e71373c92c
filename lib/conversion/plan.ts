import type { Adjustments } from "../canonical/adjustments.ts";
import type { Edits, JsonDocument } from "../json/document.ts";
import type { JsonObject } from "../json/value.ts";
import type { ModelTraits } from "../models/traits.ts";
import type {
  ClientCall,
  ClientProtocol,
  DecodedRequest,
  Protocol,
  UpstreamEndpoint,
  UpstreamRules,
} from "../protocols/protocol.ts";
import type { Issuer } from "./reasoning/wrapper.ts";
import type { Relay } from "./relays/relay.ts";

/** A client's request. Every attempt shares it, so it is never changed. */
export interface Inbound {
  readonly protocol: ClientProtocol;
  readonly call: ClientCall;
  readonly document: JsonDocument;
  readonly headers: Readonly<Record<string, string>>;
  readonly traceId: string;
  /** How many replies are made at once for the client, which share the limit on size. One unless set. */
  readonly replies?: number;
  /** Milliseconds since the epoch. */
  readonly receivedAt: number;
  /** Wrappers by call id, for a client that cannot carry them. */
  readonly storedState: ReadonlyMap<string, string>;
  /** A step has changed what `decoded` gives, so `document` must not be sent. */
  readonly rewritten?: boolean;
  /** Set where the history holds items that some accounts may see and others not. */
  readonly provenance?: Provenance;
  /** The gateway stores the reply, so conversion loses nothing with `store`. */
  readonly storesReply?: boolean;
  /** A reply with one answer will do, since further calls get the others. */
  readonly takesOneChoice?: boolean;
  /** Decodes on first use, since passthrough never needs it. */
  decoded(): DecodedRequest;
}

/** Knows which account issued each item of a stored history. */
export interface Provenance {
  /** The request without what only some accounts may see, for a step that rewrites it before an account is chosen. */
  forAnyAccount(inbound: Inbound): Inbound;
  /** The request as this destination may have it. `passes` says that it will not be converted. */
  fit(inbound: Inbound, destination: Destination, passes: boolean, adjustments: Adjustments): Inbound;
  /** For when a provider has lost its own copy of the history. */
  withoutCopies(): Provenance;
}

/** Where one attempt goes. */
export interface Destination {
  readonly protocol: Protocol;
  readonly issuer: Issuer;
  readonly traits: ModelTraits;
  /** An alias has put another model in place of the one that the client named. */
  readonly modelChanged: boolean;
  readonly alwaysConvert?: boolean;
  readonly withoutReasoning?: boolean;
  /** No target can read the media in a tool's result, so a note takes its place. */
  readonly omitsMedia?: boolean;
  readonly quirks?: Quirks;
}

/** How a provider departs from the protocol that it speaks. */
export interface Quirks {
  readonly streamsOnly?: boolean;
  /** This request holds something that the provider refuses, and that only conversion mends. */
  readonly converts?: boolean;
  readonly rules?: Partial<UpstreamRules>;
  /** They override the model-family table, and the configuration overrides them. */
  readonly traits?: Partial<ModelTraits>;
  /** Edits to a body that was converted, or written for another model. */
  fit?(body: JsonObject, traits: ModelTraits, adjustments: Adjustments): Edits;
  /** Last edits to the body, in passthrough as in conversion. */
  restrict?(body: JsonObject, adjustments: Adjustments): Edits;
}

/** What to send, and how to bring the reply back. */
export interface Plan {
  readonly mode: "passthrough" | "conversion";
  readonly endpoint: UpstreamEndpoint;
  readonly body: string;
  readonly upstreamStreams: boolean;
  /** The reply can add to these. */
  readonly adjustments: Adjustments;
  /** Wrappers by call id. They must be stored before the relay's output that goes with them is sent. */
  readonly stateToStore: Map<string, string>;
  /** `streamed` is how the provider really answered. Call it once. */
  relay(streamed: boolean): Relay;
}

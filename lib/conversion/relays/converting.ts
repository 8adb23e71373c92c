import type { Adjustments } from "../../canonical/adjustments.ts";
import { Collector } from "../../canonical/collector.ts";
import type { EventSink, Metadata, StreamEvent } from "../../canonical/events.ts";
import type { ReplyWriter } from "../../canonical/reply-writer.ts";
import { estimateTokens, NO_USAGE, type Usage } from "../../canonical/usage.ts";
import { GatewayError } from "../../errors.ts";
import { parseExact } from "../../json/value.ts";
import { LIMITS } from "../../limits.ts";
import type { DecodedRequest, ReplyContext, StreamDecoder, UpstreamHalf } from "../../protocols/protocol.ts";
import { providerObject } from "../../protocols/shared/sse.ts";
import type { ReplyStage } from "../middleware/middleware.ts";
import type { Inbound } from "../plan.ts";
import { brokenArguments } from "./broken-arguments.ts";
import { fitToClient } from "./client-forms.ts";
import { MeteredWriter } from "./metered-writer.ts";
import { noProgress, oversizedReply, type Relay, WholeBody } from "./relay.ts";

/** About what one token's log probability takes to hold. */
const LOGPROB_BYTES = 50;

interface ConvertedReply {
  readonly messageId: string;
  readonly upstream: UpstreamHalf;
  readonly upstreamStreams: boolean;
  readonly stages: readonly ReplyStage[];
  readonly client: DecodedRequest;
  readonly clientStreams: boolean;
  /** How many replies of this size the client gets at once. They share the limit. */
  readonly copies: number;
  readonly context: ReplyContext;
  readonly adjustments: Adjustments;
  estimateInput(): number;
}

export const copiesOf = ({ call, protocol, replies = 1 }: Inbound) =>
  call.stream && protocol.client.repeatsReply ? 2 : replies;

/** Decodes to events, whether the provider streams or not, and encodes them as the client asked. */
export class ConvertingRelay implements Relay {
  readonly progress = noProgress();
  readonly #reply: ConvertedReply;
  readonly #encode: (event: StreamEvent) => string;
  readonly #send: EventSink;
  readonly #writer: ReplyWriter;
  readonly #decoder: StreamDecoder;
  #unsent = "";
  #characters = 0;
  /** The size of the images and sources so far, which says nothing of tokens. */
  #attached = 0;
  #events = 0;
  #blocks = 0;
  #answered = false;
  /** The block that holds a refusal. */
  #refusal: number | undefined;
  /** The provider's bytes since the last event. A decoder may be holding them back. */
  #pending = 0;
  /** `#characters` when the provider last gave its usage. */
  #countedUpTo: number | undefined;

  constructor(reply: ConvertedReply) {
    this.#reply = reply;
    this.#encode = reply.clientStreams ? reply.client.createStreamEncoder(reply.context) : wholeEncoder(reply);
    this.#send = fitToClient(reply.client, reply.adjustments)(this.#write.bind(this));
    const deliver = brokenArguments(reply.client, reply.adjustments)((event) => this.#deliver(event));
    const staged = reply.stages.reduce((next, stage) => stage(next), deliver);
    const receive: EventSink = (event) => {
      // Counted before the stages: text that they hold back or cut off takes memory, and is billed.
      if (event.type === "TextDelta" || event.type === "ReasoningDelta" || event.type === "ToolCallArgumentsDelta")
        this.#characters += event.text.length;
      if (this.#characters > LIMITS.replyCharacters) throw oversizedReply(`${LIMITS.replyCharacters} characters`);
      this.#pending = 0;
      staged(event);
    };
    this.#writer = new MeteredWriter(reply.messageId, receive, this.#count.bind(this));
    this.#decoder = reply.upstreamStreams
      ? reply.upstream.createStreamDecoder(this.#writer)
      : wholeDecoder(reply.upstream, this.#writer);
  }

  push(bytes: Uint8Array): string {
    return this.#run(() => {
      this.#pending += bytes.length;
      this.#decoder.push(bytes);
      // Stages and encoders keep the text, so a stream counts against the limit too.
      this.#checkSize();
      if (this.progress.error) this.#noteFailure();
    });
  }

  end(cause?: GatewayError): string {
    return this.#run(() => {
      if (!cause) this.#decoder.end();
      this.#writer.end(cause);
      this.progress.counted ||= !this.#reply.upstreamStreams;
    });
  }

  encodeError(error: GatewayError): string {
    return this.#encode({ type: "Error", error }) + this.#encode({ type: "Done" });
  }

  #run(step: () => void): string {
    try {
      step();
    } catch (thrown) {
      this.progress.awaitsUsage = false;
      this.#deliver({ type: "Error", error: GatewayError.from(thrown) });
    }
    this.progress.outputTokens = estimateTokens(this.#characters);
    const text = this.#unsent;
    this.#unsent = "";
    return text;
  }

  #count(usage: Usage): void {
    this.#countedUpTo = this.#characters;
    if (this.progress.error) this.progress.usage = usage;
  }

  /** The provider has reported a failure, or sent what cannot be carried. */
  #noteFailure(): void {
    this.progress.awaitsUsage = true;
    this.progress.counted = this.#countedUpTo === this.#characters;
  }

  #deliver(event: StreamEvent): void {
    if (this.progress.ended) return;
    this.#observe(event);
    if (event.type !== "Error") this.#send(event);
  }

  #write(event: StreamEvent): void {
    this.#unsent += this.#encode(event);
  }

  #observe(event: StreamEvent): void {
    const { progress } = this;
    const { adjustments } = this.#reply;
    switch (event.type) {
      case "TextDelta":
      case "ReasoningDelta":
      case "ToolCallArgumentsDelta":
        this.#countEvent();
        // A filter's explanation comes before the finish that shows it to be one.
        if (event.index !== this.#refusal) this.#noteOutput();
        return;
      case "ToolCallStart":
        this.#noteOutput();
        return;
      case "Metadata":
        this.#countEvent();
        this.#countAttached(event);
        if (event.image || event.search) this.#noteOutput();
        for (const { path } of Object.values(event.extensions ?? {}).flat()) {
          adjustments.dropped(`reply.${path.join(".")}`, "conversion has no place for it");
        }
        return;
      case "Usage":
        progress.usage = event.usage;
        return;
      case "Finish":
        if (!progress.usage) this.#estimateUsage();
        progress.finished = true;
        progress.filtered = event.reason === "content_filter" && !this.#answered;
        return;
      case "Error":
        progress.error = event.error;
        progress.ended = true;
        return;
      case "Done":
        progress.ended = true;
        return;
      case "ContentBlockStart":
        if (event.kind === "refusal") this.#refusal = event.index;
        if (++this.#blocks > LIMITS.replyBlocks) throw oversizedReply(`${LIMITS.replyBlocks} blocks`);
        return;
      case "MessageStart":
      case "ToolCallEnd":
      case "MessageEnd":
        return;
      default:
        event satisfies never;
    }
  }

  #noteOutput(): void {
    this.#answered = true;
    this.progress.output = this.#reply.clientStreams;
  }

  #countEvent(): void {
    if (++this.#events > LIMITS.replyEvents) throw oversizedReply(`${LIMITS.replyEvents} events`);
  }

  /** A provider names a source once, and a client may get it again with each citation. */
  #countAttached({ image, search, citations = [], logprobs = [] }: Metadata): void {
    if (image) this.#attached += (image.source.type === "url" ? image.source.url : image.source.data).length;
    if (search) this.#attached += JSON.stringify(search).length;
    for (const { source, start, end } of citations) this.#attached += JSON.stringify(source).length + end - start;
    for (const { token, top } of logprobs) this.#attached += token.length + LOGPROB_BYTES * (top.length + 1);
    this.#checkSize();
  }

  #checkSize(): void {
    const limit = Math.floor(LIMITS.replyBytes / this.#reply.copies);
    if (this.#characters + this.#attached + this.#pending > limit) throw oversizedReply(`${limit} bytes`);
  }

  /**
   * Estimates missing usage. Agents decide by reported usage when to compact, so an estimate serves them better than a
   * zero.
   */
  #estimateUsage(): void {
    const { adjustments, estimateInput } = this.#reply;
    adjustments.repaired("reply.usage", "estimated, since the provider reported none");
    const usage = { ...NO_USAGE, input: estimateInput(), output: estimateTokens(this.#characters), estimated: true };
    this.#deliver({ type: "Usage", usage });
  }
}

function wholeDecoder(upstream: UpstreamHalf, writer: ReplyWriter): StreamDecoder {
  const body = new WholeBody();
  return {
    push: (bytes) => body.push(bytes),
    end: () => upstream.decodeResponse(providerObject(body.bytes().toString(), parseExact), writer),
  };
}

function wholeEncoder({ client, context }: ConvertedReply): (event: StreamEvent) => string {
  const collector = new Collector();
  return (event) => {
    collector.add(event);
    return event.type === "MessageEnd" ? JSON.stringify(client.encodeResponse(collector.response(), context)) : "";
  };
}

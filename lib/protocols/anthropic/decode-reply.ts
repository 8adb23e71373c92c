import type { FinishReason } from "../../canonical/events.ts";
import type { OpenCall, ReplyWriter } from "../../canonical/reply-writer.ts";
import { GatewayError } from "../../errors.ts";
import { asArray, asObject, asString, type JsonObject, parseExact, parseObject } from "../../json/value.ts";
import type { StreamDecoder } from "../protocol.ts";
import { CitedBlocks } from "../shared/citations.ts";
import { embeddedFailure, failedFinish } from "../shared/failure.ts";
import { providerObject, sseDecoder } from "../shared/sse.ts";
import { extensionsOf } from "../shared/unmapped.ts";
import { readSource } from "./citations.ts";
import { isFailure } from "./errors.ts";
import { PROTOCOL } from "./extensions.ts";
import { WrittenBlocks } from "./paused.ts";
import { isSearchUse, queriesOf, readSearch, SEARCH_RESULT } from "./search.ts";
import { UsageMeter } from "./usage.ts";

const FINISH_REASONS = new Map<string, FinishReason | "failed">([
  ["end_turn", "stop"],
  ["stop_sequence", "stop_sequence"],
  ["tool_use", "tool_calls"],
  ["max_tokens", "length"],
  ["model_context_window_exceeded", "length"],
  ["refusal", "content_filter"],
  ["schema_enforcement_failed", "failed"],
  ["server_timeout", "failed"],
]);

export function decodeResponse(body: JsonObject, reply: ReplyWriter): void {
  if (isFailure(body)) {
    reply.fail(embeddedFailure(body));
  } else if (Array.isArray(body.content) || asString(body.stop_reason)) {
    const reader = new MessageReader(reply);
    for (const [index, block] of asArray(body.content).entries()) {
      reader.startBlock(index, asObject(block));
      reader.stopBlock(index);
    }
    reader.stop(body, body);
    reply.close();
  } else {
    reply.fail(new GatewayError("upstream_failed", "The provider's reply is not a message."));
  }
}

export function createStreamDecoder(reply: ReplyWriter): StreamDecoder {
  const reader = new MessageReader(reply);
  return sseDecoder((data) => {
    // Some other vendors end as OpenAI does, after their `message_stop`.
    if (data !== "[DONE]") reader.event(providerObject(data, data.includes('"input"') ? parseExact : JSON.parse));
  });
}

interface ToolUse {
  readonly call: OpenCall;
  /** The input that the block started with. It is used only if no deltas follow. */
  readonly input: JsonObject;
}

/** A whole message is read as a stream whose blocks start complete. */
class MessageReader {
  readonly #reply: ReplyWriter;
  readonly #cited: CitedBlocks;
  readonly #usage = new UsageMeter();
  readonly #written = new WrittenBlocks();
  /** The open calls, by the provider's index. */
  readonly #toolUses = new Map<unknown, ToolUse>();
  /** The input of each web search, by its id and by the provider's index. */
  readonly #searches = new Map<unknown, { readonly input: unknown; deltas: string }>();
  /** A call that stopped without arguments. Only what follows tells whether the token limit cut it off. */
  #bareCall: OpenCall | undefined;

  constructor(reply: ReplyWriter) {
    this.#reply = reply;
    this.#cited = new CitedBlocks(reply);
  }

  event(event: JsonObject): void {
    switch (event.type) {
      case "content_block_delta":
        this.#delta(event.index, asObject(event.delta));
        return;
      case "content_block_start":
        this.startBlock(event.index, asObject(event.content_block));
        return;
      case "content_block_stop":
        this.stopBlock(event.index);
        return;
      case "message_start":
        this.#reply.usage(this.#usage.read(asObject(event.message)));
        return;
      case "message_delta":
        this.stop(asObject(event.delta), event);
        return;
      case "message_stop":
        this.#reply.close();
        return;
      default:
        if (isFailure(event)) this.#reply.fail(embeddedFailure(event));
    }
  }

  startBlock(index: unknown, block: JsonObject): void {
    const reply = this.#reply;
    this.#written.start(index, block);
    if (this.#bareCall) reply.endCall(this.#bareCall);
    switch (block.type) {
      case "text":
        reply.text(asString(block.text));
        for (const citation of asArray(block.citations)) this.#cite(citation);
        return;
      case "thinking":
        reply.endBlock();
        reply.reasoning(asString(block.thinking), "summary");
        this.#sign(block.signature);
        return;
      case "redacted_thinking":
        reply.endBlock();
        reply.reasoningState({ token: asString(block.data), details: { redacted: true } });
        return;
      case "tool_use": {
        const call = reply.startCall({ id: asString(block.id) ?? "", name: asString(block.name) ?? "" });
        this.#toolUses.set(index, { call, input: asObject(block.input) });
        return;
      }
      case SEARCH_RESULT: {
        const { input, deltas = "" } = this.#searches.get(block.tool_use_id) ?? {};
        reply.search(readSearch(block, queriesOf(parseObject(deltas) ?? input)));
        return;
      }
      default: {
        const search = { input: block.input, deltas: "" };
        if (isSearchUse(block)) this.#searches.set(block.id, search).set(index, search);
        else this.#keepAsExtension(asString(block.type) ?? "content", block);
      }
    }
  }

  stopBlock(index: unknown): void {
    this.#cited.endBlock();
    const toolUse = this.#toolUses.get(index);
    if (!toolUse) return;
    this.#toolUses.delete(index);
    const { call, input } = toolUse;
    if (!call.text && Object.keys(input).length > 0) this.#reply.callArguments(call, JSON.stringify(input));
    if (call.text) this.#reply.endCall(call);
    else this.#bareCall = call;
  }

  stop({ stop_reason, stop_sequence, stop_details }: JsonObject, withUsage: JsonObject): void {
    this.#reply.usage(this.#usage.read(withUsage));
    const raw = asString(stop_reason);
    if (!raw) return;
    this.#cited.endBlock();
    for (const index of this.#toolUses.keys()) this.stopBlock(index);
    const reason = FINISH_REASONS.get(raw) ?? "other";
    if (reason === "content_filter") this.#reply.text(asString(asObject(stop_details).explanation), "refusal");
    if (reason === "failed") this.#reply.fail(failedFinish(raw));
    else if (raw === "pause_turn") this.#reply.finish({ reason, raw, paused: this.#written.content });
    else this.#reply.finish({ reason, raw, stopSequence: asString(stop_sequence) });
  }

  #delta(index: unknown, delta: JsonObject): void {
    this.#written.add(index, delta);
    switch (delta.type) {
      case "text_delta":
        this.#reply.text(asString(delta.text));
        return;
      case "thinking_delta":
        this.#reply.reasoning(asString(delta.thinking), "summary");
        return;
      case "signature_delta":
        this.#sign(delta.signature);
        return;
      case "input_json_delta": {
        // Hosted tools stream their input too, but the client must not get them as calls.
        const toolUse = this.#toolUses.get(index);
        if (toolUse) this.#reply.callArguments(toolUse.call, asString(delta.partial_json));
        const search = this.#searches.get(index);
        if (search) search.deltas += asString(delta.partial_json) ?? "";
        return;
      }
      case "citations_delta":
        this.#cite(delta.citation);
    }
  }

  #cite(citation: unknown): void {
    const source = readSource(citation);
    if (source) this.#cited.add(source);
    else this.#keepAsExtension("citations", [citation]);
  }

  #sign(signature: unknown): void {
    const token = asString(signature);
    if (token) this.#reply.reasoningState({ token });
  }

  #keepAsExtension(name: string, value: unknown): void {
    this.#reply.extensions(extensionsOf(PROTOCOL, { [name]: value }));
  }
}

import type { ReplyWriter } from "../../canonical/reply-writer.ts";
import type { Usage } from "../../canonical/usage.ts";
import { GatewayError, unsupported } from "../../errors.ts";
import { asArray, asObject, asString, isObject, type JsonObject, parseExact, parseObject } from "../../json/value.ts";
import type { StreamDecoder } from "../protocol.ts";
import { embeddedFailure, failedFinish } from "../shared/failure.ts";
import { bareMediaType } from "../shared/media.ts";
import { providerObject, sseDecoder } from "../shared/sse.ts";
import { extensionsOf } from "../shared/unmapped.ts";
import { failureOf, finishOf } from "./endings.ts";
import { GroundingReader } from "./grounding.ts";
import { readLogprobs } from "./logprobs.ts";
import { PROTOCOL } from "./proto-json.ts";
import { UsageMeter } from "./usage.ts";

export function decodeResponse(body: JsonObject, reply: ReplyWriter): void {
  const reader = new ChunkReader(reply);
  reader.read(body, true);
  if (reader.hasOutput) reply.close();
  else reply.end(new GatewayError("upstream_failed", "The provider's reply holds no answer."));
}

export function createStreamDecoder(reply: ReplyWriter): StreamDecoder {
  const reader = new ChunkReader(reply);
  // Google ends a failed stream with bare JSON, which an SSE parser skips, so what follows the last event is kept.
  let tail: Uint8Array[] = [];
  const events = sseDecoder((data) => {
    tail = tail.slice(-1);
    reader.read(providerObject(data, parseExact));
  });
  return {
    push(bytes) {
      tail.push(bytes);
      events.push(bytes);
    },
    end() {
      const text = Buffer.concat(tail).toString();
      events.end();
      const bare = parseObject(text.slice(text.lastIndexOf("\n{") + 1));
      if (bare?.error) reply.fail(embeddedFailure(bare));
    },
  };
}

const isFirst = (candidate: unknown) => !asObject(candidate).index;

/** A whole reply has the shape of one chunk of a stream. */
class ChunkReader {
  readonly #reply: ReplyWriter;
  readonly #grounding: GroundingReader;
  readonly #meter = new UsageMeter();
  /** That of the chunk which is being read. */
  #usage: Usage | undefined;
  #finished = false;
  hasOutput = false;

  constructor(reply: ReplyWriter) {
    this.#reply = reply;
    this.#grounding = new GroundingReader(reply);
  }

  read(chunk: JsonObject, whole = false): void {
    const reply = this.#reply;
    this.#usage = this.#meter.read(chunk);
    reply.usage(this.#usage);
    if (chunk.error) {
      reply.fail(embeddedFailure(chunk));
      return;
    }
    const candidate = asObject(asArray(chunk.candidates).find(isFirst));
    const { content, logprobsResult, urlContextMetadata } = candidate;
    const parts = asArray(asObject(content).parts).map(asObject);
    if (logprobsResult) reply.logprobs(readLogprobs(logprobsResult));
    for (const part of parts) this.#part(part);
    this.#grounding.read(candidate, whole ? byteOffsets(parts) : []);
    if (Object.keys(asObject(urlContextMetadata)).length > 0)
      reply.extensions(extensionsOf(PROTOCOL, { urlContextMetadata }));
    const finish = finishOf(chunk, candidate);
    this.#finished ||= whole || finish !== undefined;
    if (this.#finished) this.#grounding.flush();
    if (!finish) return;
    const unexplained = finish.reason === "other" && !this.hasOutput;
    const failure = failureOf(finish) ?? (unexplained ? failedFinish(finish.raw ?? "") : undefined);
    if (failure) this.#fail(failure);
    else reply.finish(finish);
  }

  /** A chunk's counts include its parts, so they are said again after them. */
  #fail(error: GatewayError): void {
    this.#reply.fail(error);
    this.#reply.usage(this.#usage);
  }

  #part({ text, thought, thoughtSignature, functionCall, ...rest }: JsonObject): void {
    const reply = this.#reply;
    const token = asString(thoughtSignature) || undefined;
    if (asString(text) || functionCall) this.hasOutput = true;
    if (functionCall) this.#call(asObject(functionCall), token);
    else if (thought === true) this.#thought(asString(text), token);
    else if (rest.inlineData || rest.fileData) {
      const { inlineData, fileData, ...others } = rest;
      this.#media(asObject(inlineData ?? fileData));
      reply.extensions(extensionsOf(PROTOCOL, others));
      return;
    } else {
      // A signature on text is dropped. Gemini does not need it back, and keeping it would add empty reasoning after
      // each answer.
      reply.text(asString(text));
    }
    reply.extensions(extensionsOf(PROTOCOL, rest));
  }

  #media({ mimeType, data }: JsonObject): void {
    const mediaType = bareMediaType(asString(mimeType) ?? "");
    this.hasOutput = true;
    if (mediaType.startsWith("image/") && typeof data === "string") {
      this.#reply.image({ mediaType, source: { type: "base64", data } });
    } else {
      this.#fail(unsupported("The model answered with audio or a file, which only a Gemini client can take."));
    }
  }

  #thought(text: string | undefined, token: string | undefined): void {
    this.#reply.reasoning(text, "summary");
    if (!token) return;
    this.#reply.reasoningState({ token });
    this.#reply.endBlock();
  }

  #call({ id, name, args, partialArgs, willContinue }: JsonObject, token: string | undefined): void {
    const reply = this.#reply;
    if (typeof name !== "string" || !name || !isObject(args ?? {}) || partialArgs || willContinue) {
      this.#fail(new GatewayError("upstream_failed", "The provider sent an incomplete or malformed function call."));
      return;
    }
    const call = reply.startCall({ id: asString(id) ?? "", name, ...(token && { state: { token } }) });
    reply.callArguments(call, JSON.stringify(args ?? {}));
    reply.endCall(call);
  }
}

/** Where each part starts in the answer's text. */
function byteOffsets(parts: readonly JsonObject[]): number[] {
  let end = 0;
  return parts.map(({ text, thought }) => {
    const start = end;
    if (thought !== true) end += Buffer.byteLength(asString(text) ?? "");
    return start;
  });
}

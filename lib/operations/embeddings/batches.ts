import { addUsage, type Modality, NO_USAGE, type Usage, withDetail } from "../../canonical/usage.ts";
import { GatewayError, unsupported } from "../../errors.ts";
import type { JsonReply } from "../../gateway/upstream/account-client.ts";
import { asObject, asString } from "../../json/value.ts";
import { statedCost } from "../../protocols/shared/stated-cost.ts";
import { isReplyTooLarge, release } from "../shared/large-body.ts";
import { inputUsage, refusesWith } from "../shared/retrieval.ts";
import type { Embedder, InputOutline } from "./adapters/adapter.ts";
import { dimensionsOf, EMBEDDING_LIMITS, type Vector } from "./adapters/canonical.ts";

const CONCURRENCY = 8;

/** Compatible servers have limits of their own, on inputs and on tokens, which only their refusals reveal. */
const TOO_MANY = /batch.?size|in (one|a|the) batch|per (submitted )?(batch|request)|too many (inputs|tokens)/i;

/** Asks for the inputs from `start` up to `end`, in a reply of at most `limit` bytes. */
export type SendBatch = (start: number, end: number, limit: number) => Promise<JsonReply>;

const estimateOf = (inputs: readonly InputOutline[]) => inputs.reduce((sum, input) => sum + input.estimatedTokens, 0);

interface Batch {
  readonly reply: JsonReply;
  readonly vectors: readonly Vector[];
}

/** Embeds one request's inputs in as many calls as the provider needs, and checks what comes back. */
export class Batches {
  readonly #inputs: readonly InputOutline[];
  readonly #embedder: Embedder;
  readonly #send: SendBatch;
  /** Of each call that the provider has answered. */
  readonly #answered: Usage[] = [];
  #size: number;
  /** Of the vectors for which the client named no size. */
  #defaultDimensions: number | undefined;

  constructor(inputs: readonly InputOutline[], embedder: Embedder, send: SendBatch) {
    this.#inputs = inputs;
    this.#embedder = embedder;
    this.#send = send;
    this.#size = Math.min(embedder.batchSize, inputs.length);
  }

  /** Of all the calls that the provider has answered so far, whether or not their vectors were of use. */
  get usage(): Usage {
    const details = this.#answered.map(({ detail }) => detail);
    const sum = (parts: readonly (number | undefined)[]) => parts.reduce((total: number, part = 0) => total + part, 0);
    const tokensOf = (kind: Modality) => sum(details.map((detail) => detail?.modalities?.input?.[kind]));
    const costs = details.map((detail) => detail?.cost);
    return withDetail(this.#answered.reduce(addUsage, NO_USAGE), {
      model: details[0]?.model,
      cost: costs.includes(undefined) ? undefined : sum(costs),
      modalities: { input: { audio: tokensOf("audio"), image: tokensOf("image"), video: tokensOf("video") } },
    });
  }

  /** How many calls the provider has answered. */
  get calls(): number {
    return this.#answered.length;
  }

  /** The vectors in the order of the inputs, and the first reply. It keeps its bytes if it is the only one. */
  async run(): Promise<{ readonly first: JsonReply; readonly vectors: readonly Vector[] }> {
    const total = this.#inputs.length;
    for (const { dimensions = 0 } of this.#inputs) this.#checkTotal(dimensions);
    // The first goes alone, so that a request that will be refused is refused once.
    const { reply: first, vectors } = await this.#leading(0, total, EMBEDDING_LIMITS.providerBytes);
    const done = new Map([[0, vectors]]);
    let next = vectors.length;
    const workers = Math.min(CONCURRENCY, Math.ceil((total - next) / this.#size));
    const work = async () => {
      while (next < total) {
        let start = next;
        const end = Math.min(start + this.#size, total);
        next = end;
        while (start < end) {
          const { vectors } = await this.#leading(start, end, Math.floor(EMBEDDING_LIMITS.providerBytes / workers));
          done.set(start, vectors);
          start += vectors.length;
        }
      }
    };
    // When one fails the attempt ends, which aborts the others.
    await Promise.all(Array.from({ length: workers }, work));
    return { first, vectors: [...done].sort(([a], [b]) => a - b).flatMap(([, batch]) => batch) };
  }

  /** Embeds as many inputs from `start` on as the provider takes at once, and none from `end` on. */
  async #leading(start: number, end: number, limit: number): Promise<Batch> {
    const inputs = this.#inputs.slice(start, Math.min(start + this.#size, end));
    try {
      const reply = await this.#send(start, start + inputs.length, limit).catch((thrown) => {
        if (isReplyTooLarge(thrown)) this.#answered.push(inputUsage(estimateOf(inputs), true));
        throw thrown;
      });
      if (inputs.length < this.#inputs.length) release(reply.bytes);
      return { reply, vectors: this.#read(reply, inputs) };
    } catch (thrown) {
      if (inputs.length === 1 || !refusesWith(thrown, TOO_MANY)) throw thrown;
      this.#size = Math.min(this.#size, Math.ceil(inputs.length / 2));
      return this.#leading(start, end, limit);
    }
  }

  #read({ body, response }: JsonReply, inputs: readonly InputOutline[]): readonly Vector[] {
    const { vectors, tokens, modalities } = this.#embedder.decode(body, response.headers);
    const detail = {
      model: asString(body.model),
      cost: statedCost(asObject(body.usage)),
      modalities: { input: modalities },
    };
    this.#answered.push(withDetail(inputUsage(tokens ?? estimateOf(inputs), tokens === undefined), detail));
    if (vectors.length !== inputs.length) {
      const problem = `The provider sent ${vectors.length} embeddings for ${inputs.length} inputs.`;
      throw new GatewayError("upstream_failed", problem);
    }
    for (const [position, vector] of vectors.entries()) this.#check(dimensionsOf(vector), inputs[position]?.dimensions);
    return vectors;
  }

  #checkTotal(dimensions: number): void {
    if (dimensions * this.#inputs.length > EMBEDDING_LIMITS.numbers) {
      const most = Math.floor(EMBEDDING_LIMITS.numbers / dimensions);
      throw new GatewayError("too_large", `At ${dimensions} dimensions, a request may have at most ${most} inputs.`);
    }
  }

  #check(dimensions: number, asked: number | undefined): void {
    this.#checkTotal(dimensions);
    if (asked !== undefined) {
      if (dimensions !== asked)
        throw unsupported(`The model gave ${dimensions} dimensions, not the ${asked} asked for.`);
      return;
    }
    this.#defaultDimensions ??= dimensions;
    if (dimensions !== this.#defaultDimensions) {
      throw new GatewayError("upstream_failed", "The provider sent embeddings of different sizes.");
    }
  }
}

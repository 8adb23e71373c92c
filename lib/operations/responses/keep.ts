import type { Call } from "../../gateway/call.ts";
import type { Answer } from "../../gateway/operation.ts";
import type { Edits } from "../../json/document.ts";
import { asArray, asString, isObject, type JsonObject, parseObject } from "../../json/value.ts";
import { generatedResponseOf, isGeneratedId } from "../../protocols/openai-responses/conventions.ts";
import { entriesOf, newLineage, type Origin, type Turn } from "../../store/turns.ts";
import { finalAttempt } from "../../telemetry/trace.ts";
import type { Conversation } from "../conversation/read.ts";
import { inputItems } from "./items.ts";
import { type ResponseEditor, withEditedResponses } from "./response-events.ts";
import { Storage } from "./storage.ts";

/** The answer, whose end waits until the response is stored. */
export async function keep(call: Call, conversation: Conversation, answer: Answer, stores: boolean): Promise<Answer> {
  const keeper = new Keeper(call, conversation, stores);
  if (answer.type === "stream") return { ...answer, events: withEditedResponses(answer.events, keeper) };
  const response = parseObject(typeof answer.body === "string" ? answer.body : Buffer.from(answer.body).toString());
  const edits = response && (await keeper.finish(response));
  return edits ? { ...answer, body: JSON.stringify({ ...response, ...edits }) } : answer;
}

/** A background response is acknowledged before it has any output. Its provider alone stores it. */
const UNFINISHED = new Set<unknown>(["queued", "in_progress"]);

class Keeper implements ResponseEditor {
  readonly #call: Call;
  readonly #conversation: Conversation;
  #stores: boolean;

  constructor(call: Call, conversation: Conversation, stores: boolean) {
    this.#call = call;
    this.#conversation = conversation;
    this.#stores = stores;
  }

  /** A provider's own reply changes only if the provider was not told what the request goes on from. */
  edit(response: JsonObject): Edits | undefined {
    const named = this.#conversation.history?.earlier?.named;
    const wanted = { ...named, ...(isGeneratedId(response.id) && { store: this.#stores }) };
    // Some servers never repeat it.
    const told: JsonObject = { previous_response_id: named?.previous_response_id, ...response };
    return Object.entries(wanted).some(([member, value]) => told[member] !== value) ? wanted : undefined;
  }

  /** When the table fails, the answer is still worth having. */
  async finish(response: JsonObject): Promise<Edits | undefined> {
    const { trace } = this.#call;
    if (this.#stores && !UNFINISHED.has(response.status)) {
      const saved = await this.#save(response).catch((error) => trace.trouble("storing a response", error));
      const { adjustments } = finalAttempt(trace.attempts) ?? {};
      if (!saved) adjustments?.dropped("store", "the reply could not be stored, so a later turn may not find it");
      this.#stores = saved === true;
    }
    return this.edit(response);
  }

  async #save(given: JsonObject): Promise<boolean> {
    const { model: requestedModel, inbound, history } = this.#conversation;
    const { output: listed, ...response }: JsonObject = { ...given, ...this.edit(given) };
    const id = asString(response.id);
    if (!id) return false;
    const { input, previous_response_id, conversation: unresolved } = inbound.document.value;
    const output = asArray(listed).filter(isObject);
    const origin = this.#originOf(response, output);
    const turn: Turn = { input: history?.sent ?? inputItems(input), output, origin };
    const lineage = history?.earlier?.lineage ?? newLineage(previous_response_id || unresolved ? 0 : Date.now());
    const indexed = output.flatMap((item) => asString(item.id) ?? []).filter((one) => generatedResponseOf(one) !== id);

    const { turns, conversations } = new Storage(this.#call);
    const conversation = history?.earlier?.conversation;
    const added = [...(history?.added ?? []), ...entriesOf({ ...turn, input: [] })];
    const saved = await Promise.all([
      turns.save(id, { response, requestedModel, origin, lineage }, turn, indexed),
      !conversation || conversations.append(conversation, added),
    ]);
    return saved.every(Boolean);
  }

  #originOf({ id, store }: JsonObject, output: readonly JsonObject[]): Origin | undefined {
    const attempt = finalAttempt(this.#call.trace.attempts);
    if (!attempt || isGeneratedId(id)) return undefined;
    const { provider, account, model } = attempt;
    // The provider's copy lacks whatever a step has added.
    return { provider, account, model, hasCopy: store === true && !output.some((item) => isGeneratedId(item.id)) };
  }
}

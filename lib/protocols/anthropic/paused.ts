import { asArray, asObject, asString, type JsonObject, parseObject } from "../../json/value.ts";

/** The member of a block that each kind of delta adds to. Its own has the same name. */
const GROWS = new Map<unknown, string>([
  ["text_delta", "text"],
  ["thinking_delta", "thinking"],
  ["signature_delta", "signature"],
  ["input_json_delta", "partial_json"],
]);

/** A message's blocks as the provider wrote them. A turn that it has paused goes on only from those. */
export class WrittenBlocks {
  readonly #blocks = new Map<unknown, Record<string, unknown>>();

  start(index: unknown, block: JsonObject): void {
    this.#blocks.set(index, { ...block });
  }

  add(index: unknown, delta: JsonObject): void {
    const [block, member] = [this.#blocks.get(index), GROWS.get(delta.type)];
    if (block && member) block[member] = (asString(block[member]) ?? "") + (asString(delta[member]) ?? "");
    else if (block && delta.citation) block.citations = [...asArray(block.citations), asObject(delta.citation)];
  }

  get content(): JsonObject[] {
    return Array.from(this.#blocks.values(), ({ partial_json, ...block }) =>
      partial_json ? { ...block, input: parseObject(String(partial_json)) } : block,
    );
  }
}

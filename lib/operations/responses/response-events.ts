import type { Chunk } from "../../conversion/relays/relay.ts";
import type { Edits } from "../../json/document.ts";
import { asArray, asString, isObject, type JsonObject, parseObject } from "../../json/value.ts";
import { LIMITS } from "../../limits.ts";
import { finalResponse } from "../../protocols/openai-responses/outcome.ts";
import { sseDecoder, sseNamed } from "../../protocols/shared/sse.ts";

/** Each method gives the members to change, if any. */
export interface ResponseEditor {
  edit(response: JsonObject): Edits | undefined;
  /** Takes the finished response. The last event waits for it. */
  finish(response: JsonObject): Promise<Edits | undefined>;
}

// Quotes inside a text are escaped, so a delta hardly ever matches.
const HOLDS_RESPONSE = /"response"\s*:/;
const ITEM_DONE = '"response.output_item.done"';
const AFTER_EVENT = /(?<=\n\r?\n|\r\r)/;

/** In Latin-1 a character is a byte. */
const latin1 = ({ buffer, byteOffset, length }: Uint8Array) =>
  Buffer.from(buffer, byteOffset, length).toString("latin1");

/** Shows the editor each response in a stream. An event that it does not change keeps its bytes. */
export async function* withEditedResponses(events: AsyncIterable<Chunk>, editor: ResponseEditor): AsyncIterable<Chunk> {
  const itemEvents: string[] = [];
  let held = 0;
  for await (const chunk of events) {
    const seen = typeof chunk === "string" ? chunk : latin1(chunk);
    if (!HOLDS_RESPONSE.test(seen) && !seen.includes(ITEM_DONE)) {
      yield chunk;
      continue;
    }
    const text = typeof chunk === "string" ? latin1(Buffer.from(chunk)) : seen;
    let ready = "";
    for (const raw of text.split(AFTER_EVENT)) {
      if (raw.includes(ITEM_DONE) && held <= LIMITS.replyBytes) {
        held += raw.length;
        itemEvents.push(raw);
      }
      const event = HOLDS_RESPONSE.test(raw) ? parseEvent(raw) : {};
      const final = finalResponse(event);
      if (final && ready) {
        // What comes before the last event does not wait for the table.
        yield Buffer.from(ready, "latin1");
        ready = "";
      }
      const { type, response } = event;
      const edits =
        isObject(response) && (final ? await editor.finish(withOutput(final, itemEvents)) : editor.edit(response));
      const edited = edits && { ...event, type: asString(type) ?? "", response: { ...response, ...edits } };
      ready += edited ? latin1(Buffer.from(sseNamed(edited))) : raw;
    }
    yield Buffer.from(ready, "latin1");
  }
}

function parseEvent(raw: string): JsonObject {
  let event: JsonObject | undefined;
  const decoder = sseDecoder((data) => {
    event = parseObject(data);
  });
  decoder.push(Buffer.from(raw, "latin1"));
  decoder.end();
  return event ?? {};
}

/** Some servers do not repeat the output in their last event. */
const withOutput = (response: JsonObject, itemEvents: readonly string[]) =>
  asArray(response.output).length > 0
    ? response
    : { ...response, output: itemEvents.map((raw) => parseEvent(raw).item) };

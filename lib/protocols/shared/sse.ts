import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import { GatewayError } from "../../errors.ts";
import { excessOf } from "../../json/size.ts";
import { type JsonObject, parseObject } from "../../json/value.ts";
import { LIMITS } from "../../limits.ts";
import type { StreamDecoder } from "../protocol.ts";

export const SSE_CONTENT_TYPE = "text/event-stream; charset=utf-8";
export const SSE_COMMENT = ": ping\n\n";

export const sseData = (value: unknown) => `data: ${JSON.stringify(value)}\n\n`;

/** An event whose `event:` line repeats its `type`. */
export const sseNamed = <Event extends { type: string }>(event: Event) => `event: ${event.type}\n${sseData(event)}`;

export const oversizedEvent = () =>
  new GatewayError("too_large", `The provider sent an event of more than ${LIMITS.eventBytes} bytes.`);

/** Calls `onData` with the data of each server-sent event. */
export function sseDecoder(onData: (data: string) => void): StreamDecoder {
  const text = new StringDecoder("utf8");
  let sinceEvent = 0;
  let ended = false;
  const parser = createParser({
    onEvent({ data }) {
      sinceEvent = 0;
      // Some servers leave out the last blank line, but an event that was cut short does not count.
      if (data && (!ended || isComplete(data))) onData(data);
    },
  });
  return {
    push(bytes) {
      sinceEvent += bytes.length;
      parser.feed(text.write(bytes));
      if (sinceEvent > LIMITS.eventBytes) throw oversizedEvent();
    },
    end() {
      ended = true;
      parser.feed(`${text.end()}\n\n`);
    },
  };
}

export const isComplete = (data: string) => data === "[DONE]" || parseObject(data, JSON.parse) !== undefined;

/** The object in an event or a reply. Pass `parseExact` where it can hold a tool's arguments as an object. */
export function providerObject(data: string, parse: (text: string) => unknown = JSON.parse): JsonObject {
  const value = parseObject(data, parse);
  if (!value)
    throw (
      oversizedJson(data) ??
      new GatewayError("upstream_failed", "The provider sent something other than a JSON object.")
    );
  return value;
}

/** The error for a provider's text that was not parsed because it is past a limit. */
export function oversizedJson(text: string): GatewayError | undefined {
  const excess = excessOf(text);
  return excess ? new GatewayError("too_large", `The provider sent JSON that ${excess}.`) : undefined;
}

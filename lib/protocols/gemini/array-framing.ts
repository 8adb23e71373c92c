import { createParser } from "eventsource-parser";
import type { Framing } from "../protocol.ts";

/** Without `alt=sse`, a stream is one JSON array that grows by a chunk at a time. */
export function arrayFraming(): Framing {
  let opened = false;
  let output = "";

  function append(json: string): void {
    if (!json.startsWith("{")) return;
    output += `${opened ? ",\r\n" : "["}${json}`;
    opened = true;
  }

  const parser = createParser({ onEvent: ({ data }) => append(data.trim()) });
  return {
    contentType: "application/json; charset=utf-8",
    push(events) {
      // Every line of an event starts with a field's name, so a brace there opens the bare error that ends a stream.
      const errorAt = events.search(/(?<![^\r\n])\{/);
      output = "";
      parser.feed(errorAt < 0 ? events : events.slice(0, errorAt));
      if (errorAt >= 0) append(events.slice(errorAt).trim());
      // White space keeps the connection alive, as the blank lines would have.
      return output || (events && "\n");
    },
    end: () => (opened ? "]" : "[]"),
  };
}

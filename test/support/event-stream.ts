import { crc32 } from "node:zlib";

export const EVENT_STREAM_CONTENT_TYPE = "application/vnd.amazon.eventstream";

const STRING_HEADER = 7;

function uint(value: number, bytes: number): Buffer {
  const buffer = Buffer.alloc(bytes);
  buffer.writeUIntBE(value, 0, bytes);
  return buffer;
}

const checksummed = (...parts: Buffer[]) => Buffer.concat([...parts, uint(crc32(Buffer.concat(parts)), 4)]);
const sized = (text: string, bytes: number) => [uint(Buffer.byteLength(text), bytes), Buffer.from(text)];

export const prelude = (frameLength: number, headersLength: number) =>
  checksummed(uint(frameLength, 4), uint(headersLength, 4));

/** One frame of an AWS event stream, written without the codec that the gateway reads it with. */
export function frame(headers: Record<string, string>, payload = ""): Buffer {
  const head = Buffer.concat(
    Object.entries(headers).flatMap(([name, value]) => [...sized(name, 1), uint(STRING_HEADER, 1), ...sized(value, 2)]),
  );
  const body = Buffer.from(payload);
  return checksummed(prelude(head.length + body.length + 16, head.length), head, body);
}

const jsonFrame = (kind: string, type: string, payload: unknown) =>
  frame(
    { ":message-type": kind, [`:${kind}-type`]: type, ":content-type": "application/json" },
    JSON.stringify(payload),
  );

export const eventFrame = (type: string, payload: unknown) => jsonFrame("event", type, payload);

export const exceptionFrame = (type: string, payload: unknown) => jsonFrame("exception", type, payload);

export const errorFrame = (code: string, message: string) =>
  frame({ ":message-type": "error", ":error-code": code, ":error-message": message });

/** Takes events as AWS's clients yield them: `{ messageStop: { stopReason: "end_turn" } }`. */
export const eventStream = (events: readonly object[]) =>
  Buffer.concat(events.flatMap((event) => Object.entries(event).map(([type, payload]) => eventFrame(type, payload))));

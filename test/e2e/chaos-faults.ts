import { EVENT_STREAM_CONTENT_TYPE, eventFrame, exceptionFrame } from "../support/event-stream.ts";
import { errorBody, errorEvent } from "../support/wire.ts";

/** A provider's call, able to answer in Bedrock's protocol too, and with the `error` that can follow its 200. */
export function inAnyProtocol(call) {
  const { dialect, stream } = call;
  if (!dialect) return converseCall(call);
  return {
    ...call,
    error: stream ? errorEvent(dialect, "It broke.") : JSON.stringify(errorBody(dialect, 500, "It broke.")),
  };
}

function converseCall(call) {
  const stream = call.path.endsWith("-stream");
  const usage = { inputTokens: 11, outputTokens: 9, totalTokens: 20 };
  const events = (text) => [
    eventFrame("messageStart", { role: "assistant" }),
    ...text
      .split(/(?<= )/)
      .map((word) => eventFrame("contentBlockDelta", { contentBlockIndex: 0, delta: { text: word } })),
    eventFrame("contentBlockStop", { contentBlockIndex: 0 }),
    eventFrame("messageStop", { stopReason: "end_turn" }),
    eventFrame("metadata", { usage }),
  ];
  const whole = (text) => ({
    output: { message: { role: "assistant", content: [{ text }] } },
    stopReason: "end_turn",
    usage,
  });
  const pieces = ({ text }) => (stream ? events(text) : [JSON.stringify(whole(text))]);
  const open = () =>
    call.response.writeHead(200, { "content-type": stream ? EVENT_STREAM_CONTENT_TYPE : "application/json" });
  const failure = { message: "It broke." };
  return {
    ...call,
    stream,
    pieces,
    open,
    reply: (turn) => open().end(bytes(...pieces(turn))),
    fail: (status, message, headers) => call.json({ message }, status, headers),
    error: stream ? exceptionFrame("internalServerException", failure) : JSON.stringify(failure),
  };
}

const bytes = (...pieces) => Buffer.concat(pieces.map((piece) => Buffer.from(piece)));

/** The answer as far as its word "from", or a whole reply cut off there. */
function beforeFrom(call, text) {
  const pieces = call.pieces({ text });
  if (!call.stream) return pieces[0].slice(0, pieces[0].indexOf("from "));
  return bytes(
    ...pieces.slice(
      0,
      pieces.findIndex((piece) => piece.includes("from ")),
    ),
  );
}

const preamble = (call) => beforeFrom(call, "from nobody");
const dropAfter = (call, sent) => call.open().write(sent, () => call.response.destroy());

export const BEFORE_OUTPUT = {
  "rate limit": (call) => call.fail(429, "Slow down.", { "retry-after": "30" }),
  quota: (call) => call.fail(402, "Insufficient balance."),
  "quota in a 400": (call) => call.fail(400, "Your credit balance is too low."),
  credentials: (call) => call.fail(401, "Invalid API key."),
  "missing model": (call) => call.fail(404, "The model does not exist."),
  "forbidden model": (call) => call.fail(403, "You have no access to this model."),
  overload: (call) => call.fail(529, "Overloaded."),
  "server error": (call) => call.fail(500, "It broke."),
  "proxy's page": (call) => call.response.writeHead(502).end("<html>Bad gateway</html>"),
  "dropped connection": (call) => call.response.destroy(),
  "no answer": () => {},
  "silence after the preamble": (call) => call.open().write(preamble(call)),
  "end after the preamble": (call) => call.open().end(preamble(call)),
  "drop after the preamble": (call) => dropAfter(call, preamble(call)),
  "error inside a 200": (call) => call.open().end(bytes(call.stream ? preamble(call) : "", call.error)),
};

export const AFTER_OUTPUT = {
  end: (call, text) => call.open().end(beforeFrom(call, text)),
  "end inside an event": (call, text) => call.open().end(bytes(beforeFrom(call, text), call.error.slice(0, 20))),
  drop: (call, text) => dropAfter(call, beforeFrom(call, text)),
  silence: (call, text) => call.open().write(beforeFrom(call, text)),
  error: (call, text) => call.open().end(bytes(beforeFrom(call, text), call.error)),
};

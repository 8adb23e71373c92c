// Valid replies as values, to be mutated or inflated before they are framed.
import { eventStream } from "../support/event-stream.ts";
import { DIALECTS, errorBody, render } from "../support/wire.ts";

const TURN = {
  reasoning: "Let me think.",
  text: "I will look.",
  calls: [
    { id: "call_a", name: "look", input: { city: "Rome" } },
    { id: "call_b", name: "patch", input: { input: "text" } },
  ],
};

function rendered(dialect, stream, turn = TURN) {
  const body = { model: "model", stream_options: { include_usage: true } };
  return render({ dialect, stream, body }, turn).map((piece) =>
    piece.includes("[DONE]") ? "[DONE]" : JSON.parse(piece.slice(piece.indexOf("{"))),
  );
}

const toolUse = { toolUseId: "tooluse_a", name: "look" };
const thought = { text: "hm", signature: "c2ln" };
const usage = {
  inputTokens: 11,
  cacheReadInputTokens: 40,
  outputTokens: 9,
  cacheDetails: [{ ttl: "1h", inputTokens: 1 }],
};
const delta = (contentBlockIndex, content) => ({ contentBlockDelta: { contentBlockIndex, delta: content } });

/** By protocol. */
export const REPLIES = {
  ...Object.fromEntries(
    DIALECTS.map((dialect) => [dialect, { whole: rendered(dialect, false)[0], events: rendered(dialect, true) }]),
  ),
  "bedrock-converse": {
    whole: {
      output: {
        message: {
          content: [
            { reasoningContent: { reasoningText: thought } },
            { text: "ok" },
            { toolUse: { ...toolUse, input: { a: 1 } } },
          ],
        },
      },
      stopReason: "tool_use",
      usage,
    },
    events: [
      { messageStart: { role: "assistant" } },
      delta(0, { reasoningContent: thought }),
      delta(1, { text: "ok" }),
      { contentBlockStart: { contentBlockIndex: 2, start: { toolUse } } },
      delta(2, { toolUse: { input: '{"a":1}' } }),
      { contentBlockStop: { contentBlockIndex: 2 } },
      { messageStop: { stopReason: "tool_use" } },
      { metadata: { usage } },
    ],
  },
  kiro: {
    whole: {},
    events: [
      { reasoningContentEvent: thought },
      { assistantResponseEvent: { content: "ok" } },
      { citationEvent: { citationLink: "link" } },
      { toolUseEvent: { ...toolUse, input: '{"a":1}' } },
      { toolUseEvent: { ...toolUse, stop: true } },
      { metadataEvent: { tokenUsage: { uncachedInputTokens: 11, outputTokens: 9 } } },
    ],
  },
};

export const FAILURES = [
  ...DIALECTS.map((dialect) => errorBody(dialect, 429, "Try again in 2s.")),
  { type: "response.failed", response: { error: { code: "server_error", message: "It broke." } } },
  { error: { details: [{ reason: "QUOTA", retryDelay: "1s", violations: [{ quotaId: "day" }] }], resets_at: 1 } },
  { detail: [{ loc: ["body", 0], msg: "is wrong" }], promptFeedback: { blockReason: "SAFETY" } },
];

export const isAws = (protocol) => !DIALECTS.includes(protocol);

export function framed(protocol, events) {
  if (isAws(protocol))
    return eventStream(
      events.map((event) => Object.fromEntries(Object.entries(event ?? {}).filter(([type]) => type.length < 999))),
    );
  return Buffer.from(events.map((event) => `data: ${event === "[DONE]" ? event : JSON.stringify(event)}\n\n`).join(""));
}

/** A prompt of `promptOf(serial)` gets a reply with its serial in it, which tells whose reply a client has got. */
export const FIRST_SERIAL = 7_000_000;
export const promptOf = (serial) => `ask${serial}`;
export const serialOf = ({ path, text }) => Number(/(?:ask|resp_)(\d{7})\b/.exec(path + text)?.[1] ?? FIRST_SERIAL);

/** By path, for all but conversations. `said` is also valid base64. */
function otherReplies(serial) {
  const said = `said${serial}A`;
  const vector = [serial, 0.5];
  const counts = { usage: { prompt_tokens: 1, input_tokens: 1, output_tokens: 1, total_tokens: 2 } };
  const media = [
    { text: said },
    { inlineData: { mimeType: "image/png", data: said } },
    { inlineData: { mimeType: "audio/L16;codec=pcm;rate=24000", data: btoa(said) } },
  ];
  const image = { b64_json: said };
  return [
    [/embeddings$/, { data: [{ index: 0, embedding: vector }], ...counts }],
    [/:embedContent$/, { embedding: { values: vector } }],
    [/:batchEmbedContents$/, { embeddings: [{ values: vector }] }],
    [/invoke$/, { embedding: vector, inputTextTokenCount: 1 }],
    [/rerank$/, { results: [{ index: 0, relevance_score: serial }], ...counts }],
    [/tokens$/i, { input_tokens: serial, inputTokens: serial, totalTokens: serial }],
    [/images\//, { type: "image_generation.completed", ...image, data: [image], ...counts }],
    [/audio\/trans/, { type: "transcript.text.done", text: said }],
    [/audio\/speech$/, Buffer.from(`RIFF${said}`)],
    [/(?<!chat\/)completions$/, { choices: [{ index: 0, text: said, finish_reason: "stop" }], ...counts }],
    [/models$/, { data: [{ id: "model", created: 1 }], models: [{ name: "models/model" }] }],
    [/media:generateContent$/, { candidates: [{ content: { parts: media }, finishReason: "STOP" }] }],
    [/^\/search$/, { results: [{ title: "Found", url: "https://example.org/found", content: said }] }],
    [/responses\/compact$/, { id: "resp_1", output: [{ type: "compaction", encrypted_content: said }], ...counts }],
    [/responses\/resp_/, { id: `resp_${serial}`, object: "response", output: [{ text: said }] }],
  ];
}

/** A model that is offered the gateway's search uses it once. One that has other tools calls them. */
function turnFor({ text }, serial) {
  const said = `said${serial} to the end.`;
  if (text.includes("Search for") && !text.includes("example.org/found"))
    return { calls: [{ name: "web_search", input: { query: promptOf(serial) } }] };
  return { ...TURN, text: said, calls: text.includes('"look"') ? TURN.calls : [] };
}

function conversationReplies(call, protocol, serial) {
  const replies = isAws(protocol)
    ? REPLIES[protocol]
    : {
        whole: rendered(protocol, false, turnFor(call, serial))[0],
        events: rendered(protocol, true, turnFor(call, serial)),
      };
  const text = JSON.stringify(replies).replaceAll('"ok"', `"said${serial}"`);
  return JSON.parse(serial === FIRST_SERIAL ? text : text.replace(/"resp_\d+"/g, `"resp_${serial}"`));
}

/** The valid reply to a provider's call: `events` where it streams, and else `whole`. */
export function replyTo(call) {
  const { path, dialect } = call;
  const serial = serialOf(call);
  const protocol = dialect ?? (path.includes("/converse") ? "bedrock-converse" : "openai-chat");
  const known = otherReplies(serial).find(([pattern]) => pattern.test(path))?.[1];
  const other = known ?? (!dialect && !isAws(protocol) && { text: `said${serial}` });
  const { whole, events } = other
    ? { whole: other, events: [other, "[DONE]"] }
    : conversationReplies(call, protocol, serial);
  const streams = call.stream || path.endsWith("-stream") || /"stream"[:\s]+true/.test(call.text);
  return streams ? { protocol, events } : { protocol, whole };
}

/** A reply as it goes on the wire. */
export function encoded({ protocol, whole, events }) {
  if (Buffer.isBuffer(whole)) return { type: "audio/wav", bytes: whole };
  if (!events) return { type: "application/json", bytes: Buffer.from(JSON.stringify(whole)) };
  const type = isAws(protocol) ? "application/vnd.amazon.eventstream" : "text/event-stream";
  return { type, bytes: framed(protocol, events) };
}

export function sendReply(call, reply = replyTo(call)) {
  const { type, bytes } = encoded(reply);
  return call.response.writeHead(200, { "content-type": type }).end(bytes);
}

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

function rendered(dialect, stream) {
  const body = { model: "model", stream_options: { include_usage: true } };
  return render({ dialect, stream, body }, TURN).map((piece) =>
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

const vector = [0.5, 1];
const counts = { usage: { prompt_tokens: 1, input_tokens: 1, output_tokens: 1, total_tokens: 2 } };
const inline = (mimeType) => ({ inlineData: { mimeType, data: "aGVsbG8h" } });
const media = [{ text: "ok" }, inline("image/png"), inline("audio/L16;codec=pcm;rate=24000")];

const OTHER_REPLIES = [
  [/embeddings$/, { data: [{ index: 0, embedding: vector }], ...counts }],
  [/:embedContent$/, { embedding: { values: vector } }],
  [/:batchEmbedContents$/, { embeddings: [{ values: vector }] }],
  [/invoke$/, { embedding: vector, inputTextTokenCount: 1 }],
  [/rerank$/, { results: [{ index: 0, relevance_score: 0.5 }], ...counts }],
  [/tokens$/i, { input_tokens: 9, inputTokens: 9, totalTokens: 9 }],
  [/images\//, { type: "image_generation.completed", data: [{ b64_json: "aGVsbG8=" }], ...counts }],
  [/(?<!chat\/)completions$/, { choices: [{ index: 0, text: "ok", finish_reason: "stop" }], ...counts }],
  [/models$/, { data: [{ id: "model", created: 1 }], models: [{ name: "models/model" }] }],
  [/media:generateContent$/, { candidates: [{ content: { parts: media }, finishReason: "STOP" }] }],
];

/** The valid reply to a provider's call: `events` where it streams, and else `whole`. */
export function replyTo({ path, dialect, stream }) {
  const other = OTHER_REPLIES.find(([pattern]) => pattern.test(path))?.[1];
  const protocol = dialect ?? (path.includes("/converse") ? "bedrock-converse" : "openai-chat");
  const usual = dialect || isAws(protocol) ? REPLIES[protocol] : { whole: { text: "ok" }, events: [{ text: "ok" }] };
  const { whole, events } = other ? { whole: other, events: [other, "[DONE]"] } : usual;
  return stream || path.endsWith("-stream") ? { protocol, events } : { protocol, whole };
}

export function sendReply(call, { protocol, whole, events } = replyTo(call)) {
  if (!events) return call.json(whole);
  const type = isAws(protocol) ? "application/vnd.amazon.eventstream" : "text/event-stream";
  return call.response.writeHead(200, { "content-type": type }).end(framed(protocol, events));
}

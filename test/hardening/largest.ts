// The worst inputs that are just within each limit, as the text of a request and of its provider's replies.
import { generateKeyPairSync } from "node:crypto";
import { LIMITS } from "../../lib/limits.ts";
import { EMBEDDING_LIMITS } from "../../lib/operations/embeddings/adapters/canonical.ts";
import { HISTORY_LIMITS } from "../../lib/store/archive.ts";
import { KEY } from "../support/gateway.ts";
import { providersAt } from "./endpoints.ts";

/** With each setting that costs memory: a budget, which reads the request again, and a history of bodies. */
export function configAt(url) {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const private_key = privateKey.export({ type: "pkcs8", format: "pem" });
  const serviceAccountKey = JSON.stringify({ client_email: "a@example.com", private_key, project_id: "project" });
  const vertex = {
    runtime: "vertex",
    baseUrl: url,
    tokenUrl: `${url}/token`,
    accounts: { main: { serviceAccountKey } },
  };
  return {
    providers: {
      ...providersAt(url),
      vertex,
      edited: { ...providersAt(url).claude, body: { metadata: { user_id: "a" } } },
    },
    keys: { tester: { secret: KEY, passthrough: true, limits: { monthlyBudget: 1e9 } } },
    storage: { historyContent: "all" },
  };
}

export const nested = (depth) => `{"a":${"[".repeat(depth)}${"]".repeat(depth)}}`;
export const list = (entry, count) => `[${`${entry},`.repeat(count - 1)}${entry}]`;
export const numbered = (count, write) => Array.from({ length: count }, (_, index) => write(index)).join();
export const fields = (count) => numbered(count, (n) => `"field${n}":0`);
export const hello = '"messages":[{"role":"user","content":"hello"}]';
export const calling = (...texts) =>
  `"messages":[{"role":"assistant","tool_calls":[${texts.map((text) => `{"function":{"name":"f","arguments":${JSON.stringify(text)}}}`)}]}]`;

/** One character past Latin-1 makes V8 hold a whole text at two bytes each. */
const prose = (bytes) => `€${"word ".repeat((bytes - 2000) / 5)}`;
const base64 = (bytes) => "QUJD".repeat((bytes - 2000) / 4);
/** As many as fit into a request, of something that has this many values and keys. */
const most = (values) => Math.floor((LIMITS.requestValues - 100) / values);
const sse = (json) => `data: ${json}\n\n`;

const CLAUDE = "claude/claude-sonnet-4-5";
const json = (path) => (model, members) => ({ path, body: `{"model":"${model}",${members}}` });
const chat = json("openai/v1/chat/completions");
const responses = json("openai/v1/responses");
const messages = (model, members) => json("anthropic/v1/messages")(model, `"max_tokens":9,${members}`);
const gemini = (model, members, method = "generateContent") => ({
  path: `gemini/v1beta/models/${model}:${method}`,
  body: `{${members}}`,
});
const tool = (name, input) => ({
  path: "mcp/v1",
  body: `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":{${input}}}}`,
});

const saying = (text) => hello.replace("hello", text);
const longest = () => prose(LIMITS.decompressedBytes);
/** At the limits on values and on bytes at once. */
const fullMessages = () =>
  `"messages":${list(`{"role":"user","content":"€${"a".repeat(LIMITS.decompressedBytes / most(5) - 33)}"}`, most(5))}`;

const REQUESTS = {
  "messages at both limits, for Gemini": () => messages("google/gemini-3-pro-preview", fullMessages()),
  "messages at both limits, stored": () => responses(CLAUDE, fullMessages().replace("messages", "input")),
  "messages at both limits, with a provider's own members": () => chat("edited/claude-sonnet-4-5", fullMessages()),
  "tiny blocks": () => gemini("chat/gpt-5", `"contents":{"parts":${list('{"text":"a"}', most(3))}}`),
  "calls without results": () =>
    chat(
      CLAUDE,
      `"messages":[{"role":"assistant","tool_calls":[${numbered(most(7), (n) => `{"id":"c${n}","function":{"name":"f"}}`)}]}]`,
    ),
  "tools with illegal names": () =>
    chat(CLAUDE, `${hello},"tools":[${numbered(most(7), (n) => `{"type":"function","function":{"name":"f ${n}"}}`)}]`),
  "unknown fields": () => chat(CLAUDE, `${hello},${fields(LIMITS.objectKeys - 10)}`),
  "unknown fields, passed through": () => chat("chat/gpt-5", `${hello},${fields(LIMITS.objectKeys - 10)}`),
  "unknown fields of a setting": () => chat(CLAUDE, `${hello},"stream_options":{${fields(LIMITS.objectKeys - 10)}}`),
  "pieces of reasoning, each with a field of its own": () =>
    chat(
      CLAUDE,
      `"messages":[{"role":"assistant","content":"a","reasoning_details":[${numbered(most(3), (n) => `{"field${n}":0}`)}]}]`,
    ),
  "an unknown field's long name": () => chat(CLAUDE, `${hello},"${longest()}":0`),
  "a long integer among many values": () =>
    chat(CLAUDE, `${hello},"seed":12345678901234567890,"x":${list("{}", most(2))}`),
  "a repeated key among many values": () => chat(CLAUDE, `${hello},"x":1,"x":${list('{"a":0}', most(3))}`),
  "a long integer among many values in arguments": () =>
    chat(CLAUDE, calling(`{"id":12345678901234567890,"x":${list("{}", most(2))}}`)),
  "a long run of digits in arguments": () =>
    chat(CLAUDE, calling(`{"a":${"1".repeat(LIMITS.decompressedBytes - 999)}}`)),
  "deep JSON in a field that is only peeked at": () =>
    messages(CLAUDE, `${hello},"metadata":${JSON.stringify({ user_id: nested(LIMITS.decompressedBytes / 2 - 999) })}`),
  "one text": () => chat(CLAUDE, saying(longest())),
  "one text, passed through": () => chat("chat/gpt-5", saying(longest())),
  "one text, signed for Bedrock": () => messages("aws/amazon.nova-pro-v1:0", saying(longest())),
  "one text, through MCP": () => tool("chat", `"model":"${CLAUDE}","prompt":"${longest()}"`),
  "one image": () =>
    chat(
      "google/gemini-3-pro-preview",
      `"messages":[{"role":"user","content":[{"type":"text","text":"€"},{"type":"image_url","image_url":{"url":"data:image/png;base64,${base64(LIMITS.decompressedBytes)}"}}]}]`,
    ),
  "16 choices of one text": () => chat(CLAUDE, `"n":16,${saying(prose(LIMITS.decompressedBytes / 16))}`),
  "16 choices of tiny messages": () =>
    chat(CLAUDE, `"n":16,"messages":${list('{"role":"user","content":"a"}', most(81))}`),
};

const claudeSays = (text, more = "") =>
  `{"stop_reason":"end_turn","content":[{"type":"text","text":"${text}"}]${more}}`;
const chatSays = (text, more = "") => `{"choices":[{"message":{"content":"${text}"},"finish_reason":"stop"}]${more}}`;
const geminiSends = (mimeType, bytes) =>
  `{"candidates":[{"content":{"parts":[{"text":"€"},{"inlineData":{"mimeType":"${mimeType}","data":"${base64(bytes)}"}}]},"finishReason":"STOP"}]}`;
const delta = (text) => sse(`{"choices":[{"delta":{"content":"${text}"}}]}`);
const STOP = sse('{"choices":[{"delta":{},"finish_reason":"stop"}]}') + sse("[DONE]");
const manyValues = () => `,"id":12345678901234567890,"x":${list("{}", LIMITS.replyValues / 2 - 100)}`;
const streamed = `${hello},"stream":true`;
const INPUT = '"input":"hello"';
const PAINTER = "google/gemini-3-pro-image";
const drawn = (bytes) =>
  `{"id":"resp_1","status":"completed","output":[{"id":"ig_1","type":"image_generation_call","revised_prompt":"€","result":"${base64(bytes)}"}]}`;
const longStream = () =>
  delta(`€${"a".repeat(LIMITS.replyCharacters / LIMITS.replyEvents - 1)}`).repeat(LIMITS.replyEvents - 10) + STOP;

const REPLIES = {
  "one text": () => [chat(CLAUDE, hello), claudeSays(prose(LIMITS.replyCharacters))],
  "one text, passed through": () => [chat("chat/gpt-5", hello), chatSays(prose(LIMITS.replyBytes))],
  "one text, stored": () => [responses(CLAUDE, INPUT), claudeSays(prose(LIMITS.replyCharacters))],
  "one text in one event, stored": () => [
    responses("chat/gpt-5", `${INPUT},"stream":true`),
    delta(prose(LIMITS.replyCharacters)) + STOP,
  ],
  "values beside a long integer": () => [chat(CLAUDE, hello), claudeSays("ok", manyValues())],
  "values, passed through": () => [chat("chat/gpt-5", hello), chatSays("ok", manyValues())],
  "blocks of unknown types": () => [
    chat(CLAUDE, hello),
    claudeSays("ok").replace("]", `,${numbered(1e5, (n) => `{"type":"type${n}"}`)}]`),
  ],
  "one image": () => [chat(PAINTER, hello), geminiSends("image/png", LIMITS.replyBytes)],
  "one image, stored": () => [responses(PAINTER, INPUT), geminiSends("image/png", LIMITS.replyBytes)],
  "one image, passed through and stored": () => [responses("responses/gpt-5", INPUT), drawn(LIMITS.replyBytes)],
  "one event": () => [chat(PAINTER, streamed), sse(geminiSends("image/png", LIMITS.eventBytes))],
  "one event, stored": () => [
    responses(PAINTER, `${INPUT},"stream":true`),
    sse(geminiSends("image/png", LIMITS.eventBytes / 2)),
  ],
  "one event, passed through": () => [
    gemini(PAINTER, '"contents":{"parts":{"text":"a"}}', "streamGenerateContent"),
    sse(geminiSends("image/png", LIMITS.eventBytes)),
  ],
  "one event, passed through and stored": () => [
    responses("responses/gpt-5", `${INPUT},"stream":true`),
    sse(`{"type":"response.completed","response":${drawn(LIMITS.eventBytes)}}`),
  ],
  "a long stream, stored": () => [responses("chat/gpt-5", `${INPUT},"stream":true`), longStream()],
  "a stream of 200 MB, passed through": () => [
    chat("chat/gpt-5", streamed),
    delta("a".repeat(1000)).repeat(2e5) + STOP,
  ],
  "16 choices": () => [chat(CLAUDE, `"n":16,${hello}`), claudeSays(prose(LIMITS.replyBytes / 16))],
  "the largest plain request, answered with the largest image": () => [
    chat(PAINTER, saying(prose(LIMITS.requestBytes))),
    geminiSends("image/png", LIMITS.replyBytes),
  ],
  "the largest request, answered with the most values": () => [
    chat(CLAUDE, fullMessages()),
    claudeSays("ok", manyValues()),
  ],
};

const form = (path, model, field, name) => ({
  path: `openai/v1/${path}`,
  type: "multipart/form-data; boundary=b",
  body: [
    `name="model"\r\n\r\n${model}`,
    'name="prompt"\r\n\r\n€',
    `name="${field}"; filename="${name}"\r\n\r\n${base64(LIMITS.decompressedBytes)}`,
  ]
    .map((part) => `--b\r\nContent-Disposition: form-data; ${part}\r\n`)
    .join("")
    .concat("--b--\r\n"),
});
const pictures = (count, bytes = LIMITS.fileBytes) =>
  `{"data":${list(`{"revised_prompt":"€","b64_json":"${base64(bytes / count)}"}`, count)},"usage":{"input_tokens":1}}`;
const draw = json("openai/v1/images/generations");
const speak = (model, more = "") => json("openai/v1/audio/speech")(model, `"input":"a","voice":"alloy"${more}`);
const ranking = (count) => `{"results":[${numbered(count, (n) => `{"index":${n},"relevance_score":${n}}`)}]}`;
const unknown = json("openai/v1/unknown");

const OTHERS = {
  "images, passed through": () => [draw("chat/gpt-image-1", '"prompt":"a","n":10'), pictures(10)],
  "an image as an event, passed through": () => [
    draw("chat/gpt-image-1", '"prompt":"a","stream":true'),
    pictures(1, LIMITS.replyBytes),
  ],
  "an edit, passed through": () => [form("images/edits", "chat/gpt-image-1", "image", "a.png"), pictures(1)],
  "an edit by Gemini": () => [
    form("images/edits", PAINTER, "image", "a.png"),
    geminiSends("image/png", LIMITS.replyBytes),
  ],
  "an image by Gemini as an event": () => [
    draw(PAINTER, '"prompt":"a","stream":true'),
    geminiSends("image/png", LIMITS.replyBytes),
  ],
  "an image through MCP": () => [
    tool("generate_image", '"model":"chat/gpt-image-1","prompt":"a"'),
    pictures(1, LIMITS.replyBytes),
  ],
  "speech as an event, passed through": () => [
    speak("chat/tts-1", ',"stream_format":"sse"'),
    base64(LIMITS.replyBytes),
  ],
  "speech by Gemini as an event": () => [
    speak("google/tts", ',"stream_format":"sse"'),
    geminiSends("audio/L16", LIMITS.replyBytes),
  ],
  "a transcript as events": () => {
    const request = form("audio/transcriptions", "chat/whisper-1", "file", "a.mp3");
    const body = `--b\r\nContent-Disposition: form-data; name="stream"\r\n\r\ntrue\r\n${request.body}`;
    return [{ ...request, body }, `{"text":"${prose(LIMITS.replyCharacters)}"}`];
  },
  "documents, ranked and returned": () => [
    json("openai/v1/rerank")(
      "chat/ranker",
      `"query":"a","return_documents":true,"documents":${list(`{"text":"€${"a".repeat(LIMITS.decompressedBytes / 1e4 - 20)}"}`, 1e4)}`,
    ),
    ranking(1e4),
  ],
  "an unknown endpoint": () => [unknown("chat/gpt-5", fullMessages()), pictures(1).replace("usage", 'error":0,"usage')],
  "an unknown endpoint's text": () => [unknown("chat/gpt-5", hello), chatSays(prose(LIMITS.fileBytes), ',"usage":{}')],
};

const NUMBER_BYTES = Math.floor(EMBEDDING_LIMITS.providerBytes / EMBEDDING_LIMITS.numbers);
/** A line for each number, as OpenAI and Gemini write a vector, and indented as far as the limit on bytes allows. */
const spaced = (size) => list(`\n${"-0.012345679".padStart(NUMBER_BYTES - 2)}`, size);
const packed = (size) => `"${Buffer.from(new Float32Array(size).fill(-0.012345679).buffer).toString("base64")}"`;
const openaiVectors =
  (write) =>
  (size, { input }) => {
    const vector = write(size);
    return `{"data":[${numbered(input.length, (n) => `{"index":${n},"embedding":${vector}}`)}]}`;
  };
const geminiVectors = (size, { requests }) => `{"embeddings":${list(`{"values":${spaced(size)}}`, requests.length)}}`;

const EMBEDDERS = {
  "OpenAI's floats": ["chat/embedder", openaiVectors(spaced)],
  "OpenAI's base64": ["chat/embedder", openaiVectors(packed)],
  Gemini: ["google/gemini-embedding-001", geminiVectors],
  "Vertex AI": [
    "vertex/text-embedding-005",
    (size, { instances }) => `{"predictions":${list(`{"embeddings":{"values":${spaced(size)}}}`, instances.length)}}`,
  ],
  Titan: ["aws/amazon.titan-embed-text-v2", (size) => `{"embedding":${spaced(size)}}`],
  Cohere: ["aws/cohere.embed-v4", (size, { texts }) => `{"embeddings":{"float":${list(spaced(size), texts.length)}}}`],
};
const embed =
  (encoding) =>
  (model, count, text = "a") =>
    json("openai/v1/embeddings")(model, `"encoding_format":"${encoding}","input":${list(`"${text}"`, count)}`);
const EMBEDDING_CLIENTS = {
  floats: embed("float"),
  base64: embed("base64"),
  "Gemini's client": (model, count) =>
    gemini(model, `"requests":${list('{"content":{"parts":[{"text":"a"}]}}', count)}`, "batchEmbedContents"),
};

function embeddings(client, [model, write], count = 2048, size = EMBEDDING_LIMITS.numbers / count, ...rest) {
  return [client(model, count, ...rest), (body) => write(Math.floor(size), JSON.parse(body))];
}

const EMBEDDINGS = {
  ...Object.fromEntries(
    [
      ["OpenAI's floats", "base64"],
      ["OpenAI's base64", "base64"],
      ["OpenAI's base64", "Gemini's client"],
      ["Gemini", "Gemini's client"],
      ["Vertex AI", "base64"],
      ["Titan", "base64"],
      ["Cohere", "floats"],
    ].map(([from, to]) => [`${from} to ${to}`, () => embeddings(EMBEDDING_CLIENTS[to], EMBEDDERS[from])]),
  ),
  "the most inputs, at the largest size": () =>
    embeddings(
      embed("float"),
      EMBEDDERS["OpenAI's floats"],
      1e4,
      undefined,
      `€${"a".repeat(LIMITS.decompressedBytes / 1e4 - 9)}`,
    ),
  "the largest request, in one call": () =>
    embeddings(
      embed("float"),
      EMBEDDERS["OpenAI's floats"],
      2048,
      undefined,
      `€${"a".repeat(LIMITS.decompressedBytes / 2048 - 9)}`,
    ),
  "through MCP": () =>
    embeddings(
      (model, count) => tool("embed", `"model":"${model}","input":${list('"a"', count)}`),
      EMBEDDERS["OpenAI's base64"],
      128,
      4096,
    ),
};

/** Each case gives its request, and the provider's reply unless any will do: as text, or as a function of the call's body. */
export const LARGEST = {
  requests: Object.fromEntries(Object.entries(REQUESTS).map(([name, make]) => [name, () => [make()]])),
  replies: REPLIES,
  "media, rankings and unknown requests": OTHERS,
  embeddings: EMBEDDINGS,
};

/** The turns of a stored conversation that ends at its limits. */
export const storedTurn = (turns, previous) =>
  responses(
    CLAUDE,
    `${previous ? `"previous_response_id":"${previous}",` : ""}"input":${list(
      `{"role":"user","content":"€${"a".repeat(HISTORY_LIMITS.bytes / HISTORY_LIMITS.items - 40)}"}`,
      Math.floor(HISTORY_LIMITS.items / turns) - 10,
    )}`,
  );

// A valid request to every endpoint of every surface, for fuzzing, chaos, the soak and the search for leaks.
// `replies.ts` has the provider's side.
import { COMPUTES } from "../../lib/http/functions.ts";
import { HELLO } from "../support/clients.ts";
import { KEY } from "../support/gateway.ts";
import { DIALECTS } from "../support/wire.ts";
import { CONVERSATIONS, conversationRequest, png } from "./corpus.ts";
import { providersAt } from "./endpoints.ts";

export const EDGES = COMPUTES;
export const ENGINE_KEY = "engine-secret-0123456789";
/** In the prompt of a request that only stores what another needs. A provider should answer it. */
export const SET_UP = "set-up";

const CHAT = "chat/gpt-5";
const RESPONSES = "responses/gpt-5";
const CLAUDE = "claude/claude-sonnet-4-5";
const GEMINI = "google/gemini-3-pro-preview";
const MEDIA = "google/media";
const AWS = "aws/amazon.titan-embed-text-v2";

/** A model of each kind of provider. Between them they serve every endpoint. */
export const MODELS = [CHAT, RESPONSES, CLAUDE, GEMINI, MEDIA, AWS];
const TALKERS = [CHAT, RESPONSES, CLAUDE, GEMINI, AWS];
const EMBEDDERS = [CHAT, GEMINI, AWS];
const ARTISTS = [CHAT, MEDIA];

/** A gateway that serves the whole table from the provider at `url`, which is also its search engine. */
export const configurationAt = (url, settings = {}, accounts = undefined) => ({
  providers: providersAt(url, settings, accounts),
  keys: { tester: { secret: KEY, passthrough: true } },
  search: { engine: "tavily", baseUrl: url, apiKey: ENGINE_KEY },
  routing: { maxCooldown: 0.001 },
});

const [model, prompt] = ["{model}", "{prompt}"];
const saying = (body, text = prompt) => JSON.parse(JSON.stringify(body).replace(/Look\.|Rome|hello/g, text));

const openai = (path, body, form = undefined) => ({ path: `openai/v1/${path}`, body: { model, ...body }, form });
const anthropic = (path, body) => ({ path: `anthropic/v1/${path}`, body: { model, ...body } });
const gemini = (method, body) => ({ path: `gemini/v1beta/models/${model}:${method}`, body });
const rpc = (method, params) => ({ path: "mcp/v1", body: { jsonrpc: "2.0", id: 1, method, params } });
const tool = (name, input) => rpc("tools/call", { name, arguments: input });
const at = (method, path, body = undefined) => ({ method, path, body });
const stored = (method, path, body = undefined) => at(method, `openai/v1/${path}`, body);
const atProvider = (provider, request) => ({ ...request, headers: { "x-dragoman-provider": provider } });

/**
 * `models` serve the request. A sound reply `shows` a text, by default the provider's words. After a provider's
 * fault a reply may still be a 200 if it `admits` the loss. The gateway cannot check an `opaque` reply's content.
 */
const row = (name, request, models = [CHAT], traits = {}) => ({
  name,
  request,
  models,
  shows: "said{serial}",
  ...traits,
});

const NUMBER = { shows: "{serial}" };
const COUNT = { ...NUMBER, admits: /estimated/ };
const OWN_PROMPT = { shows: prompt };
const OPAQUE = { opaque: true };

const SEARCH_TOOLS = {
  "openai-chat": { web_search_options: {} },
  "openai-responses": { tools: [{ type: "web_search" }] },
  anthropic: { tools: [{ type: "web_search_20250305", name: "web_search" }] },
  gemini: { tools: [{ googleSearch: {} }] },
};

const turns = DIALECTS.flatMap((dialect) =>
  [false, true].flatMap((stream) => {
    const name = `${dialect}${stream ? ", streamed" : ""}`;
    const turn = (body) => conversationRequest(dialect, model, body, stream);
    const searching = { ...saying(HELLO[dialect], `Search for ${prompt}`), ...SEARCH_TOOLS[dialect] };
    return [
      row(name, turn(saying(CONVERSATIONS[dialect])), TALKERS),
      row(`${name}, with a search`, turn(searching), [CHAT]),
    ];
  }),
);

const message = { role: "user", content: prompt };
const history = [message, { role: "assistant", content: "Yes." }, { role: "user", content: "Go on." }];
const embedding = { content: { parts: [{ text: prompt }] }, taskType: "CLUSTERING", outputDimensionality: 2 };
const file = (field, name) => ({ field, name });
const transcription = { prompt, language: "en", response_format: "json" };
const conversation = "conversations/{conversation}";

export const ENDPOINT_TABLE = [
  ...turns,
  row("several choices", openai("chat/completions", { messages: [message], n: 2 }), [CLAUDE]),
  row("completions", openai("completions", { prompt: [prompt], stop: ["END"], max_tokens: 9 }), TALKERS),
  row(
    "completions, streamed",
    openai("completions", { prompt, stream: true, stream_options: { include_usage: true } }),
    TALKERS,
  ),

  row(
    "Responses count",
    openai("responses/input_tokens", saying(CONVERSATIONS["openai-responses"])),
    [RESPONSES, CLAUDE],
    COUNT,
  ),
  row(
    "Messages count",
    anthropic("messages/count_tokens", saying(CONVERSATIONS.anthropic)),
    [CLAUDE, GEMINI, AWS],
    COUNT,
  ),
  row(
    "Gemini count",
    gemini("countTokens", { generateContentRequest: saying(CONVERSATIONS.gemini) }),
    [GEMINI, RESPONSES],
    COUNT,
  ),

  row("embeddings", openai("embeddings", { input: [prompt], dimensions: 2 }), EMBEDDERS, NUMBER),
  row("embeddings in base64", openai("embeddings", { input: prompt, encoding_format: "base64" }), EMBEDDERS, {
    shows: "SgAAAD8=",
  }),
  row("embedContent", gemini("embedContent", embedding), EMBEDDERS, NUMBER),
  row("batchEmbedContents", gemini("batchEmbedContents", { requests: [embedding] }), EMBEDDERS, NUMBER),
  row(
    "rerank",
    openai("rerank", { query: prompt, documents: ["one", { text: "two" }], top_n: 1, return_documents: true }),
    [CHAT],
    NUMBER,
  ),

  row("images", openai("images/generations", { prompt, n: 1, size: "1024x1024", output_format: "png" }), ARTISTS),
  row("images, streamed", openai("images/generations", { prompt, stream: true }), ARTISTS),
  row("image edit", openai("images/edits", { prompt, images: [{ image_url: png }] }), ARTISTS),
  row("image edit in a form", openai("images/edits", { prompt, size: "auto" }, file("image[]", "a.png")), ARTISTS),
  row(
    "speech",
    openai("audio/speech", { input: prompt, voice: "alloy", response_format: "wav", speed: 1 }),
    ARTISTS,
    OPAQUE,
  ),
  row("transcription", openai("audio/transcriptions", transcription, file("file", "a.mp3")), ARTISTS),
  row(
    "transcription, streamed",
    openai("audio/transcriptions", { ...transcription, stream: true }, file("file", "a.mp3")),
    ARTISTS,
  ),
  row("translation", openai("audio/translations", { prompt, temperature: 0 }, file("file", "a.wav")), ARTISTS),

  row("stored turn", openai("responses", { input: prompt, store: true }), TALKERS),
  row("next turn", openai("responses", { input: prompt, previous_response_id: "{response}", stream: true }), [
    CHAT,
    RESPONSES,
  ]),
  row("turn of a conversation", openai("responses", { input: prompt, conversation: "{conversation}" }), [
    CHAT,
    RESPONSES,
  ]),
  row("response", stored("GET", "responses/{response}")),
  row(
    "response at its provider",
    stored("GET", "responses/{response}?include[]=reasoning.encrypted_content"),
    [RESPONSES],
    OPAQUE,
  ),
  row("response's input", stored("GET", "responses/{response}/input_items?limit=5&order=asc"), [CHAT], OWN_PROMPT),
  row("response cancelled", stored("POST", "responses/{response}/cancel", {}), [RESPONSES], OPAQUE),
  row("response deleted", stored("DELETE", "responses/{response}"), [CHAT], { shows: '"deleted":true' }),
  row(
    "conversation made",
    stored("POST", "conversations", { items: [message], metadata: { topic: prompt } }),
    [CHAT],
    OWN_PROMPT,
  ),
  row("conversation", stored("GET", conversation), [CHAT], OWN_PROMPT),
  row("conversation changed", stored("POST", conversation, { metadata: { other: prompt } }), [CHAT], OWN_PROMPT),
  row("conversation deleted", stored("DELETE", conversation), [CHAT], { shows: '"deleted":true' }),
  row("items added", stored("POST", `${conversation}/items`, { items: history }), [CHAT], OWN_PROMPT),
  row("items", stored("GET", `${conversation}/items?limit=5&order=desc`), [CHAT], OWN_PROMPT),
  row("item", stored("GET", `${conversation}/items/msg_first`), [CHAT], OWN_PROMPT),
  row("item deleted", stored("DELETE", `${conversation}/items/msg_first`), [CHAT], OWN_PROMPT),

  row("compaction", openai("responses/compact", { input: history }), [CHAT, RESPONSES, CLAUDE, GEMINI], {
    shows: '"type":"compaction"',
  }),
  row(
    "compaction in a turn",
    openai("responses", { input: [...history, { type: "compaction_trigger" }], stream: true }),
    [CHAT, CLAUDE],
    { shows: '"type":"compaction"' },
  ),
  row(
    "Messages compaction",
    anthropic("messages", { max_tokens: 99, messages: history, compaction: { type: "summarize" } }),
    [CHAT, GEMINI],
  ),
  row(
    "standalone search",
    openai("alpha/search", {
      commands: { search_query: [{ q: prompt, recency: 7, domains: ["example.org"] }] },
      settings: { filters: { blocked_domains: ["example.com"] }, search_context_size: "low" },
    }),
    [CHAT],
    { admits: /unavailable|too_many_requests/ },
  ),

  ...["openai/v1/models?limit=5", "anthropic/v1/models?limit=5", "gemini/v1beta/models?pageSize=5"].flatMap((path) => [
    row(path, at("GET", path), [CHAT], { shows: "model" }),
    row(path.replace(/\?.*/, "/ID"), at("GET", path.replace(/\?.*/, "/chat/model")), [CHAT], { shows: "chat/model" }),
  ]),
  row("key", at("GET", "openai/v1/key"), [CHAT], { shows: '"spent"' }),

  row("OpenAI proxy", openai("moderations", { input: [prompt] }), [CHAT], OPAQUE),
  row("OpenAI proxy, streamed", openai("threads/runs", { instructions: prompt, stream: true }), [RESPONSES], OPAQUE),
  row(
    "OpenAI proxy, reading",
    atProvider("responses", at("GET", `openai/v1/files/${prompt}?limit=1`)),
    [RESPONSES],
    OPAQUE,
  ),
  row(
    "Anthropic proxy",
    atProvider("claude", at("POST", "anthropic/v1/messages/batches", { requests: [{ custom_id: prompt }] })),
    [CLAUDE],
    OPAQUE,
  ),
  row("Gemini proxy", gemini("predict", { instances: [{ prompt }] }), [GEMINI], OPAQUE),

  row(
    "MCP greeting",
    rpc("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } }),
    [CHAT],
    { shows: "serverInfo" },
  ),
  row("MCP tools", rpc("tools/list", {}), [CHAT], { shows: "list_models" }),
  row("MCP list_models", tool("list_models", {}), [CHAT], { shows: '"models"' }),
  row("MCP chat", tool("chat", { model, prompt, system: "Be brief.", history: history.slice(0, 2) }), TALKERS),
  row("MCP embed", tool("embed", { model, input: [prompt] }), EMBEDDERS, NUMBER),
  row("MCP rerank", tool("rerank", { model, query: prompt, documents: ["one"] }), [CHAT], NUMBER),
  row("MCP generate_image", tool("generate_image", { model, prompt }), ARTISTS),
];

/** Each row with each of its models. */
export const ROUTES = ENDPOINT_TABLE.flatMap((one) => one.models.map((model) => ({ ...one, model })));

/** The requests that make what a row's `{response}` or `{conversation}` stands for. */
const SET_UPS = {
  response: openai("responses", { input: `${prompt} ${SET_UP}`, store: true }),
  conversation: stored("POST", "conversations", {
    items: [{ ...message, type: "message", id: "msg_first" }],
    metadata: { topic: prompt },
  }),
};

/** Puts `values` in the place of their names in braces. */
export const filled = (template, values) =>
  JSON.parse(JSON.stringify(template).replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole));

/** A route's request. What it refers to is stored first, by `send`, which is given a request for `exchange`. */
export async function requestOf({ request, model }, prompt, send) {
  const values = { model, prompt };
  for (const [name, setUp] of Object.entries(SET_UPS)) {
    if (!JSON.stringify(request).includes(`{${name}}`)) continue;
    const { status, text } = await send(filled(setUp, values));
    if (status !== 200) throw new Error(`Storing a ${name} gave ${status}: ${text}`);
    values[name] = JSON.parse(text).id;
  }
  return filled(request, values);
}

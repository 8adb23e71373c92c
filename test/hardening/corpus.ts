// Valid requests that use as much of each protocol as they can, to be mutated or inflated.
import { wrap } from "../../lib/conversion/reasoning/wrapper.ts";

export function conversationRequest(dialect, model, body, stream) {
  if (dialect === "gemini")
    return {
      path: `gemini/v1beta/models/${model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
      body,
    };
  const path = {
    "openai-chat": "openai/v1/chat/completions",
    "openai-responses": "openai/v1/responses",
    anthropic: "anthropic/v1/messages",
  }[dialect];
  return { path, body: { model, stream, ...body } };
}

export const ISSUER = { provider: "p", account: "a", protocol: "anthropic", model: "claude-sonnet-4-5" };

const wrapper = wrap({
  issuer: ISSUER,
  reasoning: [{ text: "hm", offset: 1, state: { token: "c2ln", details: { kind: "x" } } }],
  call: { id: "call_0", state: { token: "c2ln" } },
});
const data = "aGVsbG8=";
export const png = `data:image/png;base64,${data}`;
const pdf = `data:application/pdf;base64,${data}`;
const cache_control = { type: "ephemeral", ttl: "1h" };
const schema = {
  type: "object",
  properties: {
    city: { type: ["string", "null"], enum: ["Rome"], format: "uri", nullable: true, description: "Where" },
    days: { type: "array", items: { $ref: "#/$defs/day" }, minItems: 2 },
  },
  required: ["city"],
  propertyOrdering: ["days"],
  $defs: { day: { oneOf: [{ const: 1 }, { allOf: [{ type: "object", properties: { at: { type: "integer" } } }] }] } },
};
const composed = {
  anyOf: [{ $ref: "#/$defs/one" }, { properties: { b: {} }, required: ["b"] }],
  $defs: { one: schema },
};
const sampling = { temperature: 0.5, top_p: 0.9 };

const chat = {
  messages: [
    { role: "system", content: [{ type: "text", text: "Be brief.", cache_control }] },
    {
      role: "user",
      name: "ann",
      content: [
        { type: "text", text: "Look." },
        { type: "image_url", image_url: { url: png, detail: "low" } },
      ],
    },
    {
      role: "assistant",
      content: "Looking.",
      reasoning_content: "hm",
      reasoning_details: [{ type: "reasoning.text", text: "hm", signature: "c2ln", index: 0 }],
      tool_calls: [
        { id: "call_dgmrAAAAbbbbbbbbYQ", type: "function", function: { name: "look", arguments: '{"city":"Rome"}' } },
        { id: "call_2", type: "custom", custom: { name: "patch", input: "text" } },
      ],
    },
    { role: "tool", tool_call_id: "call_dgmrAAAAbbbbbbbbYQ", content: [{ type: "text", text: "Sunny." }] },
    { role: "developer", content: "Go on." },
    { role: "assistant", refusal: "No.", function_call: { name: "look", arguments: "{}" } },
    { role: "function", name: "look", content: "Rain." },
    { role: "user", content: [{ type: "file", file: { file_data: pdf, filename: "a.pdf" } }] },
  ],
  tools: [
    { type: "function", function: { name: "look", description: "Looks.", parameters: schema, strict: true } },
    { type: "function", function: { name: "odd name", parameters: composed } },
    {
      type: "custom",
      custom: { name: "patch", format: { type: "grammar", grammar: { syntax: "lark", definition: "x" } } },
    },
  ],
  tool_choice: {
    type: "allowed_tools",
    allowed_tools: { mode: "auto", tools: [{ type: "function", function: { name: "look" } }] },
  },
  response_format: { type: "json_schema", json_schema: { name: "out", schema, strict: true } },
  stream_options: { include_usage: false },
  reasoning_effort: "high",
  max_completion_tokens: 4000,
  parallel_tool_calls: false,
  stop: ["END"],
  modalities: ["text"],
  seed: 7,
  user: "ann",
  ...sampling,
};

const responses = {
  instructions: "Be brief.",
  input: [
    { role: "developer", content: "Go on." },
    {
      type: "message",
      role: "user",
      content: [
        { type: "input_text", text: "Look." },
        { type: "input_file", file_data: pdf, filename: "a.pdf" },
      ],
    },
    { type: "reasoning", id: "rs_1", summary: [{ type: "summary_text", text: "hm" }], encrypted_content: wrapper },
    { role: "assistant", phase: "commentary", content: [{ type: "output_text", text: "Looking.", annotations: [] }] },
    { type: "function_call", call_id: "call_1", name: "look", namespace: "web", arguments: '{"city":"Rome"}' },
    { type: "custom_tool_call", call_id: "call_2", name: "patch", input: "text" },
    { type: "function_call_output", call_id: "call_1", output: [{ type: "input_image", image_url: png }] },
    { type: "custom_tool_call_output", call_id: "call_2", output: "Done." },
    { type: "web_search_call", id: "ws_1", action: { query: "Rome" } },
    { type: "tool_search_call", call_id: "call_3", execution: "client", arguments: { query: "more" } },
    { type: "tool_search_output", call_id: "call_3", tools: [{ type: "function", name: "found" }] },
    { type: "configuration_update", reasoning: { effort: "low" } },
  ],
  tools: [
    {
      type: "namespace",
      name: "web",
      description: "The web.",
      tools: [{ type: "function", name: "look", parameters: schema, strict: true }],
    },
    { type: "function", name: "odd name", parameters: composed },
    { type: "custom", name: "patch", format: { type: "grammar", syntax: "lark", definition: "x" } },
    { type: "web_search" },
  ],
  tool_choice: { type: "allowed_tools", mode: "auto", tools: [{ type: "function", name: "look", namespace: "web" }] },
  text: { format: { type: "json_schema", name: "out", schema }, verbosity: "low" },
  reasoning: { effort: "high", summary: "auto" },
  include: ["reasoning.encrypted_content"],
  max_output_tokens: 4000,
  prompt_cache_key: "session",
  store: false,
  ...sampling,
};

const image = { type: "image", source: { type: "base64", media_type: "image/png", data } };
const anthropic = {
  system: [{ type: "text", text: "Be brief.", cache_control }],
  messages: [
    {
      role: "user",
      content: [
        { type: "document", title: "Notes", source: { type: "content", content: [{ type: "text", text: "A note." }] } },
        { type: "search_result", source: "web", title: "Rome", content: [{ type: "text", text: "Warm." }] },
      ],
    },
    {
      role: "assistant",
      content: [
        { type: "thinking", thinking: "hm", signature: wrapper },
        { type: "redacted_thinking", data },
        { type: "text", text: "Looking." },
        { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "Rome" } },
        { type: "tool_use", id: "toolu_1", name: "look", input: { city: "Rome" } },
      ],
    },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "toolu_1", is_error: true, content: [image] }] },
    { role: "system", content: "Go on." },
    { role: "user", content: "Well?" },
  ],
  tools: [
    { name: "look", description: "Looks.", input_schema: schema, strict: true, cache_control },
    { name: "odd name", input_schema: composed, defer_loading: true },
    { type: "web_search_20250305", name: "web_search" },
  ],
  tool_choice: { type: "tool", name: "look", disable_parallel_tool_use: true },
  thinking: { type: "enabled", budget_tokens: 2000 },
  output_config: { effort: "high", format: { type: "json_schema", schema } },
  metadata: { user_id: '{"session_id":"s"}' },
  stop_sequences: ["END"],
  max_tokens: 4000,
  top_k: 5,
  ...sampling,
};

const inlineData = { mimeType: "image/png", data };
const gemini = {
  system_instruction: { parts: [{ text: "Be brief." }] },
  contents: [
    { role: "user", parts: [{ text: "Look." }, { inlineData }] },
    {
      role: "model",
      parts: [
        { text: "hm", thought: true },
        { text: "Looking.", thoughtSignature: "c2ln" },
        { executableCode: { language: "PYTHON", code: "1" } },
        { functionCall: { id: "call_1", name: "look", args: { city: "Rome" } }, thoughtSignature: wrapper },
      ],
    },
    {
      role: "user",
      parts: [{ functionResponse: { name: "look", response: { output: "Sunny." }, parts: [{ inlineData }] } }],
    },
  ],
  tools: [
    {
      functionDeclarations: [
        { name: "look", description: "Looks.", parameters: schema },
        { name: "odd name", parametersJsonSchema: composed },
      ],
    },
    { googleSearch: {} },
  ],
  toolConfig: { functionCallingConfig: { mode: "ANY", allowedFunctionNames: ["look"] } },
  safetySettings: [{ category: "HARM_CATEGORY_HARASSMENT", threshold: "OFF" }],
  generationConfig: {
    maxOutputTokens: 4000,
    temperature: 0.5,
    stopSequences: ["END"],
    responseMimeType: "application/json",
    responseSchema: schema,
    thinkingConfig: { includeThoughts: true, thinkingBudget: 2000 },
  },
};

export const CONVERSATIONS = { "openai-chat": chat, "openai-responses": responses, anthropic, gemini };

import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { KEY } from "./gateway.ts";

export const openaiClient = ({ url }, apiKey = KEY) =>
  new OpenAI({ baseURL: `${url}/openai/v1`, apiKey, maxRetries: 0, logLevel: "off" });

export const anthropicClient = ({ url }, apiKey = KEY) =>
  new Anthropic({ baseURL: `${url}/anthropic`, apiKey, authToken: null, maxRetries: 0, logLevel: "off" });

export const geminiClient = ({ url }, apiKey = KEY) =>
  new GoogleGenAI({
    apiKey,
    vertexai: false,
    httpOptions: { baseUrl: `${url}/gemini`, retryOptions: { attempts: 1 } },
  });

/** The smallest request of each protocol. */
export const HELLO = {
  "openai-chat": { messages: [{ role: "user", content: "hello" }] },
  "openai-responses": { input: "hello" },
  anthropic: { max_tokens: 50, messages: [{ role: "user", content: "hello" }] },
  gemini: { contents: [{ role: "user", parts: [{ text: "hello" }] }] },
};

/** Posts without an SDK. A `body` that is text goes as it is. */
export function post(
  gateway,
  dialect,
  model,
  { body = HELLO[dialect], stream = false, key = KEY, headers = {}, signal } = {},
) {
  const path = {
    "openai-chat": "openai/v1/chat/completions",
    "openai-responses": "openai/v1/responses",
    anthropic: "anthropic/v1/messages",
    gemini: `gemini/v1beta/models/${model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
  }[dialect];
  const fields = dialect === "gemini" ? {} : { model, stream };
  return fetch(`${gateway.url}/${path}`, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${key}`, ...headers },
    body: typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify({ ...fields, ...body }),
    signal,
  });
}

/**
 * An application on the official SDK, which keeps its history as ordinary code does. Options are
 * `{ model, stream, think, key, tools: [{ name, schema }] }`, and a turn is `{ text, calls: [{ id, name, input }] }`.
 */
export function application(dialect, gateway, options) {
  const history = [];
  const app = APPLICATIONS[dialect];
  const send = (entries, overrides) => {
    history.push(...entries);
    return app.send(gateway, history, { tools: [], ...options, ...overrides });
  };
  return {
    history,
    say: (text, overrides = {}) =>
      send([dialect === "gemini" ? { role: "user", parts: [{ text }] } : { role: "user", content: text }], overrides),
    /** Answers each of a turn's calls with `result of NAME`. */
    answer: ({ calls }, overrides = {}) =>
      send(app.results(calls.map((call) => ({ ...call, output: `result of ${call.name}` }))), overrides),
  };
}

const listed = (tools, wire) => (tools.length > 0 ? tools.map(wire) : undefined);
const joined = (parts) => parts.map((part) => (part.thought ? "" : (part.text ?? ""))).join("");

const APPLICATIONS = {
  "openai-chat": {
    results: (calls) => calls.map(({ id, output }) => ({ role: "tool", tool_call_id: id, content: output })),
    async send(gateway, messages, { model, stream, think, key, tools }) {
      const api = openaiClient(gateway, key).chat.completions;
      const declared = listed(tools, ({ name, schema }) => ({
        type: "function",
        function: { name, parameters: schema },
      }));
      const body = { model, messages, tools: declared, reasoning_effort: think ? "high" : undefined };
      const { content, tool_calls } = (await (stream ? api.stream(body).finalChatCompletion() : api.create(body)))
        .choices[0].message;
      const calls = (tool_calls ?? []).map(({ id, function: { name, arguments: json } }) => ({ id, name, json }));
      const kept = listed(calls, ({ id, name, json }) => ({
        id,
        type: "function",
        function: { name, arguments: json },
      }));
      messages.push({ role: "assistant", content, tool_calls: kept });
      return { text: content ?? "", calls: calls.map(({ json, ...call }) => ({ ...call, input: JSON.parse(json) })) };
    },
  },
  "openai-responses": {
    results: (calls) => calls.map(({ id, output }) => ({ type: "function_call_output", call_id: id, output })),
    async send(gateway, input, { model, stream, think, key, tools }) {
      const api = openaiClient(gateway, key).responses;
      const declared = listed(tools, ({ name, schema }) => ({
        type: "function",
        name,
        parameters: schema,
        strict: false,
      }));
      const body = {
        model,
        input,
        store: false,
        tools: declared,
        reasoning: think ? { effort: "high", summary: "auto" } : undefined,
      };
      const { output, error } = await (stream ? api.stream(body).finalResponse() : api.create(body));
      if (error) throw new Error(error.message);
      input.push(...output);
      const calls = output.filter(({ type }) => type === "function_call");
      return {
        text: joined(output.flatMap((item) => (item.type === "message" ? item.content : []))),
        calls: calls.map((call) => ({ id: call.call_id, name: call.name, input: JSON.parse(call.arguments) })),
      };
    },
  },
  anthropic: {
    results: (calls) => [
      {
        role: "user",
        content: calls.map(({ id, output }) => ({ type: "tool_result", tool_use_id: id, content: output })),
      },
    ],
    async send(gateway, messages, { model, stream, think, key, tools }) {
      const api = anthropicClient(gateway, key).messages;
      const declared = listed(tools, ({ name, schema }) => ({ name, input_schema: schema }));
      const body = {
        model,
        messages,
        max_tokens: 4000,
        tools: declared,
        thinking: think ? { type: "enabled", budget_tokens: 2000 } : undefined,
      };
      const { content } = await (stream ? api.stream(body).finalMessage() : api.create(body));
      messages.push({ role: "assistant", content });
      return {
        text: joined(content),
        calls: content.filter(({ type }) => type === "tool_use").map(({ id, name, input }) => ({ id, name, input })),
      };
    },
  },
  gemini: {
    results: (calls) => [
      {
        role: "user",
        parts: calls.map(({ id, name, output }) => ({ functionResponse: { id, name, response: { output } } })),
      },
    ],
    async send(gateway, contents, { model, stream, think, key, tools }) {
      const api = geminiClient(gateway, key).models;
      const functionDeclarations = listed(tools, ({ name, schema }) => ({ name, parametersJsonSchema: schema }));
      const thinkingConfig = think ? { includeThoughts: true, thinkingBudget: 2000 } : undefined;
      const body = {
        model,
        contents,
        config: { tools: functionDeclarations && [{ functionDeclarations }], thinkingConfig },
      };
      const chunks = stream
        ? await Array.fromAsync(await api.generateContentStream(body))
        : [await api.generateContent(body)];
      const parts = chunks.flatMap((chunk) => chunk.candidates?.[0]?.content?.parts ?? []);
      contents.push({ role: "model", parts });
      const calls = parts.flatMap((part) => part.functionCall ?? []);
      return { text: joined(parts), calls: calls.map(({ id, name, args }) => ({ id, name, input: args })) };
    },
  },
};

import { isDeepStrictEqual } from "node:util";
import { streamedText } from "../dialects.ts";
import { times } from "../workloads.ts";
import { answer, json, modelAt } from "./protocols.ts";

const usage = { prompt_tokens: 51, total_tokens: 51 };
const base64 = (vector) => Buffer.from(Float32Array.from(vector).buffer).toString("base64");

const openaiVectors = (encoding_format, encode) => ({
  call: (model, input) => ({ path: "/openai/v1/embeddings", body: { model, input, encoding_format } }),
  holds: ({ data }, vectors) =>
    isDeepStrictEqual(
      data.map(({ embedding }) => embedding),
      vectors.map(encode),
    ),
  model: "chat/text-embedding-3-small",
  path: "/embeddings",
  reply: (vectors) => ({
    object: "list",
    data: vectors.map((vector, index) => ({ object: "embedding", index, embedding: encode(vector) })),
    model: "text-embedding-3-small",
    usage,
  }),
});

/** Each form of embeddings, as a client asks for it and as a provider gives it. */
const VECTORS = {
  floats: openaiVectors("float", (vector) => vector),
  base64: openaiVectors("base64", base64),
  gemini: {
    call: (model, texts) => ({
      path: `/gemini/v1beta/models/${model}:batchEmbedContents`,
      body: { requests: texts.map((text) => ({ model: `models/${model}`, content: { parts: [{ text }] } })) },
    }),
    holds: ({ embeddings }, vectors) =>
      isDeepStrictEqual(
        embeddings.map(({ values }) => base64(values)),
        vectors.map(base64),
      ),
    model: "gemini/gemini-embedding-001",
    path: ":batchEmbedContents",
    reply: (vectors) => ({ embeddings: vectors.map((values) => ({ values })) }),
  },
};

const embeddings = (client, provider) => ({
  title: `Embeddings, ${client} to ${provider}`,
  sizes: { small: 1, large: 100 },
  make({ passages, below }, count) {
    const { marks, texts } = passages(count, 150);
    const vectors = times(count, () => times(1536, () => (below(2e8) - 1e8) / 1e9));
    const { model, path, reply } = VECTORS[provider];
    return {
      ...VECTORS[client].call(model, texts),
      script: [{ path, needs: marks, ...json(reply(vectors)) }],
      check: (text) => VECTORS[client].holds(JSON.parse(text), vectors),
    };
  },
});

const rerank = {
  title: "Rerank",
  sizes: { small: 5, large: 1000 },
  make({ passages, text }, count) {
    const { marks, texts: documents } = passages(count, 100);
    const results = times(count, (rank) => ({ index: count - 1 - rank, relevance_score: 1 / (rank + 2) }));
    return {
      path: "/openai/v1/rerank",
      body: { model: "chat/rerank-v3.5", query: text(10), documents },
      script: [{ path: "/rerank", needs: marks, ...json({ results, usage }) }],
      check: (reply) => isDeepStrictEqual(JSON.parse(reply).results, results),
    };
  },
};

const PROMPTS = { small: { asked: 40, words: 40 }, large: { asked: 50_000, words: 1500 } };
const completion = { textOf: ({ choices }) => choices[0]?.text ?? "" };

function completed(text, stream) {
  const reply = (piece, finish_reason) => ({
    id: "cmpl-bench",
    object: "text_completion",
    model: "gpt-4.1",
    choices: [{ index: 0, text: piece, finish_reason }],
  });
  const ending = (piece) => ({ ...reply(piece, "stop"), usage: { ...usage, completion_tokens: 9, total_tokens: 60 } });
  if (!stream) return json(ending(text));
  const events = [...text.match(/\S+\s*|\s+/g).map((word) => reply(word, null)), ending("")];
  const body = `${events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("")}data: [DONE]\n\n`;
  return { type: "text/event-stream", body };
}

const completions = (provider, stream) => ({
  title: `Completions to ${provider}, ${stream ? "streamed" : "whole"}`,
  sizes: PROMPTS,
  make(inputs, { asked, words }) {
    const [mark, text] = [inputs.mark(), inputs.text(words)];
    const own = { path: "/v1/completions", needs: [mark], ...completed(text, stream) };
    return {
      path: "/openai/v1/completions",
      body: { model: modelAt(provider), prompt: `${inputs.text(asked)} ${mark}`, max_tokens: 4000, stream },
      script: [provider === "chat" ? own : answer(provider, [mark], { text }, stream)],
      check: (reply) => text === (stream ? streamedText(reply, completion) : completion.textOf(JSON.parse(reply))),
    };
  },
});

const IDS = times(100, (at) => `model-${at}`);

/** Every provider gets the same list, in all their formats at once. */
const LISTING = json({
  data: IDS.map((id) => ({ id, object: "model", created: 1, owned_by: "bench" })),
  models: IDS.map((id) => ({ name: `models/${id}`, supportedGenerationMethods: ["generateContent"] })),
});

const models = {
  title: "Models",
  sizes: {
    small: ["models/chat/model-7", ({ id }) => id === "chat/model-7"],
    large: ["models", ({ data }) => data.filter(({ id }) => id.includes("/model-")).length === 4 * IDS.length],
  },
  make: (_, [path, holds]) => ({
    method: "GET",
    path: `/openai/v1/${path}`,
    script: [{ path: "/models", needs: [], ...LISTING }],
    check: (reply) => holds(JSON.parse(reply)),
  }),
};

function mcp(method, params) {
  const headers = { accept: "application/json, text/event-stream", "mcp-protocol-version": "2025-11-25" };
  return { path: "/mcp/v1", headers, body: { jsonrpc: "2.0", id: 1, method, params } };
}

const resultOf = (reply) => JSON.parse(/^(?:data: )?(\{.*)$/m.exec(reply)[1]).result;

const mcpTools = {
  title: "MCP, list of tools",
  make: () => ({
    ...mcp("tools/list", {}),
    check: (reply) => resultOf(reply).tools.some(({ name }) => name === "chat"),
  }),
};

const mcpChat = {
  title: "MCP, chat",
  sizes: PROMPTS,
  make(inputs, { asked, words }) {
    const [mark, text] = [inputs.mark(), inputs.text(words)];
    const given = { model: modelAt("chat"), prompt: `${inputs.text(asked)} ${mark}` };
    return {
      ...mcp("tools/call", { name: "chat", arguments: given }),
      script: [answer("chat", [mark], { text })],
      check: (reply) => resultOf(reply).content[0].text === text,
    };
  },
};

export const TEXT = [
  embeddings("floats", "floats"),
  embeddings("base64", "base64"),
  embeddings("base64", "gemini"),
  embeddings("gemini", "gemini"),
  embeddings("gemini", "base64"),
  rerank,
  ...["chat", "messages"].flatMap((provider) => [completions(provider, false), completions(provider, true)]),
  models,
  mcpTools,
  mcpChat,
];

import {
  type CallToolResult,
  type ContentBlock,
  fromJsonSchema,
  type JsonSchemaType,
  type StandardSchemaWithJSON,
  type ToolAnnotations,
} from "@modelcontextprotocol/server";
import { GatewayError } from "../../errors.ts";
import { asArray, asNumber, asObject, asString, type JsonObject } from "../../json/value.ts";
import { traitsOf } from "../../models/families.ts";
import type { OpenaiApi } from "./openai-api.ts";

export interface McpTool {
  readonly name: string;
  readonly definition: {
    readonly description: string;
    readonly inputSchema: StandardSchemaWithJSON<JsonObject>;
    readonly annotations: ToolAnnotations;
  };
  /** `input` has passed the schema. */
  run(input: JsonObject, api: OpenaiApi): Promise<CallToolResult>;
}

type Properties = Record<string, JsonSchemaType>;

function define(description: string, required: Properties, optional: Properties = {}): McpTool["definition"] {
  const schema: JsonSchemaType = {
    type: "object",
    properties: { ...required, ...optional },
    required: Object.keys(required),
    additionalProperties: false,
  };
  // Clients run read-only tools without asking, and a tool that calls a model spends money.
  const annotations = "model" in required ? { destructiveHint: false } : { readOnlyHint: true };
  return { description, inputSchema: fromJsonSchema<JsonObject>(schema), annotations };
}

const string = (description: string): JsonSchemaType => ({ type: "string", minLength: 1, description });
const strings = (description: string): JsonSchemaType => ({
  type: "array",
  items: { type: "string" },
  minItems: 1,
  description,
});
const count = (description: string): JsonSchemaType => ({ type: "integer", minimum: 1, description });
const model = string("A name from list_models, or provider/model.");

const text = (text: string): ContentBlock => ({ type: "text", text });
/** Clients that cannot read structured content get the same as text. */
const structured = (value: JsonObject): CallToolResult => ({
  content: [text(JSON.stringify(value))],
  structuredContent: value,
});

const chat: McpTool = {
  name: "chat",
  definition: define(
    "Asks a language model and returns its answer. It remembers nothing: pass earlier turns as history.",
    { model, prompt: string("The user's message.") },
    {
      system: string("Instructions for the model."),
      history: {
        type: "array",
        description: "The turns before the prompt, oldest first.",
        items: {
          type: "object",
          properties: { role: { type: "string", enum: ["user", "assistant"] }, content: { type: "string" } },
          required: ["role", "content"],
          additionalProperties: false,
        },
      },
      max_tokens: count("The most tokens to generate, reasoning included."),
      temperature: { type: "number", minimum: 0, maximum: 2 },
      reasoning_effort: string("How hard a reasoning model thinks, such as low, medium or high."),
    },
  ),
  async run({ prompt, system, history, max_tokens, ...settings }, api) {
    const instructions = system ? [{ role: "system", content: system }] : [];
    const messages = [...instructions, ...asArray(history), { role: "user", content: prompt }];
    // OpenAI's models refuse one name for the limit, and other vendors ignore the other.
    const cap = traitsOf(String(settings.model)).outputCapField;
    return chatResult(await api("chat/completions", { ...settings, messages, [cap]: max_tokens }));
  },
};

function chatResult({ choices, citations }: JsonObject): CallToolResult {
  const { message, finish_reason } = asObject(asArray(choices)[0]);
  const { content, refusal, annotations, images } = asObject(message);
  // Mistral's reasoning models answer in parts.
  const parts = asArray(content).map((part) => asString(asObject(part).text) ?? "");
  const answer = asString(content) ?? parts.join("");
  const pictures = asArray(images).flatMap((image) => asString(asObject(asObject(image).image_url).url) ?? []);
  const said = [...(answer ? [text(answer), ...sources(citations, annotations)] : []), ...pictures.map(imageAt)];
  if (refusal || finish_reason === "content_filter") {
    return {
      isError: true,
      content: [...said, text(`The model declined to answer. ${asString(refusal) ?? ""}`.trim())],
    };
  }
  if (finish_reason === "length") {
    return { isError: said.length === 0, content: [...said, text("[The answer was cut off at the token limit.]")] };
  }
  return said.length > 0 ? { content: said } : { isError: true, content: [text("The model gave an empty answer.")] };
}

/** Perplexity's answers refer to its `citations` by their place in the list. */
function sources(citations: unknown, annotations: unknown): ContentBlock[] {
  const annotated = new Set(asArray(annotations).map((one) => asObject(asObject(one).url_citation).url));
  const urls = (Array.isArray(citations) ? citations : [...annotated]).flatMap((url) => asString(url) ?? []);
  return urls.length > 0 ? [text(["Sources:", ...urls.map((url, at) => `[${at + 1}] ${url}`)].join("\n"))] : [];
}

function imageAt(url: string): ContentBlock {
  const [head, mimeType] = /^data:([^;,]+);base64,/.exec(url) ?? [];
  return head && mimeType ? { type: "image", data: url.slice(head.length), mimeType } : text(url);
}

const listModels: McpTool = {
  name: "list_models",
  definition: define("Lists the models that this key may use.", {}),
  run: async (_input, api) =>
    structured({ models: asArray((await api("models")).data).map((one) => asObject(one).id) }),
};

const embed: McpTool = {
  name: "embed",
  definition: define(
    "Turns texts into embedding vectors, one for each text, in order.",
    // A result holds each vector twice.
    { model, input: { ...strings("The texts."), maxItems: 128 } },
    { dimensions: count("The length of each vector, where the model lets it be chosen.") },
  ),
  async run(input, api) {
    const rows = asArray((await api("embeddings", input)).data).map(asObject);
    const ordered = rows.toSorted((a, b) => (asNumber(a.index) ?? 0) - (asNumber(b.index) ?? 0));
    return structured({ embeddings: ordered.map(({ embedding }) => embedding) });
  },
};

const rerank: McpTool = {
  name: "rerank",
  definition: define(
    "Ranks documents by relevance to a query, best first. Each result has a document's index, from 0, and its score.",
    { model, query: string("What to look for."), documents: strings("The texts to rank.") },
    { top_n: count("How many results to return.") },
  ),
  async run(input, api) {
    const results = asArray((await api("rerank", input)).results).map(asObject);
    return structured({ results: results.map(({ index, relevance_score }) => ({ index, relevance_score })) });
  },
};

const generateImage: McpTool = {
  name: "generate_image",
  definition: define(
    "Makes an image from a description.",
    { model, prompt: string("What to draw.") },
    { size: string("WIDTHxHEIGHT, such as 1024x1024."), quality: string("Such as low, medium or high.") },
  ),
  run: async (input, api) => ({
    content: asArray((await api("images/generations", input)).data)
      .map(asObject)
      .map(imageBlock),
  }),
};

/** How each format begins in base64. MCP needs an image's type, which many providers do not state. */
const IMAGE_TYPES = [
  ["/9j/", "image/jpeg"],
  ["UklGR", "image/webp"],
  ["R0lGOD", "image/gif"],
] as const;

function imageBlock({ b64_json, url }: JsonObject): ContentBlock {
  const [data, link] = [asString(b64_json), asString(url)];
  if (data)
    return { type: "image", data, mimeType: IMAGE_TYPES.find(([start]) => data.startsWith(start))?.[1] ?? "image/png" };
  if (link) return text(link);
  throw new GatewayError("upstream_failed", "The provider's reply holds no image.");
}

export const TOOLS: readonly McpTool[] = [chat, listModels, embed, rerank, generateImage];

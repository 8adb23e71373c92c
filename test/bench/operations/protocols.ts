// How each protocol's client asks and reads, and how each protocol's provider answers.
import { EVENT_STREAM_CONTENT_TYPE, eventStream } from "../../support/event-stream.ts";
import { render } from "../../support/wire.ts";
import { DIALECTS, streamedText } from "../dialects.ts";

const { chat, messages } = DIALECTS;
const joined = (parts) => parts.map(({ text = "" }) => text).join("");
const geminiText = ({ candidates }) => joined(candidates?.[0].content?.parts ?? []);

export const CLIENTS = {
  chat: {
    ...chat,
    call: (model, stream, conversation) => {
      const { stream_options, ...fields } = chat.request(conversation);
      const body = { model, stream, ...fields, ...(stream && { stream_options }) };
      return { path: "/openai/v1/chat/completions", body };
    },
    wholeText: ({ choices }) => choices[0].message.content,
  },
  responses: {
    call: (model, stream, { system, tools, question, steps }) => ({
      path: "/openai/v1/responses",
      body: {
        model,
        stream,
        store: false,
        instructions: system,
        tools: tools?.map(({ schema, ...tool }) => ({ type: "function", ...tool, parameters: schema, strict: false })),
        input: [
          { role: "user", content: question },
          ...steps.flatMap(({ id, said, name, input, result }) => [
            { role: "assistant", content: said },
            { type: "function_call", call_id: id, name, arguments: JSON.stringify(input) },
            { type: "function_call_output", call_id: id, output: result },
          ]),
        ],
      },
    }),
    wholeText: ({ output }) => joined(output.flatMap(({ content }) => content ?? [])),
    textOf: ({ type, delta }) => (type === "response.output_text.delta" ? delta : ""),
    ending: /event: response\.completed\n.*\s*$/,
  },
  messages: {
    ...messages,
    call: (model, stream, conversation) => ({
      path: "/anthropic/v1/messages",
      body: { model, stream, max_tokens: 8000, ...messages.request(conversation) },
    }),
    wholeText: ({ content }) => joined(content),
  },
  gemini: {
    call: (model, stream, { system, tools, question, steps }) => ({
      path: `/gemini/v1beta/models/${model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
      body: {
        systemInstruction: { parts: [{ text: system }] },
        tools: tools && [
          { functionDeclarations: tools.map(({ schema, ...tool }) => ({ ...tool, parametersJsonSchema: schema })) },
        ],
        contents: [
          { role: "user", parts: [{ text: question }] },
          ...steps.flatMap(({ id, said, name, input, result }) => [
            { role: "model", parts: [{ text: said }, { functionCall: { id, name, args: input } }] },
            { role: "user", parts: [{ functionResponse: { id, name, response: { output: result } } }] },
          ]),
        ],
      },
    }),
    wholeText: geminiText,
    textOf: geminiText,
    ending: /"finishReason":"STOP".*\s*$/,
  },
};

/** Whether a client's reply holds all of this text, and has ended. */
export const says = (client, stream, text) => (reply) =>
  stream
    ? client.ending.test(reply) && streamedText(reply, client) === text
    : client.wholeText(JSON.parse(reply)) === text;

export const json = (value) => ({ type: "application/json", body: JSON.stringify(value) });

const speaking = (dialect, model, path) => ({
  model,
  path,
  reply(turn, stream) {
    const request = { model, store: false, stream_options: { include_usage: true } };
    const body = render({ dialect, stream, body: request }, turn).join("");
    return { type: stream ? "text/event-stream" : "application/json", body };
  },
});

function converse({ text }, stream) {
  const [stopReason, usage] = ["end_turn", { inputTokens: 51, outputTokens: 9, totalTokens: 60 }];
  if (!stream) return json({ output: { message: { role: "assistant", content: [{ text }] } }, stopReason, usage });
  const at = { contentBlockIndex: 0 };
  const body = eventStream([
    { messageStart: { role: "assistant" } },
    ...text.match(/\S+\s*|\s+/g).map((word) => ({ contentBlockDelta: { ...at, delta: { text: word } } })),
    { contentBlockStop: at },
    { messageStop: { stopReason } },
    { metadata: { usage } },
  ]);
  return { type: EVENT_STREAM_CONTENT_TYPE, body };
}

/** By their names in the configuration. `path` is a part of the one that a conversation goes to. */
export const PROVIDERS = {
  chat: speaking("openai-chat", "gpt-4.1", "/chat/completions"),
  responses: speaking("openai-responses", "gpt-5", "/responses"),
  messages: speaking("anthropic", "claude-sonnet-4-5", "/messages"),
  gemini: speaking("gemini", "gemini-2.5-flash", "enerateContent"),
  bedrock: { model: "amazon.nova-pro-v1:0", path: "/converse", reply: converse },
};

export const modelAt = (provider) => `${provider}/${PROVIDERS[provider].model}`;

/** A line of the provider's script. */
export const answer = (provider, needs, turn, stream = false) => ({
  path: PROVIDERS[provider].path,
  needs,
  ...PROVIDERS[provider].reply(turn, stream),
});

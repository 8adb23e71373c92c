const data = (value) => `data: ${JSON.stringify(value)}\n\n`;
const named = (type, fields = {}) => `event: ${type}\n${data({ type, ...fields })}`;

const plain = (content) => (Array.isArray(content) ? content.map(({ text }) => text).join("") : content);

const CHUNK = { id: "chatcmpl-bench", object: "chat.completion.chunk", created: 1_760_000_000, model: "gpt-4.1" };
const chunk = (delta, finish_reason = null) => data({ ...CHUNK, choices: [{ index: 0, delta, finish_reason }] });

const chat = {
  name: "chat",
  path: "/v1/chat/completions",
  model: "gpt-4.1",
  request: ({ system, tools, question, steps }) => ({
    stream_options: { include_usage: true },
    tools: tools?.map(({ schema, ...tool }) => ({ type: "function", function: { ...tool, parameters: schema } })),
    messages: [
      { role: "system", content: system },
      { role: "user", content: question },
      ...steps.flatMap(({ id, said, name, input, result }) => [
        {
          role: "assistant",
          content: said,
          tool_calls: [{ id, type: "function", function: { name, arguments: JSON.stringify(input) } }],
        },
        { role: "tool", tool_call_id: id, content: result },
      ]),
    ],
  }),
  substanceOf: ({ tools, messages }) => ({
    tools: tools?.map((tool) => [tool.function?.name, tool.function?.parameters.properties]),
    results: messages.filter(({ role }) => role === "tool").map((one) => [one.tool_call_id, plain(one.content)]),
  }),
  opening: [chunk({ role: "assistant", content: "" })],
  delta: (content) => chunk({ content }),
  closing: (tokens) => [
    chunk({}, "stop"),
    data({ ...CHUNK, choices: [], usage: { prompt_tokens: 20, completion_tokens: tokens, total_tokens: 20 + tokens } }),
    "data: [DONE]\n\n",
  ],
  textOf: (event) => event.choices?.[0]?.delta?.content ?? "",
  ending: /data: \[DONE\]\s*$/,
};

const message = { id: "msg_bench", type: "message", role: "assistant", model: "claude-sonnet-4-5", content: [] };

const messages = {
  name: "messages",
  path: "/v1/messages",
  model: "claude-sonnet-4-5",
  request: ({ system, tools, question, steps }) => ({
    system,
    tools: tools?.map(({ schema, ...tool }) => ({ ...tool, input_schema: schema })),
    messages: [
      { role: "user", content: question },
      ...steps.flatMap(({ id, said, name, input, result }) => [
        {
          role: "assistant",
          content: [
            { type: "text", text: said },
            { type: "tool_use", id, name, input },
          ],
        },
        { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: result }] },
      ]),
    ],
  }),
  substanceOf: ({ tools, messages }) => ({
    tools: tools?.map((tool) => [tool.name, tool.input_schema?.properties]),
    results: messages
      .flatMap(({ content }) => content)
      .filter(({ type }) => type === "tool_result")
      .map((one) => [one.tool_use_id, plain(one.content)]),
  }),
  opening: [
    named("message_start", { message: { ...message, usage: { input_tokens: 20, output_tokens: 1 } } }),
    named("content_block_start", { index: 0, content_block: { type: "text", text: "" } }),
  ],
  delta: (text) => named("content_block_delta", { index: 0, delta: { type: "text_delta", text } }),
  closing: (tokens) => [
    named("content_block_stop", { index: 0 }),
    named("message_delta", { delta: { stop_reason: "end_turn" }, usage: { output_tokens: tokens } }),
    named("message_stop"),
  ],
  textOf: (event) => event.delta?.text ?? "",
  ending: /"type":"message_stop"}\s*$/,
};

/** OpenAI's Chat Completions and Anthropic's Messages, as far as the benchmark's client and provider speak them. */
export const DIALECTS = { chat, messages };

export const streamedText = (reply, dialect) =>
  Array.from(reply.matchAll(/^data: (\{.*)$/gm), ([, json]) => dialect.textOf(JSON.parse(json))).join("");

// One model turn, `{ reasoning?, text?, calls?: [{ name, input, id? }], cut?: true }`, as each provider writes it.

export const DIALECTS = ["openai-chat", "openai-responses", "anthropic", "gemini"];

/** What every turn costs, in the IR's disjoint counts. Anthropic alone does not count reasoning apart. */
export const USAGE = { input: 11, cacheRead: 40, cacheWrite: 0, cacheWrite1h: 0, output: 6, reasoning: 3 };

export const signatureOf = (dialect) => btoa(`signed by ${dialect}`);

let serial = 0;
const words = (text = "") => text.match(/\S+\s*|\s+/g) ?? [];
const sse = (value) => `${value.type ? `event: ${value.type}\n` : ""}data: ${JSON.stringify(value)}\n\n`;

export function render(call, { calls = [], ...turn }) {
  const identified = calls.map((one) => ({ id: `call_${++serial}`, json: JSON.stringify(one.input), ...one }));
  const { whole, events, last = [] } = WRITERS[call.dialect]({ ...turn, calls: identified }, call.body);
  return call.stream ? [...events.map(sse), ...last] : [JSON.stringify(whole)];
}

function chat({ reasoning, text, calls, cut }, body) {
  const head = { id: "chatcmpl-1", created: 1, model: body.model };
  const finish_reason = cut ? "length" : calls.length > 0 ? "tool_calls" : "stop";
  const usage = {
    prompt_tokens: 51,
    completion_tokens: 9,
    total_tokens: 60,
    prompt_tokens_details: { cached_tokens: 40 },
    completion_tokens_details: { reasoning_tokens: 3 },
  };
  const toolCalls = calls.map(({ id, name, json }, index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: json },
  }));
  const message = {
    role: "assistant",
    content: text ?? null,
    reasoning_content: reasoning,
    tool_calls: calls[0] && toolCalls,
  };
  const chunk = (delta, reason = null) => ({
    ...head,
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta, finish_reason: reason }],
  });
  return {
    whole: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage },
    events: [
      chunk({ role: "assistant" }),
      ...words(reasoning).map((word) => chunk({ reasoning_content: word })),
      ...words(text).map((word) => chunk({ content: word })),
      ...toolCalls.map((one) => chunk({ tool_calls: [one] })),
      chunk({}, finish_reason),
      ...(body.stream_options?.include_usage ? [{ ...chunk({}), choices: [], usage }] : []),
    ],
    last: ["data: [DONE]\n\n"],
  };
}

function responses({ reasoning, text, calls, cut }, body) {
  const steps = [];
  const add = (item, empty, inner) => {
    const at = { output_index: steps.length, item_id: item.id };
    const events = [
      { type: "output_item.added", item: { ...item, ...empty } },
      ...inner,
      { type: "output_item.done", item },
    ];
    steps.push({ item, events: events.map((event) => ({ ...event, ...at, type: `response.${event.type}` })) });
  };
  if (reasoning) {
    const part = { type: "summary_text", text: reasoning };
    add(
      { type: "reasoning", id: "rs_1", summary: [part], encrypted_content: signatureOf("openai-responses") },
      { summary: [] },
      [
        { type: "reasoning_summary_part.added", summary_index: 0, part: { ...part, text: "" } },
        ...words(reasoning).map((delta) => ({ type: "reasoning_summary_text.delta", summary_index: 0, delta })),
      ],
    );
  }
  if (text) {
    const part = { type: "output_text", text, annotations: [] };
    add({ type: "message", id: "msg_1", role: "assistant", status: "completed", content: [part] }, { content: [] }, [
      { type: "content_part.added", content_index: 0, part: { ...part, text: "" } },
      ...words(text).map((delta) => ({ type: "output_text.delta", content_index: 0, delta })),
    ]);
  }
  for (const { id, name, json } of calls) {
    const item = { type: "function_call", id: `fc_${id}`, call_id: id, name, arguments: json, status: "completed" };
    add(item, { arguments: "" }, [{ type: "function_call_arguments.delta", delta: json }]);
  }
  const whole = {
    id: `resp_${++serial}`,
    object: "response",
    created_at: 1,
    model: body.model,
    store: body.store ?? true,
    status: cut ? "incomplete" : "completed",
    incomplete_details: cut ? { reason: "max_output_tokens" } : null,
    error: null,
    output: steps.map(({ item }) => item),
    usage: {
      input_tokens: 51,
      output_tokens: 9,
      total_tokens: 60,
      input_tokens_details: { cached_tokens: 40 },
      output_tokens_details: { reasoning_tokens: 3 },
    },
  };
  const events = [
    {
      type: "response.created",
      response: { ...whole, status: "in_progress", incomplete_details: null, output: [], usage: null },
    },
    ...steps.flatMap((step) => step.events),
    { type: `response.${whole.status}`, response: whole },
  ];
  return { whole, events: events.map((event, sequence_number) => ({ ...event, sequence_number })) };
}

function anthropic({ reasoning, text, calls, cut }, body) {
  const signature = signatureOf("anthropic");
  const thought = words(reasoning).map((thinking) => ({ type: "thinking_delta", thinking }));
  const blocks = [
    reasoning && [
      { type: "thinking", thinking: reasoning, signature },
      { thinking: "", signature: "" },
      [...thought, { type: "signature_delta", signature }],
    ],
    text && [{ type: "text", text }, { text: "" }, words(text).map((word) => ({ type: "text_delta", text: word }))],
    ...calls.map(({ id, name, input, json }) => [
      { type: "tool_use", id, name, input },
      { input: {} },
      [{ type: "input_json_delta", partial_json: json }],
    ]),
  ].filter(Boolean);
  const stop_reason = cut ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";
  const usage = { input_tokens: 11, cache_read_input_tokens: 40, output_tokens: 9 };
  const whole = {
    id: "msg_1",
    type: "message",
    role: "assistant",
    model: body.model,
    content: blocks.map(([block]) => block),
    stop_reason,
    usage,
  };
  return {
    whole,
    events: [
      {
        type: "message_start",
        message: { ...whole, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
      },
      ...blocks.flatMap(([block, empty, deltas], index) => [
        { type: "content_block_start", index, content_block: { ...block, ...empty } },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 9 } },
      { type: "message_stop" },
    ],
  };
}

function gemini({ reasoning, text, calls, cut }) {
  const parts = [
    ...words(reasoning).map((word) => ({ text: word, thought: true })),
    ...words(text).map((word) => ({ text: word })),
    ...calls.map(({ name, input }, position) => ({
      functionCall: { name, args: input },
      thoughtSignature: position === 0 ? signatureOf("gemini") : undefined,
    })),
  ];
  const reply = (some, finishReason = undefined) => ({
    candidates: [{ content: { role: "model", parts: some }, finishReason }],
  });
  const usageMetadata = {
    promptTokenCount: 51,
    cachedContentTokenCount: 40,
    candidatesTokenCount: 6,
    thoughtsTokenCount: 3,
    totalTokenCount: 60,
  };
  const ending = (some) => ({ ...reply(some, cut ? "MAX_TOKENS" : "STOP"), usageMetadata });
  return { whole: ending(parts), events: [...parts.map((part) => reply([part])), ending([{ text: "" }])] };
}

const WRITERS = { "openai-chat": chat, "openai-responses": responses, anthropic, gemini };

export function errorBody(dialect, status, message, code = undefined) {
  if (dialect === "anthropic")
    return { type: "error", error: { type: code ?? (status < 500 ? "invalid_request_error" : "api_error"), message } };
  if (dialect === "gemini")
    return { error: { code: status, message, status: code ?? (status < 500 ? "INVALID_ARGUMENT" : "INTERNAL") } };
  return {
    error: { message, type: status < 500 ? "invalid_request_error" : "server_error", param: null, code: code ?? null },
  };
}

/** A server error as an event of a stream. */
export function errorEvent(dialect, message) {
  if (dialect === "openai-responses") return sse({ type: "error", code: "server_error", message, sequence_number: 99 });
  return sse(errorBody(dialect, 500, message));
}

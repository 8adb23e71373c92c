// Conversations in no protocol, `{ system?, tools, turns }`, and how each client writes them. A turn is
// `{ user: parts }`, `{ system: text }`, `{ assistant: text?, calls }` or `{ results }`, and a part is text or `{ png }`.
import * as fc from "fast-check";

const awkward = fc.constantFrom(
  '"',
  "\\",
  "\n",
  "é",
  "東京",
  "🌦",
  "\u2028",
  "data: [DONE]",
  "<think>",
  "{",
  "__proto__",
  "JSON",
);
export const text = fc
  .array(fc.oneof(awkward, fc.string({ maxLength: 5 })), { maxLength: 4 })
  .map((pieces) => `w${pieces.join("")}.`);
const png = fc
  .base64String({ minLength: 4, maxLength: 12 })
  .map((data) => ({ png: Buffer.from(data).toString("base64") }));
const parts = (part, minLength = 1) => fc.array(part, { minLength, maxLength: 3 });

const BIG_INTEGER = JSON.rawJSON("9007199254740993");
export const input = fc.dictionary(
  fc.constantFrom("city", "__proto__", "constructor", "type", "input", "some_key"),
  fc.oneof(text, fc.integer(), fc.constantFrom(null, true, BIG_INTEGER), parts(text, 0)),
);

/** Its keys are out of alphabetical order, and its properties are named like keywords. */
export const SCHEMA = {
  type: "object",
  properties: { zone: { type: "string", pattern: "^a" }, type: { $ref: "#/$defs/id" }, any_of: { type: "integer" } },
  $defs: { id: { type: "string" } },
};

const PLAIN_NAMES = ["read", "write", "get_weather"];
const ODD_NAMES = [
  "mcp.server:read",
  "1st",
  `${"long_".repeat(26)}a`,
  `${"long_".repeat(26)}b`,
  "größe",
  "constructor",
];
const toolsNamed = (names) => names.map((name) => ({ name, description: "Does it.", schema: SCHEMA }));

const exchange = (call) =>
  fc.record({ say: fc.option(text, { nil: undefined }), calls: parts(call, 0), next: parts(fc.oneof(text, png)) });

/** What a careful application sends. Nothing in it needs repair. */
export const orderly = fc
  .record({
    system: fc.option(text, { nil: undefined }),
    opening: parts(fc.oneof(text, png)),
    rounds: parts(exchange(fc.record({ name: fc.constantFrom(...PLAIN_NAMES), input, output: text })), 0),
  })
  .map(({ system, opening, rounds }) => {
    const turns = rounds.flatMap(({ say, calls: unnamed, next }, round) => {
      const calls = unnamed.map((call, index) => ({ ...call, id: `call_${round}_${index}` }));
      const results = calls.map(({ id, name, output }) => ({ id, name, content: [output] }));
      return calls.length > 0
        ? [{ assistant: say, calls }, { results }]
        : [{ assistant: say ?? "Yes.", calls }, { user: next }];
    });
    return { system, tools: toolsNamed(PLAIN_NAMES), turns: [{ user: opening }, ...turns] };
  });

const name = fc.constantFrom(...PLAIN_NAMES, ...ODD_NAMES, "undeclared");
const id = fc.constantFrom("call_0", "call_1", "", "functions.Read:0", "x".repeat(900));
const anyPart = fc.oneof(text, text, png, fc.constantFrom("", " \n"));
const fromUser = fc.oneof(
  fc.record({ user: parts(anyPart) }),
  fc.record({ system: text }),
  fc.record({ results: parts(fc.record({ id, name, content: parts(anyPart, 0) })) }),
);
const fromAssistant = fc.oneof(
  fc.record({ assistant: text, calls: fc.constant([]) }),
  fc.record({ assistant: fc.oneof(text, fc.constant("")), calls: parts(fc.record({ id, name, input })) }),
);

/** Calls without results, results without calls, odd names and ids, blank text and late system messages. */
export const disorderly = fc
  .record({
    system: fc.option(text, { nil: undefined }),
    rounds: fc.array(
      fc.tuple(fc.array(fromAssistant, { maxLength: 2 }), parts(fromUser, 0), fc.record({ user: parts(text) })),
      {
        minLength: 1,
        maxLength: 4,
      },
    ),
  })
  .map(({ system, rounds }) => ({ system, tools: toolsNamed([...PLAIN_NAMES, ...ODD_NAMES]), turns: rounds.flat(2) }));

export const reply = fc
  .record(
    { reasoning: text, text, calls: parts(fc.record({ name: fc.constantFrom(...PLAIN_NAMES), input }), 0) },
    { requiredKeys: [] },
  )
  .filter((turn) => turn.text || turn.calls?.length);

const dataUrl = (data) => `data:image/png;base64,${data}`;
const each = (list, asText, asImage) => list.map((part) => (part.png ? asImage(part.png) : asText(part)));
const unlessEmpty = (list) => (list.length > 0 ? list : undefined);

const chatParts = (list) =>
  each(
    list,
    (text) => ({ type: "text", text }),
    (data) => ({ type: "image_url", image_url: { url: dataUrl(data) } }),
  );

function chatMessages({ user, system, assistant, calls, results }) {
  if (user) return [{ role: "user", content: chatParts(user) }];
  if (system) return [{ role: "system", content: system }];
  if (results)
    return results.map(({ id, content }) => ({ role: "tool", tool_call_id: id, content: chatParts(content) }));
  const made = calls.map(({ id, name, input }) => ({
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
  return [{ role: "assistant", content: assistant ?? null, tool_calls: unlessEmpty(made) }];
}

const responsesParts = (list) =>
  each(
    list,
    (text) => ({ type: "input_text", text }),
    (data) => ({ type: "input_image", image_url: dataUrl(data) }),
  );

function responsesItems({ user, system, assistant, calls, results }) {
  if (user) return [{ role: "user", content: responsesParts(user) }];
  if (system) return [{ role: "developer", content: system }];
  if (results)
    return results.map(({ id, content }) => ({
      type: "function_call_output",
      call_id: id,
      output: responsesParts(content),
    }));
  return [
    ...(assistant === undefined ? [] : [{ role: "assistant", content: [{ type: "output_text", text: assistant }] }]),
    ...calls.map(({ id, name, input }) => ({
      type: "function_call",
      call_id: id,
      name,
      arguments: JSON.stringify(input),
    })),
  ];
}

const anthropicParts = (list) =>
  each(
    list,
    (text) => ({ type: "text", text }),
    (data) => ({ type: "image", source: { type: "base64", media_type: "image/png", data } }),
  );

function anthropicMessage({ user, system, assistant, calls, results }) {
  if (user) return { role: "user", content: anthropicParts(user) };
  if (system) return { role: "system", content: system };
  const result = ({ id, content }) => ({ type: "tool_result", tool_use_id: id, content: anthropicParts(content) });
  if (results) return { role: "user", content: results.map(result) };
  const made = calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input }));
  return { role: "assistant", content: [...anthropicParts(assistant === undefined ? [] : [assistant]), ...made] };
}

const geminiParts = (list) =>
  each(
    list,
    (text) => ({ text }),
    (data) => ({ inlineData: { mimeType: "image/png", data } }),
  );

function geminiContent({ user, system, assistant, calls, results }) {
  if (user || system) return { role: "user", parts: geminiParts(user ?? [system]) };
  const result = ({ id, name, content }) => {
    const response = { output: content.filter((part) => !part.png).join("\n") };
    return {
      functionResponse: { id, name, response, parts: unlessEmpty(geminiParts(content.filter((part) => part.png))) },
    };
  };
  if (results) return { role: "user", parts: results.map(result) };
  const made = calls.map(({ id, name, input }) => ({ functionCall: { id, name, args: input } }));
  return { role: "model", parts: [...geminiParts(assistant === undefined ? [] : [assistant]), ...made] };
}

const WRITERS = {
  "openai-chat": ({ system, tools, turns }) => ({
    messages: [...(system ? [{ system }] : []), ...turns].flatMap(chatMessages),
    tools: tools.map(({ schema, ...tool }) => ({ type: "function", function: { ...tool, parameters: schema } })),
  }),
  "openai-responses": ({ system, tools, turns }) => ({
    instructions: system,
    input: turns.flatMap(responsesItems),
    tools: tools.map(({ schema, ...tool }) => ({ type: "function", ...tool, parameters: schema })),
  }),
  anthropic: ({ system, tools, turns }) => ({
    system,
    messages: turns.map(anthropicMessage),
    tools: tools.map(({ schema, ...tool }) => ({ ...tool, input_schema: schema })),
  }),
  gemini: ({ system, tools, turns }) => ({
    systemInstruction: system && { parts: [{ text: system }] },
    contents: turns.map(geminiContent),
    tools: [{ functionDeclarations: tools.map(({ schema, ...tool }) => ({ ...tool, parametersJsonSchema: schema })) }],
  }),
};

export const written = (client, { system = undefined, tools = toolsNamed(PLAIN_NAMES), turns }) =>
  WRITERS[client]({ system, tools, turns });

export const HISTORY = {
  "openai-chat": "messages",
  "openai-responses": "input",
  anthropic: "messages",
  gemini: "contents",
};

/** What an application adds to its history of a whole reply. A plain Chat application keeps only standard fields. */
export const KEPT = {
  "openai-chat": ({ choices: [{ message }] }) => [
    { role: "assistant", content: message.content, tool_calls: message.tool_calls },
  ],
  "openai-responses": ({ output }) => output,
  anthropic: ({ content }) => [{ role: "assistant", content }],
  gemini: ({ candidates }) => [candidates[0].content],
};

import { describe, expect, test } from "vitest";
import { parseExact } from "../../../lib/json/value.ts";
import { gemini } from "../../../lib/protocols/gemini/index.ts";
import { decode, encode, HELLO, model, user } from "./harness.ts";

const blocksOf = (...contents) => decode({ contents }).messages.flatMap((message) => message.content);
const call = { functionCall: { name: "read" } };

test("a model name keeps its slashes and colons", () => {
  const params = gemini.client.path.exec("models/local/qwen3:8b:streamGenerateContent").groups;
  const read = gemini.client.readCall({ params, query: new URLSearchParams("alt=sse"), body: HELLO });
  expect(read).toMatchObject({ model: "local/qwen3:8b", stream: true, framing: undefined });
  expect(gemini.client.path.test("models/a:countTokens")).toBe(false);
});

test("snake case and lone objects are read, and the user's own keys stay as they are", () => {
  const prompt = decode({
    system_instruction: { role: "model", parts: { text: "Be brief." } },
    generationConfig: null,
    generation_config: { max_output_tokens: 9, stop_sequences: "END", thinking_config: { thinking_level: "low" } },
    tools: { function_declarations: { name: "read", parameters: { properties: { max_items: { type: "STRING" } } } } },
    contents: [
      { parts: { function_call: { name: "read", args: parseExact('{"file_id":9007199254740993,"__proto__":1}') } } },
      { role: "function", parts: { function_response: { name: "read", response: { line_count: 2 } } } },
    ],
  });
  expect(prompt).toEqual({
    instructions: [{ type: "text", text: "Be brief." }],
    generation: { maxOutputTokens: 9, stop: ["END"], reasoning: { enabled: true, effort: "low" } },
    tools: [{ type: "function", name: "read", parameters: { properties: { max_items: { type: "string" } } } }],
    messages: [
      {
        role: "assistant",
        content: [{ type: "tool_call", id: "", name: "read", arguments: '{"file_id":9007199254740993,"__proto__":1}' }],
      },
      {
        role: "user",
        content: [
          { type: "tool_result", callId: "", name: "read", content: [{ type: "text", text: '{"line_count":2}' }] },
        ],
      },
    ],
    capabilitiesRequired: [],
    metadata: {},
  });
});

test("a turn that was kept chunk by chunk is one turn with whole texts", () => {
  const { messages } = decode({
    contents: [
      user({ text: "one" }, { text: "two" }),
      model({ text: "Hm", thought: true }),
      model({ text: "m.", thought: true }, { text: "Hello" }),
      model({ text: " " }),
      model({ text: "you" }),
      model({ text: "", thoughtSignature: "c2ln" }),
    ],
  });
  expect(messages.map(({ content }) => content.map(({ text }) => text))).toEqual([
    ["one", "two"],
    ["Hmm.", "Hello you", ""],
  ]);
  expect(messages[1].content[2]).toEqual({ type: "reasoning", text: "", state: { token: "c2ln" } });
});

test.each([
  ["skip_thought_signature_validator", undefined],
  [btoa("skip_thought_signature_validator"), undefined],
  ["context_engineering_is_the_way_to_go", undefined],
  ["", undefined],
  ["-_--c2k", { token: "+/++c2k=" }],
  ["+/++c2k=", { token: "+/++c2k=" }],
])("the signature %j is the state %j", (thoughtSignature, state) => {
  expect(blocksOf(model({ ...call, thoughtSignature }))[0].state).toEqual(state);
});

test.each([
  [{ output: "text" }, "text", undefined],
  [{ output: [1] }, "[1]", undefined],
  [{ error: "denied" }, "denied", true],
  [{ output: "half", error: "denied" }, '{"output":"half","error":"denied"}', true],
  [{ error: null }, '{"error":null}', undefined],
])("the function response %j keeps all that it says", (response, text, isError) => {
  const [result] = blocksOf(user({ functionResponse: { name: "read", response } }));
  expect([result.content[0].text, result.isError]).toEqual([text, isError]);
});

test("an image in a function response stays an image, in the standard alphabet", () => {
  const parts = [{ inline_data: { mime_type: "Image/PNG", data: "-_-_" } }];
  expect(blocksOf(user({ functionResponse: { name: "read", parts } }))[0].content).toEqual([
    { type: "image", mediaType: "image/png", source: { type: "base64", data: "+/+/" } },
  ]);
});

const linking = (fileUri) => ({ contents: [user({ fileData: { fileUri } })] });

test.each([
  [{ cachedContent: "cachedContents/1" }, "cachedContent"],
  [{ continuationToken: "abcd" }, "continuationToken"],
  [{ generationConfig: { candidateCount: 2 } }, "generationConfig.candidateCount"],
  [{ generationConfig: { responseModalities: ["TEXT", "AUDIO"] } }, "generationConfig.responseModalities"],
  [{ generationConfig: { responseMimeType: "text/x.enum" } }, "generationConfig.responseMimeType"],
  [{ generationConfig: { responseFormat: [{ image: {} }] } }, "generationConfig.responseFormat"],
  [{ tools: [{ mcpServers: [{ name: "remote" }] }] }, "tools[0].mcpServers"],
  [{ systemInstruction: { parts: [{ inlineData: { mimeType: "image/png", data: "" } }] } }, "systemInstruction"],
  [linking("gs://bucket/a.pdf"), "contents[0].parts[0].fileData"],
  [linking("https://generativelanguage.googleapis.com/v1beta/files/a"), "contents[0].parts[0].fileData"],
])("%j cannot be converted", (fields, field) => {
  expect(decode({ ...HELLO, ...fields }).capabilitiesRequired).toMatchObject([{ field }]);
});

test("values that change nothing need nothing and leave nothing over", () => {
  const prompt = decode({
    ...linking("https://example.com/a.pdf"),
    model: "models/any",
    store: false,
    safetySettings: [],
    toolConfig: { functionCallingConfig: { mode: "MODE_UNSPECIFIED" } },
    generationConfig: { candidateCount: 1, responseModalities: ["TEXT"], responseLogprobs: false },
  });
  expect([prompt.capabilitiesRequired, prompt.metadata]).toEqual([[], {}]);
});

test("what the IR lacks comes back in place, at every level", () => {
  const body = {
    systemInstruction: { parts: [{ text: "Be brief." }], future: 1 },
    contents: [
      {
        ...user({ inlineData: { mimeType: "video/mp4", data: "AAAA", future: 2 }, videoMetadata: { fps: 1 } }),
        future: 3,
      },
      model(
        { executableCode: { code: "1 + 1" } },
        { text: "Two." },
        { text: "", thoughtSignature: "c2ln" },
        { functionCall: { id: "a", name: "read", args: {}, future: 4 }, thoughtSignature: "c2ln" },
      ),
      user({ functionResponse: { id: "a", name: "read", response: { output: "x" }, scheduling: "SILENT" } }),
    ],
    tools: [{ functionDeclarations: [{ name: "read", behavior: "BLOCKING" }] }, { googleSearch: {} }],
    toolConfig: { functionCallingConfig: { mode: "VALIDATED" }, retrievalConfig: { languageCode: "de" } },
    generationConfig: { logprobs: 2, thinkingConfig: { includeThoughts: true, thinkingLevel: "ULTRA" } },
    safetySettings: [{ category: "HARM_CATEGORY_HARASSMENT", threshold: "OFF" }],
  };
  expect(encode(decode(body))).toEqual({ body, adjusted: [] });
});

test.each([
  [{ mode: "NONE" }, { type: "none" }],
  [{ mode: "any" }, { type: "required" }],
  [
    { mode: "ANY", allowedFunctionNames: ["a"] },
    { type: "tool", name: "a" },
  ],
  [
    { mode: "ANY", allowed_function_names: ["a", "b"] },
    { type: "required", allowed: [{ name: "a" }, { name: "b" }] },
  ],
])("the calling config %j is the choice %j", (functionCallingConfig, choice) => {
  expect(decode({ ...HELLO, toolConfig: { functionCallingConfig } }).toolChoice).toEqual(choice);
});

test.each([
  [0, { enabled: false }],
  [-1, { enabled: true }],
  [512, { enabled: true, budgetTokens: 512 }],
])("a thinking budget of %i is %j", (thinkingBudget, reasoning) => {
  const { generation } = decode({ ...HELLO, generationConfig: { thinkingConfig: { thinkingBudget } } });
  expect(generation.reasoning).toEqual(reasoning);
});

test.each([
  [{}, "contents: is required"],
  [{ contents: [] }, "contents: must not be empty"],
  [{ contents: ["hello"] }, "contents[0]: expected an object"],
  [{ contents: [user({ text: 1 })] }, "contents[0].parts[0].text: expected string"],
  [{ contents: [{ role: "robot", parts: [] }] }, "contents[0].role"],
  [{ contents: [model({ functionCall: {} })] }, "contents[0].parts[0].functionCall.name: is required"],
  [{ contents: [model(call, { functionResponse: { name: "read" } })] }, "separate turns"],
  [{ ...HELLO, generationConfig: { topP: 1, top_p: 0 } }, "generationConfig.topP: is given in both spellings"],
])("%j is refused by name", (body, message) => {
  expect(() => decode(body)).toThrow(expect.objectContaining({ code: "invalid_request" }));
  expect(() => decode(body)).toThrow(message);
});

describe("schemas", () => {
  const converted = (responseJsonSchema) =>
    decode({ ...HELLO, generationConfig: { responseJsonSchema } }).generation.outputFormat.schema;

  test.each([
    [
      { type: "STRING", nullable: true, format: "enum", enum: ["A"] },
      { type: ["string", "null"], enum: ["A", null] },
    ],
    [
      { type: "INTEGER", enum: ["101"], nullable: false },
      { type: "integer", enum: [101] },
    ],
    [
      { type: "ARRAY", min_items: "1", items: { type: "TYPE_UNSPECIFIED" } },
      { type: "array", minItems: 1, items: {} },
    ],
    [{ any_of: [{ type: "NUMBER" }], nullable: true }, { anyOf: [{ type: "number" }, { type: "null" }] }],
    [
      { ref: "#/defs/a", defs: { a: { type: "STRING" } } },
      { $ref: "#/$defs/a", $defs: { a: { type: "string" } } },
    ],
  ])("%j becomes JSON Schema", (schema, expected) => {
    expect(converted(schema)).toEqual(expected);
  });

  test("propertyOrdering orders the keys", () => {
    const schema = converted({ properties: { a: {}, b: {}, c: {} }, propertyOrdering: ["c", "missing", "a"] });
    expect(JSON.stringify(schema)).toBe('{"properties":{"c":{},"a":{},"b":{}}}');
  });

  test("names and values that look like keywords are left alone", () => {
    const text =
      '{"properties":{"nullable":{"const":{"type":"STRING"}},"type":{"default":null},"__proto__":{"enum":["1"]}}}';
    expect(JSON.stringify(converted(JSON.parse(text)))).toBe(text);
  });
});

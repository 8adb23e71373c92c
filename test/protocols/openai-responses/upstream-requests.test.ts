import { expect, test } from "vitest";
import { encoded, PLAIN_MODEL, promptOf, REASONER, upstream, user } from "./fixtures.ts";

const text = (words) => ({ type: "text", text: words });
const assistant = (...content) => ({ role: "assistant", content });
const call = { type: "tool_call", id: "c1", name: "read", arguments: "{}" };
const said = (role, type, words, more) => ({ type: "message", role, content: [{ type, text: words }], ...more });

test("a request survives conversion to its own protocol, unknown fields at every level included", () => {
  const body = {
    model: "m",
    instructions: "Be brief.",
    input: [
      {
        type: "message",
        role: "user",
        novel: 1,
        content: [
          { type: "input_text", text: "look", novel: 2 },
          { type: "input_image", image_url: "data:image/png;base64,AAAA", detail: "low" },
          { type: "input_file", file_data: "data:application/pdf;base64,JVBERi0=", filename: "a.pdf" },
          { type: "input_audio", audio_url: "data:audio/wav;base64,AAAA" },
        ],
      },
      { type: "reasoning", summary: [{ type: "summary_text", text: "hm" }], encrypted_content: "sealed", novel: 3 },
      { type: "web_search_call", id: "ws_1", status: "completed" },
      said("assistant", "output_text", "patching", { phase: "commentary" }),
      { type: "custom_tool_call", call_id: "c1", namespace: "files", name: "patch", input: "+x", novel: 4 },
      { type: "custom_tool_call_output", call_id: "c1", output: "done" },
      said("assistant", "output_text", "not finished", { phase: "commentary" }),
      said("developer", "input_text", "late"),
    ],
    tools: [
      { type: "function", name: "read", parameters: { type: "object" }, strict: true, novel: 5 },
      { type: "web_search" },
    ],
    tool_choice: { type: "function", name: "read" },
    reasoning: { effort: "high", summary: "auto", context: "all_turns" },
    text: { verbosity: "low", format: { type: "json_schema", name: "a", schema: {}, strict: true, novel: 6 } },
    include: ["web_search_call.results", "reasoning.encrypted_content"],
    ...{ max_output_tokens: 99, safety_identifier: "u", prompt_cache_key: "k", novel: 7, store: false, stream: false },
  };
  expect(encoded(promptOf(body))).toEqual({ body, adjusted: [] });
});

test("nothing is stored, and encrypted reasoning is asked only of models that reason", () => {
  const { body, adjusted } = encoded(promptOf({ store: true, reasoning: { summary: "auto" } }), PLAIN_MODEL);
  expect([body.store, body.include, body.reasoning, adjusted]).toEqual([
    false,
    undefined,
    undefined,
    ["store changed", "reasoning dropped"],
  ]);
  expect(encoded({}).body.include).toEqual(["reasoning.encrypted_content"]);
});

test.each([
  [{ enabled: false, visible: true }, REASONER, { effort: "none" }],
  [{ enabled: true, visible: true }, REASONER, { summary: "auto" }],
  [{ enabled: true }, { ...REASONER, reasonsByDefault: false }, { effort: "medium" }],
])("reasoning %j is asked for in the provider's terms", (reasoning, traits, expected) => {
  expect(encoded({ generation: { reasoning } }, traits).body.reasoning).toEqual(expected);
});

test("optional arguments stay optional, and a namespace gathers its tools", () => {
  const grammar = { syntax: "regex", definition: "a+" };
  const tools = [
    { type: "function", name: "a", namespace: "n" },
    { type: "function", name: "b" },
    { type: "freeform", name: "c", namespace: "n", grammar },
  ];
  const { body } = encoded({ tools, toolChoice: { type: "tool", name: "c", namespace: "n" } });
  expect(body.tools).toMatchObject([
    {
      type: "namespace",
      name: "n",
      tools: [{ name: "a" }, { type: "custom", format: { type: "grammar", ...grammar } }],
    },
    { name: "b", strict: false, parameters: { type: "object" } },
  ]);
  expect(body.tool_choice).toMatchObject({ type: "custom", name: "c" });
});

test("a tool stays deferred only if the provider can search for it", () => {
  const deferred = { type: "function", name: "a", defer_loading: true };
  const withSearch = (execution) => encoded(promptOf({ tools: [deferred, { type: "tool_search", execution }] }));
  expect(withSearch("server").body.tools[0].defer_loading).toBe(true);
  expect(withSearch("client").body.tools[0].defer_loading).toBeUndefined();
  expect(withSearch("client").adjusted).toEqual(["defer_loading dropped"]);
});

test("values outside the provider's limits are fitted and reported", () => {
  const fit = (end) => encoded({ generation: { maxOutputTokens: 1 }, metadata: { userId: "u".repeat(64) + end } });
  const { body, adjusted } = fit("a");
  expect([body.max_output_tokens, body.safety_identifier.length]).toEqual([16, 64]);
  expect(body.safety_identifier).not.toBe(fit("b").body.safety_identifier);
  expect(adjusted).toEqual(["maxOutputTokens changed", "userId changed"]);
});

test("reasoning that the provider would refuse is left out and reported", () => {
  const sealed = { type: "reasoning", text: "", state: { token: "sealed" } };
  for (const turn of [assistant(call, sealed), assistant({ type: "reasoning", text: "summary" }, call)]) {
    const { body, adjusted } = encoded({ messages: [turn] });
    expect([body.input.map((item) => item.type), adjusted]).toEqual([
      ["function_call"],
      ["messages.reasoning dropped"],
    ]);
  }
});

test("unsigned full reasoning goes back as content, and is made up where a model demands it", () => {
  const thought = { type: "reasoning", text: "why", state: { details: { visibility: "full" } } };
  const { body } = encoded(
    { messages: [assistant(thought, call), assistant(call)] },
    { ...REASONER, reasoningReplay: true },
  );
  expect(body.input.map((item) => item.content?.[0].text ?? item.type)).toEqual([
    "why",
    "function_call",
    "",
    "function_call",
  ]);
});

test("JSON mode finds the word JSON in a message", () => {
  const format = { text: { format: { type: "json_object" } }, input: [user("hi")] };
  const moved = encoded(promptOf({ ...format, instructions: "Reply in JSON." }));
  expect([moved.body.input[0], moved.adjusted]).toEqual([said("developer", "input_text", "Reply in JSON."), []]);
  const added = encoded(promptOf(format));
  expect([added.body.input[0].content[0].text, added.adjusted]).toEqual(["Answer in JSON.", ["instructions repaired"]]);
});

test("media that the API cannot take is refused", () => {
  const inline = (type, mediaType) => ({ type, mediaType, source: { type: "base64", data: "AAAA" } });
  const linked = (type, url) => ({ type, source: { type: "url", url } });
  const refused = [
    inline("file", "video/mp4"),
    inline("image", "image/heic"),
    linked("image", "gs://b/a"),
    linked("audio", "https://a.test"),
  ];
  expect(refused.filter(upstream.rules.acceptsMedia)).toEqual([]);
  expect(() => encoded({ messages: [assistant(text("see"), inline("image", "image/png"))] })).toThrow("assistant");
});

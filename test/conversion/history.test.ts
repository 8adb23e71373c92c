import { describe, expect, test } from "vitest";
import { SCHEMA, written } from "./conversations.ts";
import { answered, readReply, send, TARGETS } from "./harness.ts";
import { entriesOfKind, promptOf } from "./prompts.ts";

const ask = { user: ["Go."] };
const calling = (...ids) => ({ calls: ids.map((id) => ({ id, name: "read", input: {} })) });
const answering = (id, ...content) => ({ results: [{ id, name: "read", content }] });
const convert = (client, target, turns, options = {}) => send(client, target, written(client, { turns }), options);
const fromChat = (target, turns, options = {}) => convert("openai-chat", target, turns, options);
const said = (text) => [["text", expect.stringContaining(text)]];

describe("calls and results", () => {
  test("a late result moves up to its call, and a missing one becomes an error", () => {
    const request = fromChat("anthropic", [ask, calling("a", "b"), { user: ["Hurry."] }, answering("b", "B")]);
    expect(request.sent.messages[2].content).toMatchObject([
      { tool_use_id: "a", is_error: true },
      { tool_use_id: "b", content: [{ text: "B" }] },
      { text: "Hurry." },
    ]);
    expect(request.adjusted).toEqual(["messages repaired", "messages repaired"]);
  });

  test("a result with no call becomes user text, which still says that it is an error", () => {
    const content = [{ type: "tool_result", tool_use_id: "gone", content: "Denied.", is_error: true }];
    const { sent } = send("anthropic", "openai-chat", { messages: [{ role: "user", content }] });
    expect(sent.messages).toEqual([{ role: "user", content: "Error from an earlier call of a tool:\n\nDenied." }]);
  });

  test("calls without ids are answered by name, in order", () => {
    const calls = ["read", "write", "read"].map((name) => ({ name, input: {} }));
    const results = [
      ["write", "W"],
      ["read", "R1"],
      ["read", "R2"],
    ].map(([name, text]) => ({ name, content: [text] }));
    const request = convert("gemini", "openai-chat", [ask, { calls }, { results }]);
    expect(entriesOfKind(request, "result").map((entry) => entry[3])).toEqual(["R1", "W", "R2"].map(said));
    expect(request.adjusted).toEqual([]);
  });

  test("an empty message between results neither divides the turn nor is sent", () => {
    const turns = [ask, calling("a", "b"), answering("a"), { assistant: " ", calls: [] }, answering("b", "")];
    const request = fromChat("openai-chat", turns);
    expect(request.sent.messages.slice(2)).toEqual(
      ["a", "b"].map((id) => ({ role: "tool", tool_call_id: id, content: "" })),
    );
    expect(request.adjusted).toEqual([]);
  });

  test("a failed result says so in words where the protocol has no flag", () => {
    const body = written("anthropic", { turns: [ask, calling("a"), answering("a", "Denied.")] });
    body.messages[2].content[0].is_error = true;
    expect(send("anthropic", "openai-chat", body).sent.messages[2].content).toBe("The tool call failed.\n\nDenied.");
  });

  const withArguments = (target, text) => {
    const body = written("openai-chat", { turns: [ask, calling("a"), answering("a", "A")] });
    body.messages[1].tool_calls[0].function.arguments = text;
    return send("openai-chat", target, body, { traits: { signedCalls: false } });
  };

  test.each(TARGETS)("%s gets an object for broken arguments, which is reported, and for empty ones", (target) => {
    const outcome = (request) => [JSON.parse(entriesOfKind(request, "call")[0][4]), request.adjusted];
    expect(outcome(withArguments(target, '{"cut'))).toEqual([{ invalid_json: '{"cut' }, ["messages repaired"]]);
    expect(outcome(withArguments(target, ""))).toEqual([{}, []]);
  });

  test("arguments that are nested past all reason are the caller's fault", () => {
    const deep = `{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}`;
    expect(() => withArguments("anthropic", deep)).toThrow("nested more than 1000 levels");
  });
});

describe("call ids", () => {
  const idsFrom = (request, ...ids) => {
    const { text } = answered(request, { calls: ids.map((id) => ({ id, name: "read", input: {} })) });
    return readReply(request.client, text, false).content.map(({ id }) => id);
  };

  test("a client never sees one id twice, or an odd one", () => {
    const request = convert("anthropic", "openai-chat", [ask, calling("call_0"), answering("call_0", "A")]);
    const ids = idsFrom(request, "call_0", "fresh", "fresh", "", "functions.Read:0");
    expect([new Set([...ids, "call_0"]).size, ids[1]]).toEqual([6, "fresh"]);
    for (const id of ids) expect(id).toMatch(/^[\w-]+$/);
  });

  test("the issuer gets its own id back, and others a legal one", () => {
    const [id] = idsFrom(convert("anthropic", "openai-chat", [ask]), "functions.Read:0");
    const sentId = (options) => {
      const request = convert("anthropic", "openai-chat", [ask, calling(id), answering(id, "A")], options);
      expect(request.adjusted).toEqual([]);
      return request.sent.messages[2].tool_call_id;
    };
    expect(sentId({})).toBe("functions.Read:0");
    expect(sentId({ provider: "another" })).toMatch(/^[A-Za-z0-9]{9}$/);
  });
});

describe("roles", () => {
  test("a late system message stays in place, and never parts a call from its result", () => {
    const turns = [{ system: "Lead." }, ask, calling("a"), { system: "Late." }, answering("a", "A")];
    expect(fromChat("openai-chat", turns).sent.messages.at(-1).role).toBe("user");
    expect(fromChat("openai-chat", turns, { model: "gpt-4o" }).sent.messages.map(({ role }) => role)).toEqual([
      "system",
      "user",
      "assistant",
      "tool",
      "system",
    ]);
    const { sent } = fromChat("anthropic", turns);
    expect(sent.system).toMatchObject([{ text: "Lead." }]);
    expect(sent.messages[2].content).toMatchObject([
      { tool_use_id: "a" },
      { text: "<system-message>\nLate.\n</system-message>" },
    ]);
  });

  test.each(TARGETS)("a turn that was cut off while the model reasoned is left out for %s", (target) => {
    const first = send("anthropic", target, { max_tokens: 9, messages: [{ role: "user", content: "Go." }] });
    const { content } = JSON.parse(answered(first, { reasoning: "Pondering", text: "", cut: true }).text);
    const messages = [
      { role: "user", content: "Go." },
      { role: "assistant", content },
      { role: "user", content: "Well?" },
    ];
    const { planned, adjusted } = send("anthropic", target, { messages });
    expect(planned.body).not.toMatch(/Pondering|"assistant|"role":"model"/);
    expect(adjusted).toEqual(["messages.reasoning dropped"]);
  });

  test("Claude gets no turn that ends in reasoning", () => {
    const thinking = (signature) => ({ type: "thinking", thinking: "Hm.", signature });
    const content = [thinking("a"), { type: "text", text: "So." }, thinking("b")];
    const { sent } = send("anthropic", "anthropic", {
      messages: [
        { role: "user", content: "Go." },
        { role: "assistant", content },
        { role: "user", content: "Well?" },
      ],
    });
    expect(sent.messages[1].content).toEqual(content.slice(0, 2));
  });

  test("a format that is asked for in words reaches a model without a system prompt", () => {
    const body = { messages: [{ role: "user", content: "Go." }], response_format: { type: "json_object" } };
    const { sent } = send("openai-chat", "bedrock-converse", body, { traits: { instructions: false } });
    expect(sent.system).toBeUndefined();
    expect(sent.messages).toMatchObject([{ content: [{ text: expect.stringContaining("JSON") }, { text: "Go." }] }]);
  });

  test("the user speaks first, and last too for a model that cannot continue its own turn", () => {
    const roles = (model) =>
      fromChat("anthropic", [{ assistant: "Hi.", calls: [] }], { model }).sent.messages.map(({ role }) => role);
    expect(roles("claude-haiku-4-5")).toEqual(["user", "assistant"]);
    expect(roles("claude-opus-4-7")).toEqual(["user", "assistant", "user"]);
  });

  test("joined messages keep the fields of each", () => {
    const messages = [
      { role: "user", content: "Go." },
      { role: "assistant", content: "A", name: "bot" },
      { role: "assistant", content: "B", note: 1 },
    ];
    expect(send("openai-chat", "openai-chat", { messages }).sent.messages[1]).toEqual({
      role: "assistant",
      content: "A\n\nB",
      name: "bot",
      note: 1,
    });
  });
});

describe("media", () => {
  const screenshot = [ask, calling("a", "b"), answering("a", { png: "AAAA" }), answering("b", "B")];

  test.each([
    ["openai-chat", undefined],
    ["gemini", "gemini-2.5-pro"],
    ["kiro", undefined],
  ])("an image follows the last result where %s %s takes none inside", (target, model) => {
    const request = convert("anthropic", target, screenshot, { model });
    expect(
      promptOf(request)
        .entries.slice(-4)
        .map(([, kind]) => kind),
    ).toEqual(["result", "result", "text", "image"]);
    expect(request.adjusted).toEqual(["messages repaired"]);
  });

  test.each(["openai-responses", "anthropic", "gemini", "bedrock-converse"])(
    "an image stays in its result for %s",
    (target) => {
      expect(entriesOfKind(convert("anthropic", target, screenshot), "result")[0][3]).toEqual([["image", "AAAA"]]);
    },
  );

  test("a text document that the target cannot take is sent as text", () => {
    const content = [
      { type: "document", title: "a.txt", source: { type: "text", media_type: "text/plain", data: "Größe" } },
    ];
    const { sent, adjusted } = send("anthropic", "openai-chat", { messages: [{ role: "user", content }] });
    expect([sent.messages[0].content, adjusted]).toEqual([
      '<document name="a.txt">\nGröße\n</document>',
      ["messages changed"],
    ]);
  });

  test("a link is handed on or refused, and never fetched", () => {
    const body = {
      messages: [{ role: "user", content: [{ type: "image_url", image_url: { url: "https://images.test/a.png" } }] }],
    };
    expect(send("openai-chat", "anthropic", body).sent.messages[0].content[0].source.url).toBe(
      "https://images.test/a.png",
    );
    expect(() => send("openai-chat", "bedrock-converse", body)).toThrow("the gateway fetches none");
  });
});

describe("what belongs to another protocol", () => {
  const hello = written("anthropic", { turns: [ask] });

  test("a field is reported under the client's own name, even one that the IR uses too", () => {
    expect(send("anthropic", "gemini", { ...hello, stop: 1, constructor: 1 }).adjusted).toEqual([
      "stop dropped",
      "constructor dropped",
    ]);
  });

  test.each([
    ["openai-chat", "openai-responses", { messages: [{ role: "user", content: "Go." }] }],
    ["openai-responses", "openai-chat", { input: "Go." }],
  ])("OpenAI's tier and cache retention go from %s to %s, and to no other maker", (client, target, prompt) => {
    const shared = { service_tier: "flex", prompt_cache_retention: "24h" };
    const convertFor = (model) => send(client, target, { ...prompt, ...shared, novelty: 1 }, { model });
    expect(convertFor("gpt-5")).toMatchObject({ sent: shared, adjusted: ["novelty dropped"] });
    expect(convertFor("house-model").adjusted).toContain("service_tier dropped");
  });

  test("a block becomes text where it has any, and is reported", () => {
    const found = { type: "search_result", title: "Tides", content: [{ type: "text", text: "High at six." }] };
    const request = send("anthropic", "gemini", {
      messages: [{ role: "user", content: [found, { type: "novelty" }] }],
    });
    expect(promptOf(request).entries).toEqual([["user", ...said("High at six.")[0]]]);
    expect(request.adjusted).toEqual(["search_result changed", "novelty dropped"]);
  });

  test.each([
    ["openai-chat", { messages: [{ role: "user", content: "Go." }], n: 2 }, "n asks for more than one answer"],
    ["openai-responses", { input: "Go.", previous_response_id: "resp_1" }, "previous_response_id refers to history"],
    ["gemini", { ...written("gemini", { turns: [ask] }), cachedContent: "a" }, "cachedContent refers to"],
  ])("what would change the answer is refused: %s", (client, body, message) => {
    expect(() => send(client, "anthropic", body)).toThrow(message);
  });
});

describe("tools", () => {
  const fn = (name) => ({ type: "function", name, parameters: SCHEMA });
  const search = { type: "web_search" };
  const declare = (tools, more = {}, target = "anthropic") =>
    send("openai-responses", target, { input: "Go.", tools, ...more });
  const itemsFor = (request, ...calls) => JSON.parse(answered(request, { calls }).text).output;
  const only = (mode, ...tools) => ({ tool_choice: { type: "allowed_tools", mode, tools } });

  test.each(TARGETS)("a tool that is declared twice goes to %s once", (target) => {
    const tools = ["Old.", "New."].map((description) => ({
      type: "function",
      function: { name: "tide", description },
    }));
    const { planned, adjusted } = send("openai-chat", target, { messages: [{ role: "user", content: "Go." }], tools });
    expect([planned.body.match(/Old\.|New\./g), adjusted]).toEqual([["New."], ["tools repaired"]]);
  });

  test.each(TARGETS.filter((target) => target !== "anthropic"))(
    "Anthropic's client tools are functions for %s",
    (target) => {
      const tools = [
        { type: "bash_20250124", name: "bash" },
        { type: "text_editor_20250728", name: "str_replace_based_edit_tool" },
        { type: "memory_20250818", name: "memory" },
      ];
      const body = { messages: [{ role: "user", content: "Go." }], tools };
      const request = send("anthropic", target, body);
      expect(promptOf(request).tools.map(({ schema }) => Object.keys(schema.properties))).toEqual([
        ["command", "restart"],
        expect.arrayContaining(["command", "path", "old_str", "insert_text"]),
        expect.arrayContaining(["command", "path", "old_path", "new_path"]),
      ]);
      expect(request.adjusted).toEqual(tools.map(({ name }) => `tools.${name} changed`));
      const call = { name: "bash", input: { command: "ls" } };
      expect(JSON.parse(answered(request, { text: "So.", calls: [call] }).text).content.at(-1)).toMatchObject(call);
      expect(send("anthropic", "anthropic", body).sent.tools).toEqual(tools);
    },
  );

  test("long names that share their start stay apart, in the choice too, and come back whole", () => {
    const names = ["a", "b"].map((last) => `${"x".repeat(69)}${last}`);
    const request = declare(names.map(fn), { tool_choice: { type: "function", name: names[1] } }, "openai-chat");
    const [first, second] = request.sent.tools.map((tool) => tool.function.name);
    expect([first === second, request.sent.tool_choice.function.name]).toEqual([false, second]);
    expect(itemsFor(request, { name: second, input: {} }, { name: first, input: {} }).map(({ name }) => name)).toEqual(
      names.toReversed(),
    );
  });

  test("a flattened namespace takes no other tool's name, and is restored", () => {
    const request = declare([{ type: "namespace", name: "files", tools: [fn("read"), fn("list")] }, fn("files__read")]);
    const calls = request.sent.tools.map(({ name }) => ({ name, input: {} }));
    expect(itemsFor(request, ...calls).map(({ namespace, name }) => [namespace, name])).toEqual([
      ["files", "read"],
      ["files", "list"],
      [undefined, "files__read"],
    ]);
  });

  test("a free-text tool is wrapped both ways, and a call that ignores the wrapping is reported", () => {
    const input = [
      { role: "user", content: "Go." },
      { type: "custom_tool_call", call_id: "a", name: "patch", input: "+ one" },
      { type: "custom_tool_call_output", call_id: "a", output: "ok" },
    ];
    const request = declare([{ type: "custom", name: "patch" }], { input });
    expect(request.sent.messages[1].content[0].input).toEqual({ input: "+ one" });
    expect(itemsFor(request, { name: "patch", input: { input: '+ "two"\n' } })).toMatchObject([
      { type: "custom_tool_call", input: '+ "two"\n' },
    ]);
    expect(request.adjustedByNow()).toEqual([]);
    expect(itemsFor(request, { name: "patch", input: { diff: "+" } })).toMatchObject([{ input: '{"diff":"+"}' }]);
    expect(request.adjustedByNow()).toEqual(["reply.arguments changed"]);
  });

  test("a hosted tool is dropped beside others, and refused where the model could call nothing else", () => {
    expect(declare([fn("read"), search]).adjusted).toEqual(["tools.web_search dropped"]);
    expect(declare([search], { tool_choice: "none" }).sent).not.toHaveProperty("tool_choice");
    expect(() => declare([search])).toThrow('hosted tool "web_search"');
    expect(() => declare([fn("read"), search], only("required", search))).toThrow('hosted tool "web_search"');
  });

  test("a choice narrows the tools, and never names one that is not there", () => {
    expect(declare([fn("read"), fn("write")], only("required", fn("write"))).sent).toMatchObject({
      tools: [{ name: "write" }],
      tool_choice: { type: "any" },
    });
    expect(() => declare([fn("read")], { tool_choice: fn("write") })).toThrow("not among the tools");
  });
});

import { describe, expect, test } from "vitest";
import { HELLO, openaiClient, post } from "../support/clients.ts";
import { adjusted, PROFILE, setUp } from "./vendors.ts";

const hello = (dialect, fields) => ({ body: { ...HELLO[dialect], ...fields } });
const chatTool = (name) => ({ type: "function", function: { name } });

describe("codex", () => {
  test("passthrough reports what the backend refuses, and keeps the rest", async () => {
    const { vendor, gateway, model } = await setUp("codex");
    const input = [
      { role: "system", content: "Be brief." },
      { role: "user", content: "hello" },
    ];
    const body = { input, store: true, temperature: 0.5, max_output_tokens: 99, user: "u", top_p: null, novel: 1 };
    const response = await post(gateway, "openai-responses", model, { body, stream: true });
    expect(adjusted(response)).toEqual(["input", "instructions", "max_output_tokens", "store", "temperature", "user"]);
    expect(vendor.turns[0].body).toMatchObject({ novel: 1, input: [{ role: "developer" }, { role: "user" }] });
    expect(await response.text()).toMatch(/event: response.completed\ndata: .*"text":"ok"/);
  });

  test("a text input is sent as a message, and the client's instructions stay", async () => {
    const { vendor, gateway, model } = await setUp("codex");
    const body = { input: "hello", instructions: "Rhyme." };
    const response = await post(gateway, "openai-responses", model, { body, stream: true });
    expect([response.status, adjusted(response), vendor.turns[0].body.instructions]).toEqual([200, [], "Rhyme."]);
  });

  test.each([true, false])("a reference to stored history is refused, not dropped (stream: %s)", async (stream) => {
    const { vendor, gateway, model } = await setUp("codex");
    const options = { ...hello("openai-responses", { conversation: "conv_1" }), stream };
    const response = await post(gateway, "openai-responses", model, options);
    expect(await response.text()).toContain("conversation");
    expect([response.ok, vendor.turns]).toEqual([false, []]);
  });
});

describe("zai", () => {
  test("OpenAI's settings are put in Z.AI's terms", async () => {
    const { vendor, gateway, model } = await setUp("zai");
    const tuning = { reasoning_effort: "high", temperature: 0, top_p: 1, max_completion_tokens: 70 };
    const fields = { ...tuning, tools: [chatTool("a"), chatTool("b")], tool_choice: chatTool("b") };
    const response = await post(gateway, "openai-chat", model, { ...hello("openai-chat", fields), stream: true });
    expect(adjusted(response)).toEqual(["reasoning_effort", "temperature", "tool_choice", "top_p"]);
    expect(vendor.turns[0].body).toMatchObject({
      ...{ temperature: 0.01, top_p: 0.99, max_tokens: 70, tool_stream: true, tools: [chatTool("b")] },
      thinking: { type: "enabled", clear_thinking: false },
    });
  });

  test.each([
    ["glm-4.7", "disabled", []],
    ["glm-5.3", "enabled", ["reasoning_effort"]],
  ])("asked not to think, %s gets thinking %s", async (name, type, fields) => {
    const { vendor, gateway } = await setUp("zai");
    const response = await post(
      gateway,
      "openai-chat",
      `zai/${name}`,
      hello("openai-chat", { reasoning_effort: "none" }),
    );
    expect([vendor.turns[0].body.thinking.type, adjusted(response)]).toEqual([type, fields]);
  });

  test("with the trait that the manual gives, other protocols can turn thinking off too", async () => {
    const { vendor, gateway, model } = await setUp("zai");
    await post(gateway, "anthropic", model, hello("anthropic", { thinking: { type: "disabled" } }));
    expect(vendor.turns[0].body.thinking).toEqual({ type: "disabled" });
  });
});

describe("local", () => {
  test("a late system message becomes user text", async () => {
    const { vendor, gateway, model } = await setUp("local");
    const input = [
      { role: "user", content: "hello" },
      { role: "developer", content: "Be brief." },
    ];
    expect((await post(gateway, "openai-responses", model, { body: { input } })).status).toBe(200);
    expect(vendor.turns[0].body.messages.at(-1)).toEqual({
      role: "user",
      content: expect.stringContaining("Be brief."),
    });
  });

  test("an image by URL is refused", async () => {
    const { vendor, gateway, model } = await setUp("local");
    const content = [{ type: "image", source: { type: "url", url: "https://pictures.example/a.png" } }];
    const response = await post(
      gateway,
      "anthropic",
      model,
      hello("anthropic", { messages: [{ role: "user", content }] }),
    );
    expect([response.status, vendor.calls]).toEqual([400, []]);
  });
});

test("a compatible vendor gets OpenAI's identifiers only from a client that sent them as such", async () => {
  const { vendor, gateway, model } = await setUp("zai", { runtime: "openai" });
  const response = await post(gateway, "anthropic", model, hello("anthropic", { metadata: { user_id: "u" } }));
  expect([response.status, adjusted(response)]).toEqual([200, ["metadata.user_id"]]);
  await post(gateway, "openai-chat", model, hello("openai-chat", { user: "u" }));
  expect(vendor.turns.map(({ body }) => body.user)).toEqual([undefined, "u"]);
});

test("Copilot gets the client's own protocol where the listing has it, and a function asks for that once", async () => {
  const { vendor, gateway, model } = await setUp("copilot");
  const tools = [{ name: "a", input_schema: { type: "object" }, eager_input_streaming: true }];
  const response = await post(gateway, "anthropic", model, hello("anthropic", { tools }));
  expect([response.status, adjusted(response)]).toEqual([200, ["tools.eager_input_streaming"]]);
  expect(vendor.turns[0].path).toBe("/v1/messages");
  vendor.calls.length = 0;
  for (const dialect of ["openai-chat", "openai-responses"]) await post(gateway, dialect, model);
  await post(gateway, "openai-chat", "copilot/unlisted");
  const paths = vendor.calls.map(({ path }) => path);
  expect(paths).toEqual(["/models", "/chat/completions", "/v1/messages", "/chat/completions"]);
});

test("a social login to Kiro takes its profile from the token endpoint", async () => {
  const accounts = { main: { refreshToken: "first-refresh-token" } };
  const { vendor, gateway, model } = await setUp("kiro", { accounts });
  expect((await post(gateway, "openai-chat", model)).status).toBe(200);
  expect(vendor.calls[0].body).toEqual({ refreshToken: "first-refresh-token" });
  expect(vendor.turns[0].body.profileArn).toBe(PROFILE);
});

describe("Google's envelope", () => {
  test("a body passes into it byte for byte, and long integers come out of it whole", async () => {
    const { vendor, gateway, model } = await setUp("code-assist", { account: { project: "mine" } });
    const body = '{ "contents": [{"role":"user","parts":[{"text":"\\u0068i"}]}], "novel": 1.0 }';
    const part = '{"functionCall":{"name":"f","args":{"id":12345678901234567891}}}';
    const reply = `{"candidates":[{"content":{"parts":[${part}]},"finishReason":"STOP"}]}`;
    vendor.intercept = (call) => call.path !== "/token" && call.open().end(`{"response":${reply}}`);
    expect(await (await post(gateway, "gemini", model, { body })).text()).toBe(reply);
    expect(vendor.calls.map(({ path }) => path)).toEqual(["/token", "/v1internal:generateContent"]);
    expect(vendor.calls[1].text).toContain(`"request":${body}}`);
    expect(vendor.calls[1].body.project).toBe("mine");
  });

  test("an account with no project is told so, and is not enrolled", async () => {
    const { vendor, gateway, model } = await setUp("code-assist");
    vendor.intercept = (call) => call.path !== "/token" && call.json({ allowedTiers: [{ id: "standard-tier" }] });
    expect(await (await post(gateway, "gemini", model)).text()).toContain("needs a `project`");
    expect(vendor.calls.map(({ path }) => path)).toEqual(["/token", "/v1internal:loadCodeAssist"]);
  });

  test.each([true, false])("Antigravity's filler argument never reaches the client (stream: %s)", async (stream) => {
    const { vendor, gateway, model } = await setUp("antigravity");
    vendor.turn = ({ body }) => {
      const [filler] = body.request.tools[0].function_declarations[0].parameters.required;
      return { calls: [{ name: "moon", input: { [filler]: true, full: true } }] };
    };
    const parameters_json_schema = { type: "object", properties: { full: { type: "boolean", default: true } } };
    const fields = {
      safety_settings: [{}],
      tools: [{ function_declarations: [{ name: "moon", parameters_json_schema }] }],
    };
    const response = await post(gateway, "gemini", model, { ...hello("gemini", fields), stream });
    expect(await response.text()).toContain('"args":{"full":true}');
    expect(adjusted(response)).toEqual(["safetySettings", "tools.parameters"]);
  });
});

test.each([
  ["codex", ["gpt-a"]],
  ["copilot", ["claude-sonnet-4.5", "claude-opus-4.5", "gpt-5-codex", "gpt-4.1"]],
  ["kiro", ["page-1", "page-2"]],
  ["code-assist", ["gemini-a"]],
  ["antigravity", ["claude-b"]],
])("%s lists its models", async (runtime, ids) => {
  const { gateway } = await setUp(runtime);
  const { data } = await openaiClient(gateway).models.list();
  expect(data.map(({ id }) => id).sort()).toEqual(ids.map((id) => `${runtime}/${id}`).sort());
});

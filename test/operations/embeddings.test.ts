import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { openaiClient } from "../support/clients.ts";
import { adjusted, LIMITED_KEY, providerOf, refuse, useGateway } from "./text-harness.ts";

/** Each text is a number, which its vector begins with. All values are exact in float32. */
const vectorOf = (text, size = 4) => Array.from({ length: size }, (_, at) => (at === 0 ? Number(text) : -at / 8));
const numbered = (count) => Array.from({ length: count }, (_, at) => String(at));

function base64Of(vector) {
  const bytes = Buffer.alloc(vector.length * 4);
  for (const [at, value] of vector.entries()) bytes.writeFloatLE(value, at * 4);
  return bytes.toString("base64");
}

function openaiReply({ input, dimensions, encoding_format }) {
  const data = [input].flat().map((text, index) => {
    const vector = vectorOf(text, dimensions);
    return { object: "embedding", index, embedding: encoding_format === "base64" ? base64Of(vector) : vector };
  });
  return { object: "list", data, usage: { prompt_tokens: 3 * data.length, total_tokens: 3 * data.length } };
}

function embedding(call) {
  const { path, body } = call;
  const values = (entry) => ({ values: vectorOf(entry.content.parts[0].text ?? 0, entry.outputDimensionality) });
  if (path.endsWith("/embeddings")) return call.json(openaiReply(body));
  if (path.endsWith(":embedContent")) return call.json({ embedding: values(body) });
  if (path.endsWith(":batchEmbedContents")) return call.json({ embeddings: body.requests.map(values) });
  if (path.includes("titan"))
    return call.json({ embedding: vectorOf(body.inputText, body.dimensions), inputTextTokenCount: 3 });
  const float = body.texts.map((text) => vectorOf(text, body.output_dimension));
  const headers = { "x-amzn-bedrock-input-token-count": 3 * float.length };
  return call.json({ embeddings: path.includes("v4") ? { float } : float }, 200, headers);
}

const world = useGateway(
  {
    one: {},
    two: { runtime: "local" },
    google: { runtime: "gemini" },
    aws: { runtime: "bedrock" },
    claude: { runtime: "anthropic" },
  },
  {
    same: ["one/shared", "google/other", "two/maker/shared"],
    resold: ["google/busy", "one/google/busy"],
    mixed: ["one/first", "two/second"],
    chat: ["one/chat-model"],
    refused: ["one/m", "two/m"],
  },
  embedding,
);

const TITAN = "aws/amazon.titan-embed-text-v2:0";
const COHERE = "aws/us.cohere.embed-v4:0";
const create = (request, options) =>
  world.openai.embeddings.create({ model: "one/m", input: ["1", "2"], ...request }, options);
const vectors = ({ data }) => data.map((entry) => Array.from(entry.embedding));

describe.each([
  ["one/m", "/v1/embeddings", 2048],
  ["google/m", "/v1beta/models/m:batchEmbedContents", 100],
  [TITAN, "/model/amazon.titan-embed-text-v2%3A0/invoke", 1],
  [COHERE, "/model/us.cohere.embed-v4%3A0/invoke", 96],
])("%s", (model, path, batchSize) => {
  const texts = numbered(batchSize * 2 + 1);
  const expected = texts.map((text) => vectorOf(text, 6));

  test.each([undefined, "float"])(
    "OpenAI's SDK gets a split batch in order, with encoding %s",
    async (encoding_format) => {
      const { data, response } = await create({ model, input: texts, dimensions: 6, encoding_format }).withResponse();
      expect(vectors(data)).toEqual(expected);
      expect(data.data.map(({ index }) => index)).toEqual(texts.map(Number));
      expect(world.calls.map((call) => call.path)).toEqual([path, path, path]);
      // Gemini counts nothing, and each text is estimated at one token.
      const estimated = model === "google/m";
      const { usage } = await world.gateway.logOf(response);
      expect([usage.input, data.usage.prompt_tokens]).toEqual(Array(2).fill(texts.length * (estimated ? 1 : 3)));
      expect([usage.estimated === true, adjusted(response).includes("reply.usage")]).toEqual([estimated, estimated]);
    },
  );

  test("Gemini's SDK gets a split batch in order", async () => {
    const reply = await world.gemini.models.embedContent({
      model,
      contents: texts,
      config: { outputDimensionality: 6 },
    });
    expect(reply.embeddings.map(({ values }) => values)).toEqual(expected);
    expect(world.calls).toHaveLength(3);
  });

  test("every client gets the exact numbers of a reply that is read in pieces", async () => {
    const [input, dimensions] = [numbered(batchSize === 1 ? 2 : 24), batchSize === 1 ? 50_000 : 3072];
    const config = { outputDimensionality: dimensions };
    const { embeddings } = await world.gemini.models.embedContent({ model, contents: input, config });
    const replies = [
      embeddings.map(({ values }) => values),
      vectors(await create({ model, input, dimensions })),
      vectors(await create({ model, input, dimensions, encoding_format: "float" })),
    ];
    const expected = JSON.stringify(input.map((text) => vectorOf(text, dimensions)));
    expect(replies.map((reply) => JSON.stringify(reply) === expected)).toEqual([true, true, true]);
  });

  test(":embedContent gives one embedding", async () => {
    const response = await world.post(`gemini/v1beta/models/${model}:embedContent`, {
      content: { parts: [{ text: "7" }] },
    });
    expect((await response.json()).embedding).toEqual({ values: vectorOf(7) });
  });
});

describe("the same API on both sides", () => {
  test("changes only the model, and returns the provider's bytes", async () => {
    const reply = '{ "data":[{"index":0,"embedding":[1.0,2e0]}], "extra":1 }';
    world.provider.answer = (call) => call.open().end(reply);
    const response = await world.post("openai/v1/embeddings", '{ "model": "one/m", "input":[5, 6], "novel":1.0 }');
    expect(world.calls[0].text).toBe('{ "model": "m", "input":[5, 6], "novel":1.0 }');
    expect(await response.text()).toBe(reply);
    expect((await world.gateway.logOf(response)).usage).toMatchObject({ input: 2, estimated: true });
  });

  test("carries Gemini's media and settings, under the provider's name for the model", async () => {
    const contents = [{ parts: [{ inlineData: { mimeType: "image/png", data: "AAAA" } }] }];
    await world.gemini.models.embedContent({ model: "google/m", contents, config: { title: "T" } });
    expect(world.calls[0].body.requests).toMatchObject([{ model: "models/m", title: "T", content: contents[0] }]);
  });
});

test("Gemini gets its own name for the model wherever the body repeats it", async () => {
  const entry = { model: "models/google/m", content: { parts: [{ text: "1" }] } };
  await world.post("gemini/v1beta/models/google/m:embedContent", entry);
  await world.post("gemini/v1beta/models/google/m:batchEmbedContents", { model: entry.model, requests: [entry] });
  const renamed = { ...entry, model: "models/m" };
  expect(world.calls.map(({ body }) => body)).toEqual([renamed, { model: "models/m", requests: [renamed] }]);
});

describe("a compatible server", () => {
  const expected = [vectorOf(1), vectorOf(2)];

  test.each([
    [undefined, "float"],
    ["float", "base64"],
  ])("that ignores encoding %s and sends %s is corrected", async (encoding_format, sent) => {
    world.provider.answer = (call) => call.json(openaiReply({ ...call.body, encoding_format: sent }));
    expect(vectors(await create({ encoding_format }))).toEqual(expected);
  });

  test("that refuses encoding_format is asked without it", async () => {
    world.provider.answer = (call) =>
      call.body.encoding_format
        ? call.json({ detail: [{ loc: ["body", "encoding_format"], msg: "Extra inputs are not permitted" }] }, 422)
        : embedding(call);
    expect(vectors(await create())).toEqual(expected);
    expect(world.calls).toHaveLength(2);
  });

  test("that refuses token ids has LangChain's setting named beside its own words", async () => {
    world.provider.answer = (call) => call.json({ error: { message: "invalid input type" } }, 400);
    await expect(create({ input: [[1, 2]] })).rejects.toThrow(/invalid input type.*check_embedding_ctx_length/);
    await expect(create()).rejects.toThrow(/invalid input type$/);
  });

  test("that answers out of order is put in order", async () => {
    world.provider.answer = (call) => call.json({ data: openaiReply(call.body).data.reverse() });
    expect(vectors(await create())).toEqual(expected);
  });

  test("with a small limit gets smaller batches, a few at a time", async () => {
    let [open, most] = [0, 0];
    world.provider.answer = async (call) => {
      if (call.body.input.length > 10) return refuse(call, 413, "batch size 200 > maximum allowed batch size 10");
      most = Math.max(most, ++open);
      await sleep(10 + (Number(call.body.input[0]) % 3) * 10);
      open--;
      embedding(call);
    };
    const reply = await create({ input: numbered(200) });
    expect(vectors(reply)).toEqual(numbered(200).map((text) => vectorOf(text)));
    expect(reply.usage.total_tokens).toBe(600);
    expect(most).toBeGreaterThan(1);
    expect(most).toBeLessThanOrEqual(8);
  });

  test("that ignores dimensions gives an error", async () => {
    world.provider.answer = (call) => call.json(openaiReply({ ...call.body, dimensions: 4 }));
    await expect(create({ dimensions: 2 })).rejects.toThrow(/400 .*4 dimensions, not the 2/);
  });

  test.each([
    ["too-few", ([first]) => [first]],
    ["repeated", ([first]) => [first, first]],
    ["uneven", ([first, second]) => [first, { ...second, embedding: [1] }]],
    ["null", ([first, second]) => [first, { ...second, embedding: [1, null, 3, 4] }]],
    ["null-in-a-large-reply", (data) => data.map((entry) => ({ ...entry, embedding: [1, ...Array(50_000)] }))],
    ["not-base64", (data) => data.map((entry) => ({ ...entry, embedding: "AAAA!!!!AAAAAAAA" }))],
    ["ragged-base64", (data) => data.map((entry) => ({ ...entry, embedding: "AAAAAAA=" }))],
  ])("whose vectors are %s has failed", async (name, spoil) => {
    world.provider.answer = (call) => call.json({ data: spoil(openaiReply(call.body).data) });
    await expect(create({ model: `one/${name}` })).rejects.toMatchObject({ status: 502 });
  });
});

describe("failover", () => {
  const failingAt = (name, status) => (call) =>
    providerOf(call) === name ? refuse(call, status, "Not now.") : embedding(call);

  test("reaches the same model elsewhere, past a different one", async () => {
    world.provider.answer = failingAt("one", 500);
    expect(vectors(await create({ model: "same" }))).toEqual([vectorOf(1), vectorOf(2)]);
    expect(world.calls.map(providerOf)).toEqual(["one", "two"]);
  });

  test("serves Gemini's SDK too", async () => {
    world.provider.answer = failingAt("google", 503);
    const { embeddings } = await world.gemini.models.embedContent({ model: "resold", contents: "1" });
    expect(embeddings).toEqual([{ values: vectorOf(1) }]);
    expect(world.calls.map(providerOf)).toEqual(["google", "one"]);
  });

  test("never reaches another model, not even while the first rests", async () => {
    world.provider.answer = failingAt("one", 429);
    await expect(create({ model: "mixed" })).rejects.toMatchObject({ status: 429 });
    await expect(create({ model: "mixed" })).rejects.toMatchObject({
      status: 429,
    });
    expect(world.calls.map(providerOf)).toEqual(["one"]);
  });

  test("one failed batch fails the request and stops the others", async () => {
    world.provider.answer = (call) => (call.body.inputText === "3" ? refuse(call, 400, "Bad text.") : embedding(call));
    await expect(create({ model: TITAN, input: numbered(500) })).rejects.toThrow("Bad text.");
    await sleep(50);
    expect(world.calls.length).toBeLessThan(50);
  });

  test("a reply that is too large is charged once, and rests no account", async () => {
    world.provider.answer = (call) => call.open().end(`{"data":${"[".repeat(3000)}`);
    const error = await create({ model: "refused" }).catch((thrown) => thrown);
    expect([error.status, world.calls.length]).toEqual([413, 1]);
    expect((await world.gateway.logOf(error)).usage).toMatchObject({ input: 2, estimated: true });
    world.provider.answer = embedding;
    await create({ model: "refused" });
    expect(world.calls.map(providerOf)).toEqual(["one", "one"]);
  });

  test("a provider's 400 is not tried elsewhere", async () => {
    world.provider.answer = failingAt("one", 400);
    await expect(create({ model: "refused" })).rejects.toThrow("400 Not now.");
    expect(world.calls).toHaveLength(1);
  });

  test("asking a chat model for embeddings does not rest it", async () => {
    world.provider.answer = (call) =>
      call.dialect
        ? call.reply({ text: "hi" })
        : refuse(call, 403, "You are not allowed to generate embeddings from this model");
    await expect(create({ model: "chat" })).rejects.toMatchObject({ status: 400 });
    const reply = await world.openai.chat.completions.create({
      model: "chat",
      messages: [{ role: "user", content: "x" }],
    });
    expect(reply.choices[0].message.content).toBe("hi");
  });
});

describe("conversion", () => {
  test("carries the task, and reports what it drops", async () => {
    const { response } = await create({ model: "google/m", input_type: "search_query", user: "u" }).withResponse();
    await world.gemini.models.embedContent({ model: COHERE, contents: "1", config: { taskType: "RETRIEVAL_QUERY" } });
    expect(world.calls[0].body.requests[0].taskType).toBe("RETRIEVAL_QUERY");
    expect(world.calls[1].body).toEqual({ texts: ["1"], input_type: "search_query", truncate: "NONE" });
    expect(adjusted(response)).toEqual(["user", "reply.usage"]);
  });

  test("reads Gemini's other spellings", async () => {
    const body = {
      content: { parts: { text: "1" } },
      task_type: "CLUSTERING",
      embed_content_config: { output_dimensionality: 2, title: "T" },
    };
    const response = await world.post("gemini/v1/models/one/m:embedContent", body);
    expect(world.calls[0].body).toEqual({ model: "m", input: ["1"], dimensions: 2 });
    expect(adjusted(response)).toEqual(["title", "taskType"]);
  });

  test("names no size to a model that has only one", async () => {
    const reply = await create({ model: "aws/cohere.embed-english-v3", dimensions: 4 });
    expect(vectors(reply)).toEqual([vectorOf(1), vectorOf(2)]);
    expect(world.calls[0].body).toEqual({ texts: ["1", "2"], input_type: "search_document", truncate: "NONE" });
  });
});

describe("a bad request", () => {
  test.each([
    [{ input: [] }, "input: must not be empty"],
    [{ input: undefined }, "input: is required"],
    [{ input: ["a", null] }, "input[1]"],
    [{ input: numbered(10_001) }, "more than 10000"],
    [{ dimensions: 0 }, "dimensions"],
    [{ encoding_format: "int8" }, "encoding_format"],
    [{ model: "google/m", input: [[1, 2]] }, "check_embedding_ctx_length"],
    [{ model: TITAN, input: [1, 2] }, "check_embedding_ctx_length"],
    [{ model: "aws/amazon.nova-pro-v1:0" }, "Titan and Cohere"],
    [{ model: "claude/m" }, "does not offer embeddings"],
  ])("from OpenAI's SDK is refused before any call: %#", async (request, words) => {
    await expect(create(request)).rejects.toMatchObject({ status: 400, message: expect.stringContaining(words) });
    expect(world.calls).toEqual([]);
  });

  const content = { parts: [{ text: "1" }] };
  test.each([
    [[], "requests: must not be empty"],
    [[{}], "requests[0].content: is required"],
    [[{ content, model: "models/two/m" }], "requests[0].model"],
    [[{ content: { parts: [{ inlineData: { data: "AAAA" } }] } }], "media"],
    [[{ content }, { content, outputDimensionality: 2 }], "varies"],
  ])("in Gemini's form is refused before any call: %#", async (requests, words) => {
    const response = await world.post("gemini/v1beta/models/one/m:batchEmbedContents", { requests });
    expect((await response.json()).error).toMatchObject({
      status: "INVALID_ARGUMENT",
      message: expect.stringContaining(words),
    });
    expect(world.calls).toEqual([]);
  });

  test.each([
    ["embedContent", '{"content":{"parts":[{"fileData":{"fileUri":"files/a"}}]}}'],
    [
      "batchEmbedContents",
      '{"requests":[{"content":{"parts":{"file_data":{"file_uri":"files/a"}}},"content":{"parts":[{"text":"1"}]}}]}',
    ],
  ])("to :%s cannot reach a stored file without the right to", async (method, body) => {
    const response = await world.post(`gemini/v1beta/models/google/m:${method}`, body);
    expect([response.status, world.calls]).toEqual([403, []]);
  });

  test("that is strict is refused in place of being adjusted", async () => {
    const options = { headers: { "x-dragoman-strict": "true" } };
    await expect(create({ model: TITAN, input_type: "query" }, options)).rejects.toThrow("input_type would be dropped");
    expect(world.calls).toEqual([]);
  });

  test.each([
    ["before any call, if it names the size", 1024, 0],
    ["after one call, if it does not", undefined, 1],
  ])("whose reply would be too large stops %s", async (_, dimensions, calls) => {
    world.provider.answer = (call) => call.json({ embedding: vectorOf(1, 1024) });
    await expect(create({ model: TITAN, input: numbered(9000), dimensions })).rejects.toThrow(/413 .*at most 8192/);
    expect(world.calls).toHaveLength(calls);
  });

  test.each([{ model: "one/m" }, { model: "one/allowed", models: ["m"] }])(
    "cannot leave a key's models: %j",
    async (request) => {
      const limited = openaiClient(world.gateway, LIMITED_KEY);
      await expect(limited.embeddings.create({ input: "1", ...request })).rejects.toMatchObject({ status: 403 });
    },
  );
});

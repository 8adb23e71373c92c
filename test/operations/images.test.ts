import { toFile } from "openai";
import { describe, expect, test } from "vitest";
import { LIMITS } from "../../lib/limits.ts";
import { openaiClient } from "../support/clients.ts";
import { KEY } from "../support/gateway.ts";
import {
  BINARY,
  bytesOf,
  events,
  failure,
  formOf,
  geminiReply,
  LIMITED_KEY,
  mediaRig,
  stream,
  TRUSTED_KEY,
} from "../support/media.ts";

const rig = mediaRig();
const prompt = "a red kite";
const PICTURE = BINARY.toString("base64");
const drawn = { created: 1, data: [{ b64_json: PICTURE }], usage: { input_tokens: 9, output_tokens: 272 } };
const picture = { inlineData: { mimeType: "image/jpeg", data: PICTURE } };
const partial = { type: "image_generation.partial_image", b64_json: "A".repeat(400_000) };
const completed = { type: "image_generation.completed", b64_json: PICTURE, usage: drawn.usage };
const draws = (call) => call.json(call.dialect === "gemini" ? geminiReply([picture]) : drawn);

function post(path, body, { key = KEY, headers = {} } = {}) {
  const init = { method: "POST", headers: { authorization: `Bearer ${key}`, ...headers }, body };
  return fetch(`${rig.gateway.url}/openai/v1/images/${path}`, init);
}

function form(...parts) {
  const data = new FormData();
  for (const [name, value] of parts) data.append(name, value);
  return data;
}

describe("an OpenAI-compatible provider", () => {
  test("gets a generation's fields as they are, and its reply comes back with its usage", async () => {
    rig.provider.answer = draws;
    const request = { prompt, n: 1, quality: "low", vendor_seed: 5 };
    const { data, response } = await rig.client.images.generate({ model: "oa/painter", ...request }).withResponse();
    expect(data).toEqual(drawn);
    expect(rig.provider.calls).toMatchObject([
      { path: "/v1/images/generations", body: { model: "painter", ...request } },
    ]);
    expect((await rig.gateway.logOf(response)).usage).toMatchObject({ input: 9, output: 272 });
  });

  test("whose reply is too large is paid once, and nothing fails over", async () => {
    rig.provider.answer = (call) => call.open().end(Buffer.alloc(LIMITS.fileBytes + 1, " "));
    const error = await failure(rig.client.images.generate({ model: "both-huge", prompt, n: 4 }));
    expect([error.status, rig.provider.calls.length]).toEqual([413, 1]);
    expect((await rig.gateway.logOf(error)).usage).toMatchObject({ output: 4000, estimated: true });
  });

  test("that counts nothing is charged an estimate for each image, sent or made", async () => {
    rig.provider.answer = (call) => call.json({ data: drawn.data });
    const image = [await toFile(BINARY, "a.png"), await toFile(BINARY, "b.png")];
    const response = await rig.client.images.edit({ model: "oa/painter", prompt: "a", image }).asResponse();
    expect((await rig.gateway.logOf(response)).usage).toMatchObject({ input: 2001, output: 1000, estimated: true });
  });

  test("has a large reply returned byte for byte, and its usage read", async () => {
    const reply = JSON.stringify({ ...drawn, data: [{ b64_json: "QUJD".repeat(3e6) }] });
    rig.provider.answer = (call) => call.open().end(reply);
    const response = await rig.client.images.generate({ model: "oa/painter", prompt }).asResponse();
    expect((await response.text()) === reply).toBe(true);
    expect((await rig.gateway.logOf(response)).usage).toMatchObject({ input: 9, output: 272 });
  });

  test("gets an edit's files byte for byte, under their names and types", async () => {
    rig.provider.answer = draws;
    const image = [await toFile(BINARY, "été.png", { type: "image/png" }), await toFile(BINARY.subarray(9), "b.webp")];
    await rig.client.images.edit({
      model: "oa/painter",
      prompt: "grün 🪁",
      image,
      mask: await toFile(BINARY, "m.png"),
    });
    const sent = await formOf(rig.provider.calls[0]);
    expect([sent.getAll("model"), sent.get("prompt")]).toEqual([["painter"], "grün 🪁"]);
    expect(sent.getAll("image[]")).toMatchObject([{ name: "été.png", type: "image/png" }, { name: "b.webp" }]);
    const files = await Promise.all([...sent.getAll("image[]"), sent.get("mask")].map(bytesOf));
    expect(files).toEqual([BINARY, BINARY.subarray(9), BINARY]);
  });

  test("gets a JSON edit byte for byte but for the model", async () => {
    rig.provider.answer = draws;
    const body = (model) =>
      `{ "seed": 12345678901234567890, "model": "${model}", "images": [{"url": "https://a.test/b"}] }`;
    await post("edits", body("oa/painter"), { headers: { "content-type": "application/json" } });
    expect(rig.provider.calls.map(({ text }) => text)).toEqual([body("painter")]);
  });

  test("streams partial images", async () => {
    rig.provider.answer = (call) => stream(call).end(events(partial, completed));
    const { data, response } = await rig.client.images
      .generate({ model: "oa/painter", prompt, stream: true })
      .withResponse();
    expect(await Array.fromAsync(data)).toEqual([partial, completed]);
    const { usage } = await rig.gateway.logOf(response);
    expect([usage.output, usage.estimated]).toEqual([272, undefined]);
  });

  test.each([
    ["before the image", 1, [partial]],
    ["after one image of two", 2, [completed]],
  ])("a stream that ends %s is an error, and is not billed by its size", async (_, n, sent) => {
    rig.provider.answer = (call) => stream(call).end(events(...sent));
    const { data, response } = await rig.client.images
      .generate({ model: "oa/cut", prompt, n, stream: true })
      .withResponse();
    expect((await failure(Array.fromAsync(data))).message).toMatch(/ended before it was complete/);
    const { usage, partial } = await rig.gateway.logOf(response);
    expect([partial, usage.estimated, usage.output]).toEqual([true, true, n === 1 ? 1000 : 272]);
  });

  test("that ignores `stream` still gives the client its event", async () => {
    rig.provider.answer = draws;
    const image = await toFile(BINARY, "a.png");
    const edit = await rig.client.images.edit({ model: "oa/painter", prompt, image, stream: true });
    expect(await Array.fromAsync(edit)).toMatchObject([{ type: "image_edit.completed", b64_json: PICTURE }]);
  });

  test("that counts no tokens is billed by an estimate", async () => {
    rig.provider.answer = (call) => call.json({ data: [{ url: "https://a.test/1" }, { url: "https://a.test/2" }] });
    const { response } = await rig.client.images.generate({ model: "oa/painter", prompt, n: 2 }).withResponse();
    expect((await rig.gateway.logOf(response)).usage).toMatchObject({ output: 2000, estimated: true });
  });
});

describe("a Gemini model", () => {
  test("draws at the nearest shape, keeps its drafts to itself, and what it lacks is reported", async () => {
    const draft = { thought: true, inlineData: { mimeType: "image/png", data: "AAAA" } };
    rig.provider.answer = (call) => call.json(geminiReply([draft, picture]));
    const request = { prompt, size: "2560x1440", quality: "high", moderation: "auto", background: "transparent" };
    const { data, response } = await rig.client.images.generate({ model: "google/painter", ...request }).withResponse();
    expect(data).toMatchObject({ data: [{ b64_json: PICTURE }], output_format: "jpeg", usage: { output_tokens: 120 } });
    expect(data.usage.input_tokens_details).toEqual({ text_tokens: 7, image_tokens: 0 });
    expect(rig.provider.calls[0].path).toBe("/v1beta/models/painter:generateContent");
    expect(rig.provider.calls[0].body.generationConfig).toEqual({
      responseModalities: ["IMAGE"],
      imageConfig: { aspectRatio: "16:9", imageSize: "2K", background: "TRANSPARENT" },
    });
    expect(response.headers.get("x-dragoman-adjusted")).toBe("quality, size");
    expect((await rig.gateway.logOf(response)).usage).toMatchObject({ input: 7, output: 120 });
  });

  test("edits uploads, whose type may show in their names alone", async () => {
    rig.provider.answer = draws;
    const image = [await toFile(BINARY, "a.JPG"), await toFile(BINARY, "blob", { type: "image/webp" })];
    const edit = await rig.client.images.edit({ model: "google/painter", prompt, image, n: 1, response_format: "url" });
    expect(edit.data).toEqual([{ url: `data:image/jpeg;base64,${PICTURE}` }]);
    const webp = { inlineData: { mimeType: "image/webp", data: PICTURE } };
    expect(rig.provider.calls[0].body.contents[0].parts).toEqual([picture, webp, { text: prompt }]);
  });

  test("is handed a link, which the gateway does not fetch", async () => {
    rig.provider.answer = draws;
    const images = [{ image_url: "https://a.test/b.png" }, { image_url: `data:image/jpeg;base64,${PICTURE}` }];
    const edit = await rig.client.images.edit({ model: "google/painter", prompt, images, stream: true });
    const text_tokens = Math.ceil(prompt.length / 4);
    const usage = { input_tokens_details: { text_tokens, image_tokens: 7 - text_tokens } };
    expect(await Array.fromAsync(edit)).toMatchObject([
      { type: "image_edit.completed", b64_json: PICTURE, background: "auto", quality: "auto", size: "auto", usage },
    ]);
    const link = { fileData: { mimeType: "image/png", fileUri: "https://a.test/b.png" } };
    expect(rig.provider.calls.map(({ body }) => body.contents[0].parts)).toEqual([[link, picture, { text: prompt }]]);
  });

  test.each([
    ["a mask", { mask: new File([BINARY], "m.png") }, /mask/],
    ["two images", { n: 2 }, /"n" must be 1/],
    ["an animation", { output_format: "gif" }, /gif/],
    ["a size that is none", { size: "0x10" }, /size/],
    ["a file of no known type", { image: new File([BINARY], "a.bin") }, /image content type/],
    ["no image", { image: undefined }, /image: is required/],
    ["a plain HTTP link", { image: undefined, images: [{ image_url: "http://a.test/b.png" }] }, /HTTPS/],
    [
      "a stored file",
      { image: undefined, images: [{ image_url: "https://generativelanguage.googleapis.com/v1beta/files/a" }] },
      /public/,
    ],
  ])("is not asked for %s", async (_, fields, message) => {
    const image = new File([BINARY], "a.png");
    const error = await failure(rig.client.images.edit({ model: "google/painter", prompt, image, ...fields }));
    expect([error.status, rig.provider.calls.length]).toEqual([400, 0]);
    expect(error.message).toMatch(message);
  });

  test.each([
    [geminiReply([{ text: "I will not draw that." }]), /without an image. I will not draw that/],
    [geminiReply([], "IMAGE_SAFETY"), /IMAGE_SAFETY/],
    [{ ...geminiReply([]), candidates: [], promptFeedback: { blockReason: "OTHER" } }, /declined/],
  ])("that declines is a bad request, billed and not tried elsewhere", async (reply, message) => {
    rig.provider.answer = (call) => call.json(reply);
    const error = await failure(rig.client.images.generate({ model: "google-first-prude", prompt }));
    expect([error.status, rig.provider.calls.length]).toEqual([400, 1]);
    expect(error.message).toMatch(message);
    expect((await rig.gateway.logOf(error)).usage.input).toBe(7);
  });

  test("is not used for a strict request that it would change", async () => {
    const options = { headers: { "x-dragoman-strict": "true" } };
    const error = await failure(
      rig.client.images.generate({ model: "google/painter", prompt, style: "vivid" }, options),
    );
    expect(error.message).toMatch(/style would be dropped/);
  });
});

describe("failover", () => {
  test.each([
    ["overloaded", (call) => call.fail(503, "Overloaded")],
    ["hidden-error", (call) => call.json({ error: { message: "Overloaded", code: 503 } })],
    ["empty", (call) => call.json({ created: 1, data: [] })],
    ["error-event", (call) => stream(call).end(events({ type: "error", error: { message: "Overloaded" } }))],
    ["no-events", (call) => stream(call).end("data: [DONE]\n\n")],
  ])("takes an edit from a provider that is %s to another API", async (name, fail) => {
    rig.provider.answer = (call) => (call.dialect === "gemini" ? draws(call) : fail(call));
    const request = { model: `both-${name}`, prompt, image: await toFile(BINARY, "a.jpg"), stream: true };
    const { data, response } = await rig.client.images.edit(request).withResponse();
    expect(await Array.fromAsync(data)).toMatchObject([{ b64_json: PICTURE }]);
    expect(response.headers.get("x-dragoman-attempts")).toBe("2");
    expect(rig.provider.calls[1].body.contents[0].parts[0]).toEqual(picture);
  });

  test("skips a target that cannot do what is asked", async () => {
    rig.provider.answer = draws;
    await rig.client.images.generate({ model: "google-first-painter", prompt, n: 3 });
    expect(rig.provider.calls.map(({ path }) => path)).toEqual(["/v1/images/generations"]);
  });

  test("does not follow a bad request", async () => {
    rig.provider.answer = (call) => call.fail(400, "Invalid size");
    const error = await failure(rig.client.images.generate({ model: "both-painter", prompt, size: "1x1" }));
    expect([error.message, rig.provider.calls.length]).toEqual(["400 Invalid size", 1]);
  });
});

describe("refusals", () => {
  test.each([
    ["a repeated model part", form(["model", "allowed"], ["model", "oa/other"]), /more than once/],
    ["one repeated in another spelling", form(["model", "allowed"], ["Model[]", "oa/other"]), /more than once/],
    ["a repeated model member", '{"model":"oa/other","model":"allowed"}', /more than once/],
    ["no model", form(["prompt", prompt]), /model: is required/],
    ["a file for a model", form(["model", new File(["allowed"], "a")]), /model: expected string/],
    ["a form that breaks off", new Blob(["--a\r\nContent-"], { type: "multipart/form-data; boundary=a" }), /multipart/],
    ["a provider without images", form(["model", "claude/opus"]), /does not offer image editing/],
  ])("%s is a 400", async (_, body, message) => {
    const response = await post("edits", body);
    expect([response.status, rig.provider.calls.length]).toEqual([400, 0]);
    expect((await response.json()).error.message).toMatch(message);
  });

  test.each([
    [{ model: "oa/other" }],
    [{ svg: { model: "other" } }],
    [{ fallbacks: ["other"] }],
    [{ previous_request_id: "req_1" }],
    [{ images: [{ file_id: "file-1" }] }],
  ])("a limited key may not send %j, in JSON or in a form", async (fields) => {
    const { images } = openaiClient(rig.gateway, LIMITED_KEY);
    for (const image of [undefined, await toFile(BINARY, "a.png")]) {
      expect((await failure(images.edit({ model: "allowed", prompt, image, ...fields }))).status).toBe(403);
    }
    expect(rig.provider.calls).toEqual([]);
  });

  test("a trusted key may use the provider's storage, with no failover", async () => {
    rig.provider.answer = (call) => call.fail(500, "Broken");
    const request = { model: "both-stored", prompt, previous_request_id: "req_1" };
    const error = await failure(openaiClient(rig.gateway, TRUSTED_KEY).images.edit(request));
    expect((await rig.gateway.logOf(error)).attempts).toMatchObject(
      Array(2).fill({ provider: "oa", upstreamStatus: 500 }),
    );
  });
});

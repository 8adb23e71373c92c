import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { afterAll, expect, test, vi } from "vitest";
import { REPLY_SECONDS_HEADER } from "../../lib/http/functions.ts";
import { HELLO, post } from "../support/clients.ts";
import { KEY, providerConfig, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";

const provider = await startProvider();
const settings = { prices: { "*": { request: 0.5 } } };
const gateway = await startGateway({
  providers: { p: providerConfig(provider.url, "anthropic", ["a", "b"], settings) },
});
afterAll(() => Promise.all([gateway.close(), provider.close()]));

const headers = { [REPLY_SECONDS_HEADER]: "1" };
const options = { apiKey: KEY, defaultHeaders: headers, logLevel: "off" };
const httpOptions = { baseUrl: `${gateway.url}/gemini`, headers, retryOptions: { attempts: 3 } };
const model = "p/m";

test.each(
  Object.entries({
    openai: () =>
      new OpenAI({ ...options, baseURL: `${gateway.url}/openai/v1` }).responses.create({ model, input: "hi" }),
    anthropic: () =>
      new Anthropic({ ...options, baseURL: `${gateway.url}/anthropic` }).messages.create({ model, ...HELLO.anthropic }),
    gemini: () => new GoogleGenAI({ apiKey: KEY, httpOptions }).models.generateContent({ model, contents: "hi" }),
  }),
)("a whole reply that CloudFront would not wait for is paid once, by an SDK that retries (%s)", async (_, ask) => {
  Object.assign(provider, { calls: [], answer() {} });
  gateway.logs.length = 0;
  await expect(ask()).rejects.toMatchObject({ status: 400, message: expect.stringMatching(/CloudFront.*stream/) });
  expect(provider.calls.map(({ secret }) => secret)).toEqual(["provider-secret-a"]);
  await vi.waitFor(() => expect(gateway.logs).toMatchObject([{ error: "timeout", cost: 0.5 }]));
});

test("a stream that has begun may take longer", async () => {
  provider.answer = (call) => {
    const pieces = call.pieces({ text: "one two" });
    call.open().write(pieces.slice(0, 3).join(""));
    setTimeout(() => call.response.end(pieces.slice(3).join("")), 1000);
  };
  const response = await post(gateway, "anthropic", model, { stream: true, headers });
  expect(await response.text()).toContain("message_stop");
});

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { send, signIn } from "../console/session.ts";
import { application, post } from "../support/clients.ts";
import { KEY, MODEL, providerConfig } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { scratchFolder } from "./commands.ts";
import { cliOf, opening, startStack, telemetryOf } from "./stack.ts";

const ORIGIN = "https://app.example.com";
const CLAUDE = `claude/${MODEL.anthropic}`;

const plugin = join(scratchFolder(), "exclaim.ts");
writeFileSync(
  plugin,
  `export default (_, prompt, next) =>
    next(prompt, async function* (events) {
      for await (const event of events) yield event.text === "Merhaba" ? { ...event, text: "Merhaba!" } : event;
    });`,
);

const { assembly, aws, start, startWeb, requestsRecorded } = await startStack({
  compute: "web",
  corsOrigins: [ORIGIN],
  plugins: [plugin],
  domain: true,
  dashboard: true,
});
const [provider, admin] = [await startProvider(), await start("Admin")];
afterAll(() => Promise.all([provider.close(), admin.close()]));
const cli = cliOf(admin);
const providers = {
  claude: providerConfig(provider.url, "anthropic"),
  aws: { runtime: "bedrock", baseUrl: aws.url, accounts: { role: {} } },
};
const file = join(assembly, "dragoman.json");
writeFileSync(file, JSON.stringify({ providers, keys: { tester: { secret: KEY } } }));
await cli("apply", file);

let web = await startWeb();
afterAll(() => web.close());
afterEach(() => expect(aws.calls.filter(({ allowed }) => !allowed)).toEqual([]));

describe.each([
  ["openai-chat", "[DONE]"],
  ["openai-responses", "response.completed"],
  ["anthropic", "message_stop"],
  ["gemini", "STOP"],
])("the web function, for a client of %s", (dialect, ending) => {
  it("streams through the plug-in, and writes its log line and metrics unwrapped", async () => {
    provider.answer = (call) => call.reply({ text: "Merhaba" });
    const response = await post(web, dialect, CLAUDE, { stream: true, headers: { origin: ORIGIN } });
    const text = await response.text();
    for (const part of ["Merhaba!", ending]) expect(text).toContain(part);
    expect(response.headers.get("access-control-allow-origin")).toBe(ORIGIN);
    expect(await telemetryOf(web, response)).toMatchObject({
      line: { message: "request", key: "tester", status: 200 },
      metrics: { _aws: { CloudWatchMetrics: [{ Namespace: "Dragoman" }] }, service: "Dragoman", Failed: 0 },
    });
  });

  it("signs a call to Bedrock with its role", async () => {
    const app = application(dialect, web, { model: "aws/amazon.nova-pro-v1:0" });
    expect((await app.say("Hello")).text).toBe("from Bedrock");
  });
});

it("serves the official MCP client", async () => {
  provider.answer = (call) => call.reply({ text: "ok" });
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${KEY}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp/v1", web.url), { requestInit }));
  onTestFinished(() => client.close());
  const { content } = await client.callTool({ name: "chat", arguments: { model: CLAUDE, prompt: "Hello" } });
  expect(content[0].text).toContain("ok");
});

it("leaves the admin API to its own function, whose console names the web function's host", async () => {
  expect((await fetch(`${web.url}/internal/v1/status`)).status).toBe(404);
  const { url } = await cli("console");
  const session = await signIn(admin, { authorization: `Link ${url.split("#link=")[1]}` });
  const { baseUrls } = await (await send(admin, "GET", "console", session)).json();
  expect(Object.values(baseUrls)).toEqual(Array(4).fill(expect.stringMatching(/^https:..GatewayWebFunctionEndpoint/)));
});

it("publishes a budget's alert to the alarm topic", async () => {
  provider.answer = (call) => call.reply({ text: "ok" });
  const { secret } = await cli("key", "create", "thrifty", "--budget", "0.00001");
  await (await post(web, "openai-chat", CLAUDE, { key: secret })).text();
  const alert = expect.objectContaining({ caller: "Web", action: "sns:Publish" });
  await vi.waitFor(() => expect(aws.calls).toContainEqual(alert), 10_000);
});

it("ends its open streams with an error when Lambda stops it, and records each", async () => {
  // The requests of the earlier tests are recorded by the time that this returns.
  expect(await web.stop("SIGTERM")).toBe(0);
  const before = await requestsRecorded();
  web = await startWeb();
  provider.answer = (call) => call.open().write(opening(call));
  const responses = await Promise.all([1, 2, 3].map(() => post(web, "openai-chat", CLAUDE, { stream: true })));
  const texts = Promise.all(responses.map((response) => response.text()));
  expect(await web.stop("SIGTERM")).toBe(0);
  expect(await texts).toEqual(Array(3).fill(expect.stringMatching(/alpha.*shutting down/s)));
  expect(await requestsRecorded()).toBe(before + 3);
});

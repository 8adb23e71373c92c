import { createServer } from "node:http";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { listen } from "../../lib/local/listen.ts";
import { ADMIN_TOKEN, providerConfig, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { SECRET_ARN, withAws } from "./aws.ts";
import { workplace } from "./run.ts";

const provider = await startProvider((call) => call.reply({ text: "OK" }));
const gateway = await startGateway({
  providers: { house: providerConfig(provider.url, "openai-chat") },
  models: { fast: "house/small" },
});
afterAll(() => Promise.all([gateway.close(), provider.close()]));

const outputsOf = ({ url }) => ({
  AdminUrl: `${url}/internal/v1`,
  AdminTokenSecret: SECRET_ARN,
  OpenAiBaseUrl: `${url}/openai/v1`,
  AnthropicBaseUrl: `${url}/anthropic`,
  GeminiBaseUrl: `${url}/gemini`,
  McpUrl: `${url}/mcp/v1`,
});

/** A host at which something other than the gateway answers. */
async function answering(status, headers = {}) {
  const server = await listen(createServer((_, reply) => reply.writeHead(status, headers).end('{"Message":null}')));
  onTestFinished(server.close);
  return server.url;
}

test("check tries each of a stack's URLs, and warns of a new account's quota", async () => {
  const { run, calls } = await withAws({ Dragoman: outputsOf(gateway) }, { quota: 10 });
  const { code, stdout } = await run("check --profile work");
  expect(stdout.match(/^http\S+ +ok/gm)).toHaveLength(4);
  expect(stdout).toMatch(/quota in eu-west-1 is 10, .*\nThat is low.*Service Quotas.*house\/main +small +ok/s);
  expect([code, calls.at(-1)]).toEqual([0, ["work-id", "eu-west-1", "/2016-08-19/account-settings"]]);
});

test("check fails for a URL at which the gateway does not answer, and says what does", async () => {
  const outputs = {
    ...outputsOf(gateway),
    OpenAiBaseUrl: await answering(401),
    OpenAiDirectUrl: await answering(429),
    AnthropicDirectUrl: await answering(502, { "lambda-web-error-type": "Application.InitCodeError" }),
    GeminiDirectUrl: await answering(429, { "lambda-web-error-type": "Platform.EndpointMaxEnvThrottle" }),
    McpDirectUrl: await answering(503, { "x-dragoman-request-id": "abc" }),
  };
  const { run } = await withAws({ Dragoman: outputs }, { quota: 1000 });
  const { code, stdout } = await run("check --json");
  const { urls, concurrency, results } = JSON.parse(stdout);
  const messages = urls.filter(({ outcome }) => outcome === "failed").map(({ message }) => message);
  const causes = [/not as the gateway/, /Concurrent executions/, /InitCodeError/, /maxEnvironments/, /503.*abc/];
  expect(messages).toEqual(causes.map((cause) => expect.stringMatching(cause)));
  expect([code, concurrency.quota, results[0].outcome]).toEqual([4, 1000, "ok"]);
});

test.each([
  ["a web function", { WebFunction: "name" }, { quota: 10 }, /Only the admin function counts/],
  ["no right to read the quota", {}, {}, /is unknown: .*lambda:GetAccountSettings/],
])("check passes with %s", async (_, outputs, account, remark) => {
  const { run } = await withAws({ Dragoman: { ...outputsOf(gateway), ...outputs } }, account);
  expect(await run("check")).toMatchObject({ code: 0, stdout: expect.stringMatching(remark) });
});

test("check tries the URLs of a stack that has no configuration yet", async () => {
  const empty = await startGateway({});
  onTestFinished(empty.close);
  const { run } = await withAws({ Dragoman: outputsOf(empty) }, { quota: 1000 });
  const { code, stdout, stderr } = await run("check");
  expect(stdout.match(/^http\S+ +ok/gm)).toHaveLength(4);
  expect([code, stderr]).toEqual([1, expect.stringContaining("no enabled account")]);
});

test("any command explains Lambda's 429", async () => {
  const { run } = workplace({ DRAGOMAN_ADMIN_TOKEN: ADMIN_TOKEN });
  const { code, stderr } = await run(`status --url ${await answering(429)}`);
  expect([code, stderr]).toEqual([3, expect.stringMatching(/Lambda answered 429.*Service Quotas/)]);
});

test("a command that finds no stack names the local gateway that is running", async () => {
  const { run, serve } = await withAws({});
  const { url } = await serve();
  const { code, stderr } = await run("status");
  expect([code, stderr]).toEqual([3, expect.stringContaining(`running at ${url}: add --local`)]);
});

import { afterAll, expect, test } from "vitest";
import { ADMIN_TOKEN, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { SECRET_ARN, withAws } from "./aws.ts";
import { chat, workplace } from "./run.ts";

const gateway = await startGateway({});
afterAll(gateway.close);

const OUTPUTS = {
  AdminUrl: `${gateway.url}/internal/v1`,
  AdminTokenSecret: SECRET_ARN,
  OpenAiBaseUrl: "https://openai.example/openai/v1",
  McpUrl: "https://mcp.example/mcp/v1",
};

test("a command finds the default stack by its outputs, and prints settings for the surfaces that it has", async () => {
  const { run, calls } = await withAws({ Dragoman: OUTPUTS });
  const { code, stdout, stderr } = await run("key create ana");
  expect([code, stderr]).toEqual([0, "Gateway: stack Dragoman in eu-west-1, account 111122223333\n"]);
  expect(calls).toEqual([
    ["default-id", "eu-west-1", "Dragoman"],
    ["default-id", "eu-west-1", SECRET_ARN],
  ]);
  expect(stdout).toContain(`OPENAI_BASE_URL=${OUTPUTS.OpenAiBaseUrl} `);
  expect(stdout).not.toMatch(/ANTHROPIC|undefined/);
  expect((await chat(gateway.url, /DRAGOMAN_KEY=(\S+)/.exec(stdout)[1], "unknown")).status).toBe(404);
});

test("--stack, --region and --profile choose another", async () => {
  const { run, calls } = await withAws({ Prod: OUTPUTS });
  const { code } = await run("status --stack Prod --region eu-west-1 --profile work", {
    env: { AWS_REGION: "us-east-1" },
  });
  expect([code, ...calls]).toEqual([0, ["work-id", "eu-west-1", "Prod"], ["work-id", "eu-west-1", SECRET_ARN]]);
});

test.each([
  ["status", 3, /Stack with id Dragoman does not exist\. .*--local/],
  ["status --stack Other", 3, /has no outputs AdminUrl and AdminTokenSecret/],
  ["status --profile missing", 3, /Cannot read the stack "Dragoman"/],
  ["status --data=", 2, /--data is empty/],
  ["status --local --stack Other", 2, /cannot be used with/],
  ["account add a/b --env apiKey=sk-pasted", 2, /^error: --env takes the name of a variable(?!.*pasted)/],
  ["key create ana --rpm many", 2, /must be a plain number/],
])("`%s` ends with %i and its cause", async (line, code, cause) => {
  const { run } = await withAws({ Other: { Bucket: "b" } });
  expect(await run(line)).toEqual({ code, stdout: "", stderr: expect.stringMatching(cause) });
});

test("--url takes its token from the environment, and sends it nowhere else", async () => {
  const { run } = workplace({ DRAGOMAN_ADMIN_TOKEN: ADMIN_TOKEN });
  const failure = (code, cause) => ({ code, stderr: expect.stringContaining(cause) });
  for (const url of [gateway.url, `${gateway.url}/internal/v1/`])
    expect((await run(`usage --url ${url}`)).code).toBe(0);
  const withToken = (token) => run(`status --url ${gateway.url}`, { env: { DRAGOMAN_ADMIN_TOKEN: token } });
  expect(await withToken("")).toMatchObject(failure(2, "DRAGOMAN_ADMIN_TOKEN"));
  expect(await withToken("wrong")).toMatchObject(failure(3, "token is not valid"));

  const other = await startProvider((call) => call.json({}, 307, { location: "/moved" }));
  expect(await run(`status --url ${other.url}`)).toMatchObject(failure(3, "answered 307"));
  expect(other.calls).toHaveLength(1);
  await other.close();
  expect(await run(`status --url ${other.url}`)).toMatchObject(failure(3, "no answer from"));
});

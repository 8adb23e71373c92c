import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { listen } from "../../lib/local/listen.ts";
import { ADMIN_TOKEN, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { chat, workplace } from "./run.ts";

const SECRET_ARN = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:AdminToken-AbCdEf";

const gateway = await startGateway({});
afterAll(gateway.close);

const OUTPUTS = {
  AdminUrl: `${gateway.url}/internal/v1`,
  AdminTokenSecret: SECRET_ARN,
  OpenAiBaseUrl: "https://openai.example/openai/v1",
  McpUrl: "https://mcp.example/mcp/v1",
};

/** Stands in for CloudFormation and Secrets Manager, and notes who has signed each call for which region. */
async function withAws(stacks) {
  const calls = [];
  const aws = await listen(
    createServer(async (request, response) => {
      const body = await text(request);
      const [, signer, region, service] = /Credential=(.+?)\/\d+\/(.+?)\/(.+?)\//.exec(request.headers.authorization);
      const subject =
        service === "secretsmanager" ? JSON.parse(body).SecretId : new URLSearchParams(body).get("StackName");
      calls.push([signer, region, subject]);
      if (subject === SECRET_ARN) return response.end(JSON.stringify({ SecretString: ADMIN_TOKEN }));
      if (!stacks[subject]) {
        const error = `<Code>ValidationError</Code><Message>Stack with id ${subject} does not exist</Message>`;
        return response.writeHead(400).end(`<ErrorResponse><Error>${error}</Error></ErrorResponse>`);
      }
      const outputs = Object.entries(stacks[subject]).map(
        ([key, value]) => `<member><OutputKey>${key}</OutputKey><OutputValue>${value}</OutputValue></member>`,
      );
      const stack = `<member><StackStatus>CREATE_COMPLETE</StackStatus><Outputs>${outputs.join("")}</Outputs></member>`;
      const result = `<DescribeStacksResult><Stacks>${stack}</Stacks></DescribeStacksResult>`;
      return response.end(`<DescribeStacksResponse>${result}</DescribeStacksResponse>`);
    }),
  );
  onTestFinished(aws.close);
  const place = workplace({
    AWS_ENDPOINT_URL: aws.url,
    AWS_SHARED_CREDENTIALS_FILE: "credentials",
    AWS_REGION: "eu-west-1",
  });
  const profile = (name) => `[${name}]\naws_access_key_id=${name}-id\naws_secret_access_key=made-up\n`;
  place.write("credentials", profile("default") + profile("work"));
  return { ...place, calls };
}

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

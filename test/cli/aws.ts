import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listen } from "../../lib/local/listen.ts";
import { ADMIN_TOKEN } from "../support/gateway.ts";
import { workplace } from "./run.ts";

export const SECRET_ARN = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:AdminToken-AbCdEf";

/** Stands in for CloudFormation, Secrets Manager and Lambda, and notes who has signed each call for which region. */
export async function withAws(stacks, { quota } = {}) {
  const calls = [];
  const aws = await listen(
    createServer(async (request, response) => {
      const body = await text(request);
      const [, signer, region, service] = /Credential=(.+?)\/\d+\/(.+?)\/(.+?)\//.exec(request.headers.authorization);
      if (service === "lambda") {
        calls.push([signer, region, request.url.replace(/\/$/, "")]);
        const AccountLimit = { ConcurrentExecutions: quota, UnreservedConcurrentExecutions: quota };
        if (quota) return response.end(JSON.stringify({ AccountLimit }));
        return response.writeHead(403, { "x-amzn-errortype": "AccessDeniedException" }).end('{"Message":"Denied."}');
      }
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

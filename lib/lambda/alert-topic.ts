import { fromEnv } from "@aws-sdk/credential-provider-env";
import { awsOrigin } from "../transport/aws-hosts.ts";
import type { HttpSpec } from "../transport/http.ts";
import { signed } from "../transport/sigv4.ts";

/** SNS's `Publish`. For this one rare call, its SDK client would split the code that every cold start loads. */
export async function publishRequest(topicArn: string, stack: string, message: string): Promise<HttpSpec> {
  const [, , , region = ""] = topicArn.split(":");
  const keys = await fromEnv()();
  const { AWS_ENDPOINT_URL_SNS, AWS_ENDPOINT_URL } = process.env;
  const form = new URLSearchParams({
    Action: "Publish",
    Version: "2010-03-31",
    TopicArn: topicArn,
    Subject: `Budget alert from ${stack}`.slice(0, 99),
    Message: message,
  });
  const request = {
    method: "POST",
    url: new URL(AWS_ENDPOINT_URL_SNS ?? AWS_ENDPOINT_URL ?? awsOrigin("sns", region)),
    headers: { "content-type": "application/x-www-form-urlencoded" },
    body: form.toString(),
  };
  return signed(request, { service: "sns", region, keys });
}

import { BedrockRuntimeClient } from "@aws-sdk/client-bedrock-runtime";
import { expect, it, onTestFinished, vi } from "vitest";
import { publishRequest } from "../../lib/lambda/alert-topic.ts";
import { awsOrigin, isAwsUrl } from "../../lib/transport/aws-hosts.ts";

const { endpointProvider } = new BedrockRuntimeClient({ region: "us-east-1" }).config;
const originInSdk = (Region, UseDualStack) => endpointProvider({ Region, UseDualStack, UseFIPS: false }).url.origin;

const PUBLIC = ["ap-south-1", "us-gov-west-1", "cn-northwest-1", "eusc-de-east-1"];
const ISOLATED = ["us-iso-east-1", "us-isob-east-1", "us-isof-south-1", "eu-isoe-west-1"];

it.each([...PUBLIC, ...ISOLATED])("finds the host in %s as AWS's SDK does", (region) => {
  expect(awsOrigin("bedrock-runtime", region)).toBe(originInSdk(region, false));
  expect(isAwsUrl(originInSdk(region, false))).toBe(true);
});

it("tells AWS's dual-stack hosts from those that only look like AWS's", () => {
  expect(PUBLIC.map((region) => isAwsUrl(originInSdk(region, true)))).toEqual([true, true, true, true]);
  const others = ["https://notamazonaws.com", "https://a.amazonaws.com.example.com", "https://a.io/b.amazonaws.com"];
  expect(others.filter(isAwsUrl)).toEqual([]);
});

it("addresses an alert to SNS in its topic's partition", async () => {
  onTestFinished(() => vi.unstubAllEnvs());
  for (const name of ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]) vi.stubEnv(name, "made-up");
  for (const name of ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_SNS"]) vi.stubEnv(name, undefined);
  const { url } = await publishRequest("arn:aws-eusc:sns:eusc-de-east-1:111111111111:alarms", "Dragoman", "Hello");
  expect(url.origin).toBe("https://sns.eusc-de-east-1.amazonaws.eu");
});

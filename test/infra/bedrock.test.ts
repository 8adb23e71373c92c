import { expect, it } from "vitest";
import { templateOf } from "./synthesise.ts";
import { ACCOUNT, allows, functionOf, statementsOf } from "./template.ts";

const own = (resource) => `arn:aws:bedrock:eu-west-3:${ACCOUNT}:${resource}`;
const CLAUDE = "arn:aws:bedrock:eu-west-1::foundation-model/anthropic.claude-sonnet-4-6";
const [PROFILE, ROUTER] = [own("application-inference-profile/abc123"), own("prompt-router/def456")];

const [everything, narrowed, nothing] = [true, [PROFILE, ROUTER], []].map((bedrock) => {
  const template = templateOf({ surfaces: ["openai"], bedrock });
  return statementsOf(template, functionOf(template, "OpenAi"));
});
const mayInvoke = (statements, resource, context) =>
  allows(statements, { action: "bedrock:InvokeModel", resource, context });

it.each([
  // A global profile's model has no region.
  "arn:aws:bedrock:::foundation-model/anthropic.claude-sonnet-4-6",
  own("inference-profile/in.anthropic.claude-sonnet-4-6"),
  own("provisioned-model/abc123"),
  own("custom-model/amazon.nova-lite-v1:0:300k/abc123"),
  own("custom-model-deployment/abc123"),
  own("imported-model/abc123"),
  own("default-prompt-router/anthropic.claude:1"),
  ROUTER,
  PROFILE,
])("covers %s by default", (resource) => {
  expect([everything, nothing].map((statements) => mayInvoke(statements, resource))).toEqual([true, false]);
});

it.each([
  ["bedrock:InferenceProfileArn", PROFILE],
  ["bedrock:PromptRouterArn", ROUTER],
])("covers the models behind a listed ARN, but only when %s is that ARN", (key, arn) => {
  expect(mayInvoke(narrowed, arn)).toBe(true);
  const contexts = [{ [key]: arn }, { [key]: `${arn}7` }, {}];
  expect(contexts.map((context) => mayInvoke(narrowed, CLAUDE, context))).toEqual([true, false, false]);
});

it.each(["Subscribe", "ViewSubscriptions"])("lets Bedrock, and only Bedrock, call Marketplace's %s", (name) => {
  const call = { action: `aws-marketplace:${name}`, resource: "*" };
  const byBedrock = { ...call, context: { "aws:CalledViaLast": "bedrock.amazonaws.com" } };
  expect([everything, narrowed, nothing].map((statements) => allows(statements, byBedrock))).toEqual([
    true,
    true,
    false,
  ]);
  expect(allows(everything, call)).toBe(false);
});

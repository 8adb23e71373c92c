import { Stack } from "aws-cdk-lib";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { Construct } from "constructs";
import type { Settings } from "./options.ts";

const INVOKE = ["bedrock:InvokeModel", "bedrock:InvokeModelWithResponseStream", "bedrock:CountTokens"];

/** AWS lists each of these among the rights needed to invoke its kind of resource. */
const DESCRIBE = ["InferenceProfile", "ProvisionedModelThroughput", "CustomModel", "ImportedModel"].map(
  (kind) => `bedrock:Get${kind}`,
);

/** The kinds of resource in an account whose ARN may stand for a model. */
const OWN_KINDS = [
  ...["inference-profile", "application-inference-profile", "default-prompt-router", "prompt-router"],
  ...["provisioned-model", "custom-model", "custom-model-deployment", "imported-model"],
];

/** Resources that hand a call on to models which their ARN does not show, by the condition key that names them. */
const FORWARDERS = {
  "bedrock:InferenceProfileArn": /:(application-)?inference-profile\//,
  "bedrock:PromptRouterArn": /:(default-)?prompt-router\//,
};

/** Starts the id of an inference profile, ahead of its model's id. */
const GEOGRAPHY = /^(global|us|us-gov|eu|apac|jp|au|ca|in)\./;

export function bedrockAccess(scope: Construct, bedrock: Settings["bedrock"]): PolicyStatement[] {
  if (bedrock === false || (bedrock !== true && bedrock.length === 0)) return [];
  const { partition, account } = Stack.of(scope);
  // In any region: a provider names its own, and a profile sends calls on to others.
  const model = (id: string) => `arn:${partition}:bedrock:*::foundation-model/${id}`;
  const own = (kind: string, id: string) => `arn:${partition}:bedrock:*:${account}:${kind}/${id}`;
  const arnsOf = (id: string) => {
    if (id.startsWith("arn:")) return [id];
    return [model(id.replace(GEOGRAPHY, "")), own("inference-profile", GEOGRAPHY.test(id) ? id : `*.${id}`)];
  };
  const listed = bedrock === true ? [] : bedrock;
  const resources =
    bedrock === true ? [model("*"), ...OWN_KINDS.map((kind) => own(kind, "*"))] : listed.flatMap(arnsOf);

  const forwarded = Object.entries(FORWARDERS).flatMap(([key, kind]) => {
    const arns = listed.filter((id) => kind.test(id));
    const anyModel = [model("*"), own("inference-profile", "*")];
    return arns.length > 0 ? { actions: INVOKE, resources: anyModel, conditions: { ArnLike: { [key]: arns } } } : [];
  });
  // The first call to a model such as Claude subscribes the account. If that is denied, calls fail after 15 minutes.
  const subscribe = {
    actions: ["aws-marketplace:Subscribe", "aws-marketplace:ViewSubscriptions"],
    resources: ["*"],
    conditions: { StringEquals: { "aws:CalledViaLast": "bedrock.amazonaws.com" } },
  };
  const invoke = { actions: [...INVOKE, ...DESCRIBE], resources };
  return [invoke, ...forwarded, subscribe].map((statement) => new PolicyStatement(statement));
}

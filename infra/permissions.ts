import { Stack } from "aws-cdk-lib";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { Construct } from "constructs";
import type { FunctionName } from "../lib/http/functions.ts";
import { KINDS } from "../lib/store/kinds.ts";
import type { Settings } from "./options.ts";
import type { State } from "./state.ts";

const READS = ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query"];
const WRITES = ["dynamodb:PutItem", "dynamodb:BatchWriteItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem"];

const SURFACE_PARTITIONS = Object.values(KINDS)
  .filter(({ writer }) => writer === "surface")
  .map(({ partition }) => partition);

/** Starts the id of an inference profile, ahead of its model's id. */
const GEOGRAPHY = /^(global|us|us-gov|eu|apac|jp|au|ca|in)\./;

export function stateAccess(name: FunctionName, { table, dataKey, adminToken }: State): PolicyStatement[] {
  const isAdmin = name === "admin";
  const resources = [table.tableArn];
  const ownPartitions = { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": SURFACE_PARTITIONS } };
  return [
    new PolicyStatement({ actions: READS, resources }),
    new PolicyStatement({ actions: WRITES, resources, conditions: isAdmin ? undefined : ownPartitions }),
    new PolicyStatement({
      actions: ["secretsmanager:GetSecretValue"],
      resources: isAdmin ? [dataKey.secretArn, adminToken.secretArn] : [dataKey.secretArn],
    }),
  ];
}

/** It opens nothing that is sealed, so it gets no secret. */
export const migrationAccess = ({ table }: State) => [
  new PolicyStatement({ actions: [...READS, "dynamodb:Scan", ...WRITES], resources: [table.tableArn] }),
];

/** Google needs no right: anyone may sign the `GetCallerIdentity` request that it takes as proof. */
export function federationAccess({ assumeRoles, entra }: Settings): PolicyStatement[] {
  const assume = { actions: ["sts:AssumeRole"], resources: [...assumeRoles] };
  const proveIdentity = {
    actions: ["sts:GetWebIdentityToken"],
    resources: ["*"],
    conditions: { "ForAllValues:StringEquals": { "sts:IdentityTokenAudience": "api://AzureADTokenExchange" } },
  };
  return [...(assumeRoles.length > 0 ? [assume] : []), ...(entra ? [proveIdentity] : [])].map(
    (statement) => new PolicyStatement(statement),
  );
}

export function bedrockAccess(scope: Construct, bedrock: Settings["bedrock"]): PolicyStatement[] {
  const { partition, account } = Stack.of(scope);
  // In any region: a provider names its own, and a profile sends calls on to others.
  const model = (id: string) => `arn:${partition}:bedrock:*::foundation-model/${id}`;
  const own = (resource: string) => `arn:${partition}:bedrock:*:${account}:${resource}`;
  const arnsOf = (id: string) => {
    if (id.startsWith("arn:")) return [id];
    return [model(id.replace(GEOGRAPHY, "")), own(`inference-profile/${GEOGRAPHY.test(id) ? id : `*.${id}`}`)];
  };
  const everything = [model("*"), own("inference-profile/*"), own("application-inference-profile/*")];
  const resources = bedrock === true ? everything : (bedrock || []).flatMap(arnsOf);
  const actions = ["bedrock:InvokeModel", "bedrock:InvokeModelWithResponseStream", "bedrock:CountTokens"];
  return resources.length > 0 ? [new PolicyStatement({ actions, resources })] : [];
}

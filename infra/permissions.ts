import { PolicyStatement, type Role } from "aws-cdk-lib/aws-iam";
import type { Construct } from "constructs";
import type { FunctionName } from "../lib/http/functions.ts";
import { KINDS } from "../lib/store/kinds.ts";
import { acknowledge } from "./acknowledge.ts";
import { bedrockAccess } from "./bedrock.ts";
import { functionRole } from "./bundled-function.ts";
import type { Shared } from "./compute.ts";
import type { Settings } from "./options.ts";
import type { State } from "./state.ts";

const READS = ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query"];
const WRITES = ["dynamodb:PutItem", "dynamodb:BatchWriteItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem"];

const SURFACE_PARTITIONS = Object.values(KINDS)
  .filter(({ writer }) => writer === "surface")
  .map(({ partition }) => partition);

/** The role of a function that serves requests. The web function has the rights of any surface. */
export function gatewayRole(scope: Construct, name: FunctionName | "web", shared: Shared): Role {
  const { settings, state, logGroup, alarmTopic } = shared;
  const isAdmin = name === "admin";
  const role = functionRole(scope, logGroup, settings.roleNamePrefix && `${settings.roleNamePrefix}-${name}`);
  const bedrock = bedrockAccess(scope, settings.bedrock);
  const federation = federationAccess(settings);
  for (const statement of [...stateAccess(isAdmin, state), ...bedrock, ...federation]) role.addToPolicy(statement);
  // Budget alerts name a key or a team, which no alarm could, so the surfaces publish those themselves.
  if (!isAdmin) role.addToPolicy(new PolicyStatement({ actions: ["sns:Publish"], resources: [alarmTopic.topicArn] }));
  if (bedrock.length > 0) {
    acknowledge(role, { IAM5: "Bedrock's models and regions are chosen after deployment. `bedrock` narrows them." });
  } else if (federation.length > 0) {
    acknowledge(role, { IAM5: "An identity token has no resource, and `assumeRoles` may hold patterns." });
  }
  return role;
}

function stateAccess(isAdmin: boolean, { table, dataKey, adminToken }: State): PolicyStatement[] {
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

/** It opens nothing that is sealed, so it gets no secret. `UpdateTable` is for the deletion protection. */
export const migrationAccess = ({ table, ownTable }: State) => [
  new PolicyStatement({ actions: [...READS, "dynamodb:Scan", ...WRITES], resources: [table.tableArn] }),
  ...(ownTable ? [new PolicyStatement({ actions: ["dynamodb:UpdateTable"], resources: [ownTable.tableArn] })] : []),
];

/** Google needs no right: anyone may sign the `GetCallerIdentity` request that it takes as proof. */
function federationAccess({ assumeRoles, entra }: Settings): PolicyStatement[] {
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

import { CloudFormationClient, DescribeStacksCommand } from "@aws-sdk/client-cloudformation";
import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { FUNCTIONS, SURFACES, type SurfaceName } from "../http/functions.ts";
import { ADMIN_TOKEN_OUTPUT, directOutput, WEB_FUNCTION_OUTPUT } from "../http/outputs.ts";
import type { GatewayAddress, GatewayOptions } from "./address.ts";
import { Failure } from "./failure.ts";

export const TIMEOUTS = { connectionTimeout: 10_000, requestTimeout: 30_000, throwOnRequestTimeout: true };

/**
 * Finds a deployed gateway by its stack's outputs, with the operator's own AWS credentials. `otherwise` is the advice
 * for when there is none.
 */
export async function stackGateway(
  { stack = "Dragoman", region, profile }: GatewayOptions,
  otherwise: string,
): Promise<GatewayAddress> {
  const failed = (what: string, hint: string) => (error: Error) => {
    throw new Failure("unreachable", `Cannot read ${what}: ${error.message.replace(/\.$/, "")}. ${hint}`);
  };
  const formation = new CloudFormationClient({ region, profile, requestHandler: TIMEOUTS });
  const { Stacks: [found] = [] } = await formation
    .send(new DescribeStacksCommand({ StackName: stack }))
    .catch(failed(`the stack "${stack}"`, `Check --stack, --region and --profile. ${otherwise}`));
  const outputs = new Map(found?.Outputs?.map(({ OutputKey, OutputValue }) => [OutputKey, OutputValue]));
  const [adminUrl, secret] = [outputs.get(FUNCTIONS.admin.output), outputs.get(ADMIN_TOKEN_OUTPUT)];
  if (!adminUrl || !secret) {
    const problem = "has no outputs AdminUrl and AdminTokenSecret, so it holds no deployed gateway";
    throw new Failure("unreachable", `The stack "${stack}" (${found?.StackStatus}) ${problem}. ${otherwise}`);
  }

  const [, , , secretRegion, account] = secret.split(":");
  const { SecretString = "" } = await new SecretsManagerClient({
    region: secretRegion,
    profile,
    requestHandler: TIMEOUTS,
  })
    .send(new GetSecretValueCommand({ SecretId: secret }))
    .catch(failed("the admin token", "It needs secretsmanager:GetSecretValue on the stack's AdminTokenSecret."));
  const urlsIn = (output: (name: SurfaceName) => string) =>
    Object.fromEntries(SURFACES.map((name) => [name, outputs.get(output(name))]));
  return {
    label: `stack ${stack} in ${secretRegion}, account ${account}`,
    adminUrl,
    token: SecretString.trim(),
    baseUrls: urlsIn((name) => FUNCTIONS[name].output),
    deployment: {
      region: secretRegion,
      compute: outputs.has(WEB_FUNCTION_OUTPUT) ? "web" : "url",
      directUrls: urlsIn(directOutput),
    },
  };
}

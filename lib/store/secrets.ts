import { AwsClient, type AwsService } from "./aws-client.ts";

export const SECRETS_MANAGER: AwsService = {
  name: "secretsmanager",
  id: "SECRETS_MANAGER",
  target: "secretsmanager",
  jsonVersion: "1.1",
};

export async function readSecret(id: string): Promise<string> {
  const client = new AwsClient(SECRETS_MANAGER);
  const { SecretString } = await client.call<{ SecretString?: string }>("GetSecretValue", { SecretId: id });
  if (!SecretString) throw new Error(`The secret ${id} holds no text.`);
  return SecretString;
}

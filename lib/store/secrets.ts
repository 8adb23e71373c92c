import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { AWS_CLIENT_DEFAULTS } from "./table.ts";

export async function readSecret(id: string): Promise<string> {
  const client = new SecretsManagerClient(AWS_CLIENT_DEFAULTS);
  try {
    const { SecretString } = await client.send(new GetSecretValueCommand({ SecretId: id }));
    if (!SecretString) throw new Error(`The secret ${id} holds no text.`);
    return SecretString;
  } finally {
    client.destroy();
  }
}

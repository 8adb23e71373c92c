import { Sha256 } from "@smithy/core/checksum";
import { SignatureV4 } from "@smithy/signature-v4";
import type { HttpSpec } from "./http.ts";

// A type and not an interface, so that it passes for an account's credential.
export type AwsKeys = {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
};

export interface SigningScope {
  readonly service: string;
  readonly region: string;
  readonly keys: AwsKeys;
}

/** Lambda puts its role's keys in the environment, so the SDK's chain of providers has nothing to add. */
export function roleKeys(): Required<AwsKeys> | undefined {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN } = process.env;
  if (!accessKeyId || !secretAccessKey) return undefined;
  return { accessKeyId, secretAccessKey, sessionToken: AWS_SESSION_TOKEN ?? "" };
}

export async function signed(spec: HttpSpec, { service, region, keys }: SigningScope): Promise<HttpSpec> {
  const { method, url, body } = spec;
  const signer = new SignatureV4({ service, region, credentials: keys, sha256: Sha256 });
  // The path is percent-encoded already, and the signer encodes it once more, as AWS does on arrival.
  const { headers } = await signer.sign({
    method,
    protocol: url.protocol,
    hostname: url.hostname,
    path: url.pathname,
    query: Object.fromEntries(url.searchParams),
    headers: { ...spec.headers, host: url.host },
    body,
  });
  return { ...spec, headers };
}

import { Sha256 } from "@smithy/core/checksum";
import { SignatureV4 } from "@smithy/signature-v4";
import type { Credential } from "../config/settings.ts";
import type { HttpSpec } from "../transport/http.ts";
import { awsRegion } from "./aws-region.ts";
import { httpSpec } from "./http-spec.ts";
import { misconfigured, type Runtime, type Upstream } from "./runtime.ts";

export const bedrock: Runtime = {
  protocols: ["bedrock-converse"],
  api: "bedrock",
  accountFields: { apiKey: "optional" },
  providerFields: { region: "optional" },
  discover: (upstream) => (upstream.credential.apiKey ? {} : roleCredential(upstream)),
  request(call, upstream) {
    const baseUrl = upstream.provider.baseUrl ?? `https://bedrock-runtime.${regionOf(upstream)}.amazonaws.com`;
    return signed(httpSpec(call, upstream, { baseUrl }), upstream);
  },
  reclassify(error) {
    // A policy that leaves out one inference profile says nothing about the account's other models.
    const denied = error.details.upstream?.signs.includes("AccessDeniedException");
    return denied && error.code === "upstream_failed" ? error.with({ code: "model_not_found" }) : error;
  },
};

const regionOf = (upstream: Upstream) =>
  awsRegion(upstream.provider.options.region ?? process.env.AWS_REGION, "region", upstream);

/** Lambda puts its role's keys in the environment, so the SDK's chain of providers has nothing to add. */
function roleCredential(upstream: Upstream): Credential {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN } = process.env;
  if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, sessionToken: AWS_SESSION_TOKEN ?? "" };
  throw misconfigured(upstream, "it needs an `apiKey`, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to sign with");
}

async function signed(spec: HttpSpec, upstream: Upstream): Promise<HttpSpec> {
  const { accessKeyId, secretAccessKey, sessionToken } = upstream.credential;
  if (!accessKeyId || !secretAccessKey) return spec;
  const { method, url, body } = spec;
  const signer = new SignatureV4({
    service: "bedrock",
    region: regionOf(upstream),
    credentials: { accessKeyId, secretAccessKey, sessionToken },
    sha256: Sha256,
  });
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

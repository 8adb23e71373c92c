import { createPrivateKey } from "node:crypto";
import { asObject, asString, isObject, type JsonObject, parseObject } from "../json/value.ts";
import { azure } from "../runtimes/azure.ts";
import { bedrock } from "../runtimes/bedrock.ts";
import type { Runtime } from "../runtimes/runtime.ts";
import { vertex } from "../runtimes/vertex.ts";
import { faultAt } from "./faults.ts";

// The clouds' settings are taken as their consoles show them, and stored in the one form that the runtimes read.

/** Where the portal's addresses go on from the resource, to an API, a deployment or a project. */
const BELOW_RESOURCE = /\/(openai|anthropic|models|api\/projects)(\/(?!(.*\/)?(openai|anthropic)(\/|$)).*)?$/;
const PROVIDER_NAME = /projects\/\d+\/locations\/global\/workloadIdentityPools\/[\w-]+\/providers\/[\w-]+$/;

export const needsCredential = (runtime: Runtime) => runtime === vertex || runtime === azure;

export function tidyProvider(given: JsonObject, at: string): JsonObject {
  const runtime = given.runtime ?? given.vendor;
  if (runtime === "azure") return azureProvider(given, at);
  return runtime === "vertex" ? vertexProvider(given, at) : given;
}

export function tidyAccount(runtime: Runtime, given: JsonObject, at: string): JsonObject {
  if (runtime === vertex) return vertexAccount(given, at);
  if (runtime === azure) checkAzureAccount(given, at);
  if (runtime === bedrock) checkBedrockAccount(given, at);
  return given;
}

function azureProvider(given: JsonObject, at: string): JsonObject {
  if (given.baseUrl === undefined)
    throw faultAt(`${at}.baseUrl`, "is required: the resource's endpoint, such as https://NAME.openai.azure.com");
  const url = URL.parse(asString(given.baseUrl) ?? "");
  if (!url) return given;
  const { "api-version": inQuery, ...query } = asObject(given.query);
  const apiVersion = given.apiVersion ?? inQuery ?? url.searchParams.get("api-version") ?? undefined;
  if (typeof apiVersion === "string" && !/^(v1|latest|preview|\d{4}-\d\d-\d\d(-preview)?)$/.test(apiVersion))
    throw faultAt(`${at}.apiVersion`, "must be v1, preview or a dated version such as 2024-10-21");
  url.searchParams.delete("api-version");
  // The version of Foundry's `/models` API means nothing to the others.
  const versions = given.apiVersion !== undefined || !url.pathname.startsWith("/models");
  url.pathname = url.pathname.replace(BELOW_RESOURCE, "");
  const tidied = { ...given, baseUrl: url.href, ...(inQuery !== undefined && { query }) };
  return versions && apiVersion !== undefined ? { ...tidied, apiVersion } : tidied;
}

function vertexProvider(given: JsonObject, at: string): JsonObject {
  const { baseUrl, project, accounts } = given;
  const isKeyless = (account: unknown) => asObject(account).workloadIdentityProvider && !asObject(account).project;
  if (!project && Object.values(asObject(accounts)).some(isKeyless))
    throw faultAt(`${at}.project`, "is required, since an account has no key that names one");
  // Anthropic's SDK takes the address with a version, and Google's without.
  return typeof baseUrl === "string" ? { ...given, baseUrl: baseUrl.replace(/\/v1(beta1)?\/?$/, "") } : given;
}

function vertexAccount(given: JsonObject, at: string): JsonObject {
  const { serviceAccountKey: file, workloadIdentityProvider: provider } = given;
  if ((file === undefined) === (provider === undefined))
    throw faultAt(at, "needs either a `serviceAccountKey` or a `workloadIdentityProvider`");
  if (file !== undefined) {
    const { project_id: project, client_email, private_key } = readKeyFile(file, `${at}.serviceAccountKey`);
    return { project, ...given, serviceAccountKey: JSON.stringify({ client_email, private_key, project_id: project }) };
  }
  const name = PROVIDER_NAME.exec(asString(provider) ?? "")?.[0];
  if (name) return { ...given, workloadIdentityProvider: name };
  const example = "projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER";
  throw faultAt(`${at}.workloadIdentityProvider`, `must be a name such as ${example}`);
}

/** Takes the file's text, with any line breaks, or the same in base64, or its members as a map. */
function readKeyFile(file: unknown, at: string): JsonObject {
  const text = asString(file)?.trim() ?? "";
  const json = text.startsWith("{") ? text : Buffer.from(text, "base64").toString();
  // Shells and .env files turn the `\n` inside the key into a line break, which JSON forbids there.
  const mended = json.replace(/-----BEGIN[^"]+/, (pem) => pem.replace(/\r?\n/g, "\\n"));
  const key = isObject(file) ? file : parseObject(mended);
  if (!key) throw faultAt(at, "must be the text of a service account's JSON key file, and not its path");
  if (!asString(key.client_email) || !asString(key.private_key))
    throw faultAt(at, "is not a service account's key: it has no client_email or no private_key");
  if (!isRsaKey(String(key.private_key))) throw faultAt(at, "has a private_key that is damaged");
  return key;
}

function isRsaKey(pem: string): boolean {
  try {
    return createPrivateKey(pem).asymmetricKeyType === "rsa";
  } catch {
    return false;
  }
}

function checkAzureAccount({ apiKey, tenantId, clientId, clientSecret }: JsonObject, at: string): void {
  const isWhole = apiKey === undefined ? tenantId && clientId : !(tenantId || clientId || clientSecret);
  if (!isWhole) throw faultAt(at, "needs either an `apiKey`, or a `tenantId` and a `clientId`");
}

function checkBedrockAccount({ apiKey, roleArn, externalId }: JsonObject, at: string): void {
  if (roleArn === undefined) {
    if (externalId !== undefined) throw faultAt(`${at}.externalId`, "needs a `roleArn`");
    return;
  }
  if (apiKey !== undefined) throw faultAt(at, "takes an `apiKey` or a `roleArn`, not both");
  if (!/^arn:aws[a-z-]*:iam::\d{12}:role\/\S+$/.test(asString(roleArn) ?? ""))
    throw faultAt(`${at}.roleArn`, "must be a role's ARN, such as arn:aws:iam::111111111111:role/NAME");
}

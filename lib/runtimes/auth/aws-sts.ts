import { asString, type JsonObject } from "../../json/value.ts";
import { awsOrigin } from "../../transport/aws-hosts.ts";
import { signed } from "../../transport/sigv4.ts";
import { awsRegion } from "../aws-region.ts";
import { form, tokenSpec } from "../http-spec.ts";
import type { Grant, SendTokenCall, Upstream } from "../runtime.ts";
import { ownKeys } from "./aws-keys.ts";

const VERSION = "2011-06-15";
const ENTITIES: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

/** Any region's STS can vouch for the gateway, and a local run may name none. */
const stsRegion = (upstream: Upstream) =>
  awsRegion(upstream.provider.options.region ?? (process.env.AWS_REGION || "us-east-1"), "region", upstream);

export const secondsUntil = (moment: unknown) => (Date.parse(String(moment)) - Date.now()) / 1000;

/** The keys of the account's `roleArn`. The session token stands as the access token. */
export async function assumeRole(upstream: Upstream, send: SendTokenCall): Promise<Grant> {
  const { roleArn = "", externalId } = upstream.credential;
  const { AccessKeyId, SecretAccessKey, SessionToken, Expiration } = await callSts(upstream, send, {
    Action: "AssumeRole",
    RoleArn: roleArn,
    RoleSessionName: "dragoman",
    ...(externalId && { ExternalId: externalId }),
  });
  return {
    accessToken: asString(SessionToken),
    lifetime: secondsUntil(Expiration),
    details: { accessKeyId: String(AccessKeyId), secretAccessKey: String(SecretAccessKey) },
  };
}

/** A JWT in which AWS tells `audience` who the gateway is. */
export async function webIdentityToken(upstream: Upstream, send: SendTokenCall, audience: string): Promise<string> {
  const fields = { Action: "GetWebIdentityToken", "Audience.member.1": audience, SigningAlgorithm: "RS256" };
  return String((await callSts(upstream, send, fields)).WebIdentityToken);
}

/** A signed request that is not sent. Whoever gets it can send it, and so learn who the gateway is. */
export async function callerIdentityRequest(upstream: Upstream, headers: Readonly<Record<string, string>>) {
  const [region, keys] = [stsRegion(upstream), await ownKeys(upstream)];
  const url = `${awsOrigin("sts", region)}?Action=GetCallerIdentity&Version=${VERSION}`;
  const scope = { service: "sts", region, keys, applyChecksum: false };
  return { ...(await signed({ method: "POST", url: new URL(url), headers }, scope)), url, keys };
}

async function callSts(upstream: Upstream, send: SendTokenCall, fields: Record<string, string>): Promise<JsonObject> {
  const [region, keys] = [stsRegion(upstream), await ownKeys(upstream)];
  const { headers, body } = form({ ...fields, Version: VERSION });
  const call = { headers: { ...headers, accept: "text/xml" }, body };
  const spec = tokenSpec(upstream, awsOrigin("sts", region), call, "stsUrl");
  return send({ ...(await signed(spec, { service: "sts", region, keys })), secrets: keys, toJson });
}

/** Each element that holds text, by its name. In STS's replies no such name repeats. */
function toJson(xml: string): string {
  const texts = Array.from(xml.matchAll(/<(\w+)>([^<]*)<\/\1>/g), ([, name, text = ""]) => [
    name,
    text.trim().replace(/&(\w+);/g, (entity, known) => ENTITIES[known] ?? entity),
  ]);
  const fields = Object.fromEntries(texts);
  return JSON.stringify({ ...fields, error: fields.Code });
}

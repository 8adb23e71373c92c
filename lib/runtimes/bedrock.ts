import type { Credential } from "../config/settings.ts";
import { forwardedHeaders } from "../conversion/pass-through.ts";
import type { Inbound } from "../conversion/plan.ts";
import { lastIssuer } from "../conversion/reasoning/wrapper.ts";
import { bedrockEmbedder } from "../operations/embeddings/adapters/bedrock.ts";
import { anthropicCounter } from "../operations/token-count/adapters/anthropic.ts";
import { bedrockCounter } from "../operations/token-count/adapters/bedrock.ts";
import { awsOrigin, isAwsUrl } from "../transport/aws-hosts.ts";
import { signed } from "../transport/sigv4.ts";
import { ownKeys } from "./auth/aws-keys.ts";
import { awsRegion } from "./aws-region.ts";
import { BEDROCK, COUNT_PATH, isClaude, MESSAGES_PATH } from "./claude/hosts.ts";
import { claudeQuirks, lackedTool } from "./claude/quirks.ts";
import { httpSpec } from "./http-spec.ts";
import type { Runtime, SignIn, Upstream } from "./runtime.ts";

const cloudCode = () => import("./cloud-code.ts");

const assumedRole: SignIn = {
  obtain: async (upstream, send) => (await cloudCode()).assumeRole(upstream, send),
};

export const bedrock: Runtime = {
  protocols: ["bedrock-converse", "anthropic"],
  operations: { embeddings: bedrockEmbedder, tokenCount: bedrockCounter },
  storesNothing: true,
  accountFields: { apiKey: "optional", roleArn: "optional", externalId: "optional" },
  providerFields: { region: "optional", betas: "optional", stsUrl: "optional" },
  variant(upstream) {
    const { protocol } = upstream.provider;
    const countsNatively = protocol ? protocol === "anthropic" : isClaude(upstream) && isAtAws(upstream);
    return {
      login: upstream.credential.roleArn ? assumedRole : undefined,
      operations: { ...bedrock.operations, ...(countsNatively && { tokenCount: anthropicCounter }) },
    };
  },
  async discover(upstream, lookup): Promise<Credential> {
    const { apiKey, roleArn } = upstream.credential;
    return apiKey || roleArn ? {} : ownKeys(upstream, lookup);
  },
  speaks: (upstream) => (isClaude(upstream) ? ["bedrock-converse", "anthropic"] : ["bedrock-converse"]),
  choose: (spoken, inbound, upstream) =>
    spoken.length === 1 ? spoken : [goesNatively(inbound, upstream) ? "anthropic" : "bedrock-converse"],
  quirks: (protocol, upstream, inbound) => (protocol === "anthropic" ? claudeQuirks(BEDROCK, upstream, inbound) : {}),
  async request(asked, upstream) {
    const call = asked.path.startsWith(MESSAGES_PATH) ? (await cloudCode()).toInvokeModel(asked, upstream) : asked;
    const baseUrl = upstream.provider.baseUrl ?? awsOrigin("bedrock-runtime", regionOf(upstream));
    const { accessKeyId, secretAccessKey, accessToken, sessionToken = accessToken } = upstream.credential;
    if (!accessKeyId || !secretAccessKey) return httpSpec(call, upstream, { baseUrl });
    const keys = { accessKeyId, secretAccessKey, sessionToken };
    const spec = httpSpec(call, { ...upstream, credential: {} }, { baseUrl });
    return signed(spec, { service: "bedrock", region: regionOf(upstream), keys });
  },
  unwrap(response, { path }) {
    const streams = path === MESSAGES_PATH && response.headers["content-type"]?.includes("amazon.eventstream");
    if (!streams && path !== COUNT_PATH) return response;
    return { ...response, body: unwrapped(response.body, streams ? "fromEventStream" : "fromCountTokens") };
  },
  reclassify(error) {
    // A policy that leaves out one inference profile says nothing about the account's other models.
    const denied = error.details.upstream?.codes.includes("AccessDeniedException");
    return denied && error.code === "upstream_failed" ? error.with({ code: "model_not_found" }) : error;
  },
};

const regionOf = (upstream: Upstream) =>
  awsRegion(upstream.provider.options.region ?? process.env.AWS_REGION, "region", upstream);

/** Any other address may be a proxy that serves only Converse. */
const isAtAws = ({ provider: { baseUrl } }: Upstream) => !baseUrl || isAwsUrl(baseUrl);

/** Other clients are converted either way, and Converse holds all that they can say. */
function goesNatively(inbound: Inbound, upstream: Upstream): boolean {
  const { protocol, document } = inbound;
  if (protocol.name !== "anthropic") return false;
  if (!isAtAws(upstream) && !forwardedHeaders(inbound)["anthropic-beta"]) return false;
  // Conversion makes up for a hosted tool or goes on without it, and turns the records of searches into text.
  if (lackedTool(document.value, BEDROCK) || document.text.includes('"web_search_tool_result"')) return false;
  // Reasoning state returns only by the protocol that issued it, so a conversation that began on Converse stays there.
  const issuer = lastIssuer(document.text);
  const isOwn = issuer?.provider === upstream.provider.name && issuer.model === upstream.model;
  return !(isOwn && issuer.protocol === "bedrock-converse");
}

async function* unwrapped(body: AsyncIterable<Uint8Array>, reader: "fromEventStream" | "fromCountTokens") {
  yield* (await cloudCode())[reader](body);
}

import { GetAccountSettingsCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { SURFACES, type SurfaceName } from "../http/functions.ts";
import type { BaseUrls, Deployment } from "./address.ts";
import { newKeySecret } from "./client-settings.ts";
import { exchange, platformAnswer } from "./exchange.ts";
import { table } from "./output.ts";
import { TIMEOUTS } from "./stack.ts";

const TIME_LIMIT_MS = 30_000;

/** What AWS gives an account that is no longer new. */
const USUAL_QUOTA = 1000;

/** For each surface, a path below its base URL that asks for a key. */
const PATHS: Record<SurfaceName, string> = {
  openai: "/models",
  anthropic: "/v1/models",
  gemini: "/v1beta/models",
  mcp: "",
};

interface UrlResult {
  readonly url: string;
  readonly outcome: "ok" | "failed";
  readonly ms: number;
  readonly message?: string;
}

/** The account's concurrent executions in the stack's region, or why they could not be read. */
type Concurrency = { readonly quota?: number; readonly unreserved?: number } | { readonly message: string };

export interface DeploymentResult {
  readonly urls: readonly UrlResult[];
  readonly concurrency: Concurrency;
}

export async function checkDeployment(
  baseUrls: BaseUrls,
  { directUrls, region }: Deployment,
  profile: string | undefined,
): Promise<DeploymentResult> {
  const concurrency = readConcurrency(new LambdaClient({ region, profile, requestHandler: TIMEOUTS }));
  const urls: UrlResult[] = [];
  // A surface's URLs take turns, since its function may have only one instance.
  for (const group of [baseUrls, directUrls]) {
    const tries = SURFACES.flatMap((name) => (group[name] ? tryUrl(group[name], PATHS[name]) : []));
    urls.push(...(await Promise.all(tries)));
  }
  return { urls, concurrency: await concurrency };
}

async function tryUrl(url: string, path: string): Promise<UrlResult> {
  const startedAt = Date.now();
  const message = await faultOf(new URL(url + path)).catch((error: Error) => error.message);
  return { url, outcome: message ? "failed" : "ok", ms: Date.now() - startedAt, message };
}

/** To refuse a key that does not exist, a surface has to start, and read the table and the data key. */
async function faultOf(url: URL): Promise<string | undefined> {
  const request = { headers: { authorization: `Bearer ${newKeySecret()}` } };
  const { status, headers } = await exchange(url, TIME_LIMIT_MS, request);
  const id = headers.get("x-dragoman-request-id");
  if (!id) return platformAnswer(status, headers) ?? `It answered ${status}, and not as the gateway.`;
  return status === 401 ? undefined : `The gateway answered ${status}. Look for ${id} in the stack's log group.`;
}

async function readConcurrency(lambda: LambdaClient): Promise<Concurrency> {
  try {
    const { AccountLimit } = await lambda.send(new GetAccountSettingsCommand());
    return { quota: AccountLimit?.ConcurrentExecutions, unreserved: AccountLimit?.UnreservedConcurrentExecutions };
  } catch (error) {
    return { message: `${(error as Error).message.replace(/\.$/, "")}. It needs lambda:GetAccountSettings.` };
  }
}

export function deploymentLines({ urls, concurrency }: DeploymentResult, deployment: Deployment): string[] {
  const rows = urls.map(({ url, outcome, ms, message = "" }) => [url, outcome, `${ms} ms`, message]);
  return [...table(["URL", "RESULT", ">TIME", ""], rows), "", ...concurrencyLines(concurrency, deployment), ""];
}

function concurrencyLines(concurrency: Concurrency, { region, compute }: Deployment): string[] {
  const heading = `Lambda's concurrency quota in ${region}`;
  if ("message" in concurrency) return [`${heading} is unknown: ${concurrency.message}`];
  const { quota = 0, unreserved } = concurrency;
  const figures = `${heading} is ${quota}, of which ${unreserved} are not reserved.`;
  if (compute === "web")
    return [figures, "Only the admin function counts against it. Web functions have their own quotas."];
  if (quota >= USUAL_QUOTA) return [figures];
  const remedy = `Ask for ${USUAL_QUOTA} "Concurrent executions" in Service Quotas.`;
  return [figures, `That is low: each open stream takes one, and further requests get a 429. ${remedy}`];
}

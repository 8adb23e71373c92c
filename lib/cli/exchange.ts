import { Failure } from "./failure.ts";

/** One request and its whole reply. A redirect is not followed: it would carry secrets elsewhere. */
export async function exchange(url: URL, timeLimitMs: number, init: RequestInit) {
  try {
    const response = await fetch(url, { ...init, redirect: "manual", signal: AbortSignal.timeout(timeLimitMs) });
    return { status: response.status, headers: response.headers, text: await response.text() };
  } catch (error) {
    const { message, cause } = error as Error;
    const reason = (cause instanceof Error && cause.message) || message;
    throw new Failure("unreachable", `There was no answer from ${url.origin}: ${reason}.`);
  }
}

/** What it means when Lambda has answered in the gateway's place. */
export function platformAnswer(status: number, headers: Headers): string | undefined {
  const webError = headers.get("lambda-web-error-type");
  if (webError && status === 429)
    return `Lambda answered 429 (${webError}): the web function is at a limit. Try again, or raise the stack's maxEnvironments or the account's quotas for web functions.`;
  if (webError) return `Lambda answered ${status} (${webError}). See the stack's log group.`;
  if (status === 429)
    return `Lambda answered 429: every instance that it allows is busy. Each open stream takes one, and a new AWS account may have only 10. Try again, or raise "Concurrent executions" in Service Quotas, and the stack's reservedConcurrency if it has one.`;
  if (status === 502) return "The function failed before it could answer (502). See the stack's log group.";
  return undefined;
}

import { GatewayError } from "../errors.ts";

/** It is not the provider's fault, so it rests no account. */
export const noSocket = () =>
  new GatewayError("unavailable", "This instance of the gateway has no connection to spare. Try again.", {
    retryAfterMs: 1000,
  });

export const timedOut = (what: string, ms: number) =>
  new GatewayError("timeout", `The provider did not ${what} within ${ms / 1000} s.`);

/** Only the code is passed on: the message names hosts and addresses. */
export function networkError(error: unknown, signal: AbortSignal): GatewayError {
  if (signal.aborted) return GatewayError.from(signal.reason);
  if (error instanceof GatewayError) return error;
  const code = error instanceof Error && "code" in error ? String(error.code) : "unknown";
  if (code === "EMFILE" || code === "ENFILE") return noSocket();
  return new GatewayError("upstream_failed", `The connection to the provider failed (${code}).`, {
    upstream: { status: 0, codes: [code] },
  });
}

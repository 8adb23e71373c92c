/** Every way in which a request can fail, with the status that a client sees for it. */
const STATUS = {
  // The caller's fault.
  invalid_request: 400,
  /** A valid request that this target cannot carry without changing the answer. */
  unsupported: 400,
  context_overflow: 400,
  reasoning_refused: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  method_not_allowed: 405,
  too_large: 413,
  /** The client hung up. Only the log sees this status. */
  cancelled: 499,
  // A limit of the gateway key, or of a provider's account.
  rate_limited: 429,
  quota_exhausted: 429,
  // The provider's fault. Refused credentials are a 502 because the client's own key is fine.
  model_not_found: 404,
  credentials_refused: 502,
  upstream_failed: 502,
  overloaded: 503,
  timeout: 504,
  // The gateway's own fault.
  unavailable: 503,
  internal: 500,
} as const;

/**
 * The gateway's own name for a kind of failure, whichever protocol reports it.
 *
 * @example
 * ```ts
 * const retryable: ErrorCode[] = ["rate_limited", "overloaded", "timeout"];
 * ```
 */
export type ErrorCode = keyof typeof STATUS;

interface ErrorDetails {
  /** How long until a retry can succeed, if that is known. */
  readonly retryAfterMs?: number;
  /** The request field at fault. */
  readonly param?: string;
  /** What the provider itself answered. */
  readonly upstream?: UpstreamFailure;
  /** The fault lies in what the model wrote this time, and says nothing about the account. */
  readonly ofTurn?: boolean;
  /** Another try would be paid for, and fail in the same way. */
  readonly isFinal?: boolean;
  /** The methods that the path takes. */
  readonly allow?: readonly string[];
  readonly cause?: unknown;
}

interface UpstreamFailure {
  readonly status: number;
  /** Every error code in the provider's answer, from fields such as `code`, `type` and `reason`. */
  readonly codes: readonly string[];
  /** The answer's text, when it came with an error status. */
  readonly body?: string;
}

/**
 * A failed request. Its `code` names the kind of failure, and decides the HTTP `status`.
 *
 * @example
 * ```ts
 * try {
 *   translate(request, { from: "openai-chat", to: "anthropic" });
 * } catch (error) {
 *   if (!(error instanceof GatewayError)) throw error;
 *   console.error(error.status, error.code, error.details.param);
 * }
 * ```
 */
export class GatewayError extends Error {
  override readonly name = "GatewayError";
  readonly code: ErrorCode;
  readonly details: ErrorDetails;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message, { cause: details.cause });
    this.code = code;
    this.details = details;
  }

  get status(): number {
    return STATUS[this.code];
  }

  with({
    code = this.code,
    message = this.message,
    ...details
  }: ErrorDetails & { code?: ErrorCode; message?: string }) {
    return new GatewayError(code, message, { ...this.details, ...details });
  }

  /** Anything else that was thrown is a bug, and its message may quote a prompt, so it is not passed on. */
  static from(thrown: unknown): GatewayError {
    if (thrown instanceof GatewayError) return thrown;
    return new GatewayError("internal", "The gateway failed unexpectedly.", { cause: thrown });
  }
}

export const invalid = (param: string, problem: string) =>
  new GatewayError("invalid_request", `${param}: ${problem}`, { param });

export const unsupported = (message: string) => new GatewayError("unsupported", message);

export const hungUp = () => new GatewayError("cancelled", "The client closed the connection.");

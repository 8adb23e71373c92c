import type { ErrorCode } from "../../errors.ts";

interface Evidence {
  /** The HTTP status, or 200 for an error inside a reply that names no status of its own. */
  readonly status: number;
  /** The provider's own error codes. */
  readonly codes: readonly string[];
  readonly text: string;
  /** Whether the provider blames a field of the request other than the model. */
  readonly blamesField: boolean;
}

/** The provider's error codes, types and reasons that settle a failure's class by themselves. The first match wins. */
const BY_CODE: readonly (readonly [ErrorCode, RegExp])[] = [
  ["context_overflow", /^(context_length_exceeded|exceed_context_size_error|model_context_window_exceeded)$/],
  ["context_overflow", /^(request_too_large|CONTENT_LENGTH_EXCEEDS_THRESHOLD|PROMPT_TOO_LONG)$/],
  ["reasoning_refused", /^(invalid_encrypted_content|THINKING_SIGNATURE_INVALID)$/],
  ["quota_exhausted", /^(insufficient_quota|credit_balance_exhausted|billing_error|billing_not_active|Arrearage)$/],
  ["quota_exhausted", /spend_limit_(exceeded|reached)$|usage_limit_(reached|exceeded)$|^usage_not_included$/],
  ["quota_exhausted", /^(QUOTA_EXHAUSTED|INSUFFICIENT_G1_CREDITS_BALANCE|ServiceQuotaExceededException)$/],
  ["quota_exhausted", /^((MONTHLY|DAILY)_REQUEST_COUNT|OVERAGE_REQUEST_LIMIT_EXCEEDED)$/],
  ["credentials_refused", /^(invalid_api_key|authentication_error|account_deactivated|API_KEY_\w+|UNAUTHENTICATED)$/],
  ["credentials_refused", /^(VALIDATION_REQUIRED|TEMPORARILY_SUSPENDED|CONSUMER_SUSPENDED|SERVICE_DISABLED)$/],
  ["credentials_refused", /^(UnrecognizedClient|ExpiredToken|InvalidSignature)Exception$/],
  ["model_not_found", /^(model_not_found|model_not_supported|invalid_model|DeploymentNotFound|INVALID_MODEL_ID)$/],
  ["overloaded", /^(overloaded_error|server_is_overloaded|MODEL_CAPACITY_EXHAUSTED|INSUFFICIENT_MODEL_CAPACITY)$/],
  ["overloaded", /^(MODEL_TEMPORARILY_UNAVAILABLE|(ModelNotReady|ServiceUnavailable)Exception)$/i],
  ["rate_limited", /^(rate_limit_error|rate_limit_exceeded|slow_down|ThrottlingException)$|Per(Minute|Day)/i],
  ["invalid_request", /^(invalid_prompt|cyber_policy|bio_policy|content_filter|content_policy_violation)$/],
];

const anyOf = (...phrases: string[]) => new RegExp(phrases.join("|"), "i");

const OVERFLOW = anyOf(
  "(prompt|input) (is )?too long",
  "maximum (context|prompt) length",
  "exceeds? (the )?(model's )?(available |max(imum)? )?context",
  "context (window|size|length|limit).{0,30}exceeded",
  "(input|prompt) token count.{0,40}exceeds",
  "input tokens exceeded",
  "exceeded model token limit",
  "reduce the length of the (messages|input prompt)",
  "range of input length",
  "context (window|length) exceeds",
  "greater than the context length",
  "exceeds? context limit",
);

const REASONING = anyOf(
  "invalid.{0,20}(signature|data).{0,20}thinking",
  "thinking.{0,40}(signature|cannot be modified)",
  "expected .?thinking.? or",
  "must start with a thinking block|message cannot be .thinking",
  "thought.?signature",
  "encrypted (content|reasoning).{0,120}(verif|decrypt)",
  "item with id 'rs_\\w+' not found",
);

// Matches only at the start of a message. These classes start a cooldown, and later text may be quoted from the
// caller's request.
const opening = (...phrases: string[]) => new RegExp(`^(${phrases.join("|")})`, "i");

const QUOTA = opening(
  "your credit balance is too low",
  "you have reached your specified.{0,30}usage limits",
  "insufficient (account )?(balance|credits?|funds)",
  "your (team|account).{0,60}(credits|spending limit)",
);

const CREDENTIALS = opening(
  "(incorrect|invalid|wrong|missing) (x-)?api.?key",
  "(your )?api.?key (is )?(not valid|invalid|expired)",
  "authentication fail",
  "(this|your) organization has been disabled",
);

const MODEL = opening(
  "model$",
  "((the|this) )?(\\S+ )?model(s/\\S+| \\S+)? ((is|was|does|has) )?(not (found|exist)|no longer)",
  "((the|this) )?(\\S+ )?model( \\S+)? is not (supported|available)($|\\.| when using| in (your|this) region)",
  "((the|this) )?model( \\S+)? has (reached the end of its life|been decommissioned)",
  "the provided model identifier is invalid",
  "(invalid|unknown|unsupported|not supported|no such) model\\b",
  "\\S+ is not a valid model",
  "invocation of model ID",
);

/** A router has the model, but nowhere that takes this request's tools, media or preferences. */
const NO_ROUTE = opening("no endpoints found (that|matching)", "no allowed providers");

/** A key that is restricted to some endpoints gets a 401 from the others. */
const OUT_OF_SCOPE = opening("you have insufficient permissions for this operation");

/** Local servers answer 500 when a chat template or a model turns down what the request holds. */
const BLAMES_REQUEST = anyOf(
  "^\\w+ input is not supported",
  "jinja|raise_exception|failed to (template|render|parse (messages|tools|tool call))",
  "^system message must be|^conversation roles must",
);

// These classify a 403 or a 404, whose status does not say what was refused.
const BLAMES_CONTENT = /moderation|flagged|\bfile\b|cached.?content/i;
const BLAMES_MODEL = /\bmodels?\b|deployment|specified resource|no endpoints/i;
const BLAMES_CREDENTIALS = /api.?key|(bearer|security|access|auth\w*) token|credential|suspended|violation of terms/i;

/** Classifies a provider's failure by its error codes, then by its message, then by its status. */
export function classify({ status, codes, text, blamesField }: Evidence): ErrorCode {
  const byCode = BY_CODE.find(([, pattern]) => codes.some((code) => pattern.test(code)))?.[0];
  // If another field is blamed, the missing model is one that a hosted tool names, so the request is at fault.
  if (byCode) return byCode === "model_not_found" && blamesField ? "invalid_request" : byCode;
  const unquoted = blamesField ? "" : withoutQuotations(text);
  if (status === 401) return OUT_OF_SCOPE.test(unquoted) ? "model_not_found" : "credentials_refused";
  if (status === 402 || QUOTA.test(unquoted)) return "quota_exhausted";
  if (status === 429) return "rate_limited";
  if (status === 413 || OVERFLOW.test(text)) return "context_overflow";
  if (CREDENTIALS.test(unquoted)) return "credentials_refused";
  if (status === 503 || status === 529 || status === 408 || (status === 424 && !blamesField)) return "overloaded";
  const blamesRequest = codes.some((code) =>
    /^(invalid_request_error|INVALID_ARGUMENT|ValidationException)$/i.test(code),
  );
  if (status >= 500 && BLAMES_REQUEST.test(text)) return "unsupported";
  if (status >= 500 || (status < 400 && !blamesRequest)) return "upstream_failed";
  if (REASONING.test(text)) return "reasoning_refused";
  if (blamesField) return "invalid_request";
  if (status === 403 || status === 404) return classifyRefusal(status, unquoted, text);
  return MODEL.test(unquoted) ? "model_not_found" : "invalid_request";
}

/**
 * A message without the places where providers repeat the request: in quotation marks, and after a colon.
 * The quotation runs from the first mark to the last, since the caller's text can hold marks too.
 */
function withoutQuotations(text: string): string {
  const unlabelled = text.replace(/^(\S*(error|exception)|forbidden): /i, "");
  return unlabelled.replace(/(?<!\w)['"`\u2018\u201c](.*['"`\u2019\u201d](?!\w)|.*)/s, "…").replace(/:\s.*/s, "");
}

function classifyRefusal(status: 403 | 404, unquoted: string, text: string): ErrorCode {
  if (BLAMES_CONTENT.test(unquoted)) return "invalid_request";
  if (NO_ROUTE.test(unquoted)) return "unsupported";
  if (BLAMES_MODEL.test(unquoted)) return "model_not_found";
  // Here the text may come from a provider behind a router, or from the caller, so the next target is tried without a
  // cooldown.
  if (status === 404) return BLAMES_MODEL.test(text) ? "unsupported" : "invalid_request";
  // A 403 that gives no cause, as from a firewall, counts as the provider's failure, so that another account is tried.
  return BLAMES_CREDENTIALS.test(unquoted) ? "credentials_refused" : "upstream_failed";
}

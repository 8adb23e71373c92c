import { expect, test } from "vitest";
import { embeddedFailure, readFailure } from "../../../lib/protocols/shared/failure.ts";
import { failsOver } from "../../../lib/routing/failure-policy.ts";

const NOW = Date.parse("2027-01-15T12:00:00Z");
const SECOND = 1000;
const HOUR = 3600 * SECOND;

const read = (status, error, headers = {}) =>
  readFailure({ status, headers, body: typeof error === "string" ? error : JSON.stringify({ error }) }, NOW);
const saying = (message) => ({ message });

test.each([
  [400, saying("tools.0: bad schema"), "invalid_request"],
  [400, saying("prompt is too long: 9 tokens > 8 maximum"), "context_overflow"],
  [500, saying("the context size has been exceeded"), "context_overflow"],
  [413, "<html>Too large</html>", "context_overflow"],
  [400, saying("messages.1: The final block in an assistant message cannot be `thinking`."), "reasoning_refused"],
  [400, saying("messages.1: Invalid `signature` in `thinking` block"), "reasoning_refused"],
  [400, { code: "invalid_encrypted_content" }, "reasoning_refused"],
  [429, saying("Too many tokens, and the prompt is too long."), "rate_limited"],
  [429, { code: "insufficient_quota" }, "quota_exhausted"],
  [400, saying("Your credit balance is too low."), "quota_exhausted"],
  [402, "", "quota_exhausted"],
  [401, "Unauthorized", "credentials_refused"],
  [400, { details: [{ reason: "API_KEY_INVALID" }] }, "credentials_refused"],
  [403, saying("This API key is suspended."), "credentials_refused"],
  [403, saying("Your API key has no access to this model."), "model_not_found"],
  [403, saying("Your input was flagged."), "invalid_request"],
  [403, "<html>Blocked</html>", "upstream_failed"],
  [404, saying("The model `x` does not exist."), "model_not_found"],
  [404, saying("No such file."), "invalid_request"],
  [529, { type: "overloaded_error" }, "overloaded"],
  [502, "<html>Bad gateway</html>", "upstream_failed"],
  [400, '[{"error":{"message":"The input token count (9) exceeds the maximum."}}]', "context_overflow"],
])("%s %j is %s", (status, error, code) => expect(read(status, error).code).toBe(code));

test.each([
  "model: nonesuch",
  'model "nonesuch" not found, try pulling it first',
  "Model Not Exist",
  "models/nonesuch is not found for API version v1beta",
  "The 'gpt-4' model is not supported when using Codex with a ChatGPT account.",
  "The requested model is not supported.",
  "The model `old` has been decommissioned and is no longer supported.",
  "acme/nonesuch is not a valid model ID",
  "Invocation of model ID acme.big-v1:0 with on-demand throughput isn’t supported.",
  "NotFoundError: The model `nonesuch` does not exist.",
])("a 400 that says %j is about the model", (message) => {
  expect(read(400, saying(message)).code).toBe("model_not_found");
});

test.each([
  [400, saying("The model returned the following errors: Tool 'tide' not found in the tools"), "invalid_request"],
  [400, saying("This model takes text, and audio input is not available."), "invalid_request"],
  [400, { message: "Param Incorrect", param: "Not supported model nonesuch" }, "model_not_found"],
  [400, { code: "model_not_found", param: "tools[0].model" }, "invalid_request"],
  [404, { message: "No such model", param: "None" }, "model_not_found"],
  [404, { code: "model_not_found", param: "model" }, "model_not_found"],
  [404, saying("No endpoints found that support image input"), "unsupported"],
  [404, saying("No allowed providers are available for the selected model."), "unsupported"],
  [404, saying("No endpoints found for acme/old."), "model_not_found"],
  [404, { message: "Provider failed", metadata: { raw: "no such model" } }, "unsupported"],
  [404, { message: "Item with id 'rs_1' not found.", param: "input" }, "reasoning_refused"],
  [424, { message: "Error retrieving the tool list from an MCP server", param: "tools" }, "invalid_request"],
  [401, saying("You have insufficient permissions for this operation. Missing scopes: images"), "model_not_found"],
])("only what is at fault rests: %s %j is %s", (status, error, code) => expect(read(status, error).code).toBe(code));

const QUOTATIONS = [
  [400, (words) => ({ message: `Unknown parameter: '${words}'.`, param: words })],
  [400, (words) => saying(`${words}: Extra inputs are not permitted`)],
  [400, (words) => saying(`Invalid JSON payload received. Unknown name "${words}": Cannot find field.`)],
  [400, (words) => saying(`Voice name ${words} is unknown`)],
  [400, (words) => saying(`The model returned the following errors: ${words}`)],
  [403, (words) => saying(`You do not have permission to access the File ${words} or it may not exist.`)],
  [404, (words) => saying(`File not found: ${words}`)],
  [404, (words) => saying(`Container with id '${words}' not found.`)],
];

test.each([
  "insufficient credits",
  "Your credit balance is too low",
  "x. Invalid API key",
  "x'. Insufficient credits. '",
  "model not found",
  "Error: unknown model",
  `Invalid API key ${"x".repeat(3000)}`,
])("nothing rests because a provider repeats a caller's words (%#)", (words) => {
  const codes = QUOTATIONS.map(([status, quote]) => read(status, quote(words)).code);
  expect(codes.filter(failsOver)).toEqual([]);
});

test("a caller's words set no reset time", () => {
  expect(read(500, saying("Cannot parse 'try again in 9h'")).details.retryAfterMs).toBeUndefined();
});

test("AWS names its error in a header", () => {
  expect(read(400, "{}", { "x-amzn-errortype": "ServiceQuotaExceededException:urn" }).code).toBe("quota_exhausted");
});

test.each([
  [{ message: "Oops." }, "upstream_failed"],
  [{ message: "Slow down.", code: 429 }, "rate_limited"],
  [{ message: "Bad.", type: "invalid_request_error" }, "invalid_request"],
])("inside a 200, %j is %s", (error, code) => expect(embeddedFailure({ error }).code).toBe(code));

test.each([
  ['{"detail":[{"loc":["body","n"],"msg":"too high"}]}', "body.n: too high"],
  ['{"error":"no luck"}', "no luck"],
  [{ message: "Provider failed", metadata: { raw: "its own words" } }, "Provider failed: its own words"],
  ["<html>A proxy's page</html>", "The provider failed with status 400."],
])("the provider's words are found in %j", (error, message) => expect(read(400, error).message).toBe(message));

const windows = (requests, tokens) => ({
  "x-ratelimit-remaining-requests": requests,
  "x-ratelimit-reset-requests": "6m0s",
  "x-ratelimit-remaining-tokens": tokens,
  "x-ratelimit-reset-tokens": "250ms",
});

test.each([
  [{}, { "retry-after-ms": "1500", "retry-after": "9" }, 1500],
  [{}, { "retry-after": "9" }, 9 * SECOND],
  [{}, { "retry-after": "Fri, 15 Jan 2027 13:00:00 GMT" }, HOUR],
  [{}, windows("0", "0"), 360 * SECOND],
  [{}, windows("5", "0"), 250],
  [
    {},
    { "anthropic-ratelimit-tokens-remaining": "0", "anthropic-ratelimit-tokens-reset": "2027-01-15T12:00:30Z" },
    30 * SECOND,
  ],
  [{}, { "x-ratelimit-reset": String(NOW / 1000 + 20) }, 20 * SECOND],
  [{}, { "x-codex-primary-used-percent": "100", "x-codex-primary-reset-at": String((NOW + HOUR) / 1000) }, HOUR],
  [{ resets_at: (NOW + 2 * HOUR) / 1000 }, {}, 2 * HOUR],
  [{ details: [{ retryDelay: "34.5s" }] }, {}, 34_500],
  [{ details: [{ violations: [{ quotaId: "RequestsPerDay" }] }, { retryDelay: "3s" }] }, {}, 20 * HOUR],
  [{ details: { error_code: "enforced_spend_limit_reached" } }, {}, 16.5 * 24 * HOUR],
  [saying("Please try again in 1m30s."), {}, 90 * SECOND],
  [saying("Please try again in 20 seconds, and stay under 5 messages."), {}, 20 * SECOND],
  [saying("You will regain access on 2027-01-16 at 00:00 UTC."), {}, 12 * HOUR],
  [{ resets_at: 1 }, { "retry-after": "-5" }, undefined],
  [saying("Try again in a while."), { "retry-after": "soon" }, undefined],
])("a 429 with %j and %j resets in %s ms", (error, headers, delay) => {
  expect(read(429, error, headers).details.retryAfterMs).toBe(delay);
});

test("the windows of a rate limit say nothing about another kind of failure", () => {
  expect(read(500, {}, windows("0", "0")).details.retryAfterMs).toBeUndefined();
});

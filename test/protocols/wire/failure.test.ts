import { expect, test } from "vitest";
import { embeddedFailure, readFailure } from "../../../lib/protocols/wire/failure.ts";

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

test.each(["insufficient credits", "invalid api key"])(
  "a 400 that quotes a caller's '%s' rests no account",
  (words) => {
    expect(read(400, saying(`Unknown parameter: '${words}'`)).code).toBe("invalid_request");
  },
);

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

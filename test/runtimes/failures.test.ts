import { expect, test } from "vitest";
import { post } from "../support/clients.ts";
import { setUp } from "./vendors.ts";

const HOUR = 3_600_000;
const inHours = (hours) => new Date(Date.now() + hours * HOUR);
const beijingTimeIn = (hours) =>
  inHours(hours + 8)
    .toISOString()
    .slice(0, 19)
    .replace("T", " ");

const zai =
  (status, code, message = "Failed.") =>
  (call) =>
    call.json({ error: { code, message } }, status);
const aws = (status, type, message) => (call) => call.json({ message }, status, { "x-amzn-errortype": type });
const streamed = (text) => (call) => call.open().end(text);
const event = (value) => `data: ${JSON.stringify(value)}\n\n`;
const finish = (finish_reason) => streamed(event({ choices: [{ index: 0, delta: {}, finish_reason }] }));
const googleQuota = {
  error: {
    code: 429,
    message: "Spent.",
    details: [{ reason: "QUOTA_EXHAUSTED", metadata: { quotaResetDelay: "3h" } }],
  },
};
const codexLimit = { type: "usage_limit_reached", message: "Spent.", resets_at: inHours(3) / 1000 };
const copilotQuota = {
  "x-quota-snapshot-chat": `ent=-1&rem=100&rst=${inHours(1).toISOString()}`,
  "x-quota-snapshot-premium_interactions": `ent=300&rem=0.0&rst=${inHours(3).toISOString()}`,
};
const denied =
  "User is not authorized to perform: bedrock:InvokeModel on resource: arn:aws:bedrock:inference-profile/x";

test.each([
  ["zai", "a locked account", zai(429, "1112"), "credentials_refused"],
  ["zai", "an empty balance", zai(429, "1113"), "quota_exhausted"],
  ["zai", "a spent plan", zai(429, "1308", `Your limit will reset at ${beijingTimeIn(3)}`), "quota_exhausted", 3],
  ["zai", "too many requests", zai(429, "1302"), "rate_limited"],
  ["zai", "an overload in a 200", streamed(event({ error: { code: "1305", message: "Busy." } })), "overloaded"],
  ["zai", "a long prompt", zai(400, "1261"), "context_overflow"],
  ["zai", "an unknown model", zai(400, "1211"), "model_not_found"],
  ["zai", "a failure as a finish reason", finish("network_error"), "upstream_failed"],
  ["zai", "an overflow as a finish reason", finish("model_context_window_exceeded"), "context_overflow"],
  [
    "local",
    "an overflow as a 500",
    (call) => call.json({ error: "context size has been exceeded" }, 500),
    "context_overflow",
  ],
  ["bedrock", "throttling", aws(429, "ThrottlingException", "Too many tokens."), "rate_limited"],
  ["bedrock", "a profile outside the policy", aws(403, "AccessDeniedException", denied), "model_not_found"],
  ["codex", "a spent plan", (call) => call.json({ error: codexLimit }, 429), "quota_exhausted", 3],
  [
    "codex",
    "a limit in a 200",
    streamed(event({ type: "response.failed", response: { error: codexLimit } })),
    "quota_exhausted",
    3,
  ],
  ["codex", "a JSON error in a 200", (call) => call.json({ error: codexLimit }), "quota_exhausted", 3],
  ["copilot", "a spent quota", (call) => call.json({}, 402, copilotQuota), "quota_exhausted", 3],
  ["copilot", "a refused client", (call) => call.json({}, 466), "credentials_refused"],
  ["kiro", "a spent month", (call) => call.json({ reason: "MONTHLY_REQUEST_COUNT" }, 400), "quota_exhausted"],
  ["code-assist", "a spent quota", (call) => call.json(googleQuota, 429), "quota_exhausted", 3],
  ["code-assist", "an error event", streamed(event(googleQuota)), "quota_exhausted", 3],
  [
    "antigravity",
    "bare JSON in a stream",
    streamed(event({}) + JSON.stringify(googleQuota, null, 1)),
    "quota_exhausted",
    3,
  ],
  ["antigravity", "an empty stream", streamed(event({ traceId: "t" })), "upstream_failed"],
])("%s: %s", async (runtime, _, fail, outcome, hours = undefined) => {
  const { vendor, gateway, model } = await setUp(runtime);
  vendor.intercept = (call) => call.text.includes("hello") && fail(call);
  const response = await post(gateway, "anthropic", model, { stream: true });
  const [attempt] = (await gateway.logOf(response)).attempts;
  expect([response.ok, attempt.outcome]).toEqual([false, outcome]);
  if (hours) expect(attempt.cooldownMs / HOUR).toBeCloseTo(hours, 1);
});

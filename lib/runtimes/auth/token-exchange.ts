import { DEFAULT_TIMEOUTS } from "../../config/settings.ts";
import { GatewayError } from "../../errors.ts";
import { asNumber, asString, type JsonObject, parseObject } from "../../json/value.ts";
import { readFailure } from "../../protocols/shared/failure.ts";
import { timedOut } from "../../transport/failures.ts";
import { type HttpClient, readText } from "../../transport/http.ts";
import type { Grant, Login, TokenCall, Upstream } from "../runtime.ts";
import { redact, redactError } from "./redact.ts";

export const EXCHANGE_MS = 30_000;
const MAX_REPLY_BYTES = 128 * 1024;

/** OAuth's own codes, OpenAI's, and AWS's names for the same. */
const PERMANENT =
  /^(invalid_?(grant|client)|unauthorized_?client|expired_?token|refresh_token_(expired|reused|invalidated))/i;

/** The vendor will never take this login again. */
export class NeedsLogin extends GatewayError {
  constructor(provider: string, refusal?: GatewayError) {
    const words = refusal ? `: ${refusal.message}` : ".";
    super("credentials_refused", `An account of "${provider}" needs a new login${words}`, refusal?.details);
  }
}

export const oauthGrant = (reply: JsonObject): Grant => ({
  accessToken: asString(reply.access_token),
  refreshToken: asString(reply.refresh_token),
  lifetime: asNumber(reply.expires_in),
});

/** The calls that buy one token. A failure is the fault of the account or the vendor, never of the caller. */
export async function exchangeToken(http: HttpClient, login: Login, upstream: Upstream): Promise<Grant> {
  const control = new AbortController();
  const timer = setTimeout(() => control.abort(timedOut("renew the account's token", EXCHANGE_MS)), EXCHANGE_MS);
  const connectMs = (upstream.provider.timeouts?.connect ?? DEFAULT_TIMEOUTS.connect) * 1000;
  const secrets = { ...upstream.credential };

  async function send(call: TokenCall): Promise<JsonObject> {
    Object.assign(secrets, call.secrets);
    const response = await http.send(call, { signal: control.signal, connectMs, idleMs: EXCHANGE_MS });
    const text = await readText(response, MAX_REPLY_BYTES);
    const body = call.toJson?.(text) ?? text;
    const reply = parseObject(body) ?? {};
    if (response.status < 300 && !reply.error) return reply;
    throw refusal({ ...response, body }, asString(reply.error), login, { ...upstream, credential: secrets });
  }

  try {
    return "obtain" in login ? await login.obtain(upstream, send) : login.read(await send(login.request(upstream)));
  } finally {
    clearTimeout(timer);
  }
}

function refusal(reply: Parameters<typeof readFailure>[0], code: string | undefined, login: Login, upstream: Upstream) {
  const { status } = reply;
  const read = readFailure(reply, Date.now());
  const codes = [...(code ? [code] : []), ...(read.details.upstream?.codes ?? [])];
  const error = redactError(read.with({ upstream: { status, codes } }), (text) => redact(text, upstream), false);
  if ("request" in login && (status === 401 || codes.some((errorCode) => PERMANENT.test(errorCode))))
    return new NeedsLogin(upstream.provider.name, error);
  const blamesAccount = status >= 400 && status < 500 && status !== 408 && status !== 429;
  return error.with({
    code: blamesAccount ? "credentials_refused" : "upstream_failed",
    message: `The account's token could not be renewed: ${error.message}`,
  });
}

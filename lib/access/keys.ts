import type { CallerKey } from "../config/settings.ts";
import { GatewayError } from "../errors.ts";
import { bearerToken, type HttpRequest } from "../http/messages.ts";
import { hashKey } from "../store/vault.ts";
import { payersOf, subjectOf } from "./payers.ts";

/** The hashes of the request's keys. A client may send several, such as a stale `x-api-key` beside its bearer token. */
export function offeredKeys(request: HttpRequest): string[] {
  const { headers, query } = request;
  const secrets = [bearerToken(request), headers["x-api-key"], headers["x-goog-api-key"], query.get("key")];
  const offered = secrets.filter((secret, at): secret is string => Boolean(secret) && secrets.indexOf(secret) === at);
  if (offered.length > 0) return offered.map(hashKey);
  throw new GatewayError("unauthenticated", "Send a gateway key as a bearer token, or in x-api-key or x-goog-api-key.");
}

export const invalidKey = () => new GatewayError("unauthenticated", "The gateway key is not valid.");

export const hasExpired = ({ limits }: Pick<CallerKey, "limits">) => Date.parse(limits?.expires ?? "") <= Date.now();

export function refuseExpired(key: CallerKey): void {
  const expired = payersOf(key).find(hasExpired);
  if (expired) throw new GatewayError("unauthenticated", `${subjectOf(expired)} expired at ${expired.limits.expires}.`);
}

/** A provider's storage is shared by all who use its account, so a key needs a right to reach it. */
export function requireStorageRight({ passthrough }: CallerKey, field: string): void {
  if (passthrough) return;
  const message = `${field} refers to the provider's storage, which needs \`passthrough: true\` on the gateway key.`;
  throw new GatewayError("forbidden", message, { param: field });
}

import { invalid } from "../canonical/errors.ts";
import type { HttpSpec } from "../transport/http.ts";
import type { Upstream, UpstreamCall } from "./runtime.ts";

export const USER_AGENT = "dragoman";

export interface Address {
  /** The provider's `baseUrl` and `authHeader` take the place of these. */
  readonly baseUrl: string;
  readonly authHeader?: string;
  /** The account's `apiKey` unless set. */
  readonly token?: string;
  readonly headers?: Readonly<Record<string, string>>;
}

/** Gives a call its URL and credential, and the provider's own headers and query. */
export function httpSpec(call: UpstreamCall, { provider, credential }: Upstream, address: Address): HttpSpec {
  const base = new URL(`${provider.baseUrl ?? address.baseUrl}/`);
  const url = new URL(base.href + call.path);
  if (!url.href.startsWith(base.href) || url.search || url.hash)
    throw invalid("path", "leaves the provider's base URL");
  for (const [name, value] of Object.entries({ ...call.query, ...provider.query })) url.searchParams.set(name, value);

  const headers: Record<string, string> = {
    "user-agent": USER_AGENT,
    ...(call.body !== undefined && { "content-type": "application/json" }),
    ...call.headers,
    ...address.headers,
  };
  for (const [name, value] of Object.entries(provider.headers ?? {})) headers[name.toLowerCase()] = value;
  const authHeader = provider.authHeader ?? address.authHeader ?? "authorization";
  const token = address.token ?? credential.apiKey;
  if (token) headers[authHeader] = authHeader === "authorization" ? `Bearer ${token}` : token;
  return { method: call.method ?? "POST", url, headers, body: call.body };
}

import type { GatewayError } from "../../errors.ts";
import type { Upstream } from "../runtime.ts";

const MAX_MESSAGE_LENGTH = 4000;
/** Shorter values of headers and queries are versions and flags, which an error may need to name. */
const SHORTEST_SETTING = 11;
const SHORTEST_SECRET = 4;

/** An account's other fields, such as a region or a project, say where a request goes and give access to nothing. */
export const isSecretField = (name: string) => /key|token|secret|client/i.test(name);

/** Providers quote keys in their errors, bare, in URLs and in JSON. */
export function redact(text: string, { provider, credential }: Upstream): string {
  const settings = Object.values({ ...provider.headers, ...provider.query }).flatMap((value) => [
    value,
    ...value.split(" "),
  ]);
  const secrets = [
    ...Object.entries(credential).flatMap(([name, value]) =>
      isSecretField(name) && value.length >= SHORTEST_SECRET ? value : [],
    ),
    ...settings.filter((value) => value.length >= SHORTEST_SETTING),
  ];
  // The longest goes first, so that a secret which holds another does not survive in part.
  return secrets
    .filter(({ length }) => length <= text.length)
    .sort((a, b) => b.length - a.length)
    .flatMap((secret) => [
      secret,
      encodeURIComponent(secret),
      new URLSearchParams({ "": secret }).toString().slice(1),
      JSON.stringify(secret).slice(1, -1),
      JSON.stringify(secret).slice(1, -1).replaceAll("/", "\\/"),
    ])
    .reduce((clean, secret) => clean.replaceAll(secret, "[redacted]"), text);
}

/** `keepsBody` is for passthrough, where the provider's own error can go to the client. */
export function redactError(error: GatewayError, clean: (text: string) => string, keepsBody: boolean): GatewayError {
  const { param, upstream: failure } = error.details;
  return error.with({
    message: clean(error.message).slice(0, MAX_MESSAGE_LENGTH),
    param: param && clean(param),
    upstream: failure && {
      status: failure.status,
      codes: failure.codes
        .slice(0, 8)
        .map(clean)
        .filter((code) => /^[\w.:-]{1,100}$/.test(code)),
      body: keepsBody && failure.body ? clean(failure.body) : undefined,
    },
  });
}

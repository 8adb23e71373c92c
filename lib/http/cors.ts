import { type HttpReply, type HttpRequest, jsonReply } from "./messages.ts";

/** Chromium keeps a preflight's answer no longer than this. */
const PREFLIGHT_SECONDS = 7200;

const REFUSAL = jsonReply({ error: { message: "This origin is not among the stack's corsOrigins." } }, 403);

/** Lets pages from some origins call the gateway. `*` stands for every origin. */
export class CorsPolicy {
  readonly #origins: readonly string[];

  constructor(origins: readonly string[]) {
    this.#origins = origins;
  }

  /** The answer, if the request is a preflight. It is a 200, since a Function URL can hang on a reply without a body. */
  preflight(request: HttpRequest): HttpReply | undefined {
    const method = request.headers["access-control-request-method"];
    if (request.method !== "OPTIONS" || method === undefined) return undefined;
    // The SDKs add headers of their own, and a wildcard would not cover Authorization.
    const asked = request.headers["access-control-request-headers"];
    const headers = {
      "access-control-allow-methods": method,
      ...(asked && { "access-control-allow-headers": asked }),
      "access-control-max-age": String(PREFLIGHT_SECONDS),
    };
    return this.grant(request, this.#allowedOrigin(request) ? { status: 200, headers, body: "" } : REFUSAL);
  }

  grant(request: HttpRequest, reply: HttpReply): HttpReply {
    const origin = this.#allowedOrigin(request);
    const granted = origin && {
      "access-control-allow-origin": origin,
      "access-control-expose-headers": Object.keys(reply.headers).join(", "),
    };
    return { ...reply, headers: { ...reply.headers, ...granted, vary: "origin" } };
  }

  #allowedOrigin({ headers: { origin } }: HttpRequest): string | undefined {
    return origin && (this.#origins.includes(origin) || this.#origins.includes("*")) ? origin : undefined;
  }
}

import type { Usage } from "../canonical/usage.ts";
import { GatewayError, invalid } from "../errors.ts";
import { FUNCTIONS, SURFACES, type SurfaceName } from "../http/functions.ts";
import type { HttpReply, HttpRequest } from "../http/messages.ts";
import { matchRoute, type Route } from "../http/router.ts";
import { originOf } from "../http/stray.ts";
import type { ErrorReply } from "../protocols/protocol.ts";
import type { Target } from "../routing/catalog.ts";
import type { Call } from "./call.ts";

/** The endpoints below one prefix, which one function serves. */
export interface Surface {
  readonly name: SurfaceName;
  /** The first that matches serves the request. */
  readonly endpoints: readonly Endpoint[];
  encodeError(error: GatewayError): ErrorReply;
}

/** What a request asks of a provider, as far as that decides its cost. */
export interface Demand {
  readonly targets: readonly Target[];
  /** Set where a model writes answers. `cap` is the most tokens of each, if the request says. */
  readonly output?: { readonly cap?: number; readonly answers?: number };
  /** An estimate of the whole request, for a body whose length says nothing of it. */
  readonly usage?: Usage;
}

/** Its `path` matches the percent-decoded path below the prefix. Either method may throw a `GatewayError`. */
export interface Endpoint<Input = unknown> extends Route {
  /** For the log. */
  readonly name: string;
  /** A POST that is admitted although the key's budget is spent, such as a token count. */
  readonly free?: boolean;
  /**
   * Reads the request, and what it refers to in the table. This runs while the key and its limits are
   * being checked, so that all share one round trip. It must therefore change nothing, and may run twice.
   */
  read?(call: Call): Input | Promise<Input>;
  /**
   * What to reserve for, asked only under a budget. The reservation waits for it, so it must not wait for a `reading`
   * that needs the table. Unset: the body as a prompt, to the `targets` that `read` gives.
   */
  demand?(call: Call, reading: Promise<Input>): Demand | Promise<Demand>;
  /** Runs once the request has been admitted. */
  serve(call: Call, input: Input): Promise<HttpReply>;
}

export function pathBelow({ name }: Surface, request: HttpRequest): string {
  const { path } = request;
  const { prefix, basePath } = FUNCTIONS[name];
  const matched = prefix.exec(path)?.[0];
  if (!matched) throw wrongBaseUrl(basePath, request);
  try {
    return decodeURIComponent(path.slice(matched.length));
  } catch {
    throw invalid("path", "has broken percent-encoding");
  }
}

function wrongBaseUrl(basePath: string, request: HttpRequest): GatewayError {
  const origin = originOf(request);
  // Behind CloudFront one function gets every stray path.
  const advice = origin
    ? origin + basePath
    : `this host with its protocol's path: ${SURFACES.map((name) => FUNCTIONS[name].basePath).join(", ")}`;
  return new GatewayError("not_found", `There is nothing at ${request.path}. Set the client's base URL to ${advice}`);
}

export function findEndpoint({ name, endpoints }: Surface, method: string, path: string, passthrough = false) {
  let match = matchRoute(endpoints, method, path);
  // The endpoint that takes any method passes requests on. For a key that may not, a known path is the likelier aim.
  if (match.type === "found" && match.route.method === undefined && !passthrough) {
    const known = matchRoute(
      endpoints.filter((one) => one.method),
      method,
      path,
    );
    if (known.type === "wrong-method") match = known;
  }
  switch (match.type) {
    case "found":
      return { endpoint: match.route, params: match.params };
    case "wrong-method":
      throw new GatewayError("method_not_allowed", `${path} takes ${match.allowed.join(" or ")}, not ${method}.`, {
        allow: match.allowed,
      });
    case "not-found":
      throw new GatewayError(
        "not_found",
        `There is no endpoint "${path}". The base URL ends in ${FUNCTIONS[name].basePath}`,
      );
  }
}

/** No provider charges for reading or deleting. */
export const isFreeMethod = (method: string) => ["GET", "HEAD", "DELETE"].includes(method);

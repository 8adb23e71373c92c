import { FUNCTIONS, type SurfaceName } from "./functions.ts";
import { type HttpReply, type HttpRequest, jsonReply } from "./messages.ts";

/** Where the client has reached the gateway. Behind CloudFront, a function does not see that host. */
export const originOf = ({ headers }: Pick<HttpRequest, "headers">) =>
  headers["x-amz-cf-id"] ? undefined : `${headers["x-forwarded-proto"] ?? "https"}://${headers.host}`;

/** For a path that belongs to none of the surfaces on a host. Every SDK can read an error of this shape. */
export function strayReply(request: HttpRequest, surfaces: readonly SurfaceName[]): HttpReply {
  const bases = surfaces.map((name) => (originOf(request) ?? "") + FUNCTIONS[name].basePath).join(", ");
  const message = `There is nothing at ${request.path}. Set the client's base URL to the one for its protocol: ${bases}`;
  return jsonReply({ type: "error", error: { type: "not_found_error", message } }, 404);
}

import { asObject, asString, parseObject } from "../json/value.ts";
import { findGateway, type GatewayAddress, type GatewayOptions } from "./address.ts";
import { exchange, platformAnswer } from "./exchange.ts";
import { Failure } from "./failure.ts";
import { remark } from "./output.ts";

const TIME_LIMIT_MS = 120_000;

interface Details {
  readonly query?: Readonly<Record<string, string | boolean | undefined>>;
  readonly body?: unknown;
}

export interface Gateway extends Pick<GatewayAddress, "adminUrl" | "baseUrls" | "deployment"> {
  /** Calls the admin API. `path` is the list of its segments. */
  call<Reply>(method: string, path: readonly string[], details?: Details): Promise<Reply>;
}

/** Finds the gateway that the options name, and says which it is. */
export async function connect(options: GatewayOptions): Promise<Gateway> {
  const { label, adminUrl, token, baseUrls, deployment } = await findGateway(options);
  remark(`Gateway: ${label}`);
  // `fetch` would refuse such a token too, but its error would quote the token.
  if (!/^[\x20-\x7e]+$/.test(token)) throw new Failure("unreachable", "The admin token must be one line of ASCII.");

  async function call<Reply>(method: string, path: readonly string[], { query = {}, body }: Details = {}) {
    // URL parsing collapses empty, `.` and `..` segments, so the call would go to another endpoint.
    if (path.some((name) => /^\.{0,2}$/.test(name)))
      throw new Failure("usage", "A name starts with a letter or digit.");
    const url = new URL(`${adminUrl}/${path.map(encodeURIComponent).join("/")}`);
    for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, String(value));
    const { status, headers, text } = await exchange(url, TIME_LIMIT_MS, {
      method,
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify(body),
    });
    const reply = parseObject(text, JSON.parse);
    if (status === 200 && reply) return reply as Reply;
    const message = asString(asObject(reply?.error).message);
    const reached = message !== undefined && status !== 401 && status !== 503;
    throw new Failure(
      reached ? "refused" : "unreachable",
      message ?? platformAnswer(status, headers) ?? `${adminUrl} answered ${status}, and not as an admin API.`,
    );
  }

  return { adminUrl, baseUrls, deployment, call };
}

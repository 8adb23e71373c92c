import { randomUUID } from "node:crypto";
import { unescape as percentDecode } from "node:querystring";
import { setTimeout as sleep } from "node:timers/promises";
import { read } from "../../config/faults.ts";
import { Name } from "../../config/schema.ts";
import { GatewayError } from "../../errors.ts";
import { Instance } from "../../gateway/instance.ts";
import type { Platform } from "../../gateway/platform.ts";
import { bodyText } from "../../http/body.ts";
import { FUNCTIONS } from "../../http/functions.ts";
import { type HttpRequest, jsonReply, type Service } from "../../http/messages.ts";
import { matchRoute, pathPattern } from "../../http/router.ts";
import { JsonDocument } from "../../json/document.ts";
import { sweepGenerations } from "../../store/generations.ts";
import { readInventory } from "../../store/inventory.ts";
import { describeError } from "../../telemetry/trace.ts";
import { addAccount, disableAccount, enableAccount, removeAccount, resetAccount } from "./accounts.ts";
import { applyConfiguration, planConfiguration } from "./apply.ts";
import { checkAccount } from "./check.ts";
import {
  type ConsoleCall,
  type ConsoleHost,
  describeConsole,
  makeLink,
  makeSamples,
  signIn,
  signOut,
} from "./console.ts";
import { explain } from "./explain.ts";
import { exportConfiguration } from "./export.ts";
import { createKey, listKeys, revokeKey, updateKey } from "./keys.ts";
import { listModels } from "./models.ts";
import { type Credential, type Operator, Operators } from "./operators.ts";
import { overview } from "./overview.ts";
import { playground } from "./playground.ts";
import { RawReply } from "./raw-reply.ts";
import { listRequests, showRequest } from "./requests.ts";
import { status } from "./status.ts";
import { createTeam, listTeams, removeTeam, updateTeam } from "./teams.ts";
import { usage } from "./usage.ts";

interface AdminEndpoint {
  readonly method: string;
  /** Below the function's base path. A segment that starts with a colon is a parameter. */
  readonly path: string;
  /** Its reply waits until every instance has seen the change. */
  readonly changes?: boolean;
  /** What opens it. Unset: the admin token, or a session of the console. */
  readonly takes?: readonly Credential[];
  serve(call: ConsoleCall): Promise<object> | object;
}

const ACCOUNT = "accounts/:provider/:account";

export const ENDPOINTS: readonly AdminEndpoint[] = [
  { method: "GET", path: "config", serve: exportConfiguration },
  { method: "POST", path: "config/plan", serve: planConfiguration },
  { method: "PUT", path: "config", serve: applyConfiguration, changes: true, takes: ["token"] },
  { method: "GET", path: "status", serve: status },
  { method: "PUT", path: ACCOUNT, serve: addAccount, changes: true },
  { method: "DELETE", path: ACCOUNT, serve: removeAccount, changes: true },
  { method: "POST", path: `${ACCOUNT}/disable`, serve: disableAccount, changes: true },
  { method: "POST", path: `${ACCOUNT}/enable`, serve: enableAccount, changes: true },
  { method: "POST", path: `${ACCOUNT}/reset`, serve: resetAccount, changes: true },
  { method: "POST", path: `${ACCOUNT}/check`, serve: checkAccount, changes: true },
  { method: "GET", path: "keys", serve: listKeys },
  { method: "PUT", path: "keys/:key", serve: createKey, changes: true },
  { method: "PATCH", path: "keys/:key", serve: updateKey, changes: true },
  { method: "DELETE", path: "keys/:key", serve: revokeKey, changes: true },
  { method: "GET", path: "teams", serve: listTeams },
  { method: "PUT", path: "teams/:team", serve: createTeam, changes: true },
  { method: "PATCH", path: "teams/:team", serve: updateTeam, changes: true },
  { method: "DELETE", path: "teams/:team", serve: removeTeam, changes: true },
  { method: "GET", path: "usage", serve: usage },
  { method: "GET", path: "requests", serve: listRequests },
  { method: "GET", path: "requests/:id", serve: showRequest },
  { method: "GET", path: "overview", serve: overview },
  { method: "POST", path: "explain", serve: explain },
  { method: "GET", path: "models", serve: listModels },
  { method: "POST", path: "playground", serve: playground },
  { method: "GET", path: "console", serve: describeConsole },
  { method: "POST", path: "console/links", serve: makeLink, takes: ["token"] },
  { method: "POST", path: "console/session", serve: signIn, takes: ["token", "link"] },
  { method: "DELETE", path: "console/session", serve: signOut, takes: ["session"] },
  { method: "POST", path: "console/samples", serve: makeSamples },
];

const ROUTES = ENDPOINTS.map((endpoint) => ({
  method: endpoint.method,
  path: pathPattern(`${FUNCTIONS.admin.basePath}/${endpoint.path}`),
  endpoint,
}));

/** The log line. It has the route's pattern and never the path, into which a secret may have been typed. */
interface AdminLine extends Partial<Operator> {
  readonly traceId: string;
  route?: string;
  subject?: Readonly<Record<string, string>>;
  error?: string;
  cause?: string;
}

export function adminApi({ store, adminToken, plugins, log }: Platform, host: ConsoleHost): Service<object> {
  const instance = new Instance({ store, plugins });
  const operators = new Operators({ store, adminToken });

  async function serve(request: HttpRequest, line: AdminLine): Promise<object> {
    const { by } = Object.assign(line, await operators.authenticate(request));
    const { route, params } = findRoute(request);
    line.route = `${route.method} ${route.path}`;
    const { takes = ["token", "session"] } = route;
    if (!takes.includes(by)) throw new GatewayError("forbidden", `This admin endpoint takes no ${by}.`);
    const inventory = await readInventory(store).catch((cause) => {
      throw new GatewayError("unavailable", "The gateway cannot read its table, or open it with its data key.", {
        cause,
      });
    });
    const body = () => new JsonDocument(bodyText(request)).value;
    const result = await route.serve({ request, params, store, instance, inventory, body, operators, host, log });
    if (route.path.includes(":")) line.subject = params;
    if (route.changes) {
      // The change itself is stored, so a sweep that fails is only logged.
      const sweep = sweepGenerations(store.table).catch((error) => (line.cause = describeError(error)));
      await Promise.all([sweep, snapshotsExpired(store.freshMs)]);
    }
    return result;
  }

  return async (request) => {
    const line: AdminLine = { traceId: randomUUID() };
    const { reply, rest } = await serve(request, line).then(toRawReply, (thrown) => {
      const { code, message, status, cause } = GatewayError.from(thrown);
      line.error = code;
      line.cause = cause === undefined ? undefined : describeError(cause);
      return new RawReply(jsonReply({ error: { code, message } }, status));
    });
    return {
      ...reply,
      headers: { ...reply.headers, "cache-control": "no-store", "x-dragoman-request-id": line.traceId },
      finish: () => Promise.resolve(rest).then(() => ({ ...line, status: reply.status })),
    };
  };
}

const toRawReply = (result: object) => (result instanceof RawReply ? result : new RawReply(jsonReply(result)));

/** The margin is for timers, which can fire a little ahead of the wall clock. */
const snapshotsExpired = (freshMs: number) => sleep(freshMs + 10);

function findRoute({ method, path }: HttpRequest) {
  const match = matchRoute(ROUTES, method, path);
  switch (match.type) {
    case "found": {
      const params = Object.entries(match.params).map(([name, text]) => [name, read(Name, percentDecode(text), name)]);
      return { route: match.route.endpoint, params: Object.fromEntries(params) };
    }
    case "wrong-method":
      throw new GatewayError("method_not_allowed", `This admin endpoint takes ${match.allowed.join(" or ")}.`);
    case "not-found":
      throw new GatewayError("not_found", "There is no such admin endpoint.");
  }
}

import { candidateOf, findResponse, noSuchResponse, previousResponse } from "../../access/stored-responses.ts";
import { GatewayError } from "../../errors.ts";
import type { Call } from "../../gateway/call.ts";
import { pipeline } from "../../gateway/pipeline.ts";
import { type Demand, type Endpoint, isFreeMethod } from "../../gateway/surface.ts";
import { FUNCTIONS } from "../../http/functions.ts";
import type { HttpRequest } from "../../http/messages.ts";
import type { Candidate } from "../../routing/catalog.ts";
import { allows } from "../../routing/resolve.ts";
import { storageAccount } from "../../routing/storage-account.ts";
import type { Dialect } from "./adapters/dialect.ts";
import { forward, onlyTo, type Proxied } from "./forward.ts";
import { UnknownRequest } from "./request.ts";
import { targetOf } from "./target.ts";

/** Not TRACE, whose answer is the request with the provider's credential in it. */
const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];

/** Passes on whatever no other endpoint has matched, so it goes last in its surface. */
export const proxyEndpoint = (dialect: Dialect): Endpoint<Proxied> => ({
  name: "unknown",
  path: /^/,
  read: (call) => readProxied(call, dialect),
  demand: (_, reading) => reading.then(demandOf),
  serve: pipeline(forward),
});

async function demandOf({ targets, path, fields = {} }: Proxied): Promise<Demand> {
  const usage = (await import("./meter.ts")).estimateFor(path, fields);
  // Whatever else names a model may have it write an answer.
  return usage ? { targets, usage } : { targets, output: targets[0]?.model ? {} : undefined };
}

export async function readProxied(call: Call, dialect: Dialect): Promise<Proxied> {
  const { request, key } = call;
  if (!key.passthrough) throw notAnEndpoint(request);
  if (!METHODS.includes(request.method))
    throw new GatewayError("method_not_allowed", `Only ${METHODS.join(", ")} are passed on to a provider.`);
  const unknown = new UnknownRequest(request, dialect);
  const storing = await storingCandidate(call, dialect, unknown);
  const target = await targetOf(call, dialect, unknown.model, storing?.provider);
  // The gateway cannot tell what this endpoint runs, so in doubt the key must have all of the provider's models.
  const everyModel = `${target.provider.name}/*`;
  if (!allows(key, everyModel) && !unknown.keepsToModel()) {
    const problem = "This key is limited to some models, and this request could reach others";
    throw new GatewayError("forbidden", `${problem}. It needs "${everyModel}" in the key's \`models\`.`);
  }
  return {
    ...onlyTo(storing ? { ...target, account: storing.account } : storageAccount(target)),
    ...unknown.naming(target.model),
    protocol: dialect.protocol,
    fields: unknown.body,
    free: isFreeMethod(request.method),
  };
}

/** Where the response that a request refers to is stored. It stays its key's own, by whichever endpoint it is reached. */
async function storingCandidate(call: Call, dialect: Dialect, { path, body }: UnknownRequest) {
  const { responsePath, protocol } = dialect;
  const ids = [responsePath?.exec(path)?.groups?.id, previousResponse(protocol.storage.references(body))?.id];
  let storing: Candidate | undefined;
  for (const id of ids.filter((one) => one !== undefined)) {
    const record = await findResponse(call.instance.store, id);
    if (record && record.owner !== call.owner) throw noSuchResponse(id);
    storing ??= record && candidateOf(call.catalog, record);
  }
  return storing;
}

/** Most callers who get this have only mistyped something. */
function notAnEndpoint({ method, path }: HttpRequest): GatewayError {
  const basePath = Object.values(FUNCTIONS).find(({ prefix }) => prefix.test(path))?.basePath;
  return new GatewayError(
    "forbidden",
    `The gateway has no endpoint ${method} ${path}. Check the method, the path and the client's base URL, which ends in ${basePath}. To pass other endpoints on to a provider, a key needs \`passthrough: true\`.`,
  );
}

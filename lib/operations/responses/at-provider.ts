import { candidateOf, findResponse, noSuchResponse } from "../../access/stored-responses.ts";
import { NO_USAGE, totalOutput } from "../../canonical/usage.ts";
import { GatewayError } from "../../errors.ts";
import type { Call } from "../../gateway/call.ts";
import { pipeline } from "../../gateway/pipeline.ts";
import type { Step } from "../../gateway/steps.ts";
import { requestModel } from "../../gateway/upstream/candidates.ts";
import type { Candidate } from "../../routing/catalog.ts";
import { allows } from "../../routing/resolve.ts";
import { claimBilling } from "../../store/responses.ts";
import { openaiDialect } from "../proxy/adapters/dialect.ts";
import { readProxied } from "../proxy/endpoint.ts";
import { forward, onlyTo, type Proxied } from "../proxy/forward.ts";
import { PROVIDER_HEADER } from "../proxy/target.ts";
import type { Action } from "./endpoint.ts";

const { protocol } = openaiDialect;

interface Unbilled {
  readonly id: string;
  readonly billedInput?: number;
}

/** A request about a response that a provider has stored. */
interface StoredResponse extends Proxied {
  /** A background response of which only the prompt has been billed yet. */
  readonly unbilled?: Unbilled;
}

/** A background response's prompt was billed when it was made. The rest is known once it is fetched or cancelled. */
const billBackgroundOutput: Step<StoredResponse> = async (call, operation, next) => {
  const answer = await next(operation);
  const { unbilled, pinned } = operation;
  if (unbilled && pinned && answer.type === "whole") {
    const billing = enterOutput(call, unbilled, pinned, Buffer.from(answer.body).toString());
    call.tasks.add("accounting for a background response", billing);
  }
  return answer;
};

const serve = pipeline<StoredResponse>(forward, [billBackgroundOutput]);

/** Passes a request about a response on to the account that has stored it. */
export async function atProvider(call: Call, suffix = ""): Promise<Action> {
  const operation = await readStoredResponse(call, suffix);
  return () => serve(call, operation);
}

export function requireModel(call: Call, model: string): void {
  requestModel(call, model);
  if (!allows(call.key, model)) throw new GatewayError("forbidden", `This key may no longer use the model "${model}".`);
}

async function readStoredResponse(call: Call, suffix: string): Promise<StoredResponse> {
  const { key, owner, params, request, instance, catalog } = call;
  const { id = "" } = params;
  const record = await findResponse(instance.store, id);
  // One that was made elsewhere, as by a batch, is like anything else in the provider's account.
  if (!record && key.passthrough && request.headers[PROVIDER_HEADER])
    return { ...(await readProxied(call, openaiDialect)), free: true };
  if (record?.owner !== owner) throw noSuchResponse(id);
  requireModel(call, record.requestedModel);
  return {
    ...onlyTo(candidateOf(catalog, record)),
    free: true,
    protocol,
    path: `responses/${encodeURIComponent(id)}${suffix}`,
    // None of these has a body, and this key may have no right to send one up unread.
    body: "",
    unbilled: record.unbilled && request.method !== "DELETE" ? { id, billedInput: record.billedInput } : undefined,
  };
}

/** Hosted tools add to the input, often many times the prompt. */
async function enterOutput(
  { instance, ledger }: Call,
  { id, billedInput }: Unbilled,
  { provider, model }: Candidate,
  body: string,
) {
  const usage = protocol.passthrough.createWatcher({}).inspect(body).usage ?? NO_USAGE;
  if (totalOutput(usage) === 0 || !(await claimBilling(instance.store, id))) return;
  const input = Math.max(0, usage.input - (billedInput ?? usage.input));
  const cacheRead = Math.max(0, Math.min(usage.cacheRead, usage.input + usage.cacheRead - (billedInput ?? Infinity)));
  ledger.add({ provider, model, usage: { ...usage, input, cacheRead }, outcome: "ok", continuation: true });
}

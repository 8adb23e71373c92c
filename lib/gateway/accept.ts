import { hasExpired, invalidKey, offeredKeys, refuseExpired } from "../access/keys.ts";
import { tagsOf } from "../access/tags.ts";
import { isObject } from "../json/value.ts";
import type { Snapshot } from "../store/snapshots.ts";
import type { Call, RequestScope } from "./call.ts";
import { quoteFor } from "./quote.ts";
import { type Demand, type Endpoint, findEndpoint, isFreeMethod, pathBelow, type Surface } from "./surface.ts";

/** Reserves nothing, and still finds a budget that is spent. */
const NOTHING = { calls: 1, each: 0 };

export interface Accepted {
  readonly call: Call;
  readonly endpoint: Endpoint;
  /** What the endpoint's `read` gave. */
  readonly input: unknown;
}

/**
 * Authenticates, admits and reads a request. Each of the three may need the table. For a key that the
 * instance has seen, all start at once from what it remembers, and are repeated if that was out of date.
 */
export async function accept(surface: Surface, scope: RequestScope): Promise<Accepted> {
  const { instance, request, trace } = scope;
  const { snapshots } = instance;
  const path = pathBelow(surface, request);
  const hashes = offeredKeys(request);

  async function acceptAs({ catalog, caller }: Snapshot): Promise<Accepted> {
    if (!caller) throw invalidKey();
    refuseExpired(caller.key);
    const { endpoint, params } = findEndpoint(surface, request.method, path, caller.key.passthrough);
    trace.record({ type: "matched", endpoint: endpoint.name });
    const call = { ...scope, ...caller, params, catalog, board: snapshots.board };
    trace.record({ type: "tagged", tags: tagsOf(request) });
    return { call, endpoint, input: await admitAndRead(call, endpoint) };
  }

  const remembered = snapshots.last(hashes);
  const reading = snapshots.current(hashes);
  const early = remembered && acceptAs(remembered);
  const current = await afterEnd(early, reading);
  const { caller, revoked } = current;
  if (caller) {
    const { name, team } = caller.key;
    trace.record({
      type: "identified",
      key: name,
      team: team?.name,
      state: hasExpired(caller.key) ? "expired" : undefined,
    });
  } else if (revoked) trace.record({ type: "identified", key: revoked, state: "revoked" });
  return early && isUnchanged(remembered, current) ? early : acceptAs(current);
}

/** Checks a request's limits while its endpoint reads it, and gives what was read. */
export async function admitAndRead(call: Call, endpoint: Endpoint): Promise<unknown> {
  const reading = Promise.try(() => endpoint.read?.(call));
  // A body without a demand has a fault, which `read` reports.
  const quote = () =>
    Promise.try(() => endpoint.demand?.(call, reading) ?? reading.then(promptOnly)).then(
      (demand) => quoteFor(call, demand),
      () => NOTHING,
    );
  const free = endpoint.free ?? isFreeMethod(call.request.method);
  const admitted = call.admission.check(call.key, free ? undefined : quote);
  // Both end before either's refusal counts, and a limit is reported before a fault in the body.
  await afterEnd(reading, admitted);
  return reading;
}

/** The outcome of `result`, but not before `other` has ended, well or not. */
function afterEnd<Value>(other: Promise<unknown> | undefined, result: Promise<Value>): Promise<Value> {
  const give = () => result;
  // It may fail while `other` is still running.
  result.catch(() => {});
  return other?.then(give, give) ?? result;
}

const promptOnly = (input: unknown): Demand => ({
  targets: isObject(input) && Array.isArray(input.targets) ? input.targets : [],
});

const isUnchanged = (a: Snapshot, b: Snapshot) => a.catalog === b.catalog && a.caller?.key === b.caller?.key;

import { GatewayError } from "../../errors.ts";
import type { Call } from "../../gateway/call.ts";
import type { Answer } from "../../gateway/operation.ts";
import type { Next } from "../../gateway/steps.ts";
import { affinityOf, candidatesFor } from "../../gateway/upstream/candidates.ts";
import { inOrder } from "../../routing/candidates.ts";
import type { Target } from "../../routing/catalog.ts";
import { failsOver } from "../../routing/failure-policy.ts";
import { fallbackKindOf, fallbacksOf } from "../../routing/fallbacks.ts";
import { finalAttempt } from "../../telemetry/trace.ts";
import type { Conversation } from "../conversation/read.ts";
import type { Compaction } from "./forms/form.ts";
import { messagesForm } from "./forms/messages.ts";
import { responsesForm } from "./forms/responses.ts";
import { openLast } from "./history.ts";
import { manageContext } from "./manage.ts";
import { type Support, supportOf } from "./native.ts";

type Supported = Target & { readonly support: Support };

/** Neighbours in an alias that are served in the same way. */
interface Group {
  readonly native: boolean;
  readonly targets: Target[];
  readonly hasMoreTargets?: boolean;
}

/** Targets that compact by themselves get the request as it is, and the gateway does the work for the others. */
export async function route<Op extends Conversation>(call: Call, given: Op, next: Next<Op>): Promise<Answer> {
  const form = given.inbound.protocol.name === "anthropic" ? messagesForm : responsesForm;
  // Plug-ins see a summary only as a message.
  const hasPlugins = call.instance.plugins.length > 0;
  const conversation = await openLast(call, given, form, ({ own, text }) => own || (hasPlugins && text !== undefined));
  const { inbound, pinned } = conversation;
  const supportedOf = (targets: readonly Target[]) =>
    Promise.all(
      inOrder(targets, affinityOf(call, conversation)).map(async (one) => ({
        ...one,
        support: await supportOf(one, inbound),
      })),
    );

  async function serve({ native, targets, hasMoreTargets }: Group, send: Next<Op>): Promise<Answer> {
    const narrowed = { ...conversation, targets, hasMoreTargets };
    const managed = () => manageContext({ call, conversation: narrowed, next: send, form });
    if (!native) return managed();
    return send({ ...narrowed, targets: targets.map(withIdleFallbacks) }).catch((thrown) => {
      if (lacksCompaction(GatewayError.from(thrown))) return managed();
      throw thrown;
    });
  }

  const last = form.compactions(inbound.document.value).at(-1);
  const opaque = last?.text === undefined ? last : undefined;

  async function across(targets: readonly Target[], turnedDown: readonly Target[]): Promise<Answer> {
    const supported = await supportedOf(targets);
    const groups = opaque ? [possibleIssuers(supported, opaque, conversation.model)] : groupsOf(supported);
    const send: Next<Op> = opaque ? (one) => findIssuer(call, one, next) : next;
    return inTurn(call, groups, (group) =>
      serve(group, send).catch((thrown) => {
        const error = GatewayError.from(thrown);
        const [kind, refuser] = [fallbackKindOf(error), lastTried(call, group.targets)];
        const fallbacks = group.native && !pinned && kind && refuser ? fallbacksOf(refuser, kind, turnedDown) : [];
        if (!refuser || fallbacks.length === 0) throw error;
        return across(fallbacks, [...turnedDown, refuser]).catch((later) => {
          // If the fallbacks cannot take the request at all, the client needs to know why they were needed.
          throw GatewayError.from(later).code === "unsupported" ? error : later;
        });
      }),
    );
  }
  return across(pinned ? [pinned] : conversation.targets, []);
}

/**
 * A fallback may need the gateway to compact for it, so dispatch must come back for it. It still has to know that there
 * is one, since only then is a filtered reply a failure. So it gets the fallbacks without their accounts.
 */
function withIdleFallbacks(target: Target): Target {
  const idle = (one: Target) => ({ ...one, provider: { ...one.provider, accounts: [] } });
  return { ...target, onOverflow: target.onOverflow?.map(idle), onRefusal: target.onRefusal?.map(idle) };
}

function lastTried({ trace }: Call, targets: readonly Target[]): Target | undefined {
  const attempt = finalAttempt(trace.attempts);
  return targets.find(({ provider, model }) => provider.name === attempt?.provider && model === attempt.model);
}

function groupsOf(targets: readonly Supported[]): Group[] {
  const groups: Group[] = [];
  for (const target of targets) {
    const native = target.support === "native";
    const last = groups.at(-1);
    if (last?.native === native) last.targets.push(target);
    else groups.push({ native, targets: [target] });
  }
  return groups;
}

async function inTurn(call: Call, groups: readonly Group[], serve: (group: Group) => Promise<Answer>): Promise<Answer> {
  const errors: GatewayError[] = [];
  for (const group of groups) {
    const outcome = await serve({ ...group, hasMoreTargets: group !== groups.at(-1) }).catch(GatewayError.from);
    if (!(outcome instanceof GatewayError)) return outcome;
    const { code } = outcome;
    if (call.signal.aborted || !(failsOver(code) || code === "unsupported" || code === "unavailable")) throw outcome;
    errors.push(outcome);
  }
  // A failure that will clear is the one that a client can act on.
  throw errors.find(({ code }) => code !== "unsupported" && code !== "model_not_found") ?? errors[0];
}

const NAMES_COMPACTION = /compact|context.management/i;
const LACKS = /support|not permitted|expected tags/i;

/** Not every model or cloud has every kind of compaction, and a request that must be converted loses it. */
const lacksCompaction = ({ code, message }: GatewayError) =>
  code === "unsupported" || (code === "invalid_request" && NAMES_COMPACTION.test(message) && LACKS.test(message));

/** Where an alias has no native target, a compatible one may be a proxy in front of the issuer. */
function possibleIssuers(supported: readonly Supported[], { field }: Compaction, model: string): Group {
  const { native, compatible } = Object.groupBy(supported, ({ support }) => support);
  const targets = native ?? compatible;
  if (targets) return { native: targets === native, targets };
  const problem = `${field} holds a compaction that only the provider which made it can read, and "${model}" does not lead there`;
  throw new GatewayError("unsupported", `${problem}. Use that provider, or send the history that it stands for.`, {
    param: field,
  });
}

/** Nothing in such a compaction names its issuer, so each account that cannot decrypt it is followed by another. */
async function findIssuer<Op extends Conversation>(call: Call, conversation: Op, next: Next<Op>): Promise<Answer> {
  const start = call.trace.attempts.length;
  let outcome = await next(conversation).catch(GatewayError.from);
  for (const pinned of candidatesFor(call, conversation).slice(0, call.catalog.routing.maxAttempts)) {
    if (!(outcome instanceof GatewayError) || outcome.code !== "reasoning_refused") break;
    const wasTried = call.trace.attempts
      .slice(start)
      .some(({ provider, account }) => provider === pinned.provider.name && account === pinned.account.name);
    if (!wasTried) outcome = await next({ ...conversation, pinned }).catch(GatewayError.from);
  }
  if (!(outcome instanceof GatewayError)) return outcome;
  if (outcome.code !== "reasoning_refused") throw outcome;
  const problem =
    "No account that could be reached can read the compaction in this history, which only its issuer can.";
  throw new GatewayError("invalid_request", `${problem} ${outcome.message}`);
}

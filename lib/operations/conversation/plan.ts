import { plan } from "../../conversion/engine.ts";
import type { Destination, Plan } from "../../conversion/plan.ts";
import type { Repair } from "../../conversion/repairs/repair.ts";
import type { Attempt } from "../../gateway/upstream/attempt.ts";
import { bestMatch } from "../../models/pattern.ts";
import { type ModelTraits, mergeTraits } from "../../models/traits.ts";
import { loadProtocol } from "../../protocols/load.ts";
import type { Protocol } from "../../protocols/protocol.ts";
import type { ProtocolName } from "../../protocols/registry.ts";
import type { Target } from "../../routing/catalog.ts";
import type { LearnedModel } from "../../store/lessons.ts";
import { lessonFor } from "./lessons.ts";
import { PublishedTraits } from "./published-traits.ts";
import type { Conversation } from "./read.ts";

/** As much of an attempt as decides what it sends. */
type Recipient = Pick<Attempt, "call" | "candidate" | "runtime" | "upstream" | "withoutReasoning">;

export interface Planned {
  readonly plan: Plan;
  readonly destination: Destination;
  readonly learned?: LearnedModel;
}

/** Plans for the client's own protocol if that is `spoken`, and else for the first that can carry the request. */
export async function planFor(
  conversation: Conversation,
  recipient: Recipient,
  spoken: readonly ProtocolName[],
  repairs: readonly Repair[] = [],
): Promise<Planned> {
  const { instance } = recipient.call;
  const published = await instance.state(PublishedTraits).of(instance, recipient.candidate);
  let refusal: unknown;
  const chosen = recipient.runtime.choose?.(spoken, conversation.inbound, recipient.upstream) ?? spoken;
  const own = conversation.forTarget?.(recipient.candidate, chosen);
  const fitted = own ? { ...conversation, inbound: own.inbound } : conversation;
  for (const name of await protocolsToTry(fitted, recipient, own?.spoken ?? chosen, repairs)) {
    try {
      const protocol = await loadProtocol(name);
      const { destination, learned } = destinationIn(name, protocol, fitted, recipient, { published, repairs });
      return { plan: await planTo(destination, fitted, recipient.candidate), destination, learned };
    } catch (error) {
      refusal ??= error;
    }
  }
  throw refusal;
}

/** Adds what the target's aliases have set. A count and a provider's own compaction take no settings. */
export async function planTo(destination: Destination, conversation: Conversation, { preset }: Target) {
  const { inbound, free, compacts, uncapped } = conversation;
  if (!preset) return plan(inbound, destination);
  const { withPreset } = await import("./preset.ts");
  const meant = uncapped ? { ...preset.defaults, maxOutputTokens: undefined } : preset.defaults;
  return plan(
    withPreset(inbound, { ...preset, defaults: free || compacts ? undefined : meant }, destination),
    destination,
  );
}

/** A request with an alias's defaults was not written for its model either, whatever name it has. */
const changesModel = ({ inbound }: Conversation, { candidate: { provider, model, preset } }: Recipient) =>
  preset?.defaults !== undefined ||
  (inbound.call.model !== model && inbound.call.model !== `${provider.name}/${model}`);

async function protocolsToTry(
  conversation: Conversation,
  recipient: Recipient,
  spoken: readonly ProtocolName[],
  repairs: readonly Repair[],
): Promise<readonly ProtocolName[]> {
  const { call, candidate, runtime } = recipient;
  const protocols = await Promise.all(spoken.map(loadProtocol));
  const own = spoken.filter((_, position) => protocols[position] === conversation.inbound.protocol);
  if (own.length > 0 && !changesModel(conversation, recipient)) return own;
  const usual = own.length > 0 ? own : spoken;
  const learned = lessonFor(
    call,
    candidate,
    conversation.inbound,
    await loadProtocol(usual[0] ?? runtime.protocols[0]),
  );
  const needed = repairs.find(({ protocol }) => protocol)?.protocol ?? learned?.protocol;
  return needed && !candidate.provider.protocol && runtime.protocols.includes(needed) ? [needed, ...usual] : usual;
}

function destinationIn(
  name: ProtocolName,
  protocol: Protocol,
  conversation: Conversation,
  recipient: Recipient,
  { published, repairs }: { readonly published: ModelTraits; readonly repairs: readonly Repair[] },
): Omit<Planned, "plan"> {
  const { inbound, targets } = conversation;
  const { call, candidate, runtime, upstream } = recipient;
  const { provider, account, model } = candidate;
  const quirks = runtime.quirks?.(name, upstream, inbound);
  const learned = lessonFor(call, candidate, inbound, protocol);
  const pattern = provider.traits && bestMatch(Object.keys(provider.traits), model);
  const traits = mergeTraits(
    published,
    quirks?.traits,
    learned?.traits,
    pattern === undefined ? undefined : provider.traits?.[pattern],
    // The provider has just refused this very request, whatever the configuration says of it.
    ...repairs.map((repair) => repair.traits),
  );
  const destination: Destination = {
    protocol,
    issuer: { provider: provider.name, account: account.name, protocol: name, model },
    traits,
    modelChanged: changesModel(conversation, recipient),
    alwaysConvert: provider.convert === "always" || quirks?.converts || repairs.some(({ converts }) => converts),
    withoutReasoning: conversation.withoutReasoning || recipient.withoutReasoning,
    omitsMedia: conversation.omitsMedia || targets.length === 1,
    quirks,
  };
  return { destination, learned };
}

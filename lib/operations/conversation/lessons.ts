import { digest } from "../../conversion/digest.ts";
import { forwardedHeaders } from "../../conversion/pass-through.ts";
import type { Inbound } from "../../conversion/plan.ts";
import type { Call } from "../../gateway/call.ts";
import { asArray, asObject } from "../../json/value.ts";
import { type Lesson, mergeLessons } from "../../models/traits.ts";
import type { Protocol } from "../../protocols/protocol.ts";
import type { Provider, Target } from "../../routing/catalog.ts";
import { LESSON_LIFETIME_MS, type LearnedModel } from "../../store/lessons.ts";

/** The members by which a caller picks among hosts, tiers or chat templates, each of which has rules of its own. */
const ROUTING_MEMBERS = [
  ...["provider", "providerOptions", "route", "models", "preset", "service_tier", "speed"],
  ...["chat_template", "chat_template_kwargs"],
];

const serverOf = ({ vendor = "", runtime, baseUrl = "" }: Provider) => digest(8, vendor, runtime, baseUrl);

export const isOfServer = (learned: LearnedModel, provider: Provider) =>
  learned.provider === provider.name && learned.server === serverOf(provider);

/** What a request teaches holds only for others with the same beta flags and routing, or a caller could teach a lie. */
function variantOf(inbound: Inbound, protocol: Protocol): string {
  const { value: body } = inbound.document;
  const flags = Object.entries(forwardedHeaders(inbound)).filter(([name]) => name.endsWith("-beta"));
  const chosen =
    protocol === inbound.protocol
      ? [...flags, ...ROUTING_MEMBERS.flatMap((name) => body[name] ?? [])]
      : [body.service_tier ?? []].flat();
  return chosen.length > 0 ? digest(12, JSON.stringify(chosen)) : "";
}

/** The settings of a request on which a refusal may depend without saying so. */
function settingsOf({ protocol, call, document: { value: body } }: Inbound, { preset }: Target): string[] {
  const { reasoning, temperature } = protocol.passthrough.readTuning(body);
  const { response_format, text, output_config, generationConfig } = body;
  const format = asObject(text ?? output_config).format ?? asObject(generationConfig).responseMimeType;
  const settings = {
    stream: call.stream,
    tools: asArray(body.tools).length > 0,
    format: response_format ?? format,
    temperature: (temperature ?? preset?.defaults?.temperature) !== undefined,
    mayReason: reasoning?.enabled !== false,
    reasons: reasoning ? reasoning.enabled !== false : preset?.defaults?.reasoningEffort,
  };
  return Object.entries(settings).flatMap(([name, isSet]) => (isSet ? name : []));
}

function learnedOf({ board }: Call, { provider, model }: Target, inbound: Inbound, protocol: Protocol) {
  return board
    .lessons(provider.name)
    .find((one) => one.model === model && isOfServer(one, provider) && one.variant === variantOf(inbound, protocol));
}

const partsOf = (learned: Lesson) => learned.bySettings ?? { "": mergeLessons([learned]) };

/** What has been learned from requests in this protocol that had no setting which this one lacks. */
export function lessonFor(call: Call, target: Target, inbound: Inbound, protocol: Protocol): LearnedModel | undefined {
  const learned = learnedOf(call, target, inbound, protocol);
  if (!learned) return undefined;
  const settings = ["", ...settingsOf(inbound, target)];
  const parts = Object.entries(partsOf(learned)).flatMap(([needed, lesson]) =>
    needed.split(" ").every((name) => settings.includes(name)) ? lesson : [],
  );
  return parts.length > 0 ? { ...learned, ...mergeLessons(parts) } : undefined;
}

/** Adds to what all instances know of a model. */
export function remember(call: Call, target: Target, inbound: Inbound, protocol: Protocol, lessons: readonly Lesson[]) {
  const { provider, model, callerNamed } = target;
  const variant = variantOf(inbound, protocol);
  const earlier = learnedOf(call, target, inbound, protocol);
  const settings = settingsOf(inbound, target).join(" ");
  // The latest part goes last, where it overrides the others.
  const { [settings]: same, ...others } = earlier ? partsOf(earlier) : {};
  const bySettings = { ...others, [settings]: mergeLessons([same, ...lessons]) };
  // The earlier expiry stands, so that nothing is kept for good by what is learned after it.
  const until = earlier?.until ?? Date.now() + LESSON_LIFETIME_MS;
  const place = { provider: provider.name, model, server: serverOf(provider), variant, until };
  call.tasks.add(
    "remembering a lesson",
    call.board.learn({ ...place, ...mergeLessons([earlier, ...lessons]), bySettings }, callerNamed),
  );
}

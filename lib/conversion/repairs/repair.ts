import type { GatewayError } from "../../errors.ts";
import { asObject, isObject, type JsonObject } from "../../json/value.ts";
import type { Lesson, ModelTraits } from "../../models/traits.ts";
import type { Plan } from "../plan.ts";

const MAX_TEXT_LENGTH = 2000;

/** A change to a request that its provider has refused, in terms of what the model turns out to accept. */
export interface Repair extends Lesson {
  /** What it changes, for the log. */
  readonly subject: string;
  /** Whether it holds for every request to this model. That is so only if no caller can have brought the refusal about. */
  readonly lasting: boolean;
  /** A body that has passed through must be converted for this. */
  readonly converts?: boolean;
}

/** A provider's refusal, and the request that it refused. */
export interface Refusal {
  /** Its message, after the field that it blames. */
  readonly text: string;
  readonly body: JsonObject;
  readonly traits: ModelTraits;
  /** Whether the request has these words in it, so that the provider may only be quoting its caller. */
  echoes(words: string): boolean;
}

/** The repairs that might help, the most likely first. */
export type RepairRule = (refusal: Refusal) => Repair[];

export function refusalOf({ message, details }: GatewayError, plan: Plan, traits: ModelTraits): Refusal {
  const body = asObject(JSON.parse(plan.body));
  let sent: string | undefined;
  return {
    text: `${details.param ? `'${details.param}': ` : ""}${message}`.slice(0, MAX_TEXT_LENGTH),
    body,
    traits,
    echoes(words) {
      // Written afresh, since the caller's own JSON may spell a letter as an escape.
      sent ??= letters(JSON.stringify(body));
      return sent.includes(letters(words));
    },
  };
}

const letters = (text: string) => text.toLowerCase().replace(/\\u[\da-f]{4}|\\.|[^a-z]/g, "");

/** Every name and plain value within a JSON value. */
export function leavesOf(root: unknown): unknown[] {
  const found = [root];
  for (const value of found) {
    if (Array.isArray(value)) for (const item of value) found.push(item);
    else if (isObject(value)) for (const member of Object.entries(value)) found.push(...member);
  }
  return found.filter((value) => typeof value !== "object");
}

/** Whether the message repeats a phrase of the request. A caller can then have given it any meaning. */
export function quotesRequest({ text, body }: Refusal): boolean {
  const said = letters(text);
  const isPhrase = (leaf: unknown): leaf is string =>
    typeof leaf === "string" && leaf.length <= MAX_TEXT_LENGTH && /[a-z]{2}\s+[a-z]{2}/i.test(leaf);
  return leavesOf(body).some((leaf) => isPhrase(leaf) && said.includes(letters(leaf)));
}

/** All the values at a dotted path. A list adds no step to it. */
export function valuesAt(body: JsonObject, path: string): unknown[] {
  const step = (values: unknown[], name: string) => values.flat().map((value) => asObject(value)[name]);
  return path
    .split(".")
    .reduce(step, [body])
    .filter((value) => value !== undefined);
}

export const anyOf = (...phrases: string[]) => new RegExp(phrases.join("|"), "i");

/** The numbers that stand by themselves in a message, and not inside a model's name. */
export const numbersIn = (text: string) =>
  Array.from(text.matchAll(/(?<![\w.:/-])\d+(,\d{3})*(\.\d+)?(?![\w-]|\.\d)/g), ([digits]) =>
    Number(digits.replaceAll(",", "")),
  );

/** A refusal that holds only together with another setting. */
export const CONDITIONAL = anyOf(
  "\\b(when|while|if|unless|both|together|without|incompatible)\\b",
  "\\b(with|in|for) (?!th(is|e) |model|your )(\\S+ )?(thinking|reasoning|stream|tool|function|json|mode\\b)",
  "non-streaming|must have stream|thinking mode",
);

type Change = Omit<Repair, "subject" | "lasting"> & { readonly lasting?: false };

/** A rule that goes by the message alone. Its changes are tried in order. */
export const onWords =
  (subject: string, wording: RegExp, ...changes: (Change | ((refusal: Refusal) => Change))[]): RepairRule =>
  (refusal) => {
    const [words] = wording.exec(refusal.text) ?? [];
    if (words === undefined) return [];
    const lasting = !refusal.echoes(words);
    return changes.map((change) => ({
      subject,
      lasting,
      ...(typeof change === "function" ? change(refusal) : change),
    }));
  };

export const converted = (traits: Partial<ModelTraits>): Change => ({ traits, converts: true });

export const NOT = "(not|n't) (currently )?(support(ed|s)?|accept(ed)?|allow(ed)?|enabled)";

import type { JsonObject } from "../../json/value.ts";
import { anyOf, converted, NOT, onWords, type RepairRule, valuesAt } from "./repair.ts";

const hasRole = (body: JsonObject, role: string) =>
  ["messages.role", "input.role"].some((path) => valuesAt(body, path).includes(role));

/** For refusals of roles, of their order and of call ids. */
export const HISTORY_RULES: readonly RepairRule[] = [
  onWords(
    "system messages",
    anyOf(
      "system message (must|should|can only) (be|appear|come) (at the beginning|(the )?first)",
      "unexpected role .system. after|invalid message role: system|invalid chat setting",
      "only one system message",
    ),
    converted({ systemMessages: false }),
  ),
  // These words may be about a system message inside the history, or about any.
  onWords(
    "system messages",
    anyOf(
      `role .?system.? is ${NOT}|(system|developer) (message|role|instruction|prompt)s? (is |are )?${NOT}`,
      `${NOT} (.system. with this model|system (message|instruction|prompt)s?\\.)`,
    ),
    converted({ systemMessages: false }),
    converted({ instructions: false }),
  ),
  onWords(
    "developer role",
    /unexpected message role|developer.? is not one of|unknown variant .developer|(invalid|unsupported).{0,30}role.{0,10}developer/i,
    ({ body }) => ({ ...converted({ developerRole: false }), ...(!hasRole(body, "developer") && { lasting: false }) }),
  ),
  onWords(
    "role order",
    /unexpected role .user. after role .tool|tool result blocks cannot be provided in the same turn|support successive user/i,
    converted({ userAfterResult: false }),
  ),
  onWords(
    "role order",
    /roles must alternate|should alternate with assistant/i,
    converted({ userAfterResult: false, systemMessages: false }),
  ),
  onWords(
    "prefill",
    anyOf(
      "expected last role user or tool|not support assistant message prefill|response prefill is incompatible",
      "must end with a user message|ending with a model turn",
      "last (message|turn).{0,40} (be a user message|have role .user)",
    ),
    converted({ prefill: false }),
  ),
  onWords(
    "call ids",
    /tool call id was \S+ but must be|must be a-z, A-Z, 0-9, with a length of 9/i,
    converted({ shortCallIds: true }),
  ),
];

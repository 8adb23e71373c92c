import { storage as anthropic } from "./anthropic/references.ts";
import { storage as gemini } from "./gemini/references.ts";
import { storage as openaiChat } from "./openai-chat/references.ts";
import { storage as openaiResponses } from "./openai-responses/references.ts";
import type { ClientProtocol } from "./protocol.ts";
import type { ProtocolName } from "./registry.ts";
import type { StorageRules } from "./wire/references.ts";

const RULES: ReadonlyMap<string, StorageRules> = new Map<ProtocolName, StorageRules>([
  ["openai-chat", openaiChat],
  ["openai-responses", openaiResponses],
  ["anthropic", anthropic],
  ["gemini", gemini],
]);

/** A protocol without rules would let every key into the provider's storage, so it serves nobody. */
export function storageOf({ name }: ClientProtocol): StorageRules {
  const rules = RULES.get(name);
  if (!rules) throw new Error(`The protocol ${name} has no storage rules.`);
  return rules;
}

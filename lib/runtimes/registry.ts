import { GatewayError } from "../canonical/errors.ts";
import type { ProviderSettings } from "../config/settings.ts";
import { anthropic } from "./anthropic.ts";
import { bedrock } from "./bedrock.ts";
import { gemini } from "./gemini.ts";
import { local } from "./local.ts";
import { openai } from "./openai.ts";
import type { Runtime } from "./runtime.ts";
import { zai } from "./zai.ts";

export const runtimes: ReadonlyMap<string, Runtime> = new Map([
  ["openai", openai],
  ["anthropic", anthropic],
  ["gemini", gemini],
  ["bedrock", bedrock],
  ["zai", zai],
  ["local", local],
]);

export function runtimeOf({ name, runtime }: ProviderSettings): Runtime {
  const found = runtimes.get(runtime);
  if (!found) throw new GatewayError("unavailable", `This version of the gateway lacks the runtime of "${name}".`);
  return found;
}

import type { NativeBlock } from "../../canonical/content.ts";
import type { Prompt } from "../../canonical/request.ts";
import type { JsonObject } from "../../json/value.ts";
import { isSearchUse, queriesOf } from "../../protocols/anthropic/search.ts";
import { searchesAsText } from "./history.ts";
import type { HostedSearch } from "./hosted.ts";
import { afterSearching, withHostedSearch } from "./prompts.ts";
import type { Route } from "./router.ts";

/** The prompt on which Anthropic goes on with a turn that it has paused. Its limit holds for one request alone. */
export function resumed({ request, history }: Route, hosted: HostedSearch, said: readonly JsonObject[]): Prompt {
  const { maxUses } = request.options;
  const done = said.filter(({ tool_use_id }) => tool_use_id).length;
  const options = { ...request.options, maxUses: maxUses && Math.max(1, maxUses - done) };
  const content = said.map(
    (value): NativeBlock => ({ type: "native", protocol: hosted.protocol, name: String(value.type), value }),
  );
  const messages = [...searchesAsText(history), { role: "assistant", content } as const];
  return afterSearching({ ...withHostedSearch({ ...request, options }, hosted), messages }, hosted.name, false);
}

/** The queries of the searches that have not run yet. Their results open the next reply, which does not repeat them. */
export function pendingQueries(said: readonly JsonObject[]): string[][] {
  const answered = new Set(said.map(({ tool_use_id }) => tool_use_id));
  return said.filter((block) => isSearchUse(block) && !answered.has(block.id)).map(({ input }) => queriesOf(input));
}

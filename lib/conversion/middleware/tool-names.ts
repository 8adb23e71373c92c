import type { Adjustments } from "../../canonical/adjustments.ts";
import type { Tool, ToolName } from "../../canonical/tools.ts";
import { digest } from "../digest.ts";
import { type Middleware, mapBlocks } from "./middleware.ts";
import { qualifiedName } from "./tool-choice.ts";

const MAX_LENGTH = 64;
const HASH_LENGTH = 8;

/** Gives every tool a flat name that the target takes, and the client its own names back. */
export const toolNames: Middleware = (request, { rules, adjustments, onReply }) => {
  const originals = new Map<string, ToolName>();
  const plainNames = new Set(
    request.tools.flatMap((tool) => (tool.type === "hosted" || !tool.namespace ? [tool.name] : [])),
  );

  function renamed<Named extends ToolName>(holder: Named): Named {
    const { name, namespace } = holder;
    const flattens = namespace !== undefined && !rules.richTools;
    if (!flattens && rules.toolName.test(name)) return holder;
    const flat = flattens ? `${namespace}__${name}` : name;
    const owner = originals.get(flat);
    const free = !plainNames.has(flat) && (!owner || qualifiedName(owner) === qualifiedName(holder));
    const sent = free && rules.toolName.test(flat) ? flat : shortened(flat, holder);
    if (sent !== flat) adjustments.changed("tools", "a tool's name was made legal; replies use the original");
    originals.set(sent, { name, namespace });
    return { ...holder, name: sent, namespace: flattens ? undefined : namespace };
  }

  const declared = plainNames.size < request.tools.length ? distinct(request.tools, adjustments) : request.tools;
  const tools = declared.map((tool) => (tool.type === "hosted" ? tool : renamed(tool)));
  const toolChoice = request.toolChoice?.type === "tool" ? renamed(request.toolChoice) : request.toolChoice;
  // `pairCalls` put the results in the order of their calls, so the nth result takes the nth name.
  const called: string[] = [];
  let answered = 0;
  const result = mapBlocks({ ...request, tools, toolChoice }, (block) => {
    if (block.type === "tool_result") return { ...block, name: called[answered++] };
    if (block.type !== "tool_call") return block;
    const call = renamed(block);
    called.push(call.name);
    return call;
  });

  if (originals.size > 0) {
    onReply(
      (next) => (event) => next(event.type === "ToolCallStart" ? { ...event, ...originals.get(event.name) } : event),
    );
  }
  return result;
};

/** OpenAI takes a tool that is declared twice, and most others refuse it. The later one takes the earlier one's place. */
function distinct(tools: readonly Tool[], adjustments: Adjustments): Tool[] {
  const byName = new Map(tools.map((tool) => [tool.type === "hosted" ? tool : qualifiedName(tool), tool]));
  if (byName.size < tools.length) adjustments.repaired("tools", "a tool that is declared twice was sent once");
  return [...byName.values()];
}

/** Both ends of a long name stay: the start tends to name the server, and the end the action. */
function shortened(flat: string, original: ToolName): string {
  const legal = flat.replace(/\W/g, "_").replace(/^(?![A-Za-z])/, "t");
  const half = Math.floor((MAX_LENGTH - HASH_LENGTH - 2) / 2);
  const stem = legal.length > 2 * half + 1 ? `${legal.slice(0, half)}_${legal.slice(-half)}` : legal;
  return `${stem}_${digest(HASH_LENGTH, qualifiedName(original))}`;
}

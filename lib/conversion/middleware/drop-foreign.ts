import type { Block, NativeBlock, ResultBlock, TextBlock } from "../../canonical/content.ts";
import { unsupported } from "../../canonical/errors.ts";
import type { Extensible, Extensions } from "../../canonical/extensions.ts";
import type { CanonicalRequest } from "../../canonical/request.ts";
import type { Tool } from "../../canonical/tools.ts";
import type { Context, Middleware } from "./middleware.ts";

/** Removes, and reports, whatever belongs to another protocol than the target's. */
export const dropForeign: Middleware = (request, context) => {
  const { issuer, adjustments } = context;

  function own(extensions: Extensions | undefined, prefix: string): Extensions | undefined {
    for (const [protocol, fields] of Object.entries(extensions ?? {})) {
      if (protocol === issuer.protocol) continue;
      for (const { path } of fields)
        adjustments.dropped(prefix + path.join("."), `${issuer.protocol} has no such field`);
    }
    const fields = extensions?.[issuer.protocol];
    return fields && { [issuer.protocol]: fields };
  }

  const cleaned = <Holder extends Extensible>(holder: Holder, prefix: string): Holder =>
    holder.extensions ? { ...holder, extensions: own(holder.extensions, prefix) } : holder;

  function native(block: NativeBlock): (NativeBlock | TextBlock)[] {
    if (block.protocol === issuer.protocol) return [block];
    const reason = `${issuer.protocol} has no such content`;
    if (block.text === undefined) {
      adjustments.dropped(block.name, reason);
      return [];
    }
    adjustments.changed(block.name, `sent as text: ${reason}`);
    return [{ type: "text", text: block.text, cache: block.cache }];
  }

  const inResult = (block: ResultBlock): ResultBlock[] =>
    block.type === "native" ? native(block) : [cleaned(block, "content.")];

  function inMessage(block: Block): Block[] {
    if (block.type === "native") return native(block);
    return [
      cleaned(
        block.type === "tool_result" ? { ...block, content: block.content.flatMap(inResult) } : block,
        "content.",
      ),
    ];
  }

  return {
    ...request,
    instructions: request.instructions.map((block) => cleaned(block, "content.")),
    messages: request.messages.map((message) => ({
      ...cleaned(message, "messages."),
      content: message.content.flatMap(inMessage),
    })),
    tools: usableTools(request, context).map((tool) => cleaned(tool, "tools.")),
    metadata: { ...request.metadata, providerExtensions: own(request.metadata.providerExtensions, "") },
  };
};

function usableTools({ tools, toolChoice }: CanonicalRequest, { issuer, adjustments }: Context): Tool[] {
  const isForeign = (tool: Tool) => tool.type === "hosted" && tool.protocol !== issuer.protocol;
  const usable = tools.filter((tool) => !isForeign(tool));
  for (const { name } of tools.filter(isForeign)) {
    // Without its one tool, a model would invent what the tool should have found.
    const needed = usable.length === 0 && toolChoice?.type !== "none";
    if (needed || (toolChoice?.type === "tool" && toolChoice.name === name)) {
      throw unsupported(`The request depends on the hosted tool "${name}", which ${issuer.protocol} does not have.`);
    }
    adjustments.dropped(`tools.${name}`, `${issuer.protocol} does not have this hosted tool`);
  }
  return usable;
}

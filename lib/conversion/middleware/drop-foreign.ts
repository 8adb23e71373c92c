import type { Block, NativeBlock, ResultBlock, TextBlock } from "../../canonical/content.ts";
import type { Extensible, Extensions } from "../../canonical/extensions.ts";
import type { CanonicalRequest } from "../../canonical/request.ts";
import type { HostedTool, Tool } from "../../canonical/tools.ts";
import { unsupported } from "../../errors.ts";
import { asFunction } from "../../protocols/anthropic/client-tools.ts";
import type { Context, Middleware } from "./middleware.ts";
import { callableTools } from "./tool-choice.ts";

/** Removes, and reports, whatever belongs to another protocol than the target's. */
export const dropForeign: Middleware = (request, context) => {
  const { issuer, adjustments } = context;

  function own(extensions: Extensions | undefined, prefix: string): Extensions | undefined {
    for (const [protocol, fields] of Object.entries(extensions ?? {})) {
      if (protocol === issuer.protocol) continue;
      for (const { path, restates } of fields) {
        if (!restates) adjustments.droppedUnmapped(prefix + path.join("."), `${issuer.protocol} has no such field`);
      }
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
      adjustments.droppedUnmapped(block.name, reason);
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

  const providerExtensions = own(withSharedFields(request.metadata.providerExtensions, context), "");
  const restated = providerExtensions?.[issuer.protocol]?.find(({ restates }) => restates)?.restates;
  return {
    ...request,
    generation: restated ? { ...request.generation, [restated]: undefined } : request.generation,
    instructions: request.instructions.map((block) => cleaned(block, "content.")),
    messages: request.messages.map((message) => ({
      ...cleaned(message, "messages."),
      content: message.content.flatMap(inMessage),
    })),
    tools: usableTools(request, context).map((tool) => cleaned(tool, "tools.")),
    metadata: { ...request.metadata, providerExtensions },
  };
};

/** Chat and Responses have these alike, and both bear on the price. */
const OPENAI_FIELDS = new Set(["service_tier", "prompt_cache_retention"]);

/** Hands the fields that OpenAI's two protocols share from one to the other, where OpenAI's model is behind it. */
function withSharedFields(extensions: Extensions | undefined, { issuer, traits }: Context): Extensions | undefined {
  const sibling = { "openai-chat": "openai-responses", "openai-responses": "openai-chat" }[issuer.protocol];
  if (!sibling || !traits.openai || !extensions?.[sibling]) return extensions;
  const { shared = [], others = [] } = Object.groupBy(extensions[sibling], ({ path }) =>
    OPENAI_FIELDS.has(path.join()) ? "shared" : "others",
  );
  return { ...extensions, [sibling]: others, [issuer.protocol]: [...(extensions[issuer.protocol] ?? []), ...shared] };
}

function usableTools(request: CanonicalRequest, { issuer, adjustments }: Context): Tool[] {
  const isForeign = (tool: Tool): tool is HostedTool => tool.type === "hosted" && tool.protocol !== issuer.protocol;
  const tools = request.tools.map((tool): Tool => {
    const described = isForeign(tool) && asFunction(tool);
    if (described) adjustments.changed(`tools.${described.name}`, "sent as a function");
    return described || tool;
  });
  const callable = callableTools(tools, request.toolChoice);
  // If every tool that the model may call were dropped, it would invent their results, so the request is refused.
  if (callable[0] && callable.every(isForeign)) {
    const { name } = callable[0];
    throw unsupported(`The request depends on the hosted tool "${name}", which ${issuer.protocol} does not have.`);
  }
  for (const { name } of tools.filter(isForeign)) {
    adjustments.dropped(`tools.${name}`, `${issuer.protocol} does not have this hosted tool`);
  }
  return tools.filter((tool) => !isForeign(tool));
}

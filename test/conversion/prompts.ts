// Reads what a provider was sent, as `{ tools, entries }`. An entry is `[role, kind, ...values]`.
import { protocols } from "../../lib/protocols/registry.ts";

export function promptOf({ target, sent }) {
  if (target === "bedrock-converse") return bedrock(sent);
  if (target === "kiro") return kiro(sent.conversationState);
  const { instructions, messages, tools } = protocols[target].client.decodeRequest(sent).prompt;
  const turns = [{ role: "system", content: instructions }, ...messages];
  return {
    tools: tools.map(({ name, description, parameters }) => ({ name, description, schema: parameters })),
    entries: turns.flatMap(({ role, content }) => content.map((block) => [role, ...entryOf(block)])),
  };
}

function entryOf(block) {
  if (block.type === "text") return ["text", block.text];
  if (block.type === "reasoning") return ["reasoning", block.text, block.state?.token];
  if (block.type === "tool_call") return ["call", block.id, block.name, block.arguments];
  if (block.type === "tool_result") return ["result", block.callId, block.content.map(entryOf)];
  return [block.type, block.source.data];
}

const awsTool = ({ name, description, inputSchema }) => ({ name, description, schema: inputSchema.json });

function awsEntry({ text, toolUse, toolResult, reasoningContent, ...media }) {
  if (toolUse) return ["call", toolUse.toolUseId, toolUse.name, JSON.stringify(toolUse.input)];
  if (toolResult) return ["result", toolResult.toolUseId, toolResult.content.map(awsEntry)];
  if (reasoningContent)
    return ["reasoning", reasoningContent.reasoningText.text, reasoningContent.reasoningText.signature];
  return text === undefined
    ? Object.entries(media).flatMap(([kind, { source }]) => [kind, source.bytes])
    : ["text", text];
}

const awsEntries = (role, blocks) =>
  blocks.filter((block) => !block.cachePoint).map((block) => [role, ...awsEntry(block)]);

const bedrock = ({ system = [], messages, toolConfig }) => ({
  tools: (toolConfig?.tools ?? []).flatMap(({ toolSpec }) => (toolSpec ? [awsTool(toolSpec)] : [])),
  entries: [{ role: "system", content: system }, ...messages].flatMap(({ role, content }) => awsEntries(role, content)),
});

function kiro({ history = [], currentMessage }) {
  const entries = [...history, currentMessage].flatMap(({ userInputMessage, assistantResponseMessage }) => {
    const {
      content,
      reasoningContent,
      toolUses = [],
      images = [],
      userInputMessageContext,
    } = userInputMessage ?? assistantResponseMessage;
    return awsEntries(userInputMessage ? "user" : "assistant", [
      ...(userInputMessageContext?.toolResults ?? []).map((toolResult) => ({ toolResult })),
      ...(reasoningContent ? [{ reasoningContent }] : []),
      ...(content ? [{ text: content }] : []),
      ...images.map((image) => ({ image })),
      ...toolUses.map((toolUse) => ({ toolUse })),
    ]);
  });
  const tools = currentMessage.userInputMessage.userInputMessageContext?.tools ?? [];
  return { tools: tools.map(({ toolSpecification }) => awsTool(toolSpecification)), entries };
}

export const entriesOfKind = (request, kind) => promptOf(request).entries.filter((entry) => entry[1] === kind);

import { type Block, type Message, textBlock } from "../../canonical/content.ts";
import type { CanonicalRequest } from "../../canonical/request.ts";
import { type Context, hasClaudeRefusals, joinMessages, type Middleware, mapBlocks } from "./middleware.ts";

const isBlank = (block: Block) => block.type === "text" && !/\S/.test(block.text);

/** Joins each of the assistant's turns into one message. A blank message between its parts is dropped. */
export const joinTurns: Middleware = (request, { adjustments }) => {
  const messages = request.messages.filter(({ content }) => !content.every(isBlank));
  const losesMark = (block: Block) => block.cache && isBlank(block);
  const blocks = [...request.instructions, ...request.messages.flatMap(({ content }) => content)];
  if (blocks.some((block) => losesMark(block) || (block.type === "tool_result" && block.content.some(losesMark)))) {
    adjustments.dropped("cache", "a mark stood on blank text, which providers refuse");
  }
  return { ...request, messages: joinMessages(messages, (role) => role === "assistant") };
};

/**
 * Drops blank text. It runs after `reasoningState`, which places reasoning by character offsets that count blank text
 * too.
 */
export const dropBlankText: Middleware = (request) =>
  mapBlocks({ ...request, instructions: request.instructions.filter((block) => !isBlank(block)) }, (block) => {
    if (block.type === "tool_result") return { ...block, content: block.content.filter((part) => !isBlank(part)) };
    return isBlank(block) ? undefined : block;
  });

const marked = (block: Block): Block =>
  block.type === "text" ? { ...block, text: `<system-message>\n${block.text}\n</system-message>` } : block;

/** Keeps system messages where they stand. Moving one into the instructions would spoil the prompt cache. */
export const lateSystemMessages: Middleware = (request, { rules, adjustments }) => ({
  ...request,
  messages: request.messages.map((message): Message => {
    if (message.role !== "system") return message;
    if (rules.systemMessages && message.content.every((block) => block.type === "text" || block.type === "native"))
      return message;
    adjustments.changed("messages", "a system message inside the history was sent as marked user text");
    return { ...message, role: "user", content: message.content.map(marked) };
  }),
});

/** For a model that takes no system prompt, the instructions open the user's first turn. */
export function placeInstructions(request: CanonicalRequest, { traits, adjustments }: Context): CanonicalRequest {
  const { instructions, messages } = request;
  if (traits.instructions || instructions.length === 0) return request;
  adjustments.changed("instructions", "the model takes none, so they were sent as marked user text");
  const opening: Message = { role: "user", content: instructions.map(marked) };
  return { ...request, instructions: [], messages: joinMessages([opening, ...messages], (role) => role === "user") };
}

const endsInReasoning = ({ content }: Message) => content.at(-1)?.type === "reasoning";

/**
 * A turn that was cut off while the model reasoned stays in the history. Claude refuses any turn that ends in
 * reasoning, and others take one that holds nothing else for an empty turn.
 */
function withoutLooseReasoning(messages: readonly Message[], context: Context): readonly Message[] {
  if (!messages.some(endsInReasoning)) return messages;
  return messages.flatMap((message) => {
    const content = message.content.slice(0, message.content.findLastIndex(({ type }) => type !== "reasoning") + 1);
    if (!endsInReasoning(message) || (content.length > 0 && !hasClaudeRefusals(context))) return message;
    context.adjustments.dropped("messages.reasoning", "the provider refuses reasoning that nothing follows");
    return content.length > 0 ? { ...message, content } : [];
  });
}

const OPENING: Message = { role: "user", content: [textBlock("(The conversation begins.)")] };
const GO_ON: Message = { role: "user", content: [textBlock("Continue.")] };
const RECEIPT: Message = { role: "assistant", content: [textBlock("I have the result.")] };

const isResult = (message: Message | undefined) => message?.content[0]?.type === "tool_result";

/** For providers that want the assistant to speak between a tool and the user. */
function withReceipts(messages: readonly Message[], { adjustments }: Context): Message[] {
  return messages.flatMap((message, position) => {
    if (message.role === "assistant" || !isResult(messages[position - 1])) return message;
    adjustments.repaired("messages", "an assistant turn was put between a tool's result and the user's message");
    return [RECEIPT, message];
  });
}

/**
 * Applies Anthropic's role rules, which Bedrock and Gemini share: the user speaks first, and then the two take turns.
 * Tool results already follow their calls directly, so they stay first in a joined message.
 */
export const alternateRoles: Middleware = (original, context) => {
  const { rules, traits, adjustments } = context;
  const request = placeInstructions(original, context);
  const finished = withoutLooseReasoning(request.messages, context);
  const turns = traits.userAfterResult ? finished : withReceipts(finished, context);
  const messages = joinMessages(turns, (role) => rules.alternatingRoles || role === "assistant");
  const needsOpening = rules.alternatingRoles
    ? messages[0]?.role !== "user"
    : messages.length + request.instructions.length === 0;
  if (needsOpening) {
    adjustments.repaired("messages", "a user turn was put first");
    messages.unshift(OPENING);
  }
  const last = messages.at(-1);
  // A turn that ends in the provider's own block was paused by it, and is no prefill.
  if (!traits.prefill && last?.role === "assistant" && last.content.at(-1)?.type !== "native") {
    adjustments.repaired("messages", "a user turn was put last, since the model cannot continue its own");
    messages.push(GO_ON);
  }
  return { ...request, messages };
};

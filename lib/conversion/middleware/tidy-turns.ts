import type { Block, Message } from "../../canonical/content.ts";
import { joinMessages, type Middleware } from "./middleware.ts";

const hasSubstance = (block: Block) => block.type !== "text" || /\S/.test(block.text);

/** Removes blank text, and makes each of the assistant's turns one message. */
export const tidyTurns: Middleware = (request) => ({
  ...request,
  instructions: request.instructions.filter(hasSubstance),
  messages: joinMessages(request.messages.flatMap(byOwner), (role) => role === "assistant"),
});

/** Splits a message where it holds blocks that only another role can have. */
function byOwner(message: Message): Message[] {
  const runs: (Message & { content: Block[] })[] = [];
  for (const block of message.content) {
    if (!hasSubstance(block)) continue;
    const role = ownerOf(block) ?? message.role;
    const tidy = block.type === "tool_result" ? { ...block, content: block.content.filter(hasSubstance) } : block;
    const run = runs.at(-1);
    if (run?.role === role) run.content.push(tidy);
    else runs.push({ ...message, role, content: [tidy] });
  }
  return runs;
}

function ownerOf({ type }: Block): Message["role"] | undefined {
  if (type === "tool_result") return "user";
  return type === "tool_call" || type === "reasoning" ? "assistant" : undefined;
}

import type { Block } from "../../canonical/content.ts";
import { joinMessages, type Middleware, mapBlocks } from "./middleware.ts";

const isBlank = (block: Block) => block.type === "text" && !/\S/.test(block.text);

/** Makes each of the assistant's turns one message. A message that says nothing does not divide a turn. */
export const joinTurns: Middleware = (request, { adjustments }) => {
  const messages = request.messages.filter(({ content }) => !content.every(isBlank));
  const losesMark = (block: Block) => block.cache && isBlank(block);
  const blocks = [...request.instructions, ...request.messages.flatMap(({ content }) => content)];
  if (blocks.some((block) => losesMark(block) || (block.type === "tool_result" && block.content.some(losesMark)))) {
    adjustments.dropped("cache", "a mark stood on blank text, which providers refuse");
  }
  return { ...request, messages: joinMessages(messages, (role) => role === "assistant") };
};

/** It waits until reasoning is back in its place, which is counted in characters, blank ones included. */
export const dropBlankText: Middleware = (request) =>
  mapBlocks({ ...request, instructions: request.instructions.filter((block) => !isBlank(block)) }, (block) => {
    if (block.type === "tool_result") return { ...block, content: block.content.filter((part) => !isBlank(part)) };
    return isBlank(block) ? undefined : block;
  });

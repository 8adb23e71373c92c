import type { Block, Message } from "../../canonical/content.ts";
import type { Middleware } from "./middleware.ts";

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

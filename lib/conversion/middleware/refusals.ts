import type { Adjustments } from "../../canonical/adjustments.ts";
import { type Message, textBlock, textOf } from "../../canonical/content.ts";
import type { FunctionTool } from "../../canonical/tools.ts";
import { ClaudeGrammar } from "../schemas/claude-grammar.ts";
import { compilable } from "../schemas/compilable.ts";
import { objectRoot } from "../schemas/object.ts";
import { isEnforceable, strictSchema } from "../schemas/strict.ts";
import { type Context, hasClaudeRefusals, type Middleware, mapBlocks } from "./middleware.ts";

/** Repairs what Claude refuses and other models take, whichever protocol reaches it. */
export const claudeRefusals: Middleware = (request, context) => {
  if (!hasClaudeRefusals(context)) return request;
  const { outputFormat } = request.generation;
  // The output schema has been admitted already, and tools get the room that it leaves.
  const grammar = new ClaudeGrammar();
  if (outputFormat?.type === "json_schema") grammar.admits(outputFormat.schema, "output");
  return {
    ...request,
    messages: withTrimmedPrefill(request.messages, context.adjustments),
    tools: request.tools.map((tool) => (tool.type === "function" ? fitClaudeTool(tool, grammar, context) : tool)),
  };
};

function withTrimmedPrefill(messages: readonly Message[], adjustments: Adjustments): readonly Message[] {
  const prefill = messages.at(-1);
  const last = prefill?.content.at(-1);
  if (prefill?.role !== "assistant" || last?.type !== "text" || last.text === last.text.trimEnd()) return messages;
  adjustments.changed("messages", "the model refuses a prefill that ends in whitespace");
  return messages.with(-1, { ...prefill, content: prefill.content.with(-1, { ...last, text: last.text.trimEnd() }) });
}

function fitClaudeTool(tool: FunctionTool, grammar: ClaudeGrammar, { traits, adjustments }: Context): FunctionTool {
  const parameters = objectRoot(tool, adjustments);
  if (!tool.strict) return { ...tool, parameters };
  const strict = traits.structuredOutput ? strictSchema(parameters) : undefined;
  if (strict && !strict.hasMap && !strict.loosened && grammar.admits(strict.schema, "tool")) {
    return { ...tool, parameters: strict.schema };
  }
  adjustments.dropped("tools.strict", "the model cannot be held to this schema");
  return { ...tool, parameters, strict: undefined };
}

/** Repairs the tool schemas that OpenAI's models refuse, and that most others take. */
export const openaiRefusals: Middleware = (request, { traits, adjustments }) => {
  if (!traits.openai && !traits.checksSchemas) return request;
  const tools = request.tools.map((tool) => (tool.type === "function" ? fitOpenaiTool(tool, adjustments) : tool));
  return { ...request, tools };
};

function fitOpenaiTool(tool: FunctionTool, adjustments: Adjustments): FunctionTool {
  const root = compilable(objectRoot(tool, adjustments), "tools", adjustments);
  // MCP servers often leave out the properties of a tool that has none.
  const parameters = { ...root, properties: root.properties ?? {} };
  if (!tool.strict || isEnforceable(parameters)) return { ...tool, parameters };
  adjustments.dropped("tools.strict", "the model cannot be held to this schema");
  return { ...tool, parameters, strict: undefined };
}

/**
 * Gemini reads a `$ref` key in a function's response as a link to media, and refuses one that leads nowhere. Its own
 * protocol gets each result as a string. Servers that offer it in another parse a result that is JSON, so such a result
 * goes inside a string there too.
 */
export const geminiRefusals: Middleware = (request, { issuer, adjustments }) => {
  if (issuer.protocol === "gemini" || !/gemini/i.test(issuer.model)) return request;
  return mapBlocks(request, (block) => {
    if (block.type !== "tool_result") return block;
    const output = textOf(block.content, "\n");
    if (!/^\s*[{[]/.test(output) || !output.includes('"$ref"')) return block;
    adjustments.repaired("messages", "a tool result with a $ref key was quoted, since the model reads that as a link");
    const others = block.content.filter(({ type }) => type !== "text");
    return { ...block, content: [textBlock(JSON.stringify({ output })), ...others] };
  });
};

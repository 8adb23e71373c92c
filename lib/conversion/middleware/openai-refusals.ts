import type { Adjustments } from "../../canonical/adjustments.ts";
import type { FunctionTool } from "../../canonical/tools.ts";
import { isEnforceable } from "./enforceable.ts";
import type { Middleware } from "./middleware.ts";
import { objectRoot } from "./object-root.ts";

/** Repairs the tool schemas that OpenAI's models refuse and other models take. */
export const openaiRefusals: Middleware = (request, { traits, adjustments }) => {
  if (!traits.openai) return request;
  const tools = request.tools.map((tool) => (tool.type === "function" ? fitTool(tool, adjustments) : tool));
  return { ...request, tools };
};

function fitTool(tool: FunctionTool, adjustments: Adjustments): FunctionTool {
  const root = objectRoot(tool, adjustments);
  // MCP servers often leave out the properties of a tool that has none.
  const parameters = { ...root, properties: root.properties ?? {} };
  if (!tool.strict || isEnforceable(parameters)) return { ...tool, parameters };
  adjustments.dropped("tools.strict", "the model cannot be held to this schema");
  return { ...tool, parameters, strict: undefined };
}

import type { Adjustments } from "../../canonical/adjustments.ts";
import { asArray, asObject, isObject, type JsonObject } from "../../canonical/json.ts";
import type { FunctionTool } from "../../canonical/tools.ts";
import { isOpenaiModel } from "../../protocols/wire/openai-model.ts";
import type { Middleware } from "./middleware.ts";
import { objectRoot } from "./object-root.ts";

/** Repairs the tool schemas that OpenAI's models refuse and other models take. */
export const openaiRefusals: Middleware = (request, { traits, adjustments }) => {
  if (!isOpenaiModel(traits)) return request;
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

/** OpenAI's strict mode is narrower than Claude's: it has no optional properties, and no `allOf`. */
function isEnforceable(root: JsonObject): boolean {
  const schemas = [root];
  for (const { properties, required, additionalProperties, items, anyOf, allOf, $defs, definitions } of schemas) {
    const demanded = new Set(asArray(required));
    const isFixed =
      additionalProperties === false && Object.keys(asObject(properties)).every((key) => demanded.has(key));
    if (allOf || (properties && !isFixed)) return false;
    const named = [properties, $defs, definitions].flatMap((group) => Object.values(asObject(group)));
    for (const inner of [items, ...asArray(anyOf), ...named]) if (isObject(inner)) schemas.push(inner);
  }
  return true;
}

import type { Adjustments } from "../../canonical/adjustments.ts";
import { unsupported } from "../../canonical/errors.ts";
import { asArray, asObject, asString, type JsonObject } from "../../canonical/json.ts";
import type { FunctionTool, Tool } from "../../canonical/tools.ts";
import type { EncodeContext } from "../protocol.ts";
import { encodeCacheable } from "./cache-control.ts";
import { described, strictSchema } from "./strict-schema.ts";

export function encodeTool(tool: Tool, context: EncodeContext): JsonObject {
  switch (tool.type) {
    case "function":
      return encodeCacheable({ name: tool.name, description: tool.description, ...encodeInput(tool, context) }, tool);
    case "hosted":
      return encodeCacheable(tool.definition, tool);
    case "freeform":
      throw unsupported(`The provider has no free-text tools, such as ${tool.name}.`);
  }
}

function encodeInput(tool: FunctionTool, { traits, adjustments }: EncodeContext): JsonObject {
  const schema = objectRoot(tool, adjustments);
  if (!tool.strict) return { input_schema: schema };
  const strict = traits.structuredOutput ? strictSchema(schema) : undefined;
  if (strict && !strict.hasMap && !strict.loosened) return { input_schema: strict.schema, strict: true };
  adjustments.dropped("tools.strict", "the model cannot be held to this schema");
  return { input_schema: schema };
}

/** The root of an input schema must say that it is an object, and cannot be composed of other schemas. */
function objectRoot({ name, parameters }: FunctionTool, adjustments: Adjustments): JsonObject {
  if (!parameters) return { type: "object", properties: {}, additionalProperties: false };
  if (![parameters.type ?? "object"].flat().includes("object")) {
    throw unsupported(`The provider needs the parameters of the tool ${name} to be an object.`);
  }
  const { anyOf, oneOf, allOf, $ref, ...root } = parameters;
  if (!anyOf && !oneOf && !allOf && !$ref) return { ...root, type: "object" };

  adjustments.changed("tools", "a schema that is composed at its root was merged into one object");
  const resolve = (branches: readonly unknown[]) => [...new Set(branches.map((branch) => resolved(branch, root)))];
  const all = [root, ...resolve([...asArray(allOf), { $ref }])];
  const some = resolve([...asArray(anyOf), ...asArray(oneOf)]);
  const required = new Set([...all.flatMap((branch) => asArray(branch.required)), ...requiredByAll(some)]);
  const merged = { ...root, type: "object", properties: mergedProperties([...all, ...some]), required: [...required] };
  return described(merged, `The input must also match ${JSON.stringify({ anyOf, oneOf, allOf, $ref })}`);
}

function resolved(branch: unknown, root: JsonObject): JsonObject {
  const [, group, name] = /^#\/(\$defs|definitions)\/([^/]+)$/.exec(asString(asObject(branch).$ref) ?? "") ?? [];
  return asObject(group && name ? asObject(root[group])[name] : branch);
}

function requiredByAll(branches: readonly JsonObject[]): Iterable<unknown> {
  const [first = new Set(), ...others] = branches.map((branch) => new Set(asArray(branch.required)));
  return others.reduce((common, names) => new Set(common.values().filter((name) => names.has(name))), first);
}

/** A property that branches define differently may take any of those forms. */
function mergedProperties(branches: readonly JsonObject[]): JsonObject {
  const entries = branches.flatMap((branch) => Object.entries(asObject(branch.properties)));
  return Object.fromEntries(
    [...Map.groupBy(entries, ([name]) => name)].map(([name, group]) => {
      const forms = [...new Map(group.map(([, schema]) => [JSON.stringify(schema), schema])).values()];
      return [name, forms.length === 1 ? forms[0] : { anyOf: forms }];
    }),
  );
}

import { textBlock } from "../../canonical/content.ts";
import type { CanonicalRequest, OutputFormat } from "../../canonical/request.ts";
import { ClaudeGrammar } from "../schemas/claude-grammar.ts";
import { compilable } from "../schemas/compilable.ts";
import { isEnforceable, strictSchema } from "../schemas/strict.ts";
import { type Context, hasClaudeRefusals, type Middleware } from "./middleware.ts";
import { placeInstructions } from "./turns.ts";

type SchemaFormat = Extract<OutputFormat, { type: "json_schema" }>;

/**
 * Asks in the instructions for an output format that the target cannot enforce. It adds no tool for this, so no such
 * call can reach the client.
 */
export const fitOutputFormat: Middleware = (request, context) => {
  const { rules, traits, adjustments } = context;
  const format = request.generation.outputFormat;
  if (!format) return request;
  const formats = traits.formatWithTools || request.tools.length === 0 ? rules.outputFormats : [];
  const fitted = formats.includes(format.type) && (format.type === "json" ? format : fitSchema(format, context));
  if (fitted) return withFormat(request, fitted);

  adjustments.changed("outputFormat", "asked for in the instructions, since the target cannot enforce it");
  const schema = format.type === "json_schema" ? format.schema : undefined;
  const shape = schema ? ` It must match this JSON Schema:\n${JSON.stringify(schema)}` : "";
  const instructions = [
    ...request.instructions,
    textBlock(`Answer with JSON alone, with no prose or code fence.${shape}`),
  ];
  // JSON mode would force an object on a schema that asks for something else.
  const jsonMode = formats.includes("json") && (schema?.type ?? "object") === "object";
  return withFormat(placeInstructions({ ...request, instructions }, context), jsonMode ? { type: "json" } : undefined);
};

/** The format as the target takes it, if it takes it at all. */
function fitSchema(format: SchemaFormat, context: Context): SchemaFormat | undefined {
  const { rules, traits, issuer, adjustments } = context;
  if (!traits.structuredOutput) return undefined;
  // Bedrock has Claude's subset for all of its models.
  if (hasClaudeRefusals(context) || issuer.protocol === "bedrock-converse") return inClaudeSubset(format, context);
  if (traits.openai && format.schema.type !== "object") return undefined;
  const schema = traits.openai ? compilable(format.schema, "outputFormat", adjustments) : format.schema;
  if (!rules.narrowStrictMode || !format.strict || isEnforceable(schema)) return { ...format, schema };
  adjustments.changed("outputFormat", "sent as guidance, since the target's strict mode cannot take this schema");
  return { ...format, schema, strict: undefined };
}

function inClaudeSubset(format: SchemaFormat, { adjustments }: Context): SchemaFormat | undefined {
  const { schema, loosened, hasMap } = strictSchema(format.schema);
  if (hasMap || !new ClaudeGrammar().admits(schema, "output")) return undefined;
  if (loosened) adjustments.changed("outputFormat", "some constraints are described, not enforced");
  return { ...format, schema };
}

const withFormat = (request: CanonicalRequest, outputFormat: OutputFormat | undefined): CanonicalRequest => ({
  ...request,
  generation: { ...request.generation, outputFormat },
});

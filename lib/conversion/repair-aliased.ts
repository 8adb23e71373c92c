import type { Adjustments } from "../canonical/adjustments.ts";
import type { Edits } from "../json/document.ts";
import { mapItems, mapMembers } from "../json/rewrite.ts";
import { asString, isObject, type JsonObject } from "../json/value.ts";
import { correctedType } from "../protocols/shared/media.ts";
import { reportMediaType } from "./middleware/media-types.ts";
import type { Destination } from "./plan.ts";
import { compilable } from "./schemas/compilable.ts";

/** Where Chat, Responses and Messages keep schemas. A list on the way stands for each of its items. */
const SCHEMA_PATHS = [
  ["tools", ["tools", "function", "parameters"]],
  ["tools", ["tools", "parameters"]],
  ["tools", ["tools", "input_schema"]],
  ["tools", ["tools", "tools", "parameters"]],
  ["outputFormat", ["response_format", "json_schema", "schema"]],
  ["outputFormat", ["text", "format", "schema"]],
] as const;

/** Where Messages, Chat and Responses keep inline images. */
const IMAGE_PATHS = [
  ["messages", "content", "source"],
  ["messages", "content", "content", "source"],
  ["messages", "content", "image_url"],
  ["input", "content"],
  ["input", "output"],
];

/** Repairs, in a body that passes through, the schemas and images that the model behind an alias would refuse. */
export function repairAliased(
  body: JsonObject,
  { traits, modelChanged }: Destination,
  adjustments: Adjustments,
): Edits {
  if (!modelChanged) return {};
  let repaired: unknown = body;
  for (const [field, path] of traits.openai || traits.checksSchemas ? SCHEMA_PATHS : []) {
    repaired = rewriteAt(repaired, path, (schema) => compilable(schema, field, adjustments));
  }
  for (const path of traits.claude ? IMAGE_PATHS : []) {
    repaired = rewriteAt(repaired, path, (holder) => relabelled(holder, adjustments));
  }
  return isObject(repaired)
    ? Object.fromEntries(Object.entries(repaired).filter(([key, value]) => value !== body[key]))
    : {};
}

function rewriteAt(
  value: unknown,
  path: readonly string[],
  rewrite: (found: JsonObject) => JsonObject,
  depth = 0,
): unknown {
  if (Array.isArray(value)) return mapItems(value, (item) => rewriteAt(item, path, rewrite, depth));
  if (!isObject(value)) return value;
  const key = path[depth];
  if (key === undefined) return rewrite(value);
  const member = rewriteAt(value[key], path, rewrite, depth + 1);
  return member === value[key] ? value : { ...value, [key]: member };
}

const DATA_URL = /^data:([^;,]{0,100});base64,(.{16})/;

function relabelled(holder: JsonObject, adjustments: Adjustments): JsonObject {
  const result = mapMembers(holder, (value, key) => {
    if (typeof value !== "string") return value;
    if (key === "media_type") return sameKind(value, asString(holder.data) ?? "");
    const [, label, data = ""] = ((key === "url" || key === "image_url") && DATA_URL.exec(value)) || [];
    const type = label && sameKind(label, data);
    return label && type !== label ? `data:${type}${value.slice("data:".length + label.length)}` : value;
  });
  if (result !== holder) reportMediaType(adjustments);
  return result;
}

/** The block around the data stays as it is, so an image must remain one. */
function sameKind(label: string, data: string): string {
  const type = correctedType(label, data);
  return type?.startsWith("image/") && label !== "application/pdf" ? type : label;
}

import { invalid } from "../../errors.ts";
import { bodyDocument, bodyOf } from "../../http/body.ts";
import type { HttpRequest } from "../../http/messages.ts";
import type { JsonObject } from "../../json/value.ts";
import type { UpstreamCall } from "../../runtimes/runtime.ts";
import { Upload } from "./adapters/fields.ts";
import { type Part, readForm, writeForm } from "./form.ts";

/** A request in JSON or in a multipart form. */
export interface MediaBody {
  readonly fields: JsonObject;
  /** The same request, in the same encoding, for another model. */
  withModel(model: string): Pick<UpstreamCall, "body" | "headers">;
}

export function readMediaBody(request: HttpRequest): MediaBody {
  const contentType = request.headers["content-type"] ?? "";
  if (/^multipart\//i.test(contentType)) return formBody(bodyOf(request), contentType);
  const document = bodyDocument(request);
  return { fields: document.value, withModel: (model) => ({ body: document.edited({ model }) }) };
}

function formBody(body: string | Buffer, contentType: string): MediaBody {
  const parts = readForm(typeof body === "string" ? Buffer.from(body) : body, contentType);
  const others = parts.filter(({ name }) => fieldOf(name).trim().toLowerCase() !== "model");
  // Servers disagree on which of two parts counts, so the key's list of models could be checked against the wrong one.
  if (parts.length - others.length > 1) throw invalid("model", "appears more than once");
  return {
    fields: fieldsOf(parts),
    withModel: (model) => writeForm([...others, { name: "model", bytes: Buffer.from(model) }]),
  };
}

const fieldOf = (partName: string) => partName.split("[", 1)[0] ?? "";

/** Parts of one name make a list, as do `image[]` and `image[0]`. `svg[model]` is a member of an object. */
function fieldsOf(parts: readonly Part[]): JsonObject {
  const fields = [...Map.groupBy(parts, ({ name }) => fieldOf(name))].map(([field, same]) => {
    const values = same.map(partValue);
    return [field, values.length > 1 ? values : values[0]];
  });
  return Object.fromEntries(fields);
}

function partValue({ name, file, bytes }: Part): unknown {
  const value = file ? new Upload(bytes, file) : bytes.toString();
  const member = /\[([a-z_]+)\]$/.exec(name)?.[1];
  return member ? { [member]: value } : value;
}

import { isUtf8 } from "node:buffer";
import { GatewayError, invalid } from "../errors.ts";
import { JsonDocument } from "../json/document.ts";
import { LIMITS } from "../limits.ts";
import { zlib } from "../zlib.ts";
import type { HttpRequest } from "./messages.ts";

const DECOMPRESSORS = new Map(
  Object.entries({
    gzip: "gunzipSync",
    deflate: "inflateSync",
    br: "brotliDecompressSync",
    zstd: "zstdDecompressSync",
  } as const),
);

/** The budget, the endpoint and the history each read a body. An entry lives no longer than its request. */
const decoded = new WeakMap<HttpRequest, string | Buffer>();

/** The body with its content encoding undone. */
export function bodyOf(request: HttpRequest): string | Buffer {
  const encoding = request.headers["content-encoding"]?.toLowerCase() ?? "identity";
  if (encoding === "identity") return request.body;
  const body = decoded.get(request) ?? asText(decompressed(request.body, encoding));
  decoded.set(request, body);
  return body;
}

const asText = (bytes: Buffer) => (isUtf8(bytes) ? bytes.toString() : bytes);

function decompressed(body: string | Buffer, encoding: string): Buffer {
  const decompress = DECOMPRESSORS.get(encoding);
  if (!decompress) throw invalid("content-encoding", `must be one of ${[...DECOMPRESSORS.keys()].join(", ")}`);
  try {
    return zlib()[decompress](body, { maxOutputLength: LIMITS.decompressedBytes });
  } catch (error) {
    if (!(error instanceof RangeError)) throw invalid("body", `is not valid ${encoding} data`);
    throw new GatewayError(
      "too_large",
      `The request body is larger than ${LIMITS.decompressedBytes} bytes once decompressed.`,
    );
  }
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

export function bodyText(request: HttpRequest): string {
  const body = bodyOf(request);
  try {
    return typeof body === "string" ? body.replace(/^\uFEFF/, "") : utf8.decode(body);
  } catch {
    throw invalid("body", "is not valid UTF-8");
  }
}

/** A JSON body that names its model once at most. */
export function bodyDocument(request: HttpRequest): JsonDocument {
  const document = new JsonDocument(bodyText(request));
  document.refuseRepeated("model");
  return document;
}

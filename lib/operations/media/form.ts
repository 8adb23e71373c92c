// multipart/form-data, read and written without copying its files. Node's FormData copies each several times.
import { randomUUID } from "node:crypto";
import { invalid } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";

export interface Part {
  readonly name: string;
  /** Set for a file. */
  readonly file?: { readonly name: string; readonly type: string };
  readonly bytes: Buffer;
}

const LONGEST_HEAD = 16 * 1024;
const PARAMETER = /;\s*([\w*-]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|([^;\s"]*))/g;

const malformed = () => invalid("body", "is not valid multipart/form-data");

export function readForm(body: Buffer, contentType: string): Part[] {
  const boundary = parametersOf(contentType).get("boundary");
  const opening = boundary ? body.indexOf(`--${boundary}`) : -1;
  if (opening < 0) throw malformed();
  const delimiter = Buffer.from(`\r\n--${boundary}`);
  const parts: Part[] = [];
  for (let at = opening + delimiter.length - 2; body.toString("latin1", at, at + 2) !== "--"; ) {
    const end = body.indexOf(delimiter, at);
    if (end < 0) throw malformed();
    if (parts.push(readPart(body.subarray(at, end))) > LIMITS.formParts)
      throw invalid("body", `has more than ${LIMITS.formParts} parts`);
    at = end + delimiter.length;
  }
  return parts;
}

function readPart(part: Buffer): Part {
  const headEnd = part.subarray(0, LONGEST_HEAD).indexOf("\r\n\r\n");
  const [padding = "", ...lines] = part.toString("utf8", 0, Math.max(headEnd, 0)).split("\r\n");
  function header(name: string): string | undefined {
    const line = lines.find((one) => one.toLowerCase().startsWith(`${name}:`));
    return line?.slice(name.length + 1).trim();
  }

  const parameters = parametersOf(header("content-disposition") ?? "");
  const name = parameters.get("name");
  if (name === undefined || padding.trim() || lines.some((line) => /[\r\n]/.test(line))) throw malformed();
  const fileName = parameters.get("filename") ?? parameters.get("filename*")?.replace(/^[^']*'[^']*'/, "");
  const file = fileName === undefined ? undefined : { name: fileName, type: header("content-type") || "text/plain" };
  const content = part.subarray(headEnd + 4);
  const isBase64 = header("content-transfer-encoding")?.toLowerCase() === "base64";
  return { name, file, bytes: isBase64 ? Buffer.from(content.toString("latin1"), "base64") : content };
}

function parametersOf(header: string): Map<string, string> {
  return new Map(
    Array.from(header.matchAll(PARAMETER), ([, name = "", quoted, bare = ""]) => [
      name.toLowerCase(),
      quoted?.replace(/\\(["\\])/g, "$1") ?? bare,
    ]),
  );
}

/** Under a new boundary and new headers, so that a provider cannot find a part which `readForm` did not. */
export function writeForm(parts: readonly Part[]): { headers: Record<string, string>; body: Buffer } {
  const boundary = randomUUID();
  const written = parts.flatMap(({ name, file, bytes }) => {
    const ofFile = file ? `; filename=${quote(file.name)}\r\nContent-Type: ${file.type}` : "";
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quote(name)}${ofFile}\r\n\r\n`;
    return [Buffer.from(head), bytes, Buffer.from("\r\n")];
  });
  return {
    headers: { "content-type": `multipart/form-data; boundary=${boundary}` },
    body: Buffer.concat([...written, Buffer.from(`--${boundary}--\r\n`)]),
  };
}

/** Servers disagree on what a backslash means, so none is left. */
const quote = (text: string) => `"${text.replace(/["\\]/g, encodeURIComponent)}"`;

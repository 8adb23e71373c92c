import { readFile } from "node:fs/promises";
import { LineCounter, parseDocument } from "yaml";
import { invalid } from "../canonical/errors.ts";
import { isObject } from "../canonical/json.ts";

type Environment = Readonly<Record<string, string | undefined>>;

/** Reads a YAML or JSON file and fills in each `${NAME}`. The result still needs `validate`. */
export async function loadConfigFile(path: string, environment: Environment): Promise<unknown> {
  const lineCounter = new LineCounter();
  // A pretty error would quote the line, which may hold a secret.
  const document = parseDocument(await readFile(path, "utf8"), { lineCounter, prettyErrors: false, merge: true });
  const [error] = document.errors;
  if (error) throw invalid(`${path}, line ${lineCounter.linePos(error.pos[0]).line}`, error.message);
  return substitute(document.toJS(), "", environment);
}

/** Runs after parsing, so that a variable's value is always text and never YAML. */
function substitute(value: unknown, at: string, environment: Environment): unknown {
  if (Array.isArray(value)) return value.map((item, position) => substitute(item, `${at}[${position}]`, environment));
  if (isObject(value)) {
    const members = Object.entries(value).map(([key, item]) => [
      key,
      substitute(item, at ? `${at}.${key}` : key, environment),
    ]);
    return Object.fromEntries(members);
  }
  if (typeof value !== "string") return value;
  return value.replace(/\$\{(\w+)\}/g, (_, name: string) => {
    const text = environment[name]?.trim();
    if (!text) throw invalid(at, `the environment variable ${name} is ${text === undefined ? "not set" : "empty"}`);
    return text;
  });
}

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { extname, join } from "node:path";
import type { BuildOptions, Contents } from "../lib/bundling/build.ts";
import { consoleFiles } from "../lib/bundling/console.ts";
import type { FunctionName } from "../lib/http/functions.ts";
import { CONSOLE_FILE } from "../lib/lambda/aws-console.ts";

export const ROOT = join(import.meta.dirname, "..");

/** TypeScript in a clone, and JavaScript in the installed package. */
const fileOf = (path: string) => join(ROOT, path + extname(import.meta.filename));

export const HANDLER = "index.handler";

/** A file in `functions/`. */
export type EntryName = FunctionName | "migration" | "web";

/** Bundles one function into `outdir`. It needs nothing there but Node. */
export function bundle(name: EntryName, outdir: string, plugins: readonly string[] = []): Contents {
  const alias = { "@aws-sdk/credential-provider-node": fileOf("lib/lambda/role-credentials") };
  const options: BuildOptions = { entry: fileOf(`functions/${name}`), outdir, plugins, alias };
  const program = [fileOf("lib/bundling/main"), JSON.stringify(options)];
  const contents = execFileSync(process.execPath, program, { encoding: "utf8", stdio: "pipe" });
  if (name === "admin") writeFileSync(join(outdir, CONSOLE_FILE), JSON.stringify(consoleFiles()));
  return JSON.parse(contents);
}

import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { afterAll } from "vitest";

export const ROOT = join(import.meta.dirname, "../..");

/** A folder outside the project, so that nothing in it can resolve the project's packages. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "dragoman-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(AWS_|npm_(command|package|lifecycle|config_(local_prefix|call|package)))/.test(name),
);

/** A user's shell, with the machine's own Node. Without credentials, the CDK calls nobody. */
export const SHELL = {
  ...Object.fromEntries(inherited),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.endsWith(join("node_modules", ".bin")))
    .join(delimiter),
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
  AWS_EC2_METADATA_DISABLED: "true",
  CDK_DISABLE_VERSION_CHECK: "true",
  npm_config_audit: "false",
  npm_config_update_notifier: "false",
};

export async function run(cwd, command, ...args) {
  try {
    return (await promisify(execFile)(command, args, { cwd, env: SHELL })).stdout;
  } catch (error) {
    throw new Error(error.message + error.stdout);
  }
}

#!/usr/bin/env node
// Plain JavaScript, because this much has to run on whichever Node the user has.
import { execFileSync, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { dirname, join } from "node:path";

const isRecent = (version) => Number.parseInt(version, 10) >= 24;

if (isRecent(process.versions.node)) {
  // A clone runs its source, so never a stale build. The installed package has only the build.
  const source = new URL("../lib/cli/main.ts", import.meta.url);
  await import(existsSync(source) ? source : new URL("../dist/lib/cli/main.js", import.meta.url));
} else {
  const node = packagedNode();
  if (node) restartWith(node);
  else {
    console.error(`Dragoman needs Node 24 or newer, and this is ${process.version}.`);
    console.error("Upgrade Node, or install Dragoman with its optional dependencies and their install scripts.");
    process.exitCode = 1;
  }
}

/** The binary of the optional dependency `node`, if it is installed and runs here. */
function packagedNode() {
  try {
    const require = createRequire(import.meta.url);
    const binary = join(dirname(require.resolve("node/package.json")), require("node/package.json").bin.node);
    return isRecent(execFileSync(binary, ["--print", "process.versions.node"])) ? binary : undefined;
  } catch {
    return undefined;
  }
}

function restartWith(node) {
  const child = spawn(node, process.argv.slice(1), { stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
  child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
}

import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../../infra/bundle.ts";
import { MADE_UP_AWS } from "../rig.ts";
import { interleave } from "../statistics.ts";

const PROBE = ["--require", join(import.meta.dirname, "../hosts/exit-probe.cjs")];

/** As the package is installed. A clone would strip types at each start. */
function install(folder) {
  const root = join(folder, "package");
  for (const name of ["bin", "package.json"]) cpSync(join(ROOT, name), join(root, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"));
  const compile = ["--project", "tsconfig.build.json", "--outDir", join(root, "dist")];
  execFileSync(join(ROOT, "node_modules/.bin/tsc"), compile, { cwd: ROOT });
  return join(root, "bin/dragoman.js");
}

const starting = (args, expected) => () => {
  const start = performance.now();
  const settings = { env: MADE_UP_AWS, encoding: "utf8", stdio: ["ignore", "pipe", "inherit", "pipe"] };
  const { status, output } = spawnSync(process.execPath, [...PROBE, ...args], settings);
  if (status !== 0 || !output[1].includes(expected)) throw new Error(`${args.join(" ")} printed: ${output[1]}`);
  return { total: performance.now() - start, cpu: Number(output[3]) };
};

/** `dragoman --help`, against a Node that prints a line. */
export const cliStart = (folder) =>
  interleave(
    { floor: starting(["--print", "'bare'"], "bare"), url: starting([install(folder), "--help"], "Usage: dragoman") },
    { rounds: 15 },
  );

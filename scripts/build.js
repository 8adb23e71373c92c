// Compiles the package into dist/, since Node strips no types under node_modules. A clone runs from source.
import { execSync } from "node:child_process";
import { rmSync } from "node:fs";

rmSync("dist", { recursive: true, force: true });
execSync("tsc --project tsconfig.build.json", { stdio: "inherit" });

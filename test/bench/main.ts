// npm run bench [-- OPTIONS], which are in options.ts. docs/performance.md describes the method.
import { cpus, loadavg } from "node:os";
import { options } from "./options.ts";
import { printTable } from "./report.ts";
import { makeFolder } from "./rig.ts";
import { operations, table } from "./sections/operations.ts";
import { cold, warm } from "./sections/peers.ts";
import { growth, memory } from "./sections/sizes.ts";
import { cost, crowd } from "./sections/streams.ts";
import { peers } from "./subjects.ts";

/** Each prints its own figures, and returns its rows of the last table. */
const SECTIONS = { cost, crowd, cold, warm, operations, table, growth, memory };

const names = options.only?.split(",") ?? Object.keys(SECTIONS);
if (!names.every((name) => Object.hasOwn(SECTIONS, name))) {
  console.error(`--only takes any of ${Object.keys(SECTIONS)}.`);
  process.exit(2);
}

const machine = `${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(2)}`;
console.log(`${[`Node ${process.versions.node}`, machine, ...peers({}).map(({ title }) => title)].join("; ")}

Dragoman A is the Anthropic function. Like Dragoman web and llms, it converts Messages to Chat.
Dragoman O is the OpenAI function. Like Portkey, it converts Chat to Messages.
`);

using folder = makeFolder();
const targets = [];
for (const name of names) {
  console.log(`## ${name}, at ${process.uptime().toFixed(0)} s\n`);
  targets.push(...(await SECTIONS[name](folder.path)));
}
if (targets.length > 0) {
  console.log(`## Targets, at ${process.uptime().toFixed(0)} s\n`);
  printTable([["Measure", "Target", "Function URL", "Web", "Dragoman O, with Portkey as its peer"], ...targets]);
}

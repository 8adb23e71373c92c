import { globSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { posix } from "node:path";
import { expect, it } from "vitest";
import manifest from "../package.json" with { type: "json" };

const STATEMENT = /^(?:import|export)( type)?\b(?:[^;"]*?\bfrom)? "([^"]+)"|\bimport\("([^"]+)"\)/gm;

const imports = globSync("{bin,functions,infra,lib}/**/*.{js,ts}").flatMap((path) =>
  Array.from(readFileSync(path, "utf8").matchAll(STATEMENT), ([, typeOnly, named, dynamic]) => {
    const [file, name] = [path.replaceAll("\\", "/"), named ?? dynamic];
    const local = name.startsWith(".");
    return { file, typeOnly, local, target: local ? posix.join(posix.dirname(file), name) : name };
  }),
);
const offenders = (list, isAllowed) =>
  list.filter((one) => !isAllowed(one)).map((one) => `${one.file} → ${one.target}`);

/** From the bottom up. A layer may import its own row and the rows before it. */
const LAYERS = [
  ["canonical"],
  ["protocols"],
  ["conversion", "routing", "runtimes", "store", "transport"],
  ["gateway", "config"],
  ["admin"],
  ["lambda"],
  ["functions", "local", "infra"],
  ["cli"],
];
const layerOf = (path) => path.replace(/^lib\//, "").split("/")[0];
const rankOf = (path) => LAYERS.findIndex((row) => row.includes(layerOf(path)));
const local = imports.filter(({ local, target }) => local && target.endsWith(".ts"));

it("runs on the Node that the functions run on, or a newer one", () => {
  expect(Number.parseInt(process.versions.node, 10)).toBeGreaterThanOrEqual(24);
});

it("imports in one direction", () => {
  const isAllowed = ({ file, target }) =>
    target === "lib/config/settings.ts" || (rankOf(target) >= 0 && rankOf(target) <= rankOf(file));
  expect(local.length).toBeGreaterThan(500);
  expect(offenders(local, isAllowed)).toEqual([]);
});

it("lets no protocol import another", () => {
  const folderOf = (path) => /^lib\/protocols\/([^/]+)\//.exec(path)?.[1];
  const isAllowed = ({ file, target }) => {
    const [own, other] = [folderOf(file), folderOf(target)];
    // An operation's adapter, such as embeddings/gemini.ts, is part of the protocol that it is named after.
    return !own || !other || [own, "wire"].includes(other) || posix.basename(file).startsWith(other);
  };
  expect(offenders(local, isAllowed)).toEqual([]);
});

it("keeps the pure layers off the network, the disk and AWS", () => {
  const pure = imports.filter(({ file }) => /^lib\/(canonical|protocols|conversion|routing)\//.test(file));
  const effects = /^(lib\/(runtimes|store|transport)\/|node:(https?|net|fs)|@aws)/;
  expect(offenders(pure, ({ target, typeOnly }) => typeOnly || !effects.test(target))).toEqual([]);
});

it("declares each package that it imports, and each that it declares is imported", () => {
  const { dependencies, peerDependencies, devDependencies } = manifest;
  const packageOf = ({ target }) => /^(@[^/]+\/)?[^/]+/.exec(target)[0];
  const external = imports.filter(({ local, target }) => !local && !isBuiltin(target));
  const isDeclared = (one) => {
    const name = packageOf(one);
    // The clone's own CDK app is not part of the package.
    const unshipped = one.typeOnly || ["infra/app.ts", "infra/context.ts"].includes(one.file);
    const forDevelopment = name in devDependencies || `@types/${name}` in devDependencies;
    return name in dependencies || name in peerDependencies || (unshipped && forDevelopment);
  };
  expect(offenders(external, isDeclared)).toEqual([]);
  expect(external.map(packageOf)).toEqual(expect.arrayContaining(Object.keys(dependencies)));
});

it("locks packages without naming a registry", () => {
  expect(readFileSync("package-lock.json", "utf8").match(/"resolved": .*/g)).toBeNull();
});

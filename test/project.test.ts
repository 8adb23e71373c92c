import { globSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { posix } from "node:path";
import { expect, it } from "vitest";
import manifest from "../package.json" with { type: "json" };

const STATEMENT = /^(?:import|export)( type)?\b(?:[^;"]*?\bfrom)? "([^"]+)"|\bimport\("([^"]+)"\)/gm;

const imports = globSync("{bin,functions,infra,lib}/**/*.{js,ts,tsx}").flatMap((path) =>
  Array.from(readFileSync(path, "utf8").matchAll(STATEMENT), ([, typeOnly, named, dynamic]) => {
    const [file, name] = [path.replaceAll("\\", "/"), named ?? dynamic];
    const local = name.startsWith(".");
    return { file, typeOnly, local, target: local ? posix.join(posix.dirname(file), name) : name };
  }),
);
const offenders = (list, isAllowed) =>
  list.filter((one) => !isAllowed(one)).map((one) => `${one.file} → ${one.target}`);

/** From the bottom up: each layer, and all that it may import beside itself and the files at the top of `lib/`. */
const PURE = ["json", "canonical", "models", "protocols", "conversion", "adapters", "settings", "routing"];
const SERVICES = ["http", "transport", "store", "runtimes", "telemetry", "access", "metering", "history"];
const LAYERS = {
  base: [],
  json: [],
  canonical: ["json"],
  models: ["json", "canonical"],
  protocols: ["json", "canonical", "models"],
  conversion: ["json", "canonical", "models", "protocols"],
  adapters: ["json", "canonical", "models", "protocols"],
  settings: ["json", "canonical", "models"],
  routing: ["models", "settings"],
  http: ["json"],
  bundling: ["http"],
  transport: [],
  telemetry: ["canonical"],
  store: ["json", "canonical", "models", "settings", "routing"],
  runtimes: [...PURE, "transport", "store"],
  config: ["json", "models", "protocols", "settings", "routing", "runtimes"],
  access: ["protocols", "settings", "routing", "http", "store", "telemetry"],
  metering: ["json", "canonical", "models", "settings", "store"],
  history: [
    "json",
    "canonical",
    "models",
    "settings",
    "routing",
    "http",
    "store",
    "transport",
    "telemetry",
    "metering",
  ],
  gateway: [...PURE.filter((name) => name !== "adapters"), ...SERVICES],
  operations: [...PURE, ...SERVICES, "gateway"],
  surfaces: [...PURE, ...SERVICES, "config", "gateway", "operations"],
  lambda: ["http", "transport", "store", "telemetry", "gateway", "surfaces"],
  web: ["http", "telemetry", "gateway", "surfaces", "lambda"],
  functions: ["surfaces", "lambda", "web"],
  infra: ["bundling", "http", "store", "telemetry", "lambda"],
  local: [
    "bundling",
    "json",
    "canonical",
    "protocols",
    "settings",
    "routing",
    "config",
    "http",
    "store",
    "metering",
    "history",
    "gateway",
    "surfaces",
    "lambda",
    "web",
  ],
  cli: ["json", "canonical", "settings", "config", "http", "store", "runtimes", "history", "surfaces", "local"],
  console: ["json", "canonical", "models", "settings", "http", "store", "history", "surfaces", "cli"],
  bin: ["cli"],
};

function layerOf(path) {
  if (/^lib\/[^/]+$/.test(path)) return "base";
  if (/^lib\/operations\/[^/]+\/adapters\//.test(path)) return "adapters";
  if (/^lib\/config\/(settings|schema)\.ts$/.test(path)) return "settings";
  return path.replace(/^lib\//, "").split("/")[0];
}

const mayImport = ({ file, target }) =>
  ["base", layerOf(file), ...(LAYERS[layerOf(file)] ?? [])].includes(layerOf(target));
const local = imports.filter(({ local, target }) => local && /\.tsx?$/.test(target));

it("runs on the Node that the functions run on, or a newer one", () => {
  expect(Number.parseInt(process.versions.node, 10)).toBeGreaterThanOrEqual(24);
});

it("imports only what its layer may", () => {
  expect(local.length).toBeGreaterThan(500);
  expect(offenders(local, mayImport)).toEqual([]);
});

it("allows no layer to import one above it, so that no two import each other", () => {
  const order = Object.keys(LAYERS);
  const upwards = order.flatMap((layer, rank) =>
    LAYERS[layer].filter((other) => !order.slice(0, rank).includes(other)).map((other) => `${layer} → ${other}`),
  );
  expect(upwards).toEqual([]);
});

it.each([
  ["lib/transport/http.ts", "lib/store/table.ts"],
  ["lib/store/table.ts", "lib/transport/http.ts"],
  ["lib/runtimes/openai.ts", "lib/operations/rerank/endpoint.ts"],
  ["lib/operations/rerank/adapters/cohere.ts", "lib/gateway/call.ts"],
  ["lib/gateway/gateway.ts", "lib/operations/rerank/adapters/cohere.ts"],
  ["lib/gateway/gateway.ts", "lib/config/validate.ts"],
  ["lib/errors.ts", "lib/json/value.ts"],
  ["lib/unlisted/file.ts", "lib/store/table.ts"],
])("would refuse %s → %s", (file, target) => {
  expect(mayImport({ file, target })).toBe(false);
});

it("lets no protocol import another", () => {
  const folderOf = (path) => /^lib\/protocols\/([^/]+)\//.exec(path)?.[1];
  const isAllowed = ({ file, target }) => {
    const [own, other] = [folderOf(file), folderOf(target)];
    return !own || !other || [own, "shared"].includes(other);
  };
  expect(offenders(local, isAllowed)).toEqual([]);
});

it("keeps the pure layers off the network, the disk and AWS", () => {
  const pure = imports.filter(({ file }) => ["base", ...PURE].includes(layerOf(file)));
  expect(offenders(pure, ({ target, typeOnly }) => typeOnly || !/^(node:(https?|net|fs)|@aws)/.test(target))).toEqual(
    [],
  );
});

it("declares each package that it imports, and each that it declares is imported", () => {
  const { dependencies, peerDependencies, devDependencies } = manifest;
  const packageOf = ({ target }) => /^(@[^/]+\/)?[^/]+/.exec(target)[0];
  const external = imports.filter(
    ({ local, target }) => !local && !isBuiltin(target) && !target.startsWith("dragoman:"),
  );
  const isDeclared = (one) => {
    const name = packageOf(one);
    // The clone's own CDK app is not part of the package, and the console is there only as a bundle.
    const unshipped = one.typeOnly || /^(infra\/(app|context)\.ts|lib\/console\/)/.test(one.file);
    const forDevelopment = name in devDependencies || `@types/${name}` in devDependencies;
    return name in dependencies || name in peerDependencies || (unshipped && forDevelopment);
  };
  expect(offenders(external, isDeclared)).toEqual([]);
  expect(external.map(packageOf)).toEqual(expect.arrayContaining(Object.keys(dependencies)));
});

it("locks packages without naming a registry", () => {
  expect(readFileSync("package-lock.json", "utf8").match(/"resolved": .*/g)).toBeNull();
});

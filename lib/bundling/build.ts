import { existsSync, readdirSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import { build, type Plugin } from "rolldown";
import { invalid } from "../errors.ts";

/** The name by which an entry imports the user's plug-ins, as a list. */
export const PLUGINS_MODULE = "dragoman:plugins";

export interface BuildOptions {
  readonly entry: string;
  readonly outdir: string;
  /** The files of the user's plug-ins. */
  readonly plugins: readonly string[];
  /** Files to take the place of packages. */
  readonly alias?: Readonly<Record<string, string>>;
}

/** By file, the modules in it. */
export type Contents = Record<string, string[]>;

/**
 * Bundles for Node: all that a cold start needs as the one file `index.mjs`, and a chunk for each dynamic import.
 * Plug-ins are built this way for Lambda and for a local run alike.
 */
export async function buildForNode({ entry, outdir, plugins, alias }: BuildOptions): Promise<Contents> {
  const { output } = await build({
    input: { index: entry },
    platform: "node",
    // A package's ES modules can be tree-shaken, and its CommonJS cannot.
    resolve: { mainFields: ["module", "main"], alias },
    preserveEntrySignatures: "allow-extension",
    plugins: [pluginList(plugins), builtins, dataFiles, rememberedImports],
    // A plug-in's import that cannot be found would otherwise fail only when it is deployed.
    onLog: (_, log, handle) => log.code === "UNRESOLVED_IMPORT" && handle("error", log),
    output: {
      dir: outdir,
      format: "esm",
      entryFileNames: "[name].mjs",
      chunkFileNames: "[name]-[hash].mjs",
      minify: true,
      // One character outside ASCII would make V8 hold the whole file at two bytes each.
      charset: "ascii",
      sourcemap: true,
      sourcemapExcludeSources: true,
    },
  });
  return Object.fromEntries(output.flatMap((file) => (file.type === "chunk" ? [[file.fileName, file.moduleIds]] : [])));
}

function pluginList(files: readonly string[]): Plugin {
  const missing = files.find((file) => !existsSync(file));
  if (missing !== undefined) throw invalid(`plug-in ${missing}`, `there is no such file in ${process.cwd()}`);
  const names = files.map((_, position) => `plugin${position}`);
  const imports = files.map((file, position) => `import ${names[position]} from ${JSON.stringify(resolve(file))};`);
  const filter = { id: new RegExp(`^${PLUGINS_MODULE}$`) };
  return {
    name: PLUGINS_MODULE,
    resolveId: { filter, handler: (id) => id },
    load: { filter, handler: () => `${imports.join("")} export const plugins = [${names}];` },
  };
}

const BUILTIN = "\0builtin/";

/** An `import` of a module of Node's reads all its exports, which loads much that Node would leave until it is used. */
const builtins: Plugin = {
  name: "builtins",
  resolveId: (id) =>
    isBuiltin(id) ? { id: BUILTIN + id.replace(/^(node:)?/, "node:"), moduleSideEffects: false } : null,
  load: (id) =>
    id.startsWith(BUILTIN) ? `module.exports = process.getBuiltinModule("${id.slice(BUILTIN.length)}");` : null,
};

const DATA_IMPORT = /import\(`(\.\/[\w-]+)\/\$\{(\w+)\}\.json`, \{ with: \{ type: "json" \} \}\)/;

/** Turns the import of a JSON file whose name is a variable into a choice among its folder's files, each a chunk. */
const dataFiles: Plugin = {
  name: "data-files",
  transform: {
    filter: { code: DATA_IMPORT },
    handler: (code, id) => ({
      code: code.replace(new RegExp(DATA_IMPORT, "g"), (_, folder: string, variable: string) => {
        const choice = (file: string) =>
          `"${basename(file, ".json")}": () => import(${JSON.stringify(`${folder}/${file}`)})`;
        return `({ ${readdirSync(join(dirname(id), folder)).map(choice)} })[${variable}]()`;
      }),
      // Every line stays where it was.
      map: null,
    }),
  },
};

const CHUNK_IMPORT = /\bimport\(("\.\/[^"]+\.mjs")\)/g;

/** On one line, so that the source map holds. A failure is not remembered: it may be for want of a descriptor. */
const REMEMBER =
  "const $chunk = {}, $remember = (name, loading) => loading.then((chunk) => (($chunk[name] = loading), chunk));";

/** Node resolves an `import()` anew each time, which takes as long as converting a short request. */
const rememberedImports: Plugin = {
  name: "remembered-imports",
  renderChunk(code) {
    const remembering = code.replace(CHUNK_IMPORT, "($$chunk[$1] ?? $$remember($1, $&))");
    return remembering === code ? null : { code: REMEMBER + remembering, map: null };
  },
};

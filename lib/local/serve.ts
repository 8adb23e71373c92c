import { createServer } from "node:http";
import { loadConfigFile } from "../config/load.ts";
import type { Configuration } from "../config/settings.ts";
import { validate } from "../config/validate.ts";
import { invalid } from "../errors.ts";
import type { Platform } from "../gateway/platform.ts";
import type { Compute } from "../http/functions.ts";
import { readInventory } from "../store/inventory.ts";
import { readIndexed } from "../store/keys.ts";
import { migrate } from "../store/migration.ts";
import { NO_GENERATION } from "../store/pointer.ts";
import { openStore, type Store } from "../store/store.ts";
import { hashKey } from "../store/vault.ts";
import { apply, type ConfigurationPlan, plan } from "../surfaces/admin/apply.ts";
import { Operators } from "../surfaces/admin/operators.ts";
import { surviveFaults } from "../web/faults.ts";
import { DataFolder } from "./data-folder.ts";
import { localTable, startDatabase } from "./database.ts";
import { DEMO, demoConfiguration, SAMPLE_MODELS, startDemoProvider } from "./demo.ts";
import { keepDeletingExpired } from "./expiry.ts";
import { listen } from "./listen.ts";
import { startServer } from "./server.ts";

export interface ServeOptions {
  readonly config?: string;
  readonly port: number;
  readonly data: string;
  /** The files of plug-ins. */
  readonly plugin?: readonly string[];
  readonly compute?: Compute;
}

/** Where the configuration that is being served has come from. */
export type Origin =
  | { readonly kind: "file"; readonly plan: ConfigurationPlan; readonly replacedOwn: boolean }
  | { readonly kind: "stored" }
  /** It has no key once that has been revoked. */
  | { readonly kind: "demo"; readonly model: string; readonly key: string | undefined };

export interface LocalRun {
  readonly url: string;
  readonly origin: Origin;
  /** Signs in to the console, once. */
  readonly consoleLink: string;
  close(): Promise<void>;
}

/** Runs the gateway on loopback. A start that fails leaves the stored configuration as it was. */
export async function serve(options: ServeOptions, log: Platform["log"]): Promise<LocalRun> {
  const { config, port, data, plugin, compute } = options;
  const configuration = config === undefined ? undefined : validate(await loadConfigFile(config, process.env));
  const folder = new DataFolder(data);
  const opened = new AsyncDisposableStack();
  try {
    const plugins = plugin && (await (await import("./plugins.ts")).loadPlugins(plugin, opened));
    await folder.claim();
    opened.defer(() => folder.release());
    await refuseBusyPort(port);
    const store = await openFolder(folder, opened);
    keepUsageWritten(store, opened);
    const origin = await configure(store, folder, configuration, opened);
    await folder.ensureSecret("admin-token");
    const platform = { store, adminToken: () => folder.secret("admin-token"), log, plugins };
    const makeSamples =
      origin.kind === "demo" ? async () => (await import("./samples.ts")).makeSamples(store, SAMPLE_MODELS) : undefined;
    const server = await startServer(platform, { port, compute, makeSamples });
    opened.defer(() => server.close());
    if (compute === "web") surviveFaults(log);
    await folder.announce(server.url);
    const consoleLink = server.url + (await new Operators(platform).makeLink()).path;
    return { url: server.url, origin, consoleLink, close: () => opened.disposeAsync() };
  } catch (error) {
    await opened.disposeAsync();
    throw error;
  }
}

/** Unlike a function, this process can write what it carries forward without waiting for a request. */
function keepUsageWritten({ totals, backoffMs }: Store, opened: AsyncDisposableStack): void {
  const timer = setInterval(() => totals.catchUp(), backoffMs);
  opened.defer(() => {
    clearInterval(timer);
    return totals.catchUp(Infinity);
  });
}

async function refuseBusyPort(port: number): Promise<void> {
  const probe = await listen(createServer(), port).catch(({ code }) => {
    const problem = code === "EADDRINUSE" ? "is in use" : `cannot be opened (${code})`;
    throw invalid(`port ${port}`, `${problem}. Choose another with --port, or 0 for any free one`);
  });
  await probe.close();
}

async function openFolder(folder: DataFolder, opened: AsyncDisposableStack): Promise<Store> {
  const dataKey = await folder.dataKey();
  const database = opened.adopt(await startDatabase(folder.table), (one) => one.close());
  opened.defer(keepDeletingExpired(database.url));
  const table = opened.adopt(localTable(database.url), (one) => one.close());
  const store = openStore(table, async () => dataKey);
  await readInventory(store).catch((error) => {
    const question = "Is data-key the one that it was made with?";
    throw invalid(folder.path, `has a table that cannot be read. ${question} (${error.message})`);
  });
  // At every start, since version 0.1 may have used the folder in between.
  await migrate(table);
  return store;
}

async function configure(
  store: Store,
  folder: DataFolder,
  configuration: Configuration | undefined,
  opened: AsyncDisposableStack,
): Promise<Origin> {
  const inventory = await readInventory(store);
  const { generation, label } = inventory.pointer;
  const holdsOwn = generation !== NO_GENERATION && label !== DEMO;
  if (configuration) {
    const planned = await plan(store, inventory, configuration);
    await apply(store, inventory, configuration, planned);
    return { kind: "file", plan: planned, replacedOwn: holdsOwn };
  }
  if (holdsOwn) return { kind: "stored" };

  const provider = opened.adopt(await startDemoProvider(), (one) => one.close());
  const key = await folder.ensureSecret("demo-key");
  const demo = validate(demoConfiguration(provider.url, key));
  await apply(store, inventory, demo, await plan(store, inventory, demo), DEMO);
  const revoked = (await readIndexed(store.table, hashKey(key)))?.kind === "revoked";
  return { kind: "demo", model: DEMO, key: revoked ? undefined : key };
}

import { setTimeout as sleep } from "node:timers/promises";
import { expect, vi } from "vitest";
import { validate } from "../../lib/config/validate.ts";
import { localTable, startDatabase } from "../../lib/local/database.ts";
import { startServer } from "../../lib/local/server.ts";
import { saveConfiguration } from "../../lib/store/generations.ts";
import { migrate } from "../../lib/store/migration.ts";
import { openStore } from "../../lib/store/store.ts";

export const KEY = "test-gateway-key-0123456789abcdef";
export const ADMIN_TOKEN = "test-admin-token-0123456789abcdef";
export const DATA_KEY = "test-data-key-0123456789abcdef";

export const MODEL = {
  "openai-chat": "house-model",
  "openai-responses": "gpt-5",
  anthropic: "claude-sonnet-4-5",
  gemini: "gemini-3-pro-preview",
};

export const secretOf = (account) => `provider-secret-${account}`;

/** A provider's configuration. Its accounts are tried in the order given. */
export function providerConfig(url, dialect, accounts = ["main"], settings = {}) {
  const endpoint = dialect.startsWith("openai")
    ? { protocol: dialect, baseUrl: `${url}/v1` }
    : { runtime: dialect, baseUrl: url };
  const entries = accounts.map((name, priority) => [name, { apiKey: secretOf(name), priority }]);
  return { ...endpoint, ...settings, accounts: Object.fromEntries(entries) };
}

/** A table of its own. A configuration is as in a file, and has the key `KEY` unless it sets `keys`. */
export async function startStore(config, intervals = {}) {
  const database = await startDatabase();
  const store = openStore(localTable(database.url), async () => DATA_KEY, intervals);
  const save = (document) => saveConfiguration(store, validate({ keys: { tester: { secret: KEY } }, ...document }));
  await migrate(store.table);
  await save(config);
  return { database, store, save };
}

/** The real handlers over `startStore`. They notice a change to the table sooner than deployed ones do. */
export async function startGateway(config, { intervals = {}, plugins = [], corsOrigins = [], ...options } = {}) {
  const { database, store, save } = await startStore(config, { freshMs: 100, ...intervals });
  const logs = [];
  const log = (message, fields) => logs.push(JSON.parse(JSON.stringify({ message, ...fields })));
  const server = await startServer({ store, adminToken: async () => ADMIN_TOKEN, log, plugins, corsOrigins }, options);
  return {
    url: server.url,
    database,
    store,
    logs,
    /** Like the admin API, it returns once the change is in force. */
    async apply(document) {
      await save(document);
      await sleep(store.freshMs + 1);
    },
    /** The log line of a response, which is written after the reply has ended. */
    logOf: ({ headers }) =>
      vi.waitFor(() => {
        const line = logs.find(({ traceId }) => traceId === headers.get("x-dragoman-request-id"));
        expect(line).toBeDefined();
        return line;
      }, 10_000),
    async close() {
      await server.close();
      store.table.close();
      await database.close();
    },
  };
}

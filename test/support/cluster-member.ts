// One gateway process of a cluster. Its parent names the table, and is sent the URL and each log line.
import { localTable } from "../../lib/local/database.ts";
import { startServer } from "../../lib/local/server.ts";
import { openStore } from "../../lib/store/store.ts";

process.once("disconnect", () => process.exit());
process.once("message", async ({ tableUrl, dataKey, adminToken, options }) => {
  const platform = {
    store: openStore(localTable(tableUrl), async () => dataKey),
    adminToken: async () => adminToken,
    log: (message, fields) => process.send({ message, ...fields }),
  };
  process.send({ url: (await startServer(platform, options)).url });
});

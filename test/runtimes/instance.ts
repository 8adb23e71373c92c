// A gateway in a process of its own, on the table at the URL in its first argument.
import { localTable } from "../../lib/local/database.ts";
import { startServer } from "../../lib/local/server.ts";
import { openStore } from "../../lib/store/store.ts";

const [table, dataKey] = process.argv.slice(2);
const store = openStore(localTable(table), async () => dataKey);
const { url } = await startServer({
  store,
  adminToken: async () => "unused",
  log: (message) => process.send({ message }),
});
process.on("disconnect", () => process.exit());
process.send({ url });

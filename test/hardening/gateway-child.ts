// A gateway in a process of its own, which tells its parent what it holds whenever it is asked.
import { localTable } from "../../lib/local/database.ts";
import { startServer } from "../../lib/local/server.ts";
import { openStore } from "../../lib/store/store.ts";
import { Memory } from "../../lib/web/memory.ts";

const [tableUrl, dataKey, options = "{}"] = process.argv.slice(2);
const logged = { lines: 0, longestLine: 0, internalErrors: 0, cost: 0 };

let committed = 0;
const { commit } = Memory.prototype;
Memory.prototype.commit = function (bytes) {
  committed += bytes;
  commit.call(this, bytes);
};

function log(message, fields) {
  logged.lines++;
  logged.longestLine = Math.max(logged.longestLine, Buffer.byteLength(JSON.stringify(fields)));
  logged.cost += fields.cost ?? 0;
  if (fields.error === "internal" || message === "fault") logged.internalErrors++;
}

function vitals() {
  globalThis.gc();
  const { heapUsed, external, rss } = process.memoryUsage();
  const active = (kind) => process.getActiveResourcesInfo().filter((name) => name === kind).length;
  return {
    ...logged,
    committed,
    heldMb: (heapUsed + external) / 2 ** 20,
    rssMb: rss / 2 ** 20,
    peakMb: process.resourceUsage().maxRSS / 1024,
    busySockets: active("TCPSocketWrap"),
    allSockets: process.report.getReport().libuv.filter(({ type }) => type === "tcp").length,
    timers: active("Timeout"),
  };
}

process.report.excludeNetwork = true;
const store = openStore(localTable(tableUrl), async () => dataKey);
const { url } = await startServer({ store, adminToken: async () => "unused", log }, JSON.parse(options));
process.on("disconnect", () => process.exit());
process.on("message", () => process.send(vitals()));
process.send(url);

// DynamoDB and Secrets Manager on one port, as a process. Any message asks for the calls since the last one.
import { createServer, request } from "node:http";
import { startDatabase } from "../../lib/local/database.ts";
import { listen } from "../../lib/local/listen.ts";

const [, , dataKey] = process.argv;
const database = await startDatabase();
let calls = {};

const server = createServer({ keepAliveTimeout: 600_000 }, (incoming, outgoing) => {
  const { method, headers } = incoming;
  const [service, operation] = headers["x-amz-target"].split(".");
  calls[operation] = (calls[operation] ?? 0) + 1;
  if (service === "secretsmanager") return outgoing.end(JSON.stringify({ SecretString: dataKey }));
  const relay = (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
  incoming.pipe(request(database.url, { method, headers }, relay));
});

process.on("message", () => {
  process.send(calls);
  calls = {};
});
process.on("disconnect", () => process.exit()).send((await listen(server)).url);

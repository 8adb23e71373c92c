// DynamoDB and Secrets Manager, as a process. Any message asks for the calls and the units since the last one.
import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { startDatabase } from "../../lib/local/database.ts";
import { SECRETS } from "./secrets.ts";
import { serve } from "./tls.ts";

const [, , folder, roundTripMs] = process.argv;
const database = await startDatabase();

const nothing = () => ({ calls: {}, readUnits: 0, writeUnits: 0 });
let counts = nothing();

/** dynalite counts units as DynamoDB does, by the size of the items. A call that it refuses costs one. */
async function callTable(operation, input, { "content-length": _, ...headers }) {
  const body = JSON.stringify({ ...input, ReturnConsumedCapacity: "TOTAL" });
  const [answer] = await once(request(database.url, { method: "POST", headers }).end(body), "response");
  const { ConsumedCapacity = {}, ...output } = await json(answer);
  const kind = /Get|Query|Scan/.test(operation) ? "readUnits" : "writeUnits";
  for (const { CapacityUnits } of [ConsumedCapacity].flat()) counts[kind] += CapacityUnits || 1;
  return [answer.statusCode, output];
}

process.on("message", () => {
  process.send(counts);
  counts = nothing();
});

await serve(folder, async (incoming, outgoing) => {
  const [service, operation] = incoming.headers["x-amz-target"].split(".");
  const input = await json(incoming);
  counts.calls[operation] = (counts.calls[operation] ?? 0) + 1;
  // The delay runs beside dynalite's own work, so that it is the whole round trip.
  const [[status, output]] = await Promise.all([
    service === "secretsmanager"
      ? [200, { SecretString: SECRETS[input.SecretId] }]
      : callTable(operation, input, incoming.headers),
    Number(roundTripMs) && sleep(Number(roundTripMs)),
  ]);
  outgoing.statusCode = status;
  outgoing.setHeader("content-type", "application/x-amz-json-1.0").end(JSON.stringify(output));
});

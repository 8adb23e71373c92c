import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import dynalite from "dynalite";
import { AwsClient, type AwsConnection } from "../store/aws-client.ts";
import { DYNAMODB, Table } from "../store/table.ts";
import { type Listening, listen } from "./listen.ts";

const TableName = "dragoman";

/** All set here, so that nothing of the user's own AWS profile is used. */
const connection = (endpoint: string): AwsConnection => ({
  endpoint,
  region: "local",
  keys: { accessKeyId: "local", secretAccessKey: "local" },
});

export const localTable = (endpoint: string) => new Table(TableName, connection(endpoint));

/**
 * Starts dynalite with the gateway's table: in the folder `path`, or else in memory. dynalite checks
 * no signature and answers any web page, so one that holds a user's data is at a URL that cannot be guessed.
 */
export async function startDatabase(path?: string): Promise<Listening> {
  const server = dynalite({ path, createTableMs: 0 });
  const door = path === undefined ? "" : `/${randomUUID()}`;
  const [handle] = server.listeners("request");
  const answering = new Set<ServerResponse>();
  server.removeAllListeners("request").on("request", (request, response) => {
    answering.add(response.once("finish", () => answering.delete(response)));
    if (request.url?.startsWith(door)) handle?.(request, response);
    else response.writeHead(403).end();
  });
  const { url, close } = await listen(server);
  const database = {
    url: url + door,
    async close() {
      // dynalite throws, uncaught, when it is closed in mid-write, and goes on writing for a caller that has gone.
      while (answering.values().some(({ req, writableEnded }) => req.complete && !writableEnded)) await sleep(10);
      await close();
    },
  };
  const client = new AwsClient(DYNAMODB, connection(database.url));
  const { TableNames } = await client.call<{ TableNames: string[] }>("ListTables", {});
  if (!TableNames.includes(TableName)) await createTable(client);
  return database;
}

async function createTable(client: AwsClient): Promise<void> {
  await client.call("CreateTable", {
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: ["pk", "sk"].map((AttributeName) => ({ AttributeName, AttributeType: "S" })),
    KeySchema: [
      { AttributeName: "pk", KeyType: "HASH" },
      { AttributeName: "sk", KeyType: "RANGE" },
    ],
  });
  const describe = () => client.call<{ Table: { TableStatus: string } }>("DescribeTable", { TableName });
  while ((await describe()).Table.TableStatus === "CREATING") await sleep(10);
}

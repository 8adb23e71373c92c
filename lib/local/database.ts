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

/** Starts dynalite with the gateway's table: in the folder `path`, or else in memory. */
export async function startDatabase(path?: string): Promise<Listening> {
  const database = await listen(dynalite({ path, createTableMs: 0 }));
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

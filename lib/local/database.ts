import {
  CreateTableCommand,
  DynamoDBClient,
  ResourceInUseException,
  waitUntilTableExists,
} from "@aws-sdk/client-dynamodb";
import dynalite from "dynalite";
import { Table } from "../store/table.ts";
import { type Listening, listen } from "./listen.ts";

const TableName = "dragoman";

/** All set here, so that nothing of the user's own AWS profile is used. */
const clientConfig = (endpoint: string) =>
  ({
    endpoint,
    region: "local",
    credentials: { accessKeyId: "local", secretAccessKey: "local" },
    defaultsMode: "standard",
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
  }) as const;

export const localTable = (endpoint: string) => new Table(TableName, clientConfig(endpoint));

/** Starts dynalite with the gateway's table: in the folder `path`, or else in memory. */
export async function startDatabase(path?: string): Promise<Listening> {
  const database = await listen(dynalite({ path, createTableMs: 0 }));
  const client = new DynamoDBClient(clientConfig(database.url));
  const create = new CreateTableCommand({
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: ["pk", "sk"].map((AttributeName) => ({ AttributeName, AttributeType: "S" })),
    KeySchema: [
      { AttributeName: "pk", KeyType: "HASH" },
      { AttributeName: "sk", KeyType: "RANGE" },
    ],
  });
  await client.send(create).catch((error) => {
    if (!(error instanceof ResourceInUseException)) throw error;
  });
  await waitUntilTableExists({ client, minDelay: 0.01, maxDelay: 0.1, maxWaitTime: 10 }, { TableName });
  client.destroy();
  return database;
}

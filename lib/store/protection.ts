import { setTimeout as sleep } from "node:timers/promises";
import { type DynamoDBClient, UpdateTableCommand } from "@aws-sdk/client-dynamodb";
import { isNamed } from "./table.ts";

/** A table may refuse while it is being updated, and does for 15 s after each change to its protection. */
const NOT_YET = ["ResourceInUseException", "ThrottlingException", "LimitExceededException"];
const PAUSE_MS = 1000;

/**
 * Turns a table's deletion protection on or off, trying until `signal` aborts. It does not look first:
 * a description of the table can be stale, and DynamoDB accepts the setting that it already has.
 */
export async function setProtection(client: DynamoDBClient, TableName: string, on: boolean, signal: AbortSignal) {
  for (;;) {
    signal.throwIfAborted();
    try {
      await client.send(new UpdateTableCommand({ TableName, DeletionProtectionEnabled: on }));
      return;
    } catch (error) {
      if (!NOT_YET.some((name) => isNamed(error, name))) throw error;
    }
    await sleep(PAUSE_MS, undefined, { signal });
  }
}

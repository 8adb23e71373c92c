import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { migrationHandler } from "../lib/lambda/migration-handler.ts";
import { clientSettings } from "../lib/store/aws.ts";

// Nobody is waiting, and a burst of writes may be throttled, so calls get more time and more tries.
export const handler = migrationHandler(
  () => new DynamoDBClient(clientSettings({ timeoutMs: 10_000, maxAttempts: 8 })),
);

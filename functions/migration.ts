import { tableClient } from "../lib/lambda/aws-table.ts";
import { migrationHandler } from "../lib/lambda/migration-handler.ts";

// Nobody is waiting, and a burst of writes may be throttled, so calls get more time and more tries.
export const handler = migrationHandler(() => tableClient({ timeoutMs: 10_000, maxAttempts: 8 }));

import { setTimeout as sleep } from "node:timers/promises";
import type { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import type { CloudFormationCustomResourceEvent, Context } from "aws-lambda";
import { distrustIndex, migrate } from "../store/migration.ts";
import { NO_GENERATION, readPointer } from "../store/pointer.ts";
import { setProtection } from "../store/protection.ts";
import { isNamed, Table } from "../store/table.ts";

/** The custom resource's properties, which CloudFormation turns into text. */
export interface MigrationProperties {
  readonly TableName: string;
  /** The protection of an adopted table is its owner's business. */
  readonly TableOrigin: "made" | "adopted";
  /** How long admin requests that version 0.1 is still serving get to end. */
  readonly WaitSeconds: string;
}

type Event = CloudFormationCustomResourceEvent<MigrationProperties>;
type Outcome = { readonly Status: "SUCCESS" } | { readonly Status: "FAILED"; readonly Reason: string };

/** Kept back from the function's time, for the answer to CloudFormation. */
const ANSWER_MS = 20_000;
const ANSWER_TRIES = 3;
/** Kept back from the scan, for the steps after it. */
const AFTER_SCAN_MS = 120_000;

/**
 * Protects and migrates the table during a deploy. It always answers, or the stack would wait until its own time-out.
 */
export function migrationHandler(connect: () => DynamoDBClient) {
  return async (event: Event, context: Pick<Context, "getRemainingTimeInMillis">): Promise<void> => {
    const availableMs = Math.max(0, context.getRemainingTimeInMillis() - ANSWER_MS);
    const deadline = Date.now() + availableMs;
    const outcome = Promise.withResolvers<Outcome>();
    const fail = (problem: unknown) =>
      outcome.resolve({ Status: "FAILED", Reason: `The table's migration failed: ${problem}`.slice(0, 1000) });
    const timer = setTimeout(fail, availableMs, "it ran out of time. Deploy again to go on.");
    async function work() {
      const { TableName, TableOrigin, WaitSeconds } = event.ResourceProperties;
      const [client, answered] = [connect(), new AbortController()];
      // Work that is merely frozen would go on during the rollback's Delete, and could undo it.
      outcome.promise.then(() => {
        answered.abort();
        client.destroy();
      });
      const table = new Table(client, TableName);
      async function protect(on: boolean) {
        if (TableOrigin === "made") await setProtection(client, TableName, on, answered.signal);
      }
      if (event.RequestType === "Delete") return leave(table, () => protect(false));
      // This comes first, since the upgrade from 0.1 has just taken the protection out of the template.
      await protect(true);
      await upgrade(table, Number(WaitSeconds) * 1000, deadline);
    }
    work().then(() => outcome.resolve({ Status: "SUCCESS" }), fail);
    await answer(event, await outcome.promise.finally(() => clearTimeout(timer)));
  };
}

async function upgrade(table: Table, waitMs: number, deadline: number): Promise<void> {
  const migratedBefore = (await readPointer(table)).indexedAt !== undefined;
  if (!migratedBefore) await sleep(waitMs);
  await migrate(table, migratedBefore ? 0 : deadline - AFTER_SCAN_MS);
}

/** For a rollback, a deploy of version 0.1, or the stack's end. A failed first deploy deletes its table next. */
async function leave(table: Table, unprotect: () => Promise<void>): Promise<void> {
  try {
    await distrustIndex(table);
    const isUnused = (await readPointer(table)).generation === NO_GENERATION;
    // A role that may not lift the protection could not set it either, which is then why the deploy has failed.
    if (isUnused) await unprotect().catch((error) => ignore(error, "AccessDeniedException"));
  } catch (error) {
    // A table that is gone must not keep the stack from being deleted.
    ignore(error, "ResourceNotFoundException");
  }
}

function ignore(error: unknown, name: string): void {
  if (!isNamed(error, name)) throw error;
}

async function answer({ ResponseURL, StackId, RequestId, LogicalResourceId }: Event, outcome: Outcome): Promise<void> {
  // A new id would make CloudFormation delete the old one, which would undo the migration's last step.
  const body = JSON.stringify({ ...outcome, PhysicalResourceId: "migration", StackId, RequestId, LogicalResourceId });
  for (let tries = 1; tries <= ANSWER_TRIES; tries++) {
    const signal = AbortSignal.timeout(ANSWER_MS / (ANSWER_TRIES + 1));
    // As bytes, since text would get a content type that the signed URL does not allow.
    const response = await fetch(ResponseURL, { method: "PUT", body: Buffer.from(body), signal }).catch(() => {});
    if (response?.ok) return;
  }
  throw new Error("CloudFormation did not take the answer.");
}

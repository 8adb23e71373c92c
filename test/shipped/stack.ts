import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, vi } from "vitest";
import { localTable, startDatabase } from "../../lib/local/database.ts";
import { dayOf, readUsage } from "../../lib/store/usage.ts";
import { deployed, functionOf } from "../infra/template.ts";
import { ADMIN_TOKEN } from "../support/gateway.ts";
import { startAws, TABLE_NAME } from "./aws.ts";
import { ROOT, run, scratchFolder } from "./commands.ts";
import { startInstance } from "./lambda.ts";
import { startEnvironment } from "./web.ts";

/** Synthesises the stack with these options, and stands in for the services that its functions call. */
export async function startStack(options) {
  const assembly = scratchFolder();
  const context = `dragoman=${JSON.stringify(options)}`;
  await run(ROOT, "npx", "cdk", "synth", "--quiet", "--strict", "--no-notices", "-o", assembly, "-c", context);
  const read = (name) => JSON.parse(readFileSync(join(assembly, `Dragoman.${name}.json`), "utf8"));
  const template = read("template");
  const database = await startDatabase();
  const aws = await startAws(template, database);
  const table = localTable(database.url);
  afterAll(() => Promise.all([aws, table, database].map((one) => one.close())));

  function environmentOf(id, variables = {}) {
    const values = Object.entries(variables).map(([name, value]) => [
      name,
      {
        "AWS::DynamoDB::Table": TABLE_NAME,
        "AWS::SNS::Topic": `arn:aws:sns:us-east-1:123456789012:${value.Ref}`,
      }[template.Resources[value.Ref]?.Type] ?? deployed(value),
    ]);
    const role = { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: "made-up", AWS_SESSION_TOKEN: "made-up" };
    const place = { AWS_REGION: "us-east-1", AWS_ENDPOINT_URL: aws.url, AWS_EC2_METADATA_DISABLED: "true" };
    return { ...Object.fromEntries(values), ...role, ...place };
  }

  return {
    assembly,
    template,
    aws,
    table,
    /** An instance of an ordinary function. */
    start(id) {
      const { Metadata, Handler, Timeout, Environment } = functionOf(template, id);
      return startInstance({
        folder: join(assembly, Metadata["aws:asset:path"]),
        handler: Handler,
        timeoutMs: Timeout * 1000,
        environment: environmentOf(id, Environment?.Variables),
      });
    },
    /** An environment of the web function, with the bundle that the deploy copies into its bucket. */
    startWeb() {
      const { BuildConfig, Environment } = functionOf(template, "Web");
      const [copy] = BuildConfig.CodeConfig.S3Object.Key["Fn::GetAtt"];
      const { source } = read("assets").files[template.Resources[copy].Properties.SourceObjectKey.replace(".zip", "")];
      return startEnvironment(join(assembly, source.path), environmentOf("Web", Environment.Variables));
    },
    async requestsRecorded() {
      const rows = await readUsage({ table }, dayOf(0), dayOf(Date.now()));
      return rows.reduce((sum, { requests }) => sum + requests, 0);
    },
  };
}

/** Runs the real CLI against an admin function. */
export const cliOf =
  ({ url }) =>
  async (...args) => {
    const command = [process.execPath, "bin/dragoman.js", ...args, "--url", url, "--json"];
    return JSON.parse(await run(ROOT, "env", `DRAGOMAN_ADMIN_TOKEN=${ADMIN_TOKEN}`, ...command));
  };

/** A request's log line, and the metrics that follow it. A web function may hold both for its next billing round. */
export const telemetryOf = ({ logs }, { headers }) =>
  vi.waitFor(() => {
    const at = logs.findIndex((line) => line.includes(headers.get("x-dragoman-request-id")));
    return { line: JSON.parse(logs[at]), metrics: JSON.parse(logs[at + 1]) };
  }, 10_000);

/** A stream up to its first word, "alpha". */
export function opening(call) {
  const pieces = call.pieces({ text: "alpha beta" });
  const second = pieces.findIndex((piece) => piece.includes("beta"));
  return pieces.slice(0, second).join("");
}

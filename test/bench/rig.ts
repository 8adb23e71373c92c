import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { bundle } from "../../infra/bundle.ts";
import { validate } from "../../lib/config/validate.ts";
import { SURFACES } from "../../lib/http/functions.ts";
import { ENVIRONMENT, WEB_NODE_OPTIONS } from "../../lib/lambda/environment.ts";
import { localTable, TableName } from "../../lib/local/database.ts";
import { saveConfiguration } from "../../lib/store/generations.ts";
import { migrate } from "../../lib/store/migration.ts";
import { openStore } from "../../lib/store/store.ts";
import { startChild } from "./child.ts";
import { options } from "./options.ts";
import { SECRETS } from "./secrets.ts";
import { certificateIn, makeCertificate } from "./tls.ts";

export const MADE_UP_AWS = {
  AWS_REGION: "us-east-1",
  AWS_ACCESS_KEY_ID: "made-up",
  AWS_SECRET_ACCESS_KEY: "made-up",
  AWS_EC2_METADATA_DISABLED: "true",
};

/** What all sections share: a folder with the certificate and the bundles. */
export function makeFolder() {
  const folder = mkdtempDisposableSync(join(tmpdir(), "dragoman-bench-"));
  makeCertificate(folder.path);
  return folder;
}

/** One section's mock provider and tables. With `tls`, a subject reaches both through it. */
export async function startRig(folder, { provider: file = "provider.ts", tls = false } = {}) {
  const running = new AsyncDisposableStack();
  const provider = running.use(await startChild(file, [folder], { serialization: "advanced" }));
  const urlOf = ({ address }) => (tls ? address.secure : address.plain);
  const trust = tls ? { NODE_EXTRA_CA_CERTS: certificateIn(folder) } : {};

  /** A table that holds this configuration, and the `program` of each entry in `functions/`, which uses it. */
  async function deploy(configuration, roundTripMs = 0) {
    const aws = running.use(await startChild("aws.ts", [folder, String(roundTripMs)]));
    const store = openStore(localTable(aws.address.plain), async () => SECRETS.dataKey);
    await migrate(store.table);
    await saveConfiguration(store, validate(configuration));
    const env = {
      ...trust,
      ...MADE_UP_AWS,
      AWS_ENDPOINT_URL: urlOf(aws),
      [ENVIRONMENT.stack]: "Bench",
      [ENVIRONMENT.table]: TableName,
      [ENVIRONMENT.dataKeySecret]: "dataKey",
      [ENVIRONMENT.adminTokenSecret]: "adminToken",
    };
    return { counts: () => aws.ask("counts"), program: (entry) => program(entry, env, folder) };
  }
  return { folder, provider, url: urlOf(provider), trust, deploy, [Symbol.asyncDispose]: () => running.disposeAsync() };
}

const WEB = {
  AWS_LAMBDA_HTTP_ENDPOINT: "127.0.0.1:0",
  NODE_OPTIONS: WEB_NODE_OPTIONS,
  [ENVIRONMENT.surfaces]: SURFACES.join(" "),
  [ENVIRONMENT.timeoutSeconds]: "900",
};

const bundled = new Set();

/** Bundled as the stack bundles it. */
function program(name, env, folder) {
  const outdir = resolve(options.profile ?? folder, name);
  if (!bundled.has(name)) bundle(name, outdir);
  bundled.add(name);
  const entry = join(outdir, "index.mjs");
  const shared = { name, logs: true, execArgv: options.profile ? ["--cpu-prof", `--cpu-prof-dir=${outdir}`] : [] };
  if (name === "web") return { ...shared, file: entry, env: { ...env, ...WEB } };
  return { ...shared, file: "hosts/function-url.cjs", args: [entry], env };
}

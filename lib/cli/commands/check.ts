import type { Command } from "commander";
import type { CheckResult } from "../../surfaces/admin/check.ts";
import type { Status } from "../../surfaces/admin/status.ts";
import type { GatewayOptions } from "../address.ts";
import { connect, type Gateway } from "../client.ts";
import { defineRemote } from "../define.ts";
import { EXIT, Failure } from "../failure.ts";
import { report, table } from "../output.ts";

/** Each call takes one Lambda instance, and a new AWS account may have only ten. */
const PARALLEL_CHECKS = 4;

interface CheckOptions extends GatewayOptions {
  readonly model?: string;
}

export function defineCheck(program: Command): void {
  defineRemote(program, "check [provider[/account]]", {
    summary: "try each deployed URL, and make one small real call with each enabled account",
    details:
      "It uses a chat model that an alias names, or else one that the provider lists. Providers bill these calls. " +
      "Unless a provider is named, it also tries a stack's URLs and shows the account's Lambda concurrency quota.",
    examples: ["check", "check claude/spare", "check openai --model gpt-5-mini"],
  })
    .option("--model <name>", "the provider's own name of the model to call")
    .action(check);
}

async function check(scope: string | undefined, options: CheckOptions): Promise<void> {
  const { model } = options;
  if (model && !scope) throw new Failure("usage", "--model needs a provider, as in `check openai --model gpt-5-mini`.");
  const gateway = await connect(options);
  const ids = await accountsIn(gateway, scope);
  const stack = scope === undefined ? await checkStack(gateway, options) : undefined;
  const results = await checkAccounts(gateway, ids, model);

  const lines = results.length > 0 ? table(["ACCOUNT", "MODEL", "RESULT", ">TIME", ""], results.map(rowOf)) : [];
  if (stack || results.length > 0)
    report(options, { ...stack?.found, results }, () => [...(stack?.lines ?? []), ...lines]);
  if (results.length === 0)
    throw new Failure("refused", `There is no enabled account${scope ? ` in "${scope}"` : ""} to check.`);
  if ([...(stack?.found.urls ?? []), ...results].some(({ outcome }) => outcome !== "ok"))
    process.exitCode = EXIT.unhealthy;
}

async function checkStack({ baseUrls, deployment }: Gateway, { profile }: GatewayOptions) {
  if (!deployment) return undefined;
  const { checkDeployment, deploymentLines } = await import("../deployment-check.ts");
  const found = await checkDeployment(baseUrls, deployment, profile);
  return { found, lines: deploymentLines(found, deployment) };
}

async function checkAccounts(gateway: Gateway, ids: readonly string[], model: string | undefined) {
  const waiting = ids.entries();
  const results: CheckResult[] = [];
  const work = async () => {
    for (const [position, id] of waiting)
      results[position] = await gateway.call("POST", ["accounts", ...id.split("/"), "check"], { query: { model } });
  };
  await Promise.all(Array.from({ length: PARALLEL_CHECKS }, work));
  return results;
}

/** A disabled account is checked only when it is named. */
async function accountsIn(gateway: Gateway, scope: string | undefined): Promise<string[]> {
  const { providers } = await gateway.call<Status>("GET", ["status"]);
  return providers.flatMap(({ name: provider, accounts }) =>
    accounts.flatMap(({ name, state }) => {
      const id = `${provider}/${name}`;
      return id === scope || ((scope ?? provider) === provider && state !== "disabled") ? id : [];
    }),
  );
}

const rowOf = ({ account, model = "", outcome, ms, message = "" }: CheckResult) => [
  account,
  model,
  outcome.replaceAll("_", " "),
  ms === undefined ? "" : `${ms} ms`,
  message,
];

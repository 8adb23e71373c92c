import { type Command, InvalidArgumentError, Option } from "commander";
import { LINK_MINUTES } from "../../http/console.ts";
import { COMPUTES } from "../../http/functions.ts";
import { DEFAULT_FOLDER } from "../../local/data-folder.ts";
import type { LocalRun, ServeOptions } from "../../local/serve.ts";
import { define } from "../define.ts";
import { planLines, print, remark } from "../output.ts";

export function defineServe(program: Command): void {
  define(program, "serve", {
    summary: "run the gateway on this machine",
    details: "Without --config it serves what the data folder holds, or a demo if that has never been configured.",
    examples: ["serve", "serve --config dragoman.yaml --port 9000"],
  })
    .option("--config <file>", "apply this configuration first")
    .option("--port <number>", "the loopback port; 0 picks a free one", port, 8787)
    .option("--data <folder>", "where the table and secrets are kept", DEFAULT_FOLDER)
    .option("--plugin <file>", "run this plug-in around each conversation; repeat it for more", another)
    .addOption(new Option("--compute <kind>", "serve as a stack with this option would").choices(COMPUTES))
    .action(run);
}

const another = (file: string, earlier: readonly string[] = []) => [...earlier, file];

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("It must be from 0 to 65535.");
  return Number(text);
}

async function run(options: ServeOptions): Promise<void> {
  // The listeners stay, because Ctrl-C under npm arrives twice and the second must not cut the shutdown short.
  const stopped = new Promise((resolve) => process.on("SIGINT", resolve).on("SIGTERM", resolve).on("SIGHUP", resolve));
  const { serve } = await import("../../local/serve.ts");
  const log = (message: string, fields: object) =>
    print([JSON.stringify({ timestamp: new Date(), message, ...fields })]);
  const local = await serve(options, log);
  if (local.origin.kind === "file") for (const warning of local.origin.plan.warnings) remark(`warning: ${warning}`);
  const link = `Console: ${local.consoleLink}`;
  const renewal = `  It works once, for ${LINK_MINUTES} minutes. \`dragoman console --data ${options.data}\` makes another.`;
  print([...greeting(local, options), link, renewal, "", `listening on ${local.url}`]);
  await stopped;
  await local.close();
}

function greeting({ url, origin }: LocalRun, { config, data }: ServeOptions): string[] {
  switch (origin.kind) {
    case "stored":
      return [`Serving the configuration stored in ${data}.`];
    case "file":
      return origin.replacedOwn && origin.plan.changes.length > 0
        ? [`Serving ${config}, which has changed the configuration stored in ${data}:`, ...planLines(origin.plan)]
        : [`Serving ${config}.`];
    case "demo":
      return [
        "DEMO: nothing is configured, so a demo provider answers. It is not a model, and only repeats what you say.",
        "For real providers, copy dragoman.example.yaml and start with --config.",
        "",
        ...(origin.key
          ? invitation(url, origin.model, origin.key)
          : ["The demo key has been revoked. Make another with `dragoman key create`."]),
        "",
      ];
  }
}

function invitation(url: string, model: string, key: string): string[] {
  const curl = (more: object) => {
    const body = JSON.stringify({ model, ...more, messages: [{ role: "user", content: "Hello" }] });
    return `  curl -sN ${url}/openai/v1/chat/completions -H 'Authorization: Bearer ${key}' -H 'Content-Type: application/json' -d '${body}'`;
  };
  return [`Key: ${key}`, "", "Try it:", curl({}), "", "Streamed:", curl({ stream: true })];
}

#!/usr/bin/env node
import { program } from "commander";
import { serve } from "../local/serve.ts";

program
  .command("serve")
  .option("--config <file>")
  .option("--port <number>", "", Number, 8787)
  .option("--data <folder>", "", ".dragoman")
  .action(serve);
await program.parseAsync();

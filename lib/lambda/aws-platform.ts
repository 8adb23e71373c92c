import { Logger } from "@aws-lambda-powertools/logger";
import type { Platform } from "../gateway/platform.ts";
import { readSecret } from "../store/secrets.ts";
import { openStore } from "../store/store.ts";
import { Table } from "../store/table.ts";
import { ENVIRONMENT } from "./environment.ts";

export function awsPlatform(): Platform {
  const logger = new Logger({ serviceName: "dragoman" });
  return {
    store: openStore(new Table(setting("table")), () => readSecret(setting("dataKeySecret"))),
    adminToken: () => readSecret(setting("adminTokenSecret")),
    log: (message, fields) => logger.info(message, { ...fields }),
  };
}

function setting(name: keyof typeof ENVIRONMENT): string {
  const value = process.env[ENVIRONMENT[name]];
  if (!value) throw new Error(`${ENVIRONMENT[name]} is not set.`);
  return value;
}

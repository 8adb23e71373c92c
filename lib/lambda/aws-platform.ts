import { plugins } from "dragoman:plugins";
import { SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import type { Platform } from "../gateway/platform.ts";
import { clientSettings } from "../store/aws.ts";
import { readSecret } from "../store/secrets.ts";
import { openStore } from "../store/store.ts";
import { lambdaLog } from "../telemetry/log.ts";
import { requestMetrics } from "../telemetry/metrics.ts";
import { publishRequest } from "./alert-topic.ts";
import { awsTable } from "./aws-table.ts";
import { ENVIRONMENT, setting } from "./environment.ts";
import { exitHolder } from "./exit.ts";

export function awsPlatform(): Platform {
  const secrets = new SecretsManagerClient(clientSettings());
  return {
    store: openStore(awsTable(setting("table")), () => readSecret(secrets, setting("dataKeySecret"))),
    adminToken: () => readSecret(secrets, setting("adminTokenSecret")),
    corsOrigins: process.env[ENVIRONMENT.corsOrigins]?.split(" "),
    log: lambdaLog(),
    publishMetrics: requestMetrics(setting("stack")),
    alertTopic: (message) => publishRequest(setting("alarmTopic"), setting("stack"), message),
    holdExit: exitHolder(),
    plugins,
  };
}

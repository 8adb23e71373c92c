import { Stack } from "aws-cdk-lib";
import type { Construct } from "constructs";
import type { FunctionName } from "../lib/http/functions.ts";
import { ENVIRONMENT } from "../lib/lambda/environment.ts";
import type { Shared } from "./compute.ts";

/** The variables of a function that serves requests. */
export function environmentOf(scope: Construct, name: FunctionName | "web", shared: Shared): Record<string, string> {
  const { settings, state, alarmTopic } = shared;
  const common = {
    [ENVIRONMENT.stack]: Stack.of(scope).stackName,
    [ENVIRONMENT.table]: state.table.tableName,
    [ENVIRONMENT.dataKeySecret]: state.dataKey.secretArn,
  };
  if (name === "admin") return { ...common, [ENVIRONMENT.adminTokenSecret]: state.adminToken.secretArn };
  return {
    ...common,
    [ENVIRONMENT.alarmTopic]: alarmTopic.topicArn,
    ...(settings.corsOrigins.length > 0 && { [ENVIRONMENT.corsOrigins]: settings.corsOrigins.join(" ") }),
    ...(name === "web" && {
      [ENVIRONMENT.surfaces]: settings.surfaces.join(" "),
      [ENVIRONMENT.timeoutSeconds]: String(settings.timeoutSeconds),
    }),
  };
}

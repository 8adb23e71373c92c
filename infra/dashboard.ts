import {
  AlarmStatusWidget,
  Dashboard,
  GraphWidget,
  type IAlarm,
  type IMetric,
  LogQueryWidget,
} from "aws-cdk-lib/aws-cloudwatch";
import type { ILogGroup } from "aws-cdk-lib/aws-logs";
import type { Construct } from "constructs";
import type { MetricName } from "../lib/telemetry/metric-names.ts";
import type { Surfaces } from "./compute.ts";
import { gatewayMetric } from "./metrics.ts";

interface Sources {
  readonly surfaces: Surfaces;
  readonly alarms: IAlarm[];
  readonly logGroup: ILogGroup;
}

/** Breakdowns by key and model come from the log, where they cost no metrics. */
export function addDashboard(scope: Construct, { surfaces, alarms, logGroup }: Sources): void {
  const metric = (name: MetricName, statistic: string, label: string) =>
    gatewayMetric(scope, name, statistic).with({ label });
  const graph = (title: string, ...left: IMetric[]) => new GraphWidget({ title, left, width: 8 });
  const table = (title: string, ...queryLines: string[]) =>
    new LogQueryWidget({ title, logGroupNames: [logGroup.logGroupName], queryLines, width: 12 });

  new Dashboard(scope, "Dashboard", {
    widgets: [
      [new AlarmStatusWidget({ title: "Alarms", alarms, width: 24 })],
      [
        graph("Requests", metric("Failed", "SampleCount", "All"), metric("Failed", "Sum", "Failed")),
        graph("Time to first output", ...["p50", "p95"].map((rank) => metric("FirstOutputTime", rank, rank))),
        graph("Tokens", metric("Tokens", "Sum", "Input and output")),
      ],
      [
        graph(
          "Troubles",
          metric("PoolExhausted", "Sum", "Exhausted"),
          metric("LoginNeeded", "Sum", "Login needed"),
          metric("UsageUnrecorded", "Sum", "Usage unrecorded"),
        ),
        graph("Lambda's refusals", surfaces.errors, surfaces.throttles),
        graph("Instances", ...surfaces.instances),
      ],
      [
        table(
          "Requests by key and model",
          'filter message = "request" and ispresent(resolvedModel)',
          "stats count() as requests by key, resolvedModel",
          "sort requests desc",
        ),
        table(
          "Latest errors",
          'filter message = "request" and ispresent(error) and ispresent(key)',
          "display @timestamp, error, key, resolvedModel, account, traceId",
          "sort @timestamp desc",
          "limit 50",
        ),
      ],
    ],
  });
}

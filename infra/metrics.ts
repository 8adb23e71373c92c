import { Duration, Stack } from "aws-cdk-lib";
import { type IMetric, MathExpression, Metric } from "aws-cdk-lib/aws-cloudwatch";
import type { Construct } from "constructs";
import { METRIC_DIMENSION, METRIC_NAMESPACE, type MetricName } from "../lib/telemetry/metric-names.ts";

export const PERIOD = Duration.minutes(5);

/** One of the metrics that this stack's functions publish. */
export function gatewayMetric(scope: Construct, metricName: MetricName, statistic: string): Metric {
  const dimensionsMap = { [METRIC_DIMENSION]: Stack.of(scope).stackName };
  return new Metric({ namespace: METRIC_NAMESPACE, metricName, dimensionsMap, statistic, period: PERIOD });
}

/** The sum of some metrics, each with its name in the expression. */
export function total(label: string, metrics: readonly (readonly [string, IMetric])[]): MathExpression {
  const expression = `SUM([${metrics.map(([name]) => name).join(", ")}])`;
  return new MathExpression({ expression, usingMetrics: Object.fromEntries(metrics), label, period: PERIOD });
}

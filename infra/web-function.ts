import { Annotations, Duration, Names, RemovalPolicy, Stack } from "aws-cdk-lib";
import { type IMetric, Metric } from "aws-cdk-lib/aws-cloudwatch";
import * as lambda from "aws-cdk-lib/aws-lambda";
import { FilterPattern, type ILogGroup, LogGroup, RetentionDays } from "aws-cdk-lib/aws-logs";
import { BlockPublicAccess, Bucket, BucketEncryption } from "aws-cdk-lib/aws-s3";
import type { Asset } from "aws-cdk-lib/aws-s3-assets";
import { Construct } from "constructs";
import { WEB_NODE_OPTIONS } from "../lib/lambda/environment.ts";
import { METRIC_NAMESPACE } from "../lib/telemetry/metric-names.ts";
import { acknowledge } from "./acknowledge.ts";
import { ROOT } from "./bundle.ts";
import { bundling, functionRole } from "./bundled-function.ts";
import type { Origin, Shared, Surfaces } from "./compute.ts";
import { environmentOf } from "./environment.ts";
import { PERIOD, total } from "./metrics.ts";
import { gatewayRole } from "./permissions.ts";

/** The platform's most. Requests mostly wait for providers, and Lambda sends fewer to an environment that is busy. */
const REQUESTS_PER_ENVIRONMENT = 128;

const ENDPOINT_NAME = "prod";

/** The surfaces as one web function, which serves many requests in each environment. */
export class WebSurfaces extends Construct implements Surfaces {
  readonly handler: lambda.WebFunction;
  readonly origins: readonly Origin[];
  readonly errors: IMetric;
  readonly throttles: IMetric;
  readonly limits = "maxEnvironments, or the account's quotas for web functions";
  readonly instances: readonly IMetric[];

  constructor(scope: Construct, shared: Shared) {
    super(scope, "Web");
    const { settings, logGroup } = shared;
    const role = gatewayRole(this, "web", shared);
    // Lambda writes to this group, and copies each line from it to the stack's.
    const localLogs = new LogGroup(this, "LocalLogs", {
      logGroupName: `${logGroup.logGroupName}.local`,
      retention: RetentionDays.ONE_DAY,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    localLogs.grantWrite(role);

    // A web function's name must be unique across all regions of the account.
    const name = `${Names.uniqueResourceName(this, { maxLength: 40 })}-${Stack.of(this).region}`;
    this.handler = new lambda.WebFunction(this, "Function", {
      webFunctionName: name,
      code: codeOf(new Construct(this, "Code"), shared),
      runtime: lambda.WebFunctionRuntime.NODEJS_24_X,
      entryPoint: "index.mjs",
      role,
      environment: { ...environmentOf(this, "web", shared), NODE_OPTIONS: WEB_NODE_OPTIONS },
      logGroup,
      timeout: Duration.seconds(settings.timeoutSeconds),
      maxConcurrencyPerEnvironment: REQUESTS_PER_ENVIRONMENT,
      defaultEndpointAuth: lambda.WebFunctionAuthType.APPLICATION_MANAGED,
      defaultEndpoint: { endpointName: ENDPOINT_NAME, maxEnvironments: settings.maxEnvironments },
    });
    const { endpoint, resourceRevision, node } = this.handler;
    Annotations.of(endpoint).acknowledgeWarning(
      "@aws-cdk/aws-lambda:webFunctionPublicEndpoint",
      "The code checks keys.",
    );
    // A revision refers to its role, but not to the role's policy.
    resourceRevision.node.addDependency(role);
    // The CDK passes the function's ARN, with which AWS's toolkit says that both the deploy and its rollback fail.
    for (const resource of [resourceRevision, endpoint.resource]) resource.functionName = name;

    // The CDK puts the function that copies the code at the top of the stack.
    const copiers = Stack.of(this).node.children.filter((child) => child.node.id.startsWith("Custom::S3ObjectCopy"));
    for (const copier of copiers) acknowledge(copier, { L1: "The CDK chooses its runtime." });

    const rollout = { bundle: (node.findChild("Code") as Asset).s3ObjectKey, resource: endpoint.resource };
    this.origins = [{ serves: settings.surfaces, host: endpoint.domainName, rollout }];
    this.errors = failedEnvironments(localLogs);
    const quotas = ["AccountActiveVCPUArm64Throttles", "AccountRequestThrottles"];
    const causes = settings.maxEnvironments ? [...quotas, "EndpointActiveEnvironmentThrottles"] : quotas;
    this.throttles = total(
      "Throttles",
      causes.map((cause) => [`web${cause}`, this.#usage(cause, "Sum")]),
    );
    this.instances = [this.#usage("EndpointActiveEnvironments", "Maximum")];
  }

  #usage(metricName: string, statistic: string): Metric {
    const dimensionsMap = {
      FunctionName: this.handler.webFunctionName,
      EndpointName: ENDPOINT_NAME,
      ExecutionRegion: Stack.of(this).region,
    };
    return new Metric({ namespace: "AWS/Lambda/Web/Usage", metricName, dimensionsMap, statistic, period: PERIOD });
  }
}

/**
 * Lambda reads the code from a versioned bucket, into which a function of the CDK's copies it. That function also
 * deletes each copy. The CDK's own bucket and defaults would leave log groups behind when the stack goes.
 */
function codeOf(scope: Construct, { settings, logGroup }: Shared): lambda.WebFunctionCode {
  const bucket = new Bucket(scope, "Bucket", {
    versioned: true,
    encryption: BucketEncryption.S3_MANAGED,
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    removalPolicy: RemovalPolicy.DESTROY,
  });
  acknowledge(bucket, { S1: "It holds only the function's code, and only Lambda reads it." });
  const role = functionRole(scope, logGroup);
  acknowledge(role, { IAM5: "It copies bundles, whose keys change with the code." });
  return lambda.WebFunctionCode.fromAssetToProvidedBucket(bucket, ROOT, {
    ...bundling("web", settings.plugins),
    copyOptions: { role, logGroup },
  });
}

/** Lambda has no metric for an environment that crashes, or does not start or stop in time. It logs a report. */
function failedEnvironments(logs: ILogGroup): Metric {
  const filter = logs.addMetricFilter("Failures", {
    filterPattern: FilterPattern.all(
      FilterPattern.stringValue("$.type", "=", "platform.*"),
      FilterPattern.stringValue("$.record.status", "=", "failure"),
    ),
    // A filter takes its dimensions from the line, which does not name the stack.
    metricNamespace: `${METRIC_NAMESPACE}/${Stack.of(logs).stackName}`,
    metricName: "FailedEnvironments",
  });
  return filter.metric({ statistic: "Sum", period: PERIOD });
}

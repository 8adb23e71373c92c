import { Duration, Fn } from "aws-cdk-lib";
import * as lambda from "aws-cdk-lib/aws-lambda";
import { Construct } from "constructs";
import { FUNCTIONS, type FunctionName } from "../lib/http/functions.ts";
import { bundledFunction } from "./bundled-function.ts";
import type { Origin, Rollout, Shared, Surfaces } from "./compute.ts";
import { environmentOf } from "./environment.ts";
import { total } from "./metrics.ts";
import { gatewayRole } from "./permissions.ts";

/** One function, with a role of its own and a streaming Function URL. */
export class UrlFunction extends Construct implements Origin {
  readonly name: FunctionName;
  readonly serves: readonly FunctionName[];
  readonly handler: lambda.Function;
  readonly host: string;
  readonly rollout: Rollout;

  constructor(scope: Construct, name: FunctionName, shared: Shared) {
    super(scope, FUNCTIONS[name].id);
    const { settings, logGroup } = shared;
    const { handler, rollout } = bundledFunction(this, name, {
      description: `Dragoman: ${FUNCTIONS[name].basePath}`,
      memorySize: settings.memoryMb,
      timeout: Duration.seconds(settings.timeoutSeconds),
      reservedConcurrentExecutions: name === "admin" ? undefined : settings.reservedConcurrency,
      environment: environmentOf(this, name, shared),
      logGroup,
      plugins: settings.plugins,
      role: gatewayRole(this, name, shared),
    });
    // IAM authentication would occupy the Authorization header, where SDKs send their key. The code checks keys.
    const { url } = handler.addFunctionUrl({
      authType: lambda.FunctionUrlAuthType.NONE,
      invokeMode: lambda.InvokeMode.RESPONSE_STREAM,
    });
    this.name = name;
    this.serves = [name];
    this.handler = handler;
    this.host = Fn.parseDomainName(url);
    this.rollout = rollout;
  }
}

/** The surfaces as one function each. */
export function urlSurfaces(scope: Construct, shared: Shared): Surfaces {
  const origins = shared.settings.surfaces.map((name) => new UrlFunction(scope, name, shared));
  const sum = (metricName: string) =>
    total(
      metricName,
      origins.map(({ name, handler }) => [name + metricName, handler.metric(metricName, { statistic: "Sum" })]),
    );
  return {
    origins,
    errors: sum("Errors"),
    throttles: sum("Throttles"),
    limits: "reservedConcurrency, or the account's concurrency quota",
    instances: origins.map(({ name, handler }) =>
      handler.metric("ConcurrentExecutions", { statistic: "Maximum", label: name }),
    ),
  };
}

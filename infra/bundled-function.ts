import { AssetHashType, type AssetOptions, DockerImage } from "aws-cdk-lib";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import * as lambda from "aws-cdk-lib/aws-lambda";
import type { ILogGroup } from "aws-cdk-lib/aws-logs";
import type { Construct } from "constructs";
import { acknowledge } from "./acknowledge.ts";
import { bundle, type EntryName, HANDLER, ROOT } from "./bundle.ts";
import type { Rollout } from "./compute.ts";

type Props = Omit<lambda.FunctionProps, "code" | "handler" | "runtime"> & {
  readonly role: Role;
  readonly plugins?: readonly string[];
};

/** It cannot create a log group, so a late line cannot bring back one that the stack has deleted. */
export function functionRole(scope: Construct, logGroup: ILogGroup, roleName?: string): Role {
  const role = new Role(scope, "Role", { roleName, assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
  logGroup.grantWrite(role);
  return role;
}

/** Adds one of the entries in `functions/` to `scope`, as an ordinary function. */
export function bundledFunction(scope: Construct, name: EntryName, { plugins = [], ...props }: Props) {
  const handler = new lambda.Function(scope, "Function", {
    ...props,
    code: lambda.Code.fromAsset(ROOT, bundling(name, plugins)),
    handler: HANDLER,
    runtime: lambda.Runtime.NODEJS_24_X,
    architecture: lambda.Architecture.ARM_64,
  });
  acknowledge(handler, { L1: "It runs on the Node version that it is tested on." });
  const resource = handler.node.defaultChild as lambda.CfnFunction;
  const rollout: Rollout = { resource, bundle: String((resource.code as lambda.CfnFunction.CodeProperty).s3Key) };
  return { handler, rollout };
}

/** Makes an asset at `ROOT` the bundle of one entry. */
export const bundling = (name: EntryName, plugins: readonly string[]): AssetOptions => ({
  assetHashType: AssetHashType.OUTPUT,
  bundling: {
    local: { tryBundle: (outdir) => Boolean(bundle(name, outdir, plugins)) },
    // Docker never runs, but the CDK demands an image, and it tells one bundle from another by these options.
    image: DockerImage.fromRegistry("unused"),
    command: [name, ...plugins],
  },
});

import { App } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import featureFlags from "aws-cdk-lib/recommended-feature-flags.json" with { type: "json" };
import { stackFromContext } from "../../infra/context.ts";

/** The stack as the CDK would make it from this context, without the bundles. */
export const stackOf = (context) =>
  stackFromContext(new App({ context: { ...featureFlags, "aws:cdk:bundling-stacks": [], ...context } }));

export const templateOf = (options, context = {}) =>
  Template.fromStack(stackOf({ dragoman: options, ...context })).toJSON();

import { CfnRule, Fn, Stack, Token } from "aws-cdk-lib";
import type { Construct } from "constructs";
import type { Compute } from "../lib/http/functions.ts";

const WITHOUT_FUNCTION_URLS = [
  ...["ap-east-2", "ap-south-2", "ap-southeast-4", "ap-southeast-5", "ap-southeast-6", "ap-southeast-7"],
  ...["ca-west-1", "eu-central-2", "eu-south-2", "il-central-1", "me-central-1", "mx-central-1"],
  ...["cn-north-1", "cn-northwest-1", "us-gov-east-1", "us-gov-west-1"],
];

const WITH_WEB_FUNCTIONS = ["us-east-1", "us-east-2", "us-west-2", "eu-west-1", "ap-northeast-1"];

const IF_ADDED = "If AWS has added them since, set the option checkRegion to false.";

/** A region must be among `regions` if they are `allowed`, and otherwise outside them. */
const REQUIREMENTS = {
  url: {
    regions: WITHOUT_FUNCTION_URLS,
    allowed: false,
    problem: (region: string) =>
      `Lambda has no Function URLs in ${region}, and Dragoman needs them. Deploy to another region: a bedrock provider can still name this one.`,
  },
  web: {
    regions: WITH_WEB_FUNCTIONS,
    allowed: true,
    problem: (region: string) =>
      `Lambda has no web functions in ${region}. Leave out the option compute, or deploy to one of ${WITH_WEB_FUNCTIONS.join(", ")}.`,
  },
} satisfies Record<Compute, unknown>;

/** Stops before anything is created in a region that lacks what the stack needs. */
export function checkRegion(scope: Construct, compute: Compute): void {
  const stack = Stack.of(scope);
  const isKnown = !Token.isUnresolved(stack.region);
  // A stack that names no region goes to the one that the CDK's command line passes in this variable.
  const region = isKnown ? stack.region : process.env.CDK_DEFAULT_REGION;
  // The admin function has a Function URL with either compute.
  for (const { regions, allowed, problem } of [REQUIREMENTS.url, REQUIREMENTS[compute]]) {
    if (region && regions.includes(region) !== allowed) throw new Error(`${problem(region)} ${IF_ADDED}`);
  }
  if (isKnown) return;

  // Its template may also be deployed elsewhere, later. Each region with web functions has Function URLs.
  const { regions, allowed, problem } = REQUIREMENTS[compute];
  const isListed = Fn.conditionContains(regions, stack.region);
  const assert = allowed ? isListed : Fn.conditionNot(isListed);
  new CfnRule(scope, "Region", {
    assertions: [{ assert, assertDescription: `${problem("this region")} ${IF_ADDED}` }],
  });
}

import { App, Stack } from "aws-cdk-lib";
import { afterEach, expect, it, vi } from "vitest";
import { Dragoman } from "../../infra/index.ts";
import { stackOf, templateOf } from "./synthesise.ts";

afterEach(() => vi.unstubAllEnvs());

function gatewayIn(region, options) {
  const app = new App({ context: { "aws:cdk:bundling-stacks": [] } });
  return new Dragoman(new Stack(app, "Mine", { env: { region } }), "Llm", { surfaces: ["mcp"], ...options });
}

it.each([
  ["eu-central-2", "url", /no Function URLs in eu-central-2.*checkRegion/],
  ["us-gov-west-1", "web", /no Function URLs in us-gov-west-1/],
  ["eu-central-1", "web", /no web functions in eu-central-1.*eu-west-1.*checkRegion/],
])(
  "stops in %s with the compute %s, whether the stack or the command line names the region",
  (region, compute, message) => {
    expect(() => gatewayIn(region, { compute })).toThrow(message);
    vi.stubEnv("CDK_DEFAULT_REGION", region);
    expect(() => stackOf({ dragoman: { compute } })).toThrow(message);
  },
);

it("goes by the stack's own region first, and lets the operator overrule its lists", () => {
  vi.stubEnv("CDK_DEFAULT_REGION", "eu-central-2");
  expect(gatewayIn("eu-west-1", { compute: "web" }).webFunction).toBeDefined();
  expect(Object.keys(gatewayIn("eu-central-2", { checkRegion: false }).functions)).toEqual(["mcp", "admin"]);
});

it("has CloudFormation check a template that names no region", () => {
  const assertionOf = (options) => {
    const { Rules } = templateOf({ surfaces: ["mcp"], ...options });
    return Object.entries(Rules).find(([id]) => id.startsWith("GatewayRegion"))?.[1].Assertions[0].Assert;
  };
  const among = (region) => ({ "Fn::Contains": [expect.arrayContaining([region]), { Ref: "AWS::Region" }] });
  expect(assertionOf({})).toEqual({ "Fn::Not": [among("il-central-1")] });
  expect(assertionOf({ compute: "web" })).toEqual(among("ap-northeast-1"));
  expect(assertionOf({ checkRegion: false })).toBeUndefined();
});

import { describe, expect, it } from "vitest";
import { stackOf, templateOf } from "./synthesise.ts";
import { allows, deployed, functionOf, outputsOf, resourcesOf, statementsOf } from "./template.ts";

const common = { roleNamePrefix: "llm", entra: true, domain: { readTimeoutSeconds: 180 }, dashboard: true };
const urls = templateOf(common);
const web = templateOf({ ...common, compute: "web" });
const capped = templateOf({ compute: "web", surfaces: ["mcp", "openai"], maxEnvironments: 4, timeoutSeconds: 60 });

const revision = functionOf(web, "Web");
const [endpoint] = resourcesOf(web, "Lambda::WebFunctionEndpoint");
const HOST = `${endpoint.id}.DomainName`;
const NAME = deployed(resourcesOf(web, "Lambda::WebFunction")[0].FunctionName);

describe("switching the compute", () => {
  it("leaves the table, the secrets, the log group, the topic and the admin's URL as they are", () => {
    const kept = (template) => [
      ...["DynamoDB::Table", "SecretsManager::Secret", "SNS::Topic"].flatMap((type) => resourcesOf(template, type)),
      resourcesOf(template, "Logs::LogGroup")[0],
      resourcesOf(template, "Lambda::Url").at(-1),
      resourcesOf(template, "CloudFront::Distribution")[0].id,
      Object.keys(template.Resources).find((id) => template.Resources[id].Type === "Custom::DragomanMigration"),
    ];
    expect(kept(web)).toEqual(kept(urls));
    expect(outputsOf(web).OpenAiBaseUrl).toBe(outputsOf(urls).OpenAiBaseUrl);
  });
});

describe("the web function", () => {
  // A change here gives users a new URL at their next deploy.
  it("keeps its name and its endpoint, whatever the options", () => {
    const identity = (template) => {
      const [{ id, FunctionName, EndpointName }] = resourcesOf(template, "Lambda::WebFunctionEndpoint");
      return [resourcesOf(template, "Lambda::WebFunction")[0].id, id, deployed(FunctionName), EndpointName];
    };
    expect(identity(web)).toMatchInlineSnapshot(`
      [
        "GatewayWebFunction1B679688",
        "GatewayWebFunctionEndpoint9514E77D",
        "DragomanGatewayWebDFBD05BC-us-east-1",
        "prod",
      ]
    `);
    expect(identity(capped)).toEqual(identity(web));
  });

  it("serves every surface at one public endpoint, for as long as a stream may last", () => {
    expect(resourcesOf(web, "Lambda::Url").map(({ id }) => id)).toEqual([expect.stringContaining("Admin")]);
    expect(endpoint).toMatchObject({ AuthType: "ApplicationManaged", EndpointType: "HomeRegion" });
    expect([revision, endpoint].map(({ FunctionName }) => deployed(FunctionName))).toEqual([NAME, NAME]);
    expect(revision.ServiceConfig).toMatchObject({ TimeoutSeconds: 900, MaxConcurrencyPerEnvironment: 128 });
    expect(revision.Environment.Variables).toEqual({
      ...functionOf(urls, "OpenAi").Environment.Variables,
      AWS_LAMBDA_NODEJS_ENTRYPOINT: "index.mjs",
      DRAGOMAN_SURFACES: "openai anthropic gemini mcp",
      DRAGOMAN_TIMEOUT_SECONDS: "900",
      NODE_OPTIONS: "--max-old-space-size=1536 --max-semi-space-size=8",
    });
  });

  it("follows the options", () => {
    expect(functionOf(capped, "Web").ServiceConfig).toMatchObject({
      TimeoutSeconds: 60,
      EnvironmentVariables: { DRAGOMAN_SURFACES: "openai mcp", DRAGOMAN_TIMEOUT_SECONDS: "60" },
    });
    expect(resourcesOf(capped, "Lambda::WebFunctionEndpoint")[0].ScalingConfig).toEqual({ MaxEnvironments: 4 });
    expect(outputsOf(capped)).toEqual({
      OpenAiBaseUrl: `https://${HOST}/openai/v1`,
      McpUrl: `https://${HOST}/mcp/v1`,
      AdminUrl: outputsOf(urls).AdminUrl,
      AdminTokenSecret: outputsOf(urls).AdminTokenSecret,
      WebFunction: NAME,
    });
  });

  it("has the rights of a surface under a name of its own, and may also write to Lambda's companion log group", () => {
    const [logs, local] = resourcesOf(web, "Logs::LogGroup");
    const rights = (template, id) => statementsOf(template, functionOf(template, id));
    const beyondLogs = (statements) => statements.filter(({ Action }) => !String(Action).startsWith("logs:"));
    expect(beyondLogs(rights(web, "Web"))).toEqual(beyondLogs(rights(urls, "OpenAi")));
    expect(deployed(local.LogGroupName)).toBe(`${logs.id}.local`);
    for (const { id } of [logs, local])
      expect(allows(rights(web, "Web"), { action: "logs:PutLogEvents", resource: `${id}.Arn` })).toBe(true);
    expect(resourcesOf(web, "IAM::Role").flatMap(({ RoleName }) => RoleName ?? [])).toEqual(["llm-web", "llm-admin"]);
    expect(revision.DependsOn).toContainEqual(expect.stringContaining("GatewayWebRoleDefaultPolicy"));
  });

  it("leaves nothing behind, not even a log group that a helper function has made", () => {
    const kept = Object.values(web.Resources).filter(({ DeletionPolicy = "Delete" }) => DeletionPolicy !== "Delete");
    expect(kept.map(({ Type }) => Type)).toEqual(["AWS::DynamoDB::Table", "AWS::SecretsManager::Secret"]);
    expect(JSON.stringify(web)).not.toMatch(/CreateLogGroup|ManagedPolicyArns/);
  });

  it("has its new code before the table is migrated", () => {
    const ofType = (type) => Object.values(web.Resources).find(({ Type }) => Type === type);
    const { DependsOn, Properties } = ofType("Custom::DragomanMigration");
    expect(DependsOn).toEqual(expect.arrayContaining([endpoint.id, functionOf(web, "Admin").id]));
    expect(Properties.Bundles).toContain(ofType("Custom::S3ObjectCopy").Properties.SourceObjectKey);
  });

  it("gets all of the domain but the admin's paths", () => {
    const { DistributionConfig: config } = resourcesOf(web, "CloudFront::Distribution")[0];
    expect(config.Origins.map(({ DomainName }) => deployed(DomainName))).toEqual([
      HOST,
      expect.stringMatching(/Admin/),
    ]);
    expect(config.DefaultCacheBehavior.TargetOriginId).toBe(config.Origins[0].Id);
    expect(config.CacheBehaviors.map(({ PathPattern }) => PathPattern)).toEqual(["/internal/*"]);
    expect(outputsOf(web).GeminiDirectUrl).toBe(`https://${HOST}/gemini`);
  });
});

describe("its alarms", () => {
  const alarmOf = (template, name) => resourcesOf(template, "CloudWatch::Alarm").find(({ id }) => id.includes(name));

  it("are those of the other compute", () => {
    const idsOf = (template) => resourcesOf(template, "CloudWatch::Alarm").map(({ id }) => id);
    expect(idsOf(web)).toEqual(idsOf(urls));
  });

  it("count the failures that Lambda logs", () => {
    const [{ FilterPattern, MetricTransformations }] = resourcesOf(web, "Logs::MetricFilter");
    const [{ MetricNamespace, MetricName }] = MetricTransformations;
    expect(FilterPattern).toBe('{ ($.type = "platform.*") && ($.record.status = "failure") }');
    expect(alarmOf(web, "FunctionErrors")).toMatchObject({ Namespace: MetricNamespace, MetricName, Statistic: "Sum" });
  });

  it("read each kind of throttling that can happen, by all three dimensions", () => {
    const metricsOf = (template) =>
      alarmOf(template, "Throttles").Metrics.flatMap((one) => one.MetricStat?.Metric ?? []);
    const quotas = ["AccountActiveVCPUArm64Throttles", "AccountRequestThrottles"];
    expect(metricsOf(web).map(({ MetricName }) => MetricName)).toEqual(quotas);
    const { Namespace, MetricName, Dimensions } = metricsOf(capped).at(-1);
    expect([Namespace, MetricName]).toEqual(["AWS/Lambda/Web/Usage", "EndpointActiveEnvironmentThrottles"]);
    expect(Object.fromEntries(Dimensions.map(({ Name, Value }) => [Name, deployed(Value)]))).toEqual({
      FunctionName: NAME,
      EndpointName: endpoint.EndpointName,
      ExecutionRegion: "us-east-1",
    });
  });
});

it.each([urls, web])("tells each origin how long CloudFront waits (%#)", (template) => {
  for (const origin of resourcesOf(template, "CloudFront::Distribution")[0].DistributionConfig.Origins) {
    expect(origin).toMatchObject({
      CustomOriginConfig: { OriginReadTimeout: 180, OriginProtocolPolicy: "https-only" },
      OriginCustomHeaders: [{ HeaderName: "x-dragoman-reply-seconds", HeaderValue: "180" }],
    });
  }
});

it.each([
  [{ compute: "lambda" }, "compute: must be one of url, web"],
  [{ compute: "web", reservedConcurrency: 5 }, /reservedConcurrency: .* maxEnvironments/],
  [{ maxEnvironments: 5 }, 'maxEnvironments: needs compute "web"'],
  [{ compute: "web", maxEnvironments: 1 }, "maxEnvironments: must be a whole number from 2"],
])("refuses %j", (dragoman, message) => {
  expect(() => stackOf({ dragoman })).toThrow(message);
});

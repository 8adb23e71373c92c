import { Tags } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { describe, expect, it } from "vitest";
import { stackOf, templateOf } from "./synthesise.ts";
import { ACCOUNT, allows, deployed, functionOf, outputsOf, resourcesOf, statementsOf } from "./template.ts";

const SURFACES = ["OpenAi", "Anthropic", "Gemini", "Mcp"];
const certificateArn = `arn:aws:acm:us-east-1:${ACCOUNT}:certificate/abc`;
const adopt = {
  tableName: "old-table",
  dataKeySecretArn: `arn:aws:secretsmanager:us-east-1:${ACCOUNT}:secret:old-AbC123`,
};

const plain = templateOf(undefined);
const full = templateOf(
  {
    surfaces: ["gemini", "anthropic", "gemini"],
    memoryMb: 1024,
    timeoutSeconds: 60,
    reservedConcurrency: 5,
    corsOrigins: ["https://a.example.com", "http://localhost:5173"],
    bedrock: ["anthropic.claude-*", "eu.amazon.nova-pro-v1:0"],
    logRetentionDays: 7,
    alarmEmail: "ops@example.com",
    dashboard: true,
    domain: { name: "llm.example.com", certificateArn, hostedZoneId: "Z0123456789ABC" },
  },
  { stackName: "Staging" },
);
const adopting = templateOf({ adopt, bedrock: false, domain: true });

const may = (template, id, call) => allows(statementsOf(template, functionOf(template, id)), call);
const [table] = resourcesOf(plain, "DynamoDB::Table");
const [dataKey, adminToken] = resourcesOf(plain, "SecretsManager::Secret");

describe("a redeploy", () => {
  const LASTING = ["DynamoDB::Table", "SecretsManager::Secret", "Lambda::Function", "Lambda::Url"];
  const idsOf = (template) => LASTING.flatMap((type) => resourcesOf(template, type).map(({ id }) => id));

  // A change here replaces users' data or URLs at their next deploy.
  it("keeps the logical ids of the table, the secrets and the URLs, whatever the options", () => {
    expect(idsOf(plain)).toMatchInlineSnapshot(`
      [
        "GatewayStateTable45D1B861",
        "GatewayStateDataKey2A21152C",
        "GatewayStateAdminTokenB6F9D500",
        "GatewayOpenAiFunction3E740C18",
        "GatewayAnthropicFunction46AEBAD8",
        "GatewayGeminiFunction1121F49B",
        "GatewayMcpFunction41030CD8",
        "GatewayAdminFunctionBD59B71B",
        "GatewayMigrationFunctionAAD39495",
        "GatewayOpenAiFunctionFunctionUrlFC1629D7",
        "GatewayAnthropicFunctionFunctionUrlAD9FE70F",
        "GatewayGeminiFunctionFunctionUrl49D09531",
        "GatewayMcpFunctionFunctionUrl1FE66229",
        "GatewayAdminFunctionFunctionUrlC26F9EDB",
      ]
    `);
    expect(idsOf(plain)).toEqual(expect.arrayContaining(idsOf(full)));
    expect(resourcesOf(full, "CloudFront::Distribution")[0].id).toMatchInlineSnapshot(
      `"GatewayDomainDistribution82480F87"`,
    );
  });

  it("generates no new secret", () => {
    for (const secret of [dataKey, adminToken]) {
      expect(secret.GenerateSecretString).toEqual({ ExcludePunctuation: true, PasswordLength: 48 });
    }
  });
});

describe("state", () => {
  it("is an on-demand table with recovery and expiry", () => {
    expect(table).toMatchObject({
      BillingMode: "PAY_PER_REQUEST",
      AttributeDefinitions: ["pk", "sk"].map((AttributeName) => ({ AttributeName, AttributeType: "S" })),
      TimeToLiveSpecification: { AttributeName: "expires", Enabled: true },
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
    });
  });

  it("outlives the stack, which nothing else does", () => {
    const retained = Object.keys(plain.Resources).filter((id) =>
      plain.Resources[id].DeletionPolicy?.startsWith("Retain"),
    );
    expect(retained).toEqual([table.id, dataKey.id]);
    expect([table.UpdateReplacePolicy, dataKey.UpdateReplacePolicy]).toEqual(["Retain", "Retain"]);
  });

  it("goes with a failed first deploy, so the template leaves its protection to the migration", () => {
    expect([table.DeletionPolicy, dataKey.DeletionPolicy]).toEqual(["RetainExceptOnCreate", "RetainExceptOnCreate"]);
    expect(table.Properties).not.toHaveProperty("DeletionProtectionEnabled");
  });

  it("can be adopted, in place of a new table and key", () => {
    expect(resourcesOf(adopting, "DynamoDB::Table")).toEqual([]);
    expect(resourcesOf(adopting, "SecretsManager::Secret").map(({ id }) => id)).toEqual([adminToken.id]);
    expect(functionOf(adopting, "OpenAi").Environment.Variables).toMatchObject({
      DRAGOMAN_TABLE: adopt.tableName,
      DRAGOMAN_DATA_KEY_SECRET: adopt.dataKeySecretArn,
    });
    const resource = `arn:aws:dynamodb:us-east-1:${ACCOUNT}:table/old-table`;
    expect(may(adopting, "OpenAi", { action: "dynamodb:Query", resource })).toBe(true);
    const read = { action: "secretsmanager:GetSecretValue", resource: adopt.dataKeySecretArn };
    expect(may(adopting, "OpenAi", read)).toBe(true);
  });
});

describe("functions", () => {
  it("stream through URLs that leave keys and CORS to the code", () => {
    const urls = resourcesOf(plain, "Lambda::Url").map(({ AuthType, InvokeMode, Cors }) => [
      AuthType,
      InvokeMode,
      Cors,
    ]);
    expect(urls).toEqual(Array(5).fill(["NONE", "RESPONSE_STREAM", undefined]));
    expect(resourcesOf(plain, "Logs::LogGroup")).toMatchObject([{ RetentionInDays: 30 }]);
  });

  it("reserve nothing and allow no origin by default", () => {
    const openai = functionOf(plain, "OpenAi");
    expect(openai).toMatchObject({ Runtime: "nodejs24.x", Architectures: ["arm64"], Timeout: 900 });
    expect(openai.ReservedConcurrentExecutions).toBeUndefined();
    expect(openai.Environment.Variables.DRAGOMAN_CORS_ORIGINS).toBeUndefined();
  });

  it("follow the options", () => {
    expect(resourcesOf(full, "Lambda::Function")).toHaveLength(4);
    expect(functionOf(full, "Gemini")).toMatchObject({
      MemorySize: 1024,
      Timeout: 60,
      ReservedConcurrentExecutions: 5,
      Environment: { Variables: { DRAGOMAN_CORS_ORIGINS: "https://a.example.com http://localhost:5173" } },
    });
    expect(resourcesOf(full, "Logs::LogGroup")).toMatchObject([{ RetentionInDays: 7 }]);
  });

  it("are found through the outputs", () => {
    expect(outputsOf(plain)).toEqual({
      OpenAiBaseUrl: expect.stringMatching(/^https:\/\/GatewayOpenAi\w+\/openai\/v1$/),
      AnthropicBaseUrl: expect.stringMatching(/^https:\/\/GatewayAnthropic\w+\/anthropic$/),
      GeminiBaseUrl: expect.stringMatching(/^https:\/\/GatewayGemini\w+\/gemini$/),
      McpUrl: expect.stringMatching(/^https:\/\/GatewayMcp\w+\/mcp\/v1$/),
      AdminUrl: expect.stringMatching(/^https:\/\/GatewayAdmin\w+\/internal\/v1$/),
      AdminTokenSecret: adminToken.id,
    });
  });
});

describe.each([...SURFACES, "Admin"])("the role of %s", (id) => {
  const isAdmin = id === "Admin";

  it("has these actions and no others", () => {
    const actions = statementsOf(plain, functionOf(plain, id)).flatMap(({ Action }) => Action);
    expect([...new Set(actions)].sort()).toEqual([
      ...["Subscribe", "ViewSubscriptions"].map((name) => `aws-marketplace:${name}`),
      "bedrock:CountTokens",
      ...["CustomModel", "ImportedModel", "InferenceProfile", "ProvisionedModelThroughput"].map(
        (kind) => `bedrock:Get${kind}`,
      ),
      ...["InvokeModel", "InvokeModelWithResponseStream"].map((name) => `bedrock:${name}`),
      ...["BatchGetItem", "BatchWriteItem", "DeleteItem", "GetItem", "PutItem", "Query", "UpdateItem"].map(
        (name) => `dynamodb:${name}`,
      ),
      "logs:CreateLogStream",
      "logs:PutLogEvents",
      "secretsmanager:GetSecretValue",
      ...(isAdmin ? [] : ["sns:Publish"]),
    ]);
    expect(resourcesOf(plain, "IAM::Role").filter((role) => role.ManagedPolicyArns)).toEqual([]);
  });

  it(`${isAdmin ? "can" : "cannot"} read the admin token, or write keys, accounts, revocations, generations or the pointer`, () => {
    const read = (resource) => may(plain, id, { action: "secretsmanager:GetSecretValue", resource });
    expect([dataKey.id, adminToken.id, "another"].map(read)).toEqual([true, isAdmin, false]);
    for (const action of [
      "dynamodb:PutItem",
      "dynamodb:BatchWriteItem",
      "dynamodb:UpdateItem",
      "dynamodb:DeleteItem",
    ]) {
      const write = (pk) => may(plain, id, { action, resource: `${table.id}.Arn`, partitions: [pk] });
      expect(["live", "key#0a1b", "config#1", "generations"].map(write)).toEqual(Array(4).fill(isAdmin));
      const ofRequests = ["cooldown#p", "usage#daily", "limit#ana", "token#1", "reasoning#1#2", "response#1"];
      expect(ofRequests.map(write)).toEqual(Array(6).fill(true));
    }
  });
});

describe("the migration", () => {
  const resourceOf = ({ Resources }) =>
    Object.values(Resources).find(({ Type }) => Type === "Custom::DragomanMigration");

  it("runs after every function, and again when a bundle or the table changes", () => {
    const functions = resourcesOf(plain, "Lambda::Function");
    const { DependsOn, Properties } = resourceOf(plain);
    expect(DependsOn.toSorted()).toEqual(functions.map(({ id }) => id).sort());
    expect(Properties.Bundles).toEqual(functions.map(({ Code }) => Code.S3Key));
    expect(Properties.TableName).toEqual({ Ref: table.id });
    expect(resourceOf(adopting).Properties.TableName).toBe(adopt.tableName);
  });

  it("runs again when an app changes the table's properties, which could cost it its protection", () => {
    const stack = stackOf({});
    Tags.of(stack.gateway.table).add("team", "llm");
    const tagged = Template.fromStack(stack).toJSON();
    expect(resourceOf(tagged).Properties.TableProperties).toEqual({
      ...resourceOf(plain).Properties.TableProperties,
      tags: [{ key: "team", value: "llm" }],
    });
  });

  it("alone may protect a table, and only one that the stack has made", () => {
    const mayProtect = (template, id, resource) => may(template, id, { action: "dynamodb:UpdateTable", resource });
    const allowed = [...SURFACES, "Admin", "Migration"].filter((id) => mayProtect(plain, id, `${table.id}.Arn`));
    expect(allowed).toEqual(["Migration"]);
    expect(mayProtect(plain, "Migration", "another")).toBe(false);
    expect(JSON.stringify(adopting)).not.toContain("UpdateTable");
    expect([plain, adopting].map((one) => resourceOf(one).Properties.TableOrigin)).toEqual(["made", "adopted"]);
  });

  it("may scan and write the table, and read no secret", () => {
    const resource = `${table.id}.Arn`;
    expect(may(plain, "Migration", { action: "dynamodb:Scan", resource })).toBe(true);
    expect(may(plain, "Migration", { action: "dynamodb:PutItem", resource, partitions: ["key#1"] })).toBe(true);
    expect(may(plain, "Migration", { action: "secretsmanager:GetSecretValue", resource: dataKey.id })).toBe(false);
  });
});

describe("the Bedrock grant", () => {
  it.each([
    [":foundation-model/anthropic.claude-sonnet-4-5", true],
    [`${ACCOUNT}:inference-profile/global.anthropic.claude-sonnet-4-5`, true],
    [`${ACCOUNT}:inference-profile/eu.amazon.nova-pro-v1:0`, true],
    [":foundation-model/amazon.nova-pro-v1:0", true],
    [`${ACCOUNT}:inference-profile/us.amazon.nova-pro-v1:0`, false],
    [":foundation-model/meta.llama4", false],
  ])("covers %s by default, and once narrowed: %s", (tail, narrowed) => {
    const call = { action: "bedrock:InvokeModelWithResponseStream", resource: `arn:aws:bedrock:eu-west-3:${tail}` };
    expect([plain, full, adopting].map((template) => may(template, "Gemini", call))).toEqual([true, narrowed, false]);
  });
});

describe("alarms", () => {
  const alarms = resourcesOf(plain, "CloudWatch::Alarm");
  const [topic] = resourcesOf(plain, "SNS::Topic");

  it("can publish to their topic", () => {
    expect(alarms.map(({ AlarmActions }) => AlarmActions)).toEqual(Array(5).fill([{ Ref: topic.id }]));
    expect(topic.KmsMasterKeyId).toBeUndefined();
    expect(resourcesOf(plain, "SNS::TopicPolicy")[0].PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({
        Effect: "Allow",
        Action: "sns:Publish",
        Principal: { Service: "cloudwatch.amazonaws.com" },
        Condition: { StringEquals: { "aws:SourceAccount": { Ref: "AWS::AccountId" } } },
      }),
    );
    expect(resourcesOf(full, "SNS::Subscription")).toMatchObject([{ Protocol: "email", Endpoint: "ops@example.com" }]);
  });

  it("stay quiet while idle, and leave the idle bill under two dollars", () => {
    expect(new Set(alarms.map(({ TreatMissingData }) => TreatMissingData))).toEqual(new Set(["notBreaching"]));
    const metrics = alarms.flatMap((alarm) => alarm.Metrics?.filter(({ MetricStat }) => MetricStat) ?? alarm);
    expect(metrics.length * 10 + resourcesOf(plain, "SecretsManager::Secret").length * 40).toBe(190);
    const services = new Set(Object.values(plain.Resources).map(({ Type }) => Type.split("::")[1]));
    expect([...services].sort()).toEqual([
      "CloudWatch",
      "DragomanMigration",
      "DynamoDB",
      "IAM",
      "Lambda",
      "Logs",
      "SNS",
      "SecretsManager",
    ]);
    expect([plain, full].map((template) => resourcesOf(template, "CloudWatch::Dashboard").length)).toEqual([0, 1]);
  });
});

describe("one domain", () => {
  const { DistributionConfig: config } = resourcesOf(adopting, "CloudFront::Distribution")[0];

  it("is what the console's settings for clients name, if the name is known before the deploy", () => {
    const originOf = (template) => deployed(functionOf(template, "Admin").Environment.Variables.DRAGOMAN_GEMINI_ORIGIN);
    expect(`${originOf(full)}/gemini`).toBe(outputsOf(full).GeminiBaseUrl);
    expect(originOf(adopting)).toMatch(/^https:\/\/GatewayGemini\w+$/);
  });

  it("sends each prefix to its function", () => {
    const hostOf = ({ TargetOriginId }) => deployed(config.Origins.find(({ Id }) => Id === TargetOriginId).DomainName);
    const routes = [config.DefaultCacheBehavior, ...config.CacheBehaviors].map((one) => [one.PathPattern, hostOf(one)]);
    const patterns = [undefined, "/anthropic*", "/gemini*", "/mcp/v1*", "/internal/*"];
    expect(routes).toEqual([...SURFACES, "Admin"].map((id, at) => [patterns[at], expect.stringContaining(id)]));
  });

  it("forwards Authorization, waits as long as it may, and neither caches nor compresses", () => {
    for (const behaviour of [config.DefaultCacheBehavior, ...config.CacheBehaviors]) {
      expect(behaviour).toMatchObject({
        // AWS's managed CachingDisabled and AllViewerExceptHostHeader.
        CachePolicyId: "4135ea2d-6df8-44a3-9df3-4b5a84be39ad",
        OriginRequestPolicyId: "b689b0a8-53d0-40ab-baf2-68738e2966ac",
        Compress: false,
        ViewerProtocolPolicy: "https-only",
        AllowedMethods: expect.arrayContaining(["POST", "DELETE", "OPTIONS"]),
      });
    }
    expect(config.Origins.map((origin) => origin.CustomOriginConfig.OriginReadTimeout)).toEqual(Array(5).fill(120));
    expect(config.CustomErrorResponses).toContainEqual({ ErrorCode: 503, ErrorCachingMinTTL: 0 });
  });

  it("is in the base URLs, and in DNS or else in an output", () => {
    expect(outputsOf(full).GeminiBaseUrl).toBe("https://llm.example.com/gemini");
    expect(outputsOf(full).GeminiDirectUrl).toBe(outputsOf(plain).GeminiBaseUrl);
    expect(resourcesOf(full, "Route53::RecordSet").map(({ Type }) => Type)).toEqual(["A", "AAAA"]);
    const elsewhere = templateOf({ domain: { name: "llm.example.com", certificateArn } });
    expect(outputsOf(elsewhere).DomainTarget).toMatch(/\.DomainName$/);
  });
});

describe("a second stack", () => {
  it("claims no name that the first has, and has metrics of its own", () => {
    const named = /"(Function|Table|Role|Topic|Alarm|Dashboard|LogGroup)Name":"|"Export"/;
    expect(JSON.stringify(full)).not.toMatch(named);
    expect(resourcesOf(full, "SecretsManager::Secret").filter(({ Name }) => Name)).toEqual([]);
    expect(functionOf(full, "Gemini").Environment.Variables.DRAGOMAN_STACK).toBe("Staging");
    const dimensions = resourcesOf(full, "CloudWatch::Alarm").flatMap(({ Dimensions = [] }) => Dimensions);
    expect(dimensions).toEqual(Array(3).fill({ Name: "service", Value: "Staging" }));
  });
});

describe("options", () => {
  it.each([
    [{ memory: 512 }, "memory: is not an option"],
    [{ memoryMb: "512" }, "memoryMb: must be a whole number"],
    [{ timeoutSeconds: 901 }, "timeoutSeconds: must be a whole number from 10 to 900"],
    [{ reservedConcurrency: 0 }, "reservedConcurrency: must be"],
    [{ surfaces: [] }, "surfaces: must name"],
    [{ surfaces: ["admin"] }, "surfaces.0: must be one of"],
    [{ corsOrigins: ["https://a.example.com/"] }, "corsOrigins.0: must be"],
    [{ bedrock: "false" }, "bedrock: must be true, false or a list"],
    [{ logRetentionDays: 2 }, "logRetentionDays: must be one of 1, 3"],
    [{ domain: { name: "llm.example.com" } }, "domain.certificateArn: is required"],
    [{ domain: { name: "a.io", certificateArn: certificateArn.replace("us-east", "eu-west") } }, "in us-east-1"],
    [{ domain: { certificateArn } }, "domain.name: is required"],
    [{ domain: { readTimeoutSeconds: 5 } }, "domain.readTimeoutSeconds: must be a whole number from 30"],
    [{ adopt: { tableName: "old-table" } }, "adopt.dataKeySecretArn: is required"],
    ['{"dashboard":"no"}', "dashboard: must be true or false"],
  ])("refuses %j", (dragoman, message) => {
    expect(() => stackOf({ dragoman })).toThrow(message);
  });

  it("refuses an option that stands outside its object", () => {
    expect(() => stackOf({ memoryMb: "1024" })).toThrow('"memoryMb" belongs inside');
  });
});

import { CfnOutput, RemovalPolicy } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import type { IFunction, IWebFunction } from "aws-cdk-lib/aws-lambda";
import { type ILogGroup, LogGroup } from "aws-cdk-lib/aws-logs";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import { Construct } from "constructs";
import { FUNCTIONS, type FunctionName } from "../lib/http/functions.ts";
import { ADMIN_TOKEN_OUTPUT, directOutput, WEB_FUNCTION_OUTPUT } from "../lib/http/outputs.ts";
import { originVariable } from "../lib/lambda/aws-console.ts";
import { Alarms } from "./alarms.ts";
import type { Origin } from "./compute.ts";
import { addDashboard } from "./dashboard.ts";
import { Domain } from "./domain.ts";
import { Migration } from "./migration.ts";
import { type DragomanOptions, type Settings, settingsOf } from "./options.ts";
import { checkRegion } from "./regions.ts";
import { State } from "./state.ts";
import { UrlFunction, urlSurfaces } from "./url-function.ts";
import { WebSurfaces } from "./web-function.ts";

/** The whole gateway. A stack holds one, since the CLI finds it by the stack's outputs. */
export class Dragoman extends Construct {
  readonly table: ITable;
  readonly adminToken: ISecret;
  readonly logGroup: ILogGroup;
  readonly alarmTopic: ITopic;
  /** Those with a Function URL. */
  readonly functions: Partial<Record<FunctionName, IFunction>> = {};
  /** With `compute: "web"`, it serves every surface. */
  readonly webFunction?: IWebFunction;
  /** As each protocol's SDK takes it. */
  readonly baseUrls: Partial<Record<FunctionName, string>> = {};

  constructor(scope: Construct, id: string, options: DragomanOptions = {}) {
    super(scope, id);
    const settings = settingsOf(options);
    if (settings.checkRegion) checkRegion(this, settings.compute);
    const state = new State(this, "State", settings);
    const logGroup = new LogGroup(this, "Logs", {
      retention: settings.logRetentionDays,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    const alarms = new Alarms(this, "Alarms", settings.alarmEmail);
    const shared = { settings, state, logGroup, alarmTopic: alarms.topic };
    const web = settings.compute === "web" ? new WebSurfaces(this, shared) : undefined;
    const surfaces = web ?? urlSurfaces(this, shared);
    const admin = new UrlFunction(this, "admin", shared);
    const origins = [...surfaces.origins, admin];
    new Migration(this, "Migration", origins, shared);
    alarms.watch(surfaces);
    if (settings.dashboard) addDashboard(this, { surfaces, alarms: alarms.all, logGroup });

    const domain = this.#addDomain(origins, settings.domain);
    for (const { serves, host } of surfaces.origins) {
      for (const name of serves) {
        this.#publish(name, domain?.host ?? host);
        if (domain) this.#output(directOutput(name), baseUrl(name, host));
        // For the settings that the console shows. A name that CloudFront assigns depends on the admin function.
        admin.handler.addEnvironment(originVariable(name), `https://${domain?.ownName ?? host}`);
      }
    }
    // The CLI goes direct, so it works before DNS does.
    this.#publish("admin", admin.host);
    this.#output(ADMIN_TOKEN_OUTPUT, state.adminToken.secretArn);
    if (web) this.#output(WEB_FUNCTION_OUTPUT, web.handler.webFunctionName);

    for (const origin of origins) if (origin instanceof UrlFunction) this.functions[origin.name] = origin.handler;
    this.webFunction = web?.handler;
    this.table = state.table;
    this.adminToken = state.adminToken;
    this.logGroup = logGroup;
    this.alarmTopic = alarms.topic;
  }

  #addDomain(origins: readonly Origin[], settings: Settings["domain"]): Domain | undefined {
    if (!settings) return undefined;
    const domain = new Domain(this, "Domain", origins, settings);
    if (settings.name && !settings.hostedZoneId) this.#output("DomainTarget", domain.distribution.domainName);
    return domain;
  }

  #publish(name: FunctionName, host: string): void {
    this.baseUrls[name] = baseUrl(name, host);
    this.#output(FUNCTIONS[name].output, baseUrl(name, host));
  }

  #output(key: string, value: string): void {
    new CfnOutput(this, key, { key, value });
  }
}

const baseUrl = (name: FunctionName, host: string) => `https://${host}${FUNCTIONS[name].basePath}`;

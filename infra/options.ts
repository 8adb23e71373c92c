import { Token } from "aws-cdk-lib";
import { RetentionDays } from "aws-cdk-lib/aws-logs";
import * as v from "valibot";
import { COMPUTES, type Compute, SURFACES, type SurfaceName } from "../lib/http/functions.ts";

/** Plain JSON, so that `cdk.json` can hold it. */
export interface DragomanOptions {
  /** The surfaces to deploy, by default all. The admin function is always there. */
  readonly surfaces?: readonly SurfaceName[];
  /** `url`, the default, gives each surface a function and a Function URL. `web` puts all in one web function. */
  readonly compute?: Compute;
  /** Of each function that has a Function URL. The default is 512. A web function always has 2 GB. */
  readonly memoryMb?: number;
  /** The longest that a request may take. The default is Lambda's limit, 900. */
  readonly timeoutSeconds?: number;
  /** With `url`: instances reserved for each surface, which is also its cap. By default there is neither. */
  readonly reservedConcurrency?: number;
  /** With `web`: the most environments, each of which serves up to 128 requests at once. By default there is no cap. */
  readonly maxEnvironments?: number;
  /** The origins whose pages may call the surfaces, or `*`. None by default. */
  readonly corsOrigins?: readonly string[];
  /** The Bedrock models that the functions' roles may invoke: all (the default), none, or ids, patterns and ARNs. */
  readonly bedrock?: boolean | readonly string[];
  /** The roles that the functions may assume, for a `bedrock` account's `roleArn`. None by default. */
  readonly assumeRoles?: readonly string[];
  /** Lets the functions prove their identity to Microsoft Entra, for an `azure` account with no secret. */
  readonly entra?: boolean;
  /** Names each function's role `PREFIX-openai` and so on, so that grants at Google and Microsoft outlast the stack. */
  readonly roleNamePrefix?: string;
  /** The files of plug-ins, the outermost first. A relative path starts at the folder in which the CDK runs. */
  readonly plugins?: readonly string[];
  /** The default is 30. */
  readonly logRetentionDays?: number;
  /** An address to subscribe to the alarms' topic. */
  readonly alarmEmail?: string;
  /** Adds a CloudWatch dashboard. */
  readonly dashboard?: boolean;
  /** One domain for all surfaces, through CloudFront. `true` takes the name that CloudFront assigns. */
  readonly domain?: boolean | CustomDomain;
  /** `false` deploys to a region that had no Function URLs, or no web functions, when this version was released. */
  readonly checkRegion?: boolean;
  /** The state that an earlier stack left behind, in place of a new table and data key. */
  readonly adopt?: RetainedState;
}

export interface CustomDomain {
  /** By default CloudFront assigns one. */
  readonly name?: string;
  /** For `name`. CloudFront takes certificates from us-east-1 only. */
  readonly certificateArn?: string;
  /** The Route 53 zone in which to point the name at the gateway. */
  readonly hostedZoneId?: string;
  /** How long CloudFront waits for a byte. The default, 120, is the most that it allows without a quota increase. */
  readonly readTimeoutSeconds?: number;
}

/** Neither is of use without the other. */
export interface RetainedState {
  readonly tableName: string;
  readonly dataKeySecretArn: string;
}

const whole = (min: number, max: number) => {
  const message = `must be a whole number from ${min} to ${max}`;
  return v.pipe(v.number(message), v.integer(message), v.minValue(min, message), v.maxValue(max, message));
};

const flag = (fallback: boolean) => v.optional(v.boolean("must be true or false"), fallback);

/** A value from another construct is not known until deployment, and passes. */
const text = (pattern: RegExp, message: string) =>
  v.pipe(
    v.string(message),
    v.check((value) => Token.isUnresolved(value) || pattern.test(value), message),
  );

const fields = <Entries extends v.ObjectEntries>(entries: Entries) =>
  v.strictObject(entries, ({ expected }) => {
    if (expected === "never") return `is not an option (there are ${Object.keys(entries).join(", ")})`;
    return expected === "Object" ? "must be an object" : "is required";
  });

/** Unlike a union, this keeps the path and message of a mistake in the long form. */
const switchOr = <Schema extends v.GenericSchema>(schema: Schema) =>
  v.lazy((input) => (typeof input === "boolean" ? v.boolean() : schema));

const RETENTIONS = Object.values(RetentionDays).filter(
  (days): days is RetentionDays => typeof days === "number" && days !== RetentionDays.INFINITE,
);

const ORIGIN = /^(\*|[a-z][a-z\d+.-]*:\/\/([a-z\d_.-]+|\[[\da-f:]+\])(:\d+)?)$/;

const domain = v.pipe(
  fields({
    name: v.optional(text(/^[a-z\d-]+(\.[a-z\d-]+)+$/, "must be a host name in lower case, such as llm.example.com")),
    certificateArn: v.optional(
      text(/^arn:aws:acm:us-east-1:\d{12}:certificate\//, "must be a certificate's ARN in us-east-1"),
    ),
    hostedZoneId: v.optional(text(/^Z[A-Z\d]+$/, "must be a hosted zone's id")),
    // A stream may be silent for 20 s before it opens.
    readTimeoutSeconds: v.optional(whole(30, 600), 120),
  }),
  v.forward(
    v.check(({ name, certificateArn }) => !name || Boolean(certificateArn), "is required with a name"),
    ["certificateArn"],
  ),
  v.forward(
    v.check(
      ({ name, certificateArn, hostedZoneId }) => Boolean(name) || !(certificateArn || hostedZoneId),
      "is required with a certificate or a zone",
    ),
    ["name"],
  ),
);

export type DomainSettings = v.InferOutput<typeof domain>;

const options = fields({
  surfaces: v.optional(
    v.pipe(
      v.array(v.picklist(SURFACES, `must be one of ${SURFACES.join(", ")}`), "must be a list"),
      v.nonEmpty("must name at least one surface"),
      v.transform((names) => SURFACES.filter((name) => names.includes(name))),
    ),
    SURFACES,
  ),
  compute: v.optional(v.picklist(COMPUTES, `must be one of ${COMPUTES.join(", ")}`), "url"),
  memoryMb: v.optional(whole(128, 10_240), 512),
  timeoutSeconds: v.optional(whole(10, 900), 900),
  // Zero would turn the URLs off.
  reservedConcurrency: v.optional(whole(1, 100_000)),
  maxEnvironments: v.optional(whole(2, 10_000)),
  corsOrigins: v.optional(
    v.array(text(ORIGIN, "must be * or an origin such as https://app.example.com, with no path"), "must be a list"),
    [],
  ),
  bedrock: v.optional(
    switchOr(v.array(text(/^[\w.:/*-]+$/, "must be a model id, a pattern or an ARN"), "must be true, false or a list")),
    true,
  ),
  assumeRoles: v.optional(
    v.array(text(/^arn:aws[a-z-]*:iam::[\d*]+:role\/\S+$/, "must be a role's ARN, or a pattern"), "must be a list"),
    [],
  ),
  entra: flag(false),
  roleNamePrefix: v.optional(text(/^[\w+=,.@-]{1,50}$/, "must be up to 50 letters, digits and _ + = , . @ -")),
  plugins: v.optional(v.array(v.string("must be a file's path"), "must be a list"), []),
  logRetentionDays: v.optional(v.picklist(RETENTIONS, `must be one of ${RETENTIONS.join(", ")}`), 30),
  alarmEmail: v.optional(text(/^[^@\s]+@[^@\s]+$/, "must be an e-mail address")),
  dashboard: flag(false),
  domain: v.optional(
    v.pipe(
      switchOr(domain),
      v.transform((given) => (given === true ? v.parse(domain, {}) : given)),
    ),
    false,
  ),
  checkRegion: flag(true),
  adopt: v.optional(
    fields({
      tableName: text(/^[\w.-]{3,255}$/, "must be a table's name, not its ARN"),
      dataKeySecretArn: text(/^arn:[\w-]+:secretsmanager:.+:secret:.+-\w{6}$/, "must be a secret's complete ARN"),
    }),
  ),
});

export type Settings = v.InferOutput<typeof options>;

/** Refuses an option that would have no effect beside the others. */
const onlyIf = (name: keyof Settings, applies: (given: Settings) => boolean, message: string) =>
  v.forward<Settings, v.CheckIssue<Settings>, [keyof Settings]>(
    v.check((given) => !given[name] || applies(given), message),
    [name],
  );

const schema = v.pipe(
  options,
  onlyIf(
    "reservedConcurrency",
    ({ compute }) => compute === "url",
    "a web function reserves nothing; cap it with maxEnvironments",
  ),
  onlyIf(
    "maxEnvironments",
    ({ compute }) => compute === "web",
    'needs compute "web"; cap Function URLs with reservedConcurrency',
  ),
);

/** Checks the options, which may come from JSON, and fills in the defaults. */
export function settingsOf(given: DragomanOptions): Settings {
  const result = v.safeParse(schema, given, { abortPipeEarly: true });
  if (result.success) return result.output;
  const problems = result.issues.map((issue) => `  ${v.getDotPath(issue) ?? "options"}: ${issue.message}`);
  throw new Error(["Dragoman's options are not valid:", ...problems].join("\n"));
}

export const OPTION_NAMES: readonly string[] = Object.keys(options.entries);

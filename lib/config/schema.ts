import * as v from "valibot";
import { EFFORTS } from "../canonical/request.ts";
import { isObject, type JsonObject } from "../json/value.ts";
import type { ModelTraits } from "../models/traits.ts";

// Each setting is declared and documented here, and settings.ts derives its type.
// Every rule has a message of its own, since valibot's would quote the value.

const MIN_KEY_LENGTH = 24;
/** Other gateways have handed out shorter secrets, which `key create` can take over. */
const MIN_IMPORTED_KEY_LENGTH = 16;

const text = (holds: (text: string) => boolean, message: string) => v.pipe(v.string(), v.check(holds, message));
const matching = (pattern: RegExp, message: string) => text((value) => pattern.test(value), message);

/** An environment variable's value is always text, so plain digits in text count as a number. */
const number = (holds: (value: number) => boolean, message: string) =>
  v.pipe(
    v.unknown(),
    v.transform((value) => (typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : value)),
    v.number(message),
    v.check((value) => Number.isFinite(value) && holds(value), message),
  );
const positive = number((value) => value > 0, "must be a number above 0");
const count = number((value) => Number.isSafeInteger(value) && value > 0, "must be a whole number above 0");
const seconds = number((value) => value > 0 && value <= 86_400, "must be a number of seconds, above 0 and up to 86400");
const dollars = number((value) => value >= 0, "must be a plain number of US dollars, such as 12.5");
const flag = v.boolean("must be true or false");

const list = <Item extends v.GenericSchema>(item: Item) =>
  v.pipe(
    v.unknown(),
    v.transform((value) => (typeof value === "string" ? [value] : value)),
    v.array(item, "must be a list"),
  );

const NOT_A_MAP = "must be a map of names and values";
export const Mapping = v.custom<JsonObject>(isObject, NOT_A_MAP);
/** Valibot alone would take an empty list for an object. */
const record = <Output>(schema: v.GenericSchema<unknown, Output>) =>
  v.lazy((input) => (isObject(input) ? schema : NotAMap));
const NotAMap = v.never(NOT_A_MAP);

export const UNKNOWN_SETTING = "is not a known setting";
/** A strict object that reports every unknown name. Valibot's own stops at the first. */
const closed = <Entries extends v.ObjectEntries>(entries: Entries) =>
  v.objectWithRest(entries, v.never(UNKNOWN_SETTING)) as v.GenericSchema as v.StrictObjectSchema<Entries, undefined>;
const settings = <Entries extends v.ObjectEntries>(entries: Entries) => record(v.partial(closed(entries)));

export const Name = matching(/^[A-Za-z0-9][\w.@+-]{0,63}$/, "a name has up to 64 letters, digits and . _ @ + -");
export const HeaderName = matching(/^[\w-]+$/, "is not a legal header name");
/** Anything that may end up in a header. */
export const Line = v.pipe(
  text((value) => value !== "", "is empty"),
  v.check((value) => !/[‘’“”]/.test(value), "has curly quotes; use straight ones"),
  v.check((value) => /^[\x20-\x7e]+$/.test(value), "must be one line of ASCII"),
  v.check((value) => value === value.trim(), "has a space at its start or end"),
);
export const QueryValue = text((value) => value === value.trim(), "has a space at its start or end");

/** A model's name, or a pattern of names. The checks catch lists and quotes that YAML has read as plain text. */
export const Model = v.pipe(
  matching(/^.{1,256}$/s, "a model's name has 1 to 256 characters"),
  v.check((value) => !/[‘’“”]/.test(value), "has curly quotes; use straight ones"),
  v.check((value) => !/[\s,\p{C}]/u.test(value), "a model's name has no spaces or commas; write a list as [a, b]"),
);
/** An alias may hold one `*`, and what that matches replaces a `*` in a target. */
export const AliasName = v.pipe(
  Model,
  v.check((value) => value.split("*").length <= 2, "an alias has at most one *"),
);
/** `provider/model`, or another alias. */
export const TargetName = v.pipe(
  Model,
  v.check(
    (value) => /^(?!\/)[^*]*\*?[^*]*(?<!\/)$/.test(value),
    "must be provider/model or an alias, with at most one *",
  ),
);

/** Shares conversations among its targets by weight. The others are each one's first fallbacks. */
export const Split = closed({ split: Mapping });
export const Weight = positive;

/** In fallback order. Each is a target's name or a split. */
const Targets = v.pipe(
  v.unknown(),
  v.transform((value): unknown[] => (Array.isArray(value) ? value : [value])),
  v.nonEmpty("needs at least one target"),
);

/** For a request that has no value of its own. */
export const Defaults = settings({
  temperature: number((value) => value >= 0 && value <= 2, "must be a number from 0 to 2"),
  topP: number((value) => value >= 0 && value <= 1, "must be a number from 0 to 1"),
  maxOutputTokens: count,
  reasoningEffort: v.picklist(["none", ...EFFORTS]),
});

/** The long form. A target or a list stands for `targets` alone. */
export const Alias = closed({
  targets: Targets,
  /** Where a prompt goes that was too long. */
  onOverflow: v.optional(Targets),
  /** Where a request goes that a content filter has refused, before any output. */
  onRefusal: v.optional(Targets),
  defaults: v.optional(Defaults),
  /** They go before the client's. */
  instructions: v.optional(text((value) => value.trim() !== "", "is empty")),
  /** How long a key's identical request gets the stored reply. */
  cacheSeconds: v.optional(seconds),
});

/** The gateway routes, bills and reads the reply by these. */
const OWN_MEMBERS = ["model", "stream", "stream_options"];

const Body = v.pipe(
  Mapping,
  v.check((body) => !OWN_MEMBERS.some((name) => name in body), `must not set any of ${OWN_MEMBERS.join(", ")}`),
);

const BaseUrl = v.pipe(
  matching(/^https?:\/\//i, "must start with http:// or https://"),
  v.check((value) => URL.canParse(value) && !/\s/.test(value), "is not a valid URL"),
  v.check(
    (value) => !/[?#]|^\w+:\/\/[^/]*@/.test(value),
    "must have no query or password; use `query` and `headers` for those",
  ),
  v.transform((value) => value.replace(/(?<!\/)\/+$/, "")),
);

/** `ModelTraits` documents each of these. */
export const Traits = settings({
  reasoningControls: list(v.picklist(["effort", "budget"])),
  efforts: list(v.picklist(EFFORTS)),
  minBudget: count,
  maxBudget: count,
  thinkingBudget: count,
  reasoningOff: v.picklist(["explicit", "omit", "never"]),
  reasonsByDefault: flag,
  signedToolLoops: flag,
  reasoningReplay: flag,
  sampling: v.picklist(["free", "exclusive", "none"]),
  samplingWhileReasoning: flag,
  maxTemperature: positive,
  maxOutputTokens: count,
  needsOutputCap: flag,
  outputCapField: v.picklist(["max_tokens", "max_completion_tokens"]),
  forcedTools: v.picklist(["always", "without-budget", "without-reasoning", "never"]),
  prefill: flag,
  cacheMarks: flag,
  structuredOutput: flag,
  formatWithTools: flag,
  signedCalls: flag,
  resultMedia: flag,
  reasoningWithTools: flag,
  toolChoices: list(v.picklist(["none", "auto", "required", "tool"])),
  systemMessages: flag,
  instructions: flag,
  developerRole: flag,
  shortCallIds: flag,
  richTools: flag,
  userAfterResult: flag,
  checksSchemas: flag,
  streams: flag,
  unreadableMedia: list(v.picklist(["image", "audio", "file"])),
  refusedFields: list(matching(/^[\w-]+(\.[\w-]+)*$/, "must be a field's name, or a path such as messages.name")),
  claude: flag,
  openai: flag,
  webSearch: flag,
} satisfies Record<keyof ModelTraits, unknown>);

/** In US dollars per million tokens, and from `request` on for each one. */
export const Prices = settings({
  input: dollars,
  output: dollars,
  cacheRead: dollars,
  cacheWrite: dollars,
  cacheWrite1h: dollars,
  inputAudio: dollars,
  outputAudio: dollars,
  inputImage: dollars,
  outputImage: dollars,
  request: dollars,
  webSearch: dollars,
  image: dollars,
  second: dollars,
  character: dollars,
  rerank: dollars,
});

/** `Date` alone would take 30 February for a day in March. */
const exists = (moment: string) =>
  !Number.isNaN(Date.parse(moment)) && new Date(moment.slice(0, 10)).toISOString().startsWith(moment.slice(0, 10));

export const Day = v.pipe(
  matching(/^\d{4}-\d\d-\d\d$/, "must be a date such as 2027-06-30"),
  v.check(exists, "is a date that does not exist"),
);

export const Moment = v.pipe(
  matching(
    /^\d{4}-\d\d-\d\d(T[\d:.]+(Z|[+-]\d\d:\d\d))?$/,
    "must be a date such as 2027-06-30, or a time with its zone such as 2027-06-30T18:00Z",
  ),
  v.check(exists, "is a date or time that does not exist"),
);

/** In seconds. */
export const Timeouts = settings({ connect: seconds, firstOutput: seconds, idle: seconds });

/** The settings that every provider has. Each runtime adds fields of its own. */
export const Provider = v.partial(
  v.object({
    /** A preset, which gives the runtime, the address, the catalogue of models and the vendor's quirks. */
    vendor: v.string(),
    runtime: v.string(),
    protocol: v.string(),
    baseUrl: BaseUrl,
    authHeader: HeaderName,
    headers: Mapping,
    query: Mapping,
    /** Merged into each request, over the client's own members. */
    body: Body,
    convert: v.picklist(["auto", "always"]),
    unofficial: flag,
    timeouts: Timeouts,
    /** Which model a deployment's name or an ARN stands for. */
    models: Mapping,
    /** Overrides of what is known of a model, by model pattern. */
    traits: Mapping,
    /** Overrides of the published prices, by model pattern. */
    prices: Mapping,
    accounts: v.nullable(Mapping),
  }),
);

/** The settings that every account has. Each runtime adds the fields of its credential. */
export const Account = v.partial(
  v.object({
    /** Lower goes first. */
    priority: number(() => true, "must be a number"),
    /** Its share of the conversations, among accounts of the same priority. */
    weight: positive,
    /** Its quota at the provider, for all models together. New conversations go elsewhere when little is left. */
    requestsPerMinute: count,
    tokensPerMinute: count,
  }),
);

export const KeyLimits = settings({
  /** The moment, in ISO 8601 and UTC, from which the key is refused. */
  expires: Moment,
  requestsPerMinute: count,
  /** Input and output together, cached or not. */
  tokensPerMinute: count,
  /** In US dollars per day, in UTC. */
  dailyBudget: dollars,
  /** In US dollars per calendar month, in UTC. */
  monthlyBudget: dollars,
});

/** What keys and teams both have. A request must pass its key's and its team's. */
const GRANTS = {
  /** Patterns of the model names that may be asked for. Unset allows all. */
  models: v.optional(list(Model)),
  limits: v.optional(KeyLimits),
};

export const Team = record(closed(GRANTS));

const KEY_SETTINGS = {
  team: v.optional(Name),
  models: GRANTS.models,
  /** Whether the key may reach a provider's own storage and unknown endpoints. */
  passthrough: v.optional(flag),
  limits: GRANTS.limits,
};

const keyWithSecretOf = (length: number) =>
  record(
    closed({
      secret: v.pipe(
        Line,
        v.check((secret) => secret.length >= length, `must have at least ${length} characters`),
      ),
      ...KEY_SETTINGS,
    }),
  );

export const Key = keyWithSecretOf(MIN_KEY_LENGTH);
export const ImportedKey = keyWithSecretOf(MIN_IMPORTED_KEY_LENGTH);
export const KeyWithoutSecret = record(closed(KEY_SETTINGS));

export const Routing = settings({
  /** The upstream calls that one request may make. */
  maxAttempts: count,
  /** The longest cooldown of any account, in seconds. */
  maxCooldown: positive,
});

const days = number(
  (value) => Number.isInteger(value) && value >= 0 && value <= 3650,
  "must be a whole number of days, up to 3650",
);

const WebAddress = v.pipe(
  Line,
  v.check((value) => /^https?:\/\//i.test(value) && URL.canParse(value), "must be a URL that starts with https://"),
);

/** What runs a web search for a model that has none. */
const Search = v.pipe(
  settings({
    engine: v.picklist(["brave", "tavily", "exa", "searxng"]),
    apiKey: Line,
    baseUrl: BaseUrl,
    /** In US dollars for one search, in place of the engine's list price. */
    price: dollars,
    /** An alias or a `provider/model` with a hosted search, in place of an engine. */
    model: Model,
  }),
  v.check(({ engine, model }) => Boolean(engine || model), "needs an `engine` or a `model`"),
  v.check(({ model, ...others }) => !model || Object.keys(others).length === 0, "takes nothing beside a `model`"),
  v.check(({ engine, apiKey }) => !engine || engine === "searxng" || Boolean(apiKey), "needs the engine's `apiKey`"),
  v.check(({ engine, baseUrl }) => engine !== "searxng" || Boolean(baseUrl), "needs the `baseUrl` of your SearXNG"),
);

/** The sections that set up one feature each. */
export const FEATURES = {
  search: Search,
  storage: settings({
    /** How long a stored response or conversation is kept. 0 stores none. */
    conversationDays: days,
    /** How long the record of each request is kept. 0 keeps none. */
    historyDays: days,
    /** What a record also keeps, encrypted: the messages of errors, or those and the bodies too. */
    historyContent: v.picklist(["none", "errors", "all"]),
  }),
  tracing: record(
    closed({
      /** The collector's address for OTLP over HTTP. */
      otlp: BaseUrl,
      headers: v.optional(record(v.record(HeaderName, Line))),
    }),
  ),
  alerts: settings({
    /** Is sent each budget alert, as Slack's incoming webhooks take it. */
    webhook: WebAddress,
  }),
};

/** Its sections are checked one by one, so that a fault in one hides none in another. */
export const File = settings(
  Object.fromEntries(
    ["providers", "models", "teams", "keys", "routing", ...Object.keys(FEATURES)].map((name) => [name, v.unknown()]),
  ),
);

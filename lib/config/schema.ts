import * as v from "valibot";
import { EFFORTS } from "../canonical/request.ts";
import { anyObject } from "../protocols/wire/shape.ts";

export const MIN_KEY_LENGTH = 24;

const matching = (pattern: RegExp, message: string) =>
  v.pipe(
    v.string(),
    v.check((text) => pattern.test(text), message),
  );
const positive = v.pipe(v.number(), v.finite(), v.gtValue(0));
const count = v.pipe(v.number(), v.integer(), v.minValue(1));
const seconds = v.pipe(positive, v.maxValue(86_400));

export const Name = matching(/^[A-Za-z0-9][\w.@+-]{0,63}$/, "a name has up to 64 letters, digits and . _ @ + -");
export const HeaderName = matching(/^[\w-]+$/, "is not a legal header name");
/** Anything that may end up in a header. */
export const Line = matching(
  /^[\x21-\x7e]([\x20-\x7e]*[\x21-\x7e])?$/,
  "must be one line of ASCII, with no space around it",
);
export const Target = matching(
  /^[^/*]+\/[^*]*\*?[^*]*(?<!\/)$/,
  "must have the form provider/model, with at most one *",
);
export const AliasName = matching(
  /^(?=.{1,256}$)[^*]*\*?[^*]*$/,
  "an alias has up to 256 characters and at most one *",
);

const BaseUrl = v.pipe(
  v.string(),
  v.check((text) => {
    const url = URL.parse(text);
    return url !== null && /^https?:$/.test(url.protocol) && !(url.search || url.hash || url.username || url.password);
  }, "must be an http or https URL with no query or password; use `query` and `headers` for those"),
);

export const Traits = v.partial(
  v.strictObject({
    reasoningControls: v.array(v.picklist(["effort", "budget"])),
    efforts: v.array(v.picklist(EFFORTS)),
    minBudget: count,
    maxBudget: count,
    reasoningOff: v.picklist(["explicit", "omit", "never"]),
    reasonsByDefault: v.boolean(),
    signedToolLoops: v.boolean(),
    reasoningReplay: v.boolean(),
    sampling: v.picklist(["free", "exclusive", "none"]),
    samplingWhileReasoning: v.boolean(),
    maxTemperature: positive,
    maxOutputTokens: count,
    outputCapField: v.picklist(["max_tokens", "max_completion_tokens"]),
    forcedTools: v.picklist(["always", "without-budget", "without-reasoning", "never"]),
    prefill: v.boolean(),
    cacheMarks: v.boolean(),
    structuredOutput: v.boolean(),
  }),
);

const dollars = v.pipe(v.number(), v.finite(), v.minValue(0));

export const Prices = v.partial(
  v.strictObject({
    input: dollars,
    output: dollars,
    cacheRead: dollars,
    cacheWrite: dollars,
    cacheWrite1h: dollars,
    request: dollars,
  }),
);

const Moment = v.pipe(
  v.string(),
  v.check(
    (text) => /^\d{4}-\d\d-\d\d(T[\d:.]+(Z|[+-]\d\d:\d\d))?$/.test(text) && !Number.isNaN(Date.parse(text)),
    "must be a date such as 2027-06-30, or a time with its zone such as 2027-06-30T18:00Z",
  ),
);

export const Limits = v.partial(v.strictObject({ expires: Moment, requestsPerMinute: count, monthlyBudget: dollars }));

/** Loose, because each runtime adds fields of its own. */
export const Provider = v.partial(
  v.looseObject({
    runtime: v.string(),
    protocol: v.string(),
    baseUrl: BaseUrl,
    authHeader: HeaderName,
    headers: anyObject,
    query: anyObject,
    convert: v.picklist(["auto", "always"]),
    unofficial: v.boolean(),
    timeouts: v.partial(v.strictObject({ connect: seconds, firstOutput: seconds, idle: seconds })),
    traits: anyObject,
    prices: anyObject,
    accounts: v.nullable(anyObject),
  }),
);

export const Account = v.partial(v.looseObject({ priority: v.pipe(v.number(), v.finite()), weight: positive }));

export const Key = v.strictObject({
  secret: v.pipe(
    Line,
    v.check((text) => text.length >= MIN_KEY_LENGTH, `must have at least ${MIN_KEY_LENGTH} characters`),
  ),
  models: v.optional(v.array(v.string())),
  passthrough: v.optional(v.boolean()),
  limits: v.optional(Limits),
});

export const File = v.partial(
  v.strictObject({
    providers: v.nullable(anyObject),
    models: v.nullable(anyObject),
    keys: v.nullable(anyObject),
    routing: v.partial(v.strictObject({ maxAttempts: count, maxCooldown: positive })),
  }),
);

import type { Credential, Timeouts } from "../../config/settings.ts";
import { wholeBody } from "../../conversion/relays/relay.ts";
import type { GatewayError } from "../../errors.ts";
import type { JsonObject } from "../../json/value.ts";
import { vendorOf } from "../../models/vendor.ts";
import { embeddedFailure, readFailure } from "../../protocols/shared/failure.ts";
import { providerObject } from "../../protocols/shared/sse.ts";
import type { Candidate } from "../../routing/catalog.ts";
import { redact } from "../../runtimes/auth/redact.ts";
import { withToken } from "../../runtimes/auth/session.ts";
import { NeedsLogin } from "../../runtimes/auth/token-exchange.ts";
import type { Login, ProviderLookup, Runtime, Upstream, UpstreamCall } from "../../runtimes/runtime.ts";
import type { Token } from "../../store/tokens.ts";
import type { AttemptRecord } from "../../telemetry/trace.ts";
import { type HttpResponse, type HttpSpec, readText } from "../../transport/http.ts";
import type { Call } from "../call.ts";
import { unlessAborted, within } from "../interruptions.ts";
import { withProviderBody } from "./provider-body.ts";
import { RememberedLookups } from "./remembered-lookups.ts";

const MAX_ERROR_BYTES = 256 * 1024;
/** The next candidate waits no longer for the body of an error. */
const ERROR_BODY_MS = 2000;

const REQUEST_ID_HEADERS = [
  "request-id",
  "x-request-id",
  "x-amzn-requestid",
  "apim-request-id",
  "mistral-correlation-id",
];

/** The provider's headers that reach the client. Its rate limits describe one account of a pool, so they do not. */
const RETURNED_HEADERS = ["request-id", "x-request-id"];

/** A lookup, such as of an account's models, is never billed. */
type Purpose = "operation" | "lookup";

interface Options {
  readonly runtime: Runtime;
  readonly timeouts: Timeouts;
  readonly signal: AbortSignal;
  readonly record: Pick<AttemptRecord, "upstreamStatus" | "requestId" | "needsLogin">;
  /** Merged into the operation's own calls. */
  readonly body?: JsonObject;
}

/** Calls a provider as one of its accounts, for the length of one attempt. */
export class AccountClient {
  /** With the credential to use now, which grows from the configured one. */
  upstream: Upstream;
  /** Those of the operation's last call that succeeded. */
  replyHeaders: HttpResponse["headers"] = {};
  readonly #call: Call;
  readonly #candidate: Candidate;
  readonly #options: Options;
  /** Each credential that has been replaced, since an error may still quote it. */
  readonly #earlier: Upstream[] = [];
  #discovered: Credential = {};
  #token: Token | undefined;
  #mayRenew = true;
  #isBillable = false;

  constructor(call: Call, candidate: Candidate, options: Options) {
    const { provider, account, model } = candidate;
    this.#call = call;
    this.#candidate = candidate;
    this.#options = options;
    this.upstream = { provider, credential: account.credential, model };
  }

  /** Whether the operation's own call has reached the provider, and has not been refused. */
  get isBillable(): boolean {
    return this.#isBillable;
  }

  /** Gets a token, and the fields that the operator has left out, where the runtime needs them. */
  async signIn(): Promise<void> {
    const { login, discover } = this.#options.runtime;
    if (login) await this.#takeToken(login);
    if (!discover) return;
    this.#discovered = await discover(this.upstream, this.lookup());
    this.#updateCredential();
  }

  /** One exchange under the attempt's time limits, whatever its status. */
  transmit(spec: HttpSpec, purpose: Purpose = "operation"): Promise<HttpResponse> {
    const { signal, timeouts } = this.#options;
    const limits = { signal, connectMs: timeouts.connect * 1000, idleMs: timeouts.idle * 1000 };
    const onConnection = purpose === "operation" ? this.#noteConnection.bind(this) : undefined;
    return this.#call.instance.http.send(spec, { ...limits, onConnection });
  }

  /** Returns a successful response, and throws any other as a classified error. */
  async send(call: UpstreamCall, purpose: Purpose = "operation"): Promise<HttpResponse> {
    const { runtime, record } = this.#options;
    const sent = purpose === "operation" ? withProviderBody(call, this.#options.body) : call;
    const response = await this.transmit(await runtime.request(sent, this.upstream), purpose);
    const { status, headers } = response;
    record.upstreamStatus = status;
    const requestId = REQUEST_ID_HEADERS.map((name) => headers[name]).find(Boolean);
    record.requestId = requestId && /^[\w.:=/+-]{1,128}$/.test(requestId) ? this.redact(requestId) : undefined;
    if (status >= 200 && status < 300) {
      if (purpose === "operation") this.replyHeaders = headers;
      return runtime.unwrap?.(response, call) ?? response;
    }
    this.#isBillable = false;
    // An error's status says enough when its body breaks off or stalls.
    const reading = readText(response, MAX_ERROR_BYTES).catch(() => undefined);
    const body = (await within(ERROR_BODY_MS, reading)) ?? "";
    const error = this.reclassify(readFailure({ status, headers, body }, Date.now()), headers);
    if (!runtime.login || !this.#mayRenew || error.code !== "credentials_refused") throw error;
    this.#mayRenew = false;
    await this.#takeToken(runtime.login);
    return this.send(call, purpose);
  }

  /** Corrects the common reading of a failure, by what only this vendor or runtime says. */
  reclassify(error: GatewayError, headers: HttpResponse["headers"]): GatewayError {
    const said = error.details.upstream ? [...error.details.upstream.codes, error.message] : [];
    const code = vendorOf(this.#candidate.provider)?.errors?.find(([, pattern]) =>
      said.some((text) => pattern.test(text)),
    )?.[0];
    return code ? error.with({ code }) : (this.#options.runtime.reclassify?.(error, headers) ?? error);
  }

  /** `send`, for a reply that is one JSON object. An error inside a 200 is thrown like any other. */
  async json(call: UpstreamCall): Promise<JsonReply> {
    const response = await this.send(call);
    const bytes = await wholeBody(response.body);
    return { response, bytes, body: parseReply(bytes.toString()) };
  }

  /** For a runtime's own questions to its provider. */
  lookup(): ProviderLookup {
    const text = async (call: UpstreamCall) => {
      const bytes = await wholeBody((await this.send(call, "lookup")).body);
      // The log and the bill go by the status of the operation's own call.
      this.#options.record.upstreamStatus = undefined;
      return bytes.toString();
    };
    const lookup: ProviderLookup = {
      text,
      json: async (call) => parseReply(await text(call)),
      remember: (find) => this.#call.instance.state(RememberedLookups).get(this.upstream, find, lookup),
    };
    return lookup;
  }

  /** Those of the response's headers that the client gets: the usual ones, and any `others`. */
  returnedHeaders({ headers }: HttpResponse, others: readonly string[] = []): Record<string, string> {
    const returned: Record<string, string> = {};
    for (const name of [...RETURNED_HEADERS, ...others]) if (headers[name]) returned[name] = this.redact(headers[name]);
    return returned;
  }

  redact(text: string): string {
    return [this.upstream, ...this.#earlier].reduce(redact, text);
  }

  #noteConnection(isOpen: boolean): void {
    this.#isBillable = isOpen;
  }

  /** A second call means that the provider has refused the first token. */
  async #takeToken(login: Login): Promise<void> {
    const session = this.#call.instance.sessions.of(this.#candidate);
    const renew = () => this.#track(session.renew(login, this.#candidate));
    if (this.#token) session.refuse(this.#token);
    this.#token = session.token ?? (await unlessAborted(renew(), this.#options.signal));
    this.#updateCredential();
    if (session.due) renew();
  }

  /** The function stays awake for a refresh even if its client has left, or has its answer already. */
  #track(renewal: Promise<Token>): Promise<Token> {
    const noted = renewal.catch((error) => {
      if (!(error instanceof NeedsLogin)) throw error;
      this.#options.record.needsLogin = true;
    });
    this.#call.tasks.add("renewing a token", noted);
    return renewal;
  }

  #updateCredential(): void {
    const credential = { ...this.#discovered, ...withToken(this.#candidate.account.credential, this.#token) };
    this.#earlier.push(this.upstream);
    this.upstream = { ...this.upstream, credential };
  }
}

export interface JsonReply {
  readonly response: HttpResponse;
  readonly bytes: Buffer;
  readonly body: JsonObject;
}

function parseReply(text: string): JsonObject {
  const body = providerObject(text);
  if (body.error) throw embeddedFailure(body);
  return body;
}

import type { Adjustments } from "../../canonical/adjustments.ts";
import { totalInput, totalOutput, type Usage } from "../../canonical/usage.ts";
import { DEFAULT_TIMEOUTS } from "../../config/settings.ts";
import type { Chunk } from "../../conversion/relays/relay.ts";
import { GatewayError, hungUp, unsupported } from "../../errors.ts";
import { Flow, type Sink } from "../../flow.ts";
import type { ProtocolName } from "../../protocols/registry.ts";
import type { Candidate } from "../../routing/catalog.ts";
import { type Cooldown, cooldownFor, cooldownsOf } from "../../routing/cooldowns.ts";
import { isPassing } from "../../routing/failure-policy.ts";
import { redactError } from "../../runtimes/auth/redact.ts";
import type { Adapters } from "../../runtimes/operations.ts";
import { protocolsOf, type Runtime, type Upstream } from "../../runtimes/runtime.ts";
import type { Measure } from "../../store/quotas.ts";
import { type AttemptRecord, wasCalled } from "../../telemetry/trace.ts";
import { timedOut } from "../../transport/failures.ts";
import type { Call } from "../call.ts";
import type { Answer, Operation, StreamedAnswer } from "../operation.ts";
import { AccountClient } from "./account-client.ts";
import { countUse, readAnnounced } from "./account-use.ts";
import type { Result } from "./result.ts";
import { refuseIfStrict } from "./strict.ts";

/**
 * Tries an operation with one candidate, up to its first real output. It throws `unsupported`, before
 * any call, to have the target skipped. It must leave the operation as it was, since another try may follow.
 */
export type Perform<Op extends Operation> = (operation: Op, attempt: Attempt) => Promise<Result>;

/** One try of one candidate: its time limit, and what its outcome means for the account and the ledger. */
export class Attempt {
  readonly call: Call;
  readonly candidate: Candidate;
  readonly runtime: Runtime;
  readonly client: AccountClient;
  /** This candidate has just refused the history's reasoning state. */
  readonly withoutReasoning: boolean;
  /** There is a fallback for a reply that a content filter stops before any output, so such a reply is a failure. */
  readonly failsIfFiltered: boolean;
  readonly #operation: Operation;
  readonly #startedAt = Date.now();
  readonly #control = new AbortController();
  /** Bound, since V8 would put an arrow function here in the old generation, and the whole request with it. */
  readonly #onAbort = this.#abortWithRequest.bind(this);
  readonly #firstOutputMs: number;
  readonly #record: AttemptRecord;
  /** Whether the call that was declared last is in the ledger. A repair makes another. */
  #charged = false;
  #cooldown: Cooldown | undefined;

  constructor(
    call: Call,
    operation: Operation,
    candidate: Candidate,
    runtime: Runtime,
    { withoutReasoning = false, failsIfFiltered = false } = {},
  ) {
    const { provider, account, model } = candidate;
    const timeouts = { ...DEFAULT_TIMEOUTS, ...provider.timeouts };
    this.call = call;
    this.candidate = candidate;
    this.runtime = runtime;
    this.withoutReasoning = withoutReasoning;
    this.failsIfFiltered = failsIfFiltered;
    this.#operation = operation;
    this.#firstOutputMs = Math.min(timeouts.firstOutput, operation.firstOutputSeconds ?? Infinity) * 1000;
    const startedAt = this.#startedAt;
    this.#record = { provider: provider.name, account: account.name, model, startedAt, outcome: "pending" };
    const { signal } = this.#control;
    const body = operation.free ? undefined : provider.body;
    this.client = new AccountClient(call, candidate, {
      runtime,
      timeouts,
      signal,
      record: this.#record,
      body,
    });
  }

  get upstream(): Upstream {
    return this.client.upstream;
  }

  /** The cooldown that this attempt's failure has started, if any. */
  get cooldown(): Cooldown | undefined {
    return this.#cooldown;
  }

  /** False if the target was skipped without a call. */
  get wasCalled(): boolean {
    return wasCalled(this.#record);
  }

  /** Whether the failure that has ended this attempt is worth a second try. */
  isPassing(error: GatewayError): boolean {
    const { upstreamStatus, ms = 0 } = this.#record;
    return isPassing({ error, upstreamStatus, ms, charged: this.#charged });
  }

  /** The provider has refused the request, which is about to go again with this changed. */
  noteRepair(subject: string): void {
    this.#record.repairs = [...(this.#record.repairs ?? []), subject];
  }

  /** The protocols that reach this candidate, the best for conversion first. */
  protocols(): Promise<readonly ProtocolName[]> {
    return protocolsOf(this.runtime, this.upstream, this.client.lookup());
  }

  /** The runtime's adapter for an operation. A provider without one is skipped, and `work` says what it lacks. */
  adapter<Name extends keyof Adapters>(name: Name, work: string = name): Adapters[Name] {
    const adapters: Partial<Adapters> = this.runtime.operations;
    const adapter = adapters[name];
    if (adapter) return adapter;
    throw unsupported(`The provider "${this.candidate.provider.name}" does not offer ${work}.`);
  }

  /** Says how the request will go up, before it does. */
  declare(mode: "passthrough" | "conversion", adjustments: Adjustments): void {
    this.#charged = false;
    this.#record.mode = mode;
    this.#record.adjustments = adjustments;
    refuseIfStrict(this.call.request, adjustments);
    this.#countUse("requests", 1);
  }

  /** Enters a call that the provider charges for although it has failed. */
  charge(usage: Usage | undefined, thrown: unknown): void {
    if (usage) this.#enterInLedger(usage, GatewayError.from(thrown).code);
  }

  /** Makes a result of a reply that has been paid for, even if nothing can be made of it. */
  charging(usage: Usage | undefined, makeResult: () => Result): Result {
    try {
      return makeResult();
    } catch (thrown) {
      this.charge(usage, thrown);
      throw thrown;
    }
  }

  /** After a failure: a provider that had got the request, and had not refused it, has probably billed the prompt. */
  chargeIfCutShort(estimate: () => Usage): void {
    const { outcome, upstreamStatus } = this.#record;
    if (this.#charged || !this.client.isBillable || outcome === "pending") return;
    const cutShort = this.call.signal.aborted || outcome === "cancelled" || outcome === "timeout";
    const unusable = outcome === "upstream_failed" || outcome === "too_large";
    if (cutShort || (unusable && upstreamStatus === 200)) this.#enterInLedger(estimate(), outcome);
  }

  /** What it throws, and what a stream's events throw, is a `GatewayError` that is safe to show. */
  async run(perform: () => Promise<Result>): Promise<Answer> {
    const { trace, signal } = this.call;
    trace.record({ type: "attempted", attempt: this.#record });
    const limit = this.#firstOutputMs;
    const timer = setTimeout(() => this.#control.abort(timedOut("begin its answer", limit)), limit);
    signal.addEventListener("abort", this.#onAbort);
    try {
      signal.throwIfAborted();
      await this.client.signIn();
      const { answer, usage } = await perform();
      this.#record.firstOutputAt = Date.now();
      if (!this.#operation.ignoresCooldowns) readAnnounced(this.call, this.candidate, this.client.replyHeaders);
      if (answer.type === "stream") return this.#watch(answer, usage);
      this.#succeed(answer, usage());
      return answer;
    } catch (thrown) {
      throw this.#fail(thrown);
    } finally {
      clearTimeout(timer);
    }
  }

  #abortWithRequest(): void {
    this.#control.abort(this.call.signal.reason);
  }

  /** A stream's outcome is known only at its end. */
  #watch(answer: StreamedAnswer, usage: Result["usage"]): StreamedAnswer {
    const events = new Flow<Chunk>((sink) => this.#relay(answer, usage, sink));
    // A step may drop a stream unread.
    this.call.tasks.defer(() => this.#isPending && this.#fail(hungUp(), usage));
    // In passthrough the error event is the provider's own, and may quote the credential.
    const encodeError = (error: GatewayError) => this.client.redact(answer.format.encodeError(error));
    return { ...answer, events, format: { ...answer.format, encodeError } };
  }

  async #relay(answer: StreamedAnswer, usage: Result["usage"], sink: Sink<Chunk>): Promise<boolean> {
    try {
      const isWhole = await Flow.from(answer.events).into(sink);
      if (this.#isPending && isWhole) this.#succeed(answer, usage());
      else if (this.#isPending) this.#fail(hungUp(), usage);
      return isWhole;
    } catch (thrown) {
      throw this.#isPending ? this.#fail(thrown, usage) : hungUp();
    }
  }

  get #isPending(): boolean {
    return this.#record.outcome === "pending";
  }

  #succeed({ status = 200 }: Answer, usage: Usage | undefined): void {
    const { board, tasks } = this.call;
    this.#close("ok");
    // A request that is passed on unread can have the provider's refusal for its answer.
    if (status < 300) this.#enterInLedger(usage, "ok");
    if (this.#operation.ignoresCooldowns) return;
    for (const cooldown of cooldownsOf(this.candidate, board.cooldowns)) {
      tasks.add("clearing a cooldown", board.clear(cooldown, this.#startedAt));
    }
  }

  /** Ends the upstream call, and starts the account's cooldown at once. A stream that had begun has `usage`. */
  #fail(thrown: unknown, usage?: Result["usage"]): GatewayError {
    const { signal } = this.call;
    const raw = GatewayError.from(signal.aborted ? signal.reason : thrown);
    // An error inside a 200 has not been through `send`, which reclassifies the others.
    const error = redactError(
      this.client.reclassify(raw, {}),
      (text) => this.client.redact(text),
      this.#record.mode === "passthrough",
    );
    this.#control.abort(error);
    this.#close(error.code);
    this.#record.errorMessage = error.message;
    this.#record.errorCodes = error.details.upstream?.codes;
    if (usage) this.#enterInLedger(usage(), error.code);
    // Neither a client that left nor the gateway's own deadline is the account's fault.
    if (!signal.aborted && !this.#operation.ignoresCooldowns) this.#startCooldown(error);
    return error;
  }

  #startCooldown(error: GatewayError): void {
    const { board, catalog, tasks } = this.call;
    const failure = { candidate: this.candidate, error, startedAt: this.#startedAt, failedAt: Date.now() };
    this.#cooldown = cooldownFor(failure, board.cooldowns, catalog.routing);
    if (!this.#cooldown) return;
    this.#record.cooldownMs = this.#cooldown.until - this.#cooldown.failedAt;
    tasks.add("writing a cooldown", board.add(this.#cooldown));
  }

  #enterInLedger(usage: Usage | undefined, outcome: Exclude<AttemptRecord["outcome"], "pending">): void {
    const { provider, model } = this.candidate;
    this.#charged = true;
    if (!this.#operation.free) this.call.ledger.add({ provider, model, usage, outcome });
    if (usage) this.#countUse("tokens", totalInput(usage) + totalOutput(usage));
  }

  #countUse(measure: Measure, amount: number): void {
    if (!this.#operation.free) countUse(this.call, this.candidate, measure, amount);
  }

  #close(outcome: AttemptRecord["outcome"]): void {
    this.call.signal.removeEventListener("abort", this.#onAbort);
    this.#record.outcome = outcome;
    this.#record.ms = Date.now() - this.#startedAt;
  }
}

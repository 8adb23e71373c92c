import { budgetsOf, hasBudget, hasLimits } from "../access/payers.ts";
import { historyDaysOf } from "../config/settings.ts";
import { bodyOf } from "../http/body.ts";
import { bill, type LedgerLine } from "../metering/billing.ts";
import { Prices } from "../metering/pricing.ts";
import { type RequestLine, requestLine } from "../telemetry/request-line.ts";
import type { Call, RequestScope } from "./call.ts";
import type { ReplyCopy } from "./reply-copy.ts";
import { namedSession } from "./upstream/candidates.ts";

/** How long a request keeps its function running for usage that cannot be written. Later requests then carry it. */
const RETRY_MS = 3000;
/** The shares of a budget of which the operator is told, the highest first. */
const ALERT_PERCENTS = [100, 80];

/** How a request was answered. */
export interface Answered {
  readonly status: number;
  /** Unset if the request was refused. */
  readonly call?: Call;
  /** What its endpoint has read. */
  readonly input?: unknown;
  readonly copy?: ReplyCopy;
}

/** All that follows a reply: the bill, the history, spans, alerts, and the log line. */
export async function close(scope: RequestScope, answered: Answered): Promise<RequestLine> {
  const { call, status } = answered;
  const { instance, request, trace, ledger, tasks, admission } = scope;
  await tasks.finish();
  // The client does not wait for billing, so that is no part of the request's time.
  const endedAt = Date.now();
  // A key's next request is judged by what this one has used, so one with limits is billed at once.
  if (call && !hasLimits(call.key)) await instance.nextBilling?.();
  const identified = trace.last("identified");
  const billed = await bill(ledger, {
    store: instance.store,
    prices: instance.state(Prices),
    spender: {
      at: trace.startedAt,
      key: call?.key.name ?? "",
      team: identified?.team,
      tags: trace.last("tagged")?.tags ?? [],
    },
    budgeted: call !== undefined && hasBudget(call.key),
    retryUntil: Math.min(endedAt + RETRY_MS, request.deadline - 1000),
    settle: (cost, tokens) => admission.settle(cost, tokens),
    onPriced: (lines) => tasks.add("reporting the request", report(scope, answered, lines, endedAt)),
    onFailure: (work, error) => trace.trouble(work, error),
  });
  tasks.add("sending an alert", alertOperator(scope));
  for (const [name, work] of scope.afterBill) tasks.add(name, Promise.try(work, billed));
  await tasks.finish();
  return requestLine(trace, { status, endedAt, usage: ledger.usage, ...billed });
}

/** Only the holder of a key can add to the history or the spans. A revoked key may be in anyone's hands. */
async function report(scope: RequestScope, answered: Answered, ledger: readonly LedgerLine[], endedAt: number) {
  const caller = scope.trace.last("identified");
  const features = scope.instance.snapshots.catalog?.features;
  if (!caller || caller.state === "revoked" || !features) return;
  const days = historyDaysOf(features);
  if (days === 0 && !features.tracing) return;
  const { reportRequest } = await import("./reporting.ts");
  const { key, team } = caller;
  const [session, body] = [namedSession(scope.request), () => bodyOf(scope.request)];
  await reportRequest(scope, features, { ...answered, key, team, session, body, days, ledger, endedAt });
}

/** Refused requests count too, so a budget that was lowered, or an alert that failed, is still reported. */
async function alertOperator(scope: RequestScope): Promise<void> {
  for (const { payer, reservation } of scope.admission.budgeted) {
    for (const { period, budget } of budgetsOf(payer)) {
      const spent = reservation.spent?.[period] ?? 0;
      const percent = ALERT_PERCENTS.find((share) => spent > 0 && spent + 1e-12 >= (budget * share) / 100);
      if (percent === undefined || !(await reservation.claimAlert({ period, budget, percent }))) continue;
      const alert = { payer, period, budget, percent, spent };
      const { sendAlert } = await import("./alerts.ts");
      if (!(await sendAlert(scope, alert))) await reservation.returnAlert(alert);
    }
  }
}

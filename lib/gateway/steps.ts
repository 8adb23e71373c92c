import { GatewayError } from "../errors.ts";
import type { Call } from "./call.ts";
import type { Answer, Operation } from "./operation.ts";

export type Next<Op> = (operation: Op) => Promise<Answer>;

/**
 * Runs around dispatch. It may change the operation, answer by itself, call `next` several times, or
 * wrap the answer's events. A step that does not apply returns `next(operation)`.
 *
 * @example
 * const firstTargetOnly: Step<Conversation> = (call, operation, next) =>
 *   next(call.request.headers["x-no-fallback"] ? { ...operation, targets: operation.targets.slice(0, 1) } : operation);
 */
export type Step<Op extends Operation> = (call: Call, operation: Op, next: Next<Op>) => Promise<Answer>;

/** Runs the steps that every operation has, then its own `steps`, and then `last`. */
export function runSteps<Op extends Operation>(
  call: Call,
  operation: Op,
  steps: readonly Step<Op>[],
  last: Next<Op>,
): Promise<Answer> {
  const all: readonly Step<Op>[] = [refuseOtherModels, ...steps];
  function run(position: number, current: Op): Promise<Answer> {
    const step = all[position];
    // An async function would put three more turns between each step and its answer.
    try {
      return step ? step(call, current, (changed) => run(position + 1, changed)) : last(current);
    } catch (error) {
      return Promise.reject(error);
    }
  }
  return run(0, operation);
}

/** The provider would use those models without regard to the key's list, or its team's. */
function refuseOtherModels<Op extends Operation>({ key }: Call, operation: Op, next: Next<Op>): Promise<Answer> {
  if (!(key.models ?? key.team?.models) || !operation.namesOtherModels) return next(operation);
  const subject = key.models ? "This key" : `This key's team "${key.team?.name}"`;
  const problem = `${subject} is limited to some models, so its requests may name only one, and no fallback models.`;
  throw new GatewayError("forbidden", problem);
}

import { Validations } from "aws-cdk-lib";
import type { IConstruct } from "constructs";

/** Records why a construct departs from some of cdk-nag's AWS Solutions rules. */
export function acknowledge(construct: IConstruct, reasons: Readonly<Record<string, string>>): void {
  for (const [rule, reason] of Object.entries(reasons)) {
    Validations.of(construct).acknowledge({ id: `AwsSolutions-${rule}`, reason });
  }
}

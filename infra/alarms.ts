import { Stack } from "aws-cdk-lib";
import { Alarm, type AlarmProps, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import { PolicyStatement, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Topic } from "aws-cdk-lib/aws-sns";
import { EmailSubscription } from "aws-cdk-lib/aws-sns-subscriptions";
import { Construct } from "constructs";
import type { Surfaces } from "./compute.ts";
import { gatewayMetric } from "./metrics.ts";

/** Alarms are billed for each metric that they read, so the admin function, whose caller sees its errors, has none. */
export class Alarms extends Construct {
  readonly topic: Topic;
  readonly all: Alarm[] = [];

  constructor(scope: Construct, id: string, email: string | undefined) {
    super(scope, id);
    // Not encrypted: CloudWatch cannot publish under SNS's own key, and a key of ours would bill by the month.
    this.topic = new Topic(this, "Topic", { enforceSSL: true });
    // The TLS rule replaces the topic's default policy, which is what would have let alarms in.
    this.topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal("cloudwatch.amazonaws.com")],
        actions: ["sns:Publish"],
        resources: [this.topic.topicArn],
        conditions: { StringEquals: { "aws:SourceAccount": Stack.of(this).account } },
      }),
    );
    if (email) this.topic.addSubscription(new EmailSubscription(email));
  }

  watch({ errors, throttles, limits }: Surfaces): void {
    this.#add("FunctionErrors", {
      alarmDescription: "A function crashed, timed out or ran out of memory. See the stack's log group.",
      metric: errors,
    });
    this.#add("Throttles", {
      alarmDescription: `Lambda refused requests. Raise ${limits}.`,
      metric: throttles,
    });
    this.#add("FailureRate", {
      alarmDescription: "At least 5% of requests end in a 5xx or a broken stream. Run `dragoman status`.",
      metric: gatewayMetric(this, "Failed", "Average"),
      threshold: 0.05,
      evaluationPeriods: 3,
      datapointsToAlarm: 2,
    });
    this.#add("PoolExhausted", {
      alarmDescription: "A request found every account for its model failing or resting. Run `dragoman status`.",
      metric: gatewayMetric(this, "PoolExhausted", "Sum"),
    });
    this.#add("OperatorNeeded", {
      alarmDescription:
        "An account needs a new login (see `dragoman status`), or usage cannot be written, which closes budgets (see the log lines with `unrecorded`).",
      metric: gatewayMetric(this, "OperatorNeeded", "Sum"),
    });
  }

  #add(id: string, props: Partial<AlarmProps> & Pick<AlarmProps, "metric">): void {
    const defaults = { threshold: 1, evaluationPeriods: 1, treatMissingData: TreatMissingData.NOT_BREACHING };
    const alarm = new Alarm(this, id, { ...defaults, ...props });
    alarm.addAlarmAction(new SnsAction(this.topic));
    this.all.push(alarm);
  }
}

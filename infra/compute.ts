import type { CfnResource } from "aws-cdk-lib";
import type { IMetric } from "aws-cdk-lib/aws-cloudwatch";
import type { ILogGroup } from "aws-cdk-lib/aws-logs";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import type { FunctionName } from "../lib/http/functions.ts";
import type { Settings } from "./options.ts";
import type { State } from "./state.ts";

/** What every function is made from. */
export interface Shared {
  readonly settings: Settings;
  readonly state: State;
  readonly logGroup: ILogGroup;
  readonly alarmTopic: ITopic;
}

/** A function's code, as a deploy rolls it out. */
export interface Rollout {
  /** It changes with the code. */
  readonly bundle: string;
  /** Once this has been deployed, new requests get that code. */
  readonly resource: CfnResource;
}

/** A function of either kind, and its address. */
export interface Origin {
  readonly serves: readonly FunctionName[];
  readonly host: string;
  readonly rollout: Rollout;
}

/** The client surfaces on one kind of compute. The rest of the stack does not know which. */
export interface Surfaces {
  readonly origins: readonly Origin[];
  /** Failures that the code could not report itself. */
  readonly errors: IMetric;
  readonly throttles: IMetric;
  /** The limits at which Lambda throttles, for the alarm's description. */
  readonly limits: string;
  readonly instances: readonly IMetric[];
}

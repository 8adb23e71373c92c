import { RemovalPolicy, Stack } from "aws-cdk-lib";
import { AttributeType, BillingMode, type ITable, Table } from "aws-cdk-lib/aws-dynamodb";
import { type ISecret, Secret } from "aws-cdk-lib/aws-secretsmanager";
import { Construct } from "constructs";
import { acknowledge } from "./acknowledge.ts";
import type { Settings } from "./options.ts";

/** Any change to this makes CloudFormation generate a new value, and a new data key opens nothing. */
const RANDOM_TEXT = { passwordLength: 48, excludePunctuation: true };

/** Unlike `RETAIN`, this does not keep what a failed first deploy has made. */
const KEPT = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE;

/** The table and its data key, which outlive the stack, and the admin token, which does not. */
export class State extends Construct {
  readonly table: ITable;
  /** The table, unless it is adopted. */
  readonly ownTable?: Table;
  readonly dataKey: ISecret;
  readonly adminToken: ISecret;

  constructor(scope: Construct, id: string, { adopt }: Settings) {
    super(scope, id);
    if (adopt) this.table = Table.fromTableName(this, "Table", adopt.tableName);
    else this.table = this.ownTable = this.#newTable();
    this.dataKey = adopt ? Secret.fromSecretCompleteArn(this, "DataKey", adopt.dataKeySecretArn) : this.#newDataKey();
    this.adminToken = new Secret(this, "AdminToken", {
      description: `Dragoman's admin token, for the stack ${Stack.of(this).stackName}`,
      generateSecretString: RANDOM_TEXT,
    });
    acknowledge(this.adminToken, { SMG4: "The operator rotates it with one call, and nothing else holds a copy." });
  }

  /**
   * The migration turns on its deletion protection. If the template did, a failed first deploy could not be rolled
   * back. Nor may the template say `false`, which CloudFormation would hold the table to.
   */
  #newTable(): Table {
    return new Table(this, "Table", {
      partitionKey: { name: "pk", type: AttributeType.STRING },
      sortKey: { name: "sk", type: AttributeType.STRING },
      timeToLiveAttribute: "expires",
      billingMode: BillingMode.PAY_PER_REQUEST,
      pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
      removalPolicy: KEPT,
    });
  }

  #newDataKey(): Secret {
    const dataKey = new Secret(this, "DataKey", {
      description: `Dragoman's data key, for the table ${this.table.tableName}. Never change it.`,
      generateSecretString: RANDOM_TEXT,
      removalPolicy: KEPT,
    });
    acknowledge(dataKey, { SMG4: "A new data key could not open what the table holds." });
    return dataKey;
  }
}

import { CustomResource, Duration, Lazy, TreeInspector } from "aws-cdk-lib";
import type { CfnTable, Table } from "aws-cdk-lib/aws-dynamodb";
import { Construct } from "constructs";
import type { MigrationProperties } from "../lib/lambda/migration-handler.ts";
import { bundledFunction, functionRole } from "./bundled-function.ts";
import type { Origin, Shared } from "./compute.ts";
import { migrationAccess } from "./permissions.ts";

/**
 * Protects and migrates the table once every function runs the new code, in each deploy that changes the code or the
 * table.
 */
export class Migration extends Construct {
  constructor(scope: Construct, id: string, origins: readonly Origin[], { state, logGroup }: Shared) {
    super(scope, id);
    const role = functionRole(this, logGroup);
    for (const statement of migrationAccess(state)) role.addToPolicy(statement);
    const { handler, rollout } = bundledFunction(this, "migration", {
      description: "Dragoman: migrates the table during a deploy",
      // One whole CPU.
      memorySize: 1769,
      timeout: Duration.minutes(15),
      logGroup,
      role,
    });
    const rollouts = [...origins.map((origin) => origin.rollout), rollout];
    const properties: MigrationProperties = {
      TableName: state.table.tableName,
      TableOrigin: state.ownTable ? "made" : "adopted",
      WaitSeconds: "30",
    };
    // Each bundle's key is a hash of its code, and CloudFormation calls the function only if a property changes.
    const bundles = rollouts.map(({ bundle }) => bundle);
    const resource = new CustomResource(this, "Resource", {
      resourceType: "Custom::DragomanMigration",
      serviceToken: handler.functionArn,
      serviceTimeout: Duration.minutes(20),
      properties: { ...properties, Bundles: bundles, TableProperties: state.ownTable && propertiesOf(state.ownTable) },
    });
    resource.node.addDependency(...rollouts.map((one) => one.resource));
  }
}

/**
 * The table's properties, with the tags and changes that an app adds later. CloudFormation does not promise that
 * an update of the table keeps a setting which the template lacks.
 */
function propertiesOf(table: Table) {
  return Lazy.any({
    produce() {
      const inspector = new TreeInspector();
      (table.node.defaultChild as CfnTable).inspect(inspector);
      return inspector.attributes["aws:cdk:cloudformation:props"];
    },
  });
}

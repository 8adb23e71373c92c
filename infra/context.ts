import { type App, Validations } from "aws-cdk-lib";
import { AwsSolutionsChecks } from "cdk-nag";
import { OPTION_NAMES } from "./options.ts";
import { DragomanStack } from "./stack.ts";

/** The stack that an app's context describes: `stackName`, and the options under `dragoman`. */
export function stackFromContext(app: App): DragomanStack {
  const { node } = app;
  const stray = OPTION_NAMES.find((name) => node.tryGetContext(name) !== undefined);
  if (stray) throw new Error(`The option "${stray}" belongs inside the context's "dragoman" object.`);
  const given = node.tryGetContext("dragoman");
  // The command line's --context gives text.
  const options = typeof given === "string" ? JSON.parse(given) : given;
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  return new DragomanStack(app, node.tryGetContext("stackName") ?? "Dragoman", { options });
}

import { Stack, type StackProps } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { Dragoman } from "./dragoman.ts";
import type { DragomanOptions } from "./options.ts";

export interface DragomanStackProps extends StackProps {
  readonly options?: DragomanOptions;
}

/** A stack that holds the gateway and nothing else. */
export class DragomanStack extends Stack {
  readonly gateway: Dragoman;

  constructor(scope: Construct, id: string, { options, ...props }: DragomanStackProps = {}) {
    super(scope, id, { description: "Dragoman, an LLM gateway", ...props });
    this.gateway = new Dragoman(this, "Gateway", options);
  }
}

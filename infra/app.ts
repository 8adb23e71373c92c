import { App } from "aws-cdk-lib";
import featureFlags from "aws-cdk-lib/recommended-feature-flags.json" with { type: "json" };
import { stackFromContext } from "./context.ts";

// Among the flags is the one that makes a template's errors fail the synthesis.
stackFromContext(new App({ context: featureFlags }));

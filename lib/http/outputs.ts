// The stack's outputs that the CLI reads, beside each function's base URL in `FUNCTIONS`.
import { FUNCTIONS, type FunctionName } from "./functions.ts";

export const ADMIN_TOKEN_OUTPUT = "AdminTokenSecret";

/** The web function's name, in a stack that has one. */
export const WEB_FUNCTION_OUTPUT = "WebFunction";

/** A surface's base URL past CloudFront, in a stack with a domain. */
export const directOutput = (name: FunctionName) => `${FUNCTIONS[name].id}DirectUrl`;

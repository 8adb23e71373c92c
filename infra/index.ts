export type { Compute, FunctionName, SurfaceName } from "../lib/http/functions.ts";
export { Dragoman } from "./dragoman.ts";
export type { CustomDomain, DragomanOptions, RetainedState } from "./options.ts";
export { DragomanStack, type DragomanStackProps } from "./stack.ts";

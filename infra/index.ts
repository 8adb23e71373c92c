export { Dragoman } from "./dragoman.ts";
export type { FunctionName, SurfaceName } from "./functions.ts";
export type { CustomDomain, DragomanOptions, RetainedState } from "./options.ts";
export { DragomanStack, type DragomanStackProps } from "./stack.ts";

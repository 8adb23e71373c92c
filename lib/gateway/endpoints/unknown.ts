import type { Endpoint } from "../surface.ts";

export const openaiUnknown: readonly Endpoint[] = [];
export const anthropicUnknown: readonly Endpoint[] = [];
export const geminiUnknown: readonly Endpoint[] = [];

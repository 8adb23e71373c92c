import type { Endpoint } from "../surface.ts";

export const openaiModels: readonly Endpoint[] = [];
export const anthropicModels: readonly Endpoint[] = [];
export const geminiModels: readonly Endpoint[] = [];

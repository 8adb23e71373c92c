import type { Endpoint } from "../surface.ts";

export const responsesTokenCount: readonly Endpoint[] = [];
export const anthropicTokenCount: readonly Endpoint[] = [];
export const geminiTokenCount: readonly Endpoint[] = [];

import type { Endpoint } from "../surface.ts";

export const completions: readonly Endpoint[] = [];

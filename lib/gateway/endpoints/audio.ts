import type { Endpoint } from "../surface.ts";

export const audio: readonly Endpoint[] = [];

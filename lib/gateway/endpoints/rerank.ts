import type { Endpoint } from "../surface.ts";

export const rerank: readonly Endpoint[] = [];

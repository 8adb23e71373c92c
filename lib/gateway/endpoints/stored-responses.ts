import type { Endpoint } from "../surface.ts";

export const storedResponses: readonly Endpoint[] = [];

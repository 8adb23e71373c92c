import type { Endpoint } from "../surface.ts";

export const images: readonly Endpoint[] = [];

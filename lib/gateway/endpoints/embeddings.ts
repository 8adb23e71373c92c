import type { Endpoint } from "../surface.ts";

export const openaiEmbeddings: readonly Endpoint[] = [];
export const geminiEmbeddings: readonly Endpoint[] = [];

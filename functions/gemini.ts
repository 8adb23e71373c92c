import { geminiSurface } from "../lib/gateway/surfaces/gemini.ts";
import { awsPlatform } from "../lib/lambda/aws-platform.ts";
import { surfaceHandler } from "../lib/lambda/surface-handler.ts";

export const handler = surfaceHandler(geminiSurface, awsPlatform());

import { openaiSurface } from "../lib/gateway/surfaces/openai.ts";
import { awsPlatform } from "../lib/lambda/aws-platform.ts";
import { surfaceHandler } from "../lib/lambda/surface-handler.ts";

export const handler = surfaceHandler(openaiSurface, awsPlatform());

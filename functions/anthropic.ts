import { anthropicSurface } from "../lib/gateway/surfaces/anthropic.ts";
import { awsPlatform } from "../lib/lambda/aws-platform.ts";
import { surfaceHandler } from "../lib/lambda/surface-handler.ts";

export const handler = surfaceHandler(anthropicSurface, awsPlatform());

import { mcpSurface } from "../lib/gateway/surfaces/mcp.ts";
import { awsPlatform } from "../lib/lambda/aws-platform.ts";
import { surfaceHandler } from "../lib/lambda/surface-handler.ts";

export const handler = surfaceHandler(mcpSurface, awsPlatform());

import { gateway } from "../gateway/gateway.ts";
import type { Platform } from "../gateway/platform.ts";
import type { Surface } from "../gateway/surface.ts";
import { streamingHandler } from "./streaming-handler.ts";

export const surfaceHandler = (surface: Surface, platform: Platform) => streamingHandler(gateway(surface, platform));

import { gateway } from "../gateway/gateway.ts";
import type { Platform } from "../gateway/platform.ts";
import type { Surface } from "../gateway/surface.ts";
import { withCors } from "./cors.ts";
import { streamingHandler } from "./streaming-handler.ts";

export interface SurfacePlatform extends Platform {
  /** The origins whose pages may call the surface. */
  readonly corsOrigins?: readonly string[];
}

export const surfaceHandler = (surface: Surface, platform: SurfacePlatform) =>
  streamingHandler(withCors(gateway(surface, platform), platform.corsOrigins ?? []));

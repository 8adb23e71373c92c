import { gateway } from "../gateway/gateway.ts";
import { Instance } from "../gateway/instance.ts";
import { type Platform, publish } from "../gateway/platform.ts";
import type { Surface } from "../gateway/surface.ts";
import { cors } from "./cors.ts";
import { streamingHandler } from "./streaming-handler.ts";
import { telemetry } from "./telemetry.ts";

export function surfaceHandler(surface: Surface, platform: Platform) {
  const { holdExit, corsOrigins = [] } = platform;
  const instance = new Instance(platform);
  // Lambda is still initialising the function, so these reads overlap with the delivery of the first request.
  instance.snapshots.preload();
  const reporting = telemetry(publish.bind(undefined, platform), holdExit);
  return streamingHandler(
    gateway(surface, instance),
    corsOrigins.length > 0 ? [reporting, cors(corsOrigins)] : [reporting],
  );
}

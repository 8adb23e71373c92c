import type { Surface } from "../gateway/surface.ts";
import type { SurfaceName } from "../http/functions.ts";

/** For a server of several surfaces, which loads each when it is first called. */
export const SURFACE_LOADERS: Record<SurfaceName, () => Promise<Surface>> = {
  openai: async () => (await import("./openai.ts")).openaiSurface,
  anthropic: async () => (await import("./anthropic.ts")).anthropicSurface,
  gemini: async () => (await import("./gemini.ts")).geminiSurface,
  mcp: async () => (await import("./mcp/surface.ts")).mcpSurface,
};

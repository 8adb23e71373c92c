import { openaiError } from "../../protocols/wire/openai-error.ts";
import type { Surface } from "../surface.ts";

export const mcpSurface: Surface = {
  prefix: /^\/mcp\/v1(\/|$)/,
  basePath: "/mcp/v1",
  encodeError: openaiError,
  endpoints: [],
};

/**
 * Each function that has a URL. `basePath` is what a client's base URL ends in, as its SDK takes it,
 * `prefix` matches a path up to its endpoint, and `output` is the stack's output for the base URL.
 */
export const FUNCTIONS = {
  openai: { id: "OpenAi", basePath: "/openai/v1", prefix: /^\/openai\/v1\//, output: "OpenAiBaseUrl" },
  anthropic: { id: "Anthropic", basePath: "/anthropic", prefix: /^\/anthropic\/v1\//, output: "AnthropicBaseUrl" },
  gemini: { id: "Gemini", basePath: "/gemini", prefix: /^\/gemini\/v1(beta)?\//, output: "GeminiBaseUrl" },
  mcp: { id: "Mcp", basePath: "/mcp/v1", prefix: /^\/mcp\/v1(\/|$)/, output: "McpUrl" },
  admin: { id: "Admin", basePath: "/internal/v1", prefix: /^\/internal\/v1\//, output: "AdminUrl" },
} as const;

export type FunctionName = keyof typeof FUNCTIONS;

/** The functions that clients call. */
export type SurfaceName = Exclude<FunctionName, "admin">;

export const SURFACES = Object.keys(FUNCTIONS).filter((name): name is SurfaceName => name !== "admin");

/** How the surfaces run: each as a function with a URL of its own, or all in one web function. */
export const COMPUTES = ["url", "web"] as const;

export type Compute = (typeof COMPUTES)[number];

/** The function whose base path begins as `path` does, for where several share a host. */
export const functionAt = (path: string) => BY_FIRST_SEGMENT.get(firstSegment(path));

const firstSegment = (path: string) => path.split("/", 2)[1];

const BY_FIRST_SEGMENT = new Map(
  [...SURFACES, "admin" as const].map((name) => [firstSegment(FUNCTIONS[name].basePath), name]),
);

/** CloudFront adds this to each request, with the seconds for which it waits for a reply to begin. */
export const REPLY_SECONDS_HEADER = "x-dragoman-reply-seconds";

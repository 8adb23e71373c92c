/** A vendor's API as a whole. It decides the wire format of everything but conversations. */
export type ApiName = "openai" | "anthropic" | "gemini" | "bedrock";

/** One operation's adapters, for the APIs that have it. */
export type ByApi<Adapter> = Readonly<Partial<Record<ApiName, Adapter>>>;

/** The protocol's name, under which its extensions, native blocks and hosted tools travel. */
export const ANTHROPIC = "anthropic";

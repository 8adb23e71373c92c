import { hash } from "node:crypto";

/** Letters and digits that depend on `parts` alone: legal in every provider's names and ids. */
export function digest(length: number, ...parts: readonly (string | number)[]): string {
  return hash("sha256", JSON.stringify(parts), "base64url").replace(/[-_]/g, "x").slice(0, length);
}

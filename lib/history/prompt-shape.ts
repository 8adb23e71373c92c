// Keyed hashes of a prompt's parts. They tell what has changed between two turns, and nothing of what either says.
import { createHash, hash } from "node:crypto";
import { asArray, asObject, asString, type JsonObject } from "../json/value.ts";
import type { Vault } from "../store/vault.ts";

const DIGEST_LENGTH = 4;
/** So many of the first and of the last messages have a checkpoint, and at most as many between them. */
const CHECKPOINTS = 12;

/** Claude Code's first line of instructions changes with each request, and Anthropic does not count it. */
const BILLING_LINE = "x-anthropic-billing-header:";
const CACHE_MARKS = new Set(["cache_control", "prompt_cache_breakpoint"]);
const LIFETIME_MINUTES: Readonly<Record<string, number>> = { "30m": 30, "1h": 60, "24h": 1440 };

export interface PromptShape {
  readonly tools: string;
  readonly instructions: string;
  /** Of reasoning and the choice of tools, which providers make a part of the prompt. */
  readonly settings: string;
  readonly messages: number;
  /** For each of `checkpointsOf(messages)`, a digest of all the messages up to there. */
  readonly digests: string;
  /** The model has not spoken yet. */
  readonly opening?: true;
  /** It has a cache mark. */
  readonly marked?: true;
  /** The longest life that it asks for its cache. */
  readonly minutes?: number;
}

export interface Prompt {
  readonly protocol: string;
  readonly body: JsonObject;
  /** Text, if the body names its conversation. */
  readonly conversation?: unknown;
}

interface Parts {
  readonly tools: unknown;
  readonly instructions: unknown;
  readonly settings: unknown;
  readonly messages: readonly unknown[];
}

/** A body that continues what its provider has stored does not show its prompt, and so has no parts. */
const PARTS: Readonly<Record<string, (body: JsonObject) => Parts | undefined>> = {
  anthropic: ({ tools, system, thinking, tool_choice, output_config, messages }) => ({
    tools,
    instructions: asArray(blocksOf(system)).filter(
      (block) => !asString(asObject(block).text)?.startsWith(BILLING_LINE),
    ),
    settings: [thinking, tool_choice, output_config],
    messages: asArray(messages),
  }),
  "openai-chat": ({ tools, reasoning_effort, tool_choice, response_format, messages }) => ({
    tools,
    settings: [reasoning_effort, tool_choice, response_format],
    ...splitInstructions(asArray(messages)),
  }),
  "openai-responses"({ tools, instructions, reasoning, tool_choice, text, input, ...rest }) {
    if (rest.previous_response_id || rest.conversation) return undefined;
    const split = splitInstructions(typeof input === "string" ? [{ role: "user", content: input }] : asArray(input));
    const { declared = [], told = [] } = Object.groupBy(split.instructions, (item) =>
      asObject(item).type === "additional_tools" ? "declared" : "told",
    );
    return {
      tools: [tools, declared],
      instructions: [instructions, told],
      settings: [reasoning, tool_choice, text],
      messages: split.messages,
    };
  },
  gemini: (body) => ({
    tools: body.tools,
    instructions: [body.cachedContent ?? body.cached_content, body.systemInstruction ?? body.system_instruction],
    settings: [asObject(body.generationConfig).thinkingConfig, body.toolConfig ?? body.tool_config],
    messages: [body.contents].flat(),
  }),
};

function splitInstructions(items: readonly unknown[]) {
  const first = items.findIndex((item) => !["system", "developer"].includes(asString(asObject(item).role) ?? ""));
  const count = first < 0 ? items.length : first;
  return { instructions: items.slice(0, count), messages: items.slice(count) };
}

/** A client turns text into a block to put a mark on it, and back again when the mark moves on. */
const blocksOf = (content: unknown) => (typeof content === "string" ? [{ type: "text", text: content }] : content);

/** The numbers of messages after which a conversation's digest is kept. Turns of like length have most in common. */
function checkpointsOf(messages: number): number[] {
  const stride = 2 ** Math.max(0, Math.ceil(Math.log2(messages / CHECKPOINTS)));
  const isKept = (count: number) => count <= CHECKPOINTS || count > messages - CHECKPOINTS || count % stride === 0;
  return Array.from({ length: messages }, (_, position) => position + 1).filter(isKept);
}

/** Reads the body once. The session is one for the turns that name the same conversation, or else begin alike. */
export function promptShape(vault: Vault, key: string, { protocol, body, conversation }: Prompt) {
  const parts = PARTS[protocol]?.(body);
  if (!parts) return undefined;
  const marks = [body.cache_control, body.prompt_cache_options].filter(Boolean);

  const secret = vault.fingerprint(["prompt", key]);
  const digestOf = (part: unknown) => hash("sha256", secret + spelled(part, marks), "base64url");
  const short = (digest: string) => digest.slice(0, DIGEST_LENGTH);

  const running = createHash("sha256").update(secret);
  const digests = checkpointsOf(parts.messages.length).map((count, at, counts) => {
    for (const message of parts.messages.slice(counts[at - 1] ?? 0, count)) running.update(spelled(message, marks));
    return running.copy().digest("base64url");
  });
  const [tools, instructions] = [short(digestOf(parts.tools)), short(digestOf(parts.instructions))];
  const lifetimes = [body.prompt_cache_retention, ...marks.map((mark) => asObject(mark).ttl)];
  const shape: PromptShape = {
    tools,
    instructions,
    settings: short(digestOf(parts.settings)),
    messages: parts.messages.length,
    digests: digests.map(short).join(""),
    opening: parts.messages.every(isPrompting) || undefined,
    marked: marks.length > 0 || undefined,
    minutes:
      lifetimes.reduce<number>((most, name) => Math.max(most, LIFETIME_MINUTES[asString(name) ?? ""] || 0), 0) ||
      undefined,
  };
  const name = digestOf(typeof conversation === "string" ? conversation : digests[0]);
  return { shape, session: `~${name.slice(0, 16)}` };
}

/** Text that differs where two values do, but for cache marks, which it adds to `marks`. Unlike JSON, it escapes nothing. */
function spelled(value: unknown, marks: unknown[]): string {
  if (typeof value === "string") return `${value.length}"${value}`;
  if (typeof value !== "object" || value === null) return `${value ?? null},`;
  let text = "(";
  if (Array.isArray(value)) for (const item of value) text += spelled(item, marks);
  else {
    for (const name in value) {
      const member = (value as JsonObject)[name];
      if (!CACHE_MARKS.has(name)) text += name + spelled(name === "content" ? plain(member, marks) : member, marks);
      else if (member) marks.push(member);
    }
  }
  return `${text})`;
}

/** Content that is one block of text, as that text. */
function plain(content: unknown, marks: unknown[]): unknown {
  if (!Array.isArray(content) || content.length !== 1) return content;
  const block = asObject(content[0]);
  const isPlain = Object.keys(block).every((name) => name === "type" || name === "text" || CACHE_MARKS.has(name));
  if (!isPlain || typeof block.text !== "string") return content;
  for (const name of CACHE_MARKS) if (block[name]) marks.push(block[name]);
  return block.text;
}

/** In Responses, most of what a model writes has no role. */
function isPrompting(message: unknown): boolean {
  const { role, type } = asObject(message);
  return role !== "assistant" && role !== "model" && !/^reasoning$|_call$|^compaction$/.test(asString(type) ?? "");
}

/** The first message of `earlier` that `later` does not repeat is one of `from` to `to`, counted from 1. */
export function firstChange(earlier: PromptShape, later: PromptShape): { from: number; to: number } | undefined {
  const [before, after] = [digestsOf(earlier), digestsOf(later)];
  let from = 1;
  for (const [count, digest] of before) {
    if (count > later.messages) return { from, to: later.messages + 1 };
    if (!after.has(count)) continue;
    if (after.get(count) !== digest) return { from, to: count };
    from = count + 1;
  }
  return undefined;
}

const digestsOf = ({ messages, digests }: PromptShape) =>
  new Map(
    checkpointsOf(messages).map((count, at) => [count, digests.slice(at * DIGEST_LENGTH, (at + 1) * DIGEST_LENGTH)]),
  );

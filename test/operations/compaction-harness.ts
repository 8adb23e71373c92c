import { afterAll, beforeAll, beforeEach } from "vitest";
import { KEY, MODEL, providerConfig, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { DIALECTS } from "../support/wire.ts";

export const OTHER = "other-gateway-key-0123456789abcdef";
export const LONG = "old-answer ".repeat(400);

export const asksForSummary = (call) => call.text.includes("Reply with the summary alone");
export const answers = (call) => call.reply({ text: asksForSummary(call) ? "the-summary" : "the-answer" });

/** Each dialect is an alias for a compatible server. `openai` and `claude` are the makers themselves. */
export function compactionWorld(options = {}) {
  const world = { provider: undefined, gateway: undefined, sent: () => world.provider.calls.at(-1).text };
  beforeAll(async () => {
    world.provider = await startProvider();
    const { url } = world.provider;
    const prices = { "*": { input: 0, output: 1_000_000 } };
    const each = (entry) => Object.fromEntries(DIALECTS.map(entry));
    const maker = (dialect, vendor, accounts = ["main"]) => providerConfig(url, dialect, accounts, { vendor, prices });
    const config = {
      providers: {
        ...each((dialect) => [`like-${dialect}`, providerConfig(url, dialect, ["main"], { prices })]),
        openai: maker("openai-responses", "openai", ["first", "second"]),
        claude: maker("anthropic", "anthropic"),
        "busy-openai": maker("openai-responses", "openai", ["busy"]),
        "busy-claude": maker("anthropic", "anthropic", ["busy"]),
        "busy-chat": providerConfig(url, "openai-chat", ["busy"]),
      },
      models: {
        ...each((dialect) => [dialect, [`like-${dialect}/${MODEL[dialect]}`]]),
        "openai-then-chat": ["busy-openai/gpt-5", "like-openai-chat/house"],
        "claude-then-chat": ["busy-claude/claude-sonnet-4-5", "like-openai-chat/house"],
        "busy-then-openai": ["busy-chat/house", "openai/gpt-5"],
        "openai-or-larger": { targets: ["openai/gpt-5"], onOverflow: ["gemini"], onRefusal: ["openai-responses"] },
        "claude-or-larger": { targets: ["claude/claude-sonnet-4-5"], onOverflow: ["claude/claude-opus-4-5", "gemini"] },
        "chat-then-openai": ["like-openai-chat/house", "openai/gpt-5"],
        "chat-then-gemini": ["like-openai-chat/house", `like-gemini/${MODEL.gemini}`],
      },
      keys: { tester: { secret: KEY }, other: { secret: OTHER } },
    };
    world.gateway = await startGateway(config, options);
  });
  beforeEach(() => {
    world.provider.calls.length = 0;
    world.provider.answer = (call) => (call.secret.endsWith("busy") ? call.fail(503, "Busy") : answers(call));
  });
  afterAll(() => Promise.all([world.gateway.close(), world.provider.close()]));
  return world;
}

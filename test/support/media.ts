import { afterAll, beforeAll, beforeEach } from "vitest";
import { openaiClient } from "./clients.ts";
import { KEY, providerConfig, startGateway } from "./gateway.ts";
import { startProvider } from "./provider.ts";

export const LIMITED_KEY = "test-limited-key-0123456789abcdef";
export const TRUSTED_KEY = "test-trusted-key-0123456789abcdef";

/** Every byte value, so that any trip through text would show. */
export const BINARY = Buffer.from(Array.from({ length: 1024 }, (_, index) => index % 256));

export const formOf = ({ bytes, headers }) => new Response(bytes, { headers }).formData();
export const bytesOf = async (blob) => Buffer.from(await blob.arrayBuffer());
export const failure = (promise) =>
  promise.then(
    () => Promise.reject(new Error("It succeeded.")),
    (error) => error,
  );
export const events = (...values) => values.map((value) => `data: ${JSON.stringify(value)}\n\n`).join("");
export const stream = ({ response }) => response.writeHead(200, { "content-type": "text/event-stream" });

export const geminiReply = (parts, finishReason = "STOP") => ({
  candidates: [{ content: { role: "model", parts }, finishReason }],
  usageMetadata: { promptTokenCount: 7, candidatesTokenCount: 120, totalTokenCount: 127 },
});

/**
 * A gateway before the providers `oa`, `google` and `claude`. The alias `both-X` goes to `oa/X` and then to
 * `google/X`, so a test that makes a model fail gives it a name of its own, and rests no other test's.
 */
export function mediaRig() {
  const rig = {};
  beforeAll(async () => {
    rig.provider = await startProvider();
    const { url } = rig.provider;
    rig.gateway = await startGateway({
      providers: {
        oa: providerConfig(url, "openai-chat"),
        google: providerConfig(url, "gemini"),
        claude: providerConfig(url, "anthropic"),
      },
      models: { "both-*": ["oa/*", "google/*"], "google-first-*": ["google/*", "oa/*"], allowed: ["oa/house-model"] },
      keys: {
        tester: { secret: KEY },
        limited: { secret: LIMITED_KEY, models: ["allowed"] },
        trusted: { secret: TRUSTED_KEY, passthrough: true },
      },
    });
    rig.client = openaiClient(rig.gateway);
  });
  beforeEach(() => {
    rig.provider.calls.length = 0;
  });
  afterAll(async () => {
    await rig.gateway.close();
    await rig.provider.close();
  });
  return rig;
}

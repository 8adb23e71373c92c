import { Writable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { surfaceHandler } from "../../lib/lambda/surface-handler.ts";
import { imitateLambdaRuntime } from "../../lib/local/function-url.ts";
import { openaiSurface } from "../../lib/surfaces/openai.ts";
import { HELLO } from "../support/clients.ts";
import { KEY, providerConfig, startStore } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { readSpend } from "../support/spend.ts";

test.each([true, false])("usage is recorded when Lambda stops reading a reply (stream: %s)", async (stream) => {
  const provider = await startProvider((call) => call.reply({ text: "word ".repeat(2000) }));
  const prices = { "*": { request: 0.5 } };
  const providers = { p: providerConfig(provider.url, "openai-chat", ["main"], { prices }) };
  const { database, store } = await startStore({ providers });
  const lines = [];
  imitateLambdaRuntime();
  const handler = surfaceHandler(openaiSurface, { store, log: (_, line) => lines.push(line) });
  const stalled = new Writable({ write() {} });
  const event = {
    rawPath: "/openai/v1/chat/completions",
    rawQueryString: "",
    headers: { authorization: `Bearer ${KEY}` },
    requestContext: { http: { method: "POST" } },
    body: JSON.stringify({ model: "p/model", stream, ...HELLO["openai-chat"] }),
  };
  const invocation = handler(event, stalled, { getRemainingTimeInMillis: () => 3000 }).catch(() => {});
  onTestFinished(async () => {
    store.table.close();
    await Promise.all([provider.close(), database.close()]);
  });

  await vi.waitFor(() => expect(lines).toMatchObject([{ cost: 0.5 }]), 10_000);
  stalled.destroy();
  await invocation;
  expect([lines.length, await readSpend(store, "tester", Date.now())]).toEqual([1, 0.5]);
});

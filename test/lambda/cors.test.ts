import { afterAll, expect, it } from "vitest";
import { startServer } from "../../lib/local/server.ts";
import { post } from "../support/clients.ts";
import { providerConfig, startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";

const origin = "https://app.example.com";
const provider = await startProvider();
const closed = await startGateway({ providers: { house: providerConfig(provider.url, "openai-chat") } });
const allowing = (corsOrigins) => startServer({ store: closed.store, log() {}, corsOrigins });
const [open, anyOrigin] = [await allowing([origin]), await allowing(["*"])];
afterAll(() => Promise.all([open, anyOrigin, closed, provider].map((server) => server.close())));

const preflight = ({ url }, from, path = "anthropic/v1/messages") =>
  fetch(`${url}/${path}`, {
    method: "OPTIONS",
    headers: {
      origin: from,
      "access-control-request-method": "POST",
      "access-control-request-headers": "authorization,x-stainless-os",
    },
  });
const allowedOrigin = async (response) => (await response).headers.get("access-control-allow-origin");

it("answers a preflight without a key, naming each header that was asked for", async () => {
  const response = await preflight(open, origin);
  expect(response.status).toBe(200);
  expect(await response.text()).not.toBe("");
  expect(Object.fromEntries(response.headers)).toMatchObject({
    "access-control-allow-origin": origin,
    "access-control-allow-methods": "POST",
    "access-control-allow-headers": "authorization,x-stainless-os",
    vary: "origin",
  });
});

it.each([
  ["a whole reply", {}],
  ["a stream", { stream: true }],
  ["an error", { key: "wrong" }],
])("lets a page read %s and its headers", async (_, options) => {
  const response = await post(open, "anthropic", "house/model", { ...options, headers: { origin } });
  await response.text();
  expect(await allowedOrigin(response)).toBe(origin);
  expect(response.headers.get("access-control-expose-headers")).toContain("x-dragoman-request-id");
});

it.each([`${origin}.example.net`, "http://app.example.com", "null"])("grants nothing to %s", async (other) => {
  expect(await allowedOrigin(preflight(open, other))).toBeNull();
  expect(await allowedOrigin(post(open, "anthropic", "house/model", { headers: { origin: other } }))).toBeNull();
  expect(await allowedOrigin(preflight(anyOrigin, other))).toBe(other);
});

it("grants nothing by default, and never on the admin API", async () => {
  expect(await allowedOrigin(preflight(closed, origin))).toBeNull();
  expect(await allowedOrigin(preflight(anyOrigin, origin, "internal/v1/config"))).toBeNull();
});

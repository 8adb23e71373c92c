import { expect, onTestFinished, test } from "vitest";
import { findEndpoint, pathBelow } from "../../lib/gateway/surface.ts";
import { functionAt, SURFACES } from "../../lib/http/functions.ts";
import { TOOLS } from "../../lib/surfaces/mcp/tools.ts";
import { SURFACE_LOADERS } from "../../lib/surfaces/registry.ts";
import { inTurns } from "../e2e/chaos-traffic.ts";
import { startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { configurationAt, ENDPOINT_TABLE, filled, ROUTES, requestOf } from "./endpoint-table.ts";
import { exchange } from "./endpoints.ts";
import { FIRST_SERIAL, promptOf, sendReply } from "./replies.ts";

test.each(SURFACES)("the table has a request for each endpoint of %s", async (name) => {
  const surface = await SURFACE_LOADERS[name]();
  const reached = ENDPOINT_TABLE.flatMap(({ request: { method = "POST", path } }) => {
    const request = { path: `/${path.split("?")[0]}` };
    if (functionAt(request.path) !== name) return [];
    return findEndpoint(surface, method, pathBelow(surface, request), true).endpoint;
  });
  expect(surface.endpoints.filter((one) => !reached.includes(one)).map((one) => one.name)).toEqual([]);
});

test("the table calls each MCP tool", () => {
  const called = ENDPOINT_TABLE.map(({ request }) => request.body?.params?.name);
  expect(TOOLS.map(({ name }) => name).filter((name) => !called.includes(name))).toEqual([]);
});

test("each request of the table is served by each of its models", async () => {
  const provider = await startProvider(sendReply);
  const gateway = await startGateway(
    { ...configurationAt(provider.url), storage: { historyDays: 0 } },
    { compute: "web" },
  );
  onTestFinished(() => Promise.all([gateway.close(), provider.close()]));
  const send = (request) => exchange(gateway, request);
  const failures = await inTurns(0, ROUTES.length, 8, async (position) => {
    const route = ROUTES[position];
    const serial = FIRST_SERIAL + 1 + position;
    const prompt = promptOf(serial);
    const { status, text } = await send(await requestOf(route, prompt, send));
    const isServed = status === 200 && text.includes(filled(route.shows, { serial, prompt }));
    return isServed ? [] : `${route.name} on ${route.model}: ${status} ${text.slice(0, 300)}`;
  });
  expect(failures.flat()).toEqual([]);
});

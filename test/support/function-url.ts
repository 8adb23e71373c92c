import { createServer } from "node:http";
import { invoke } from "../../lib/local/function-url.ts";
import { listen } from "../../lib/local/listen.ts";

/** One handler behind the imitation of a Function URL. */
export async function startFunctionUrl(handler) {
  const invocations = [];
  const server = createServer((request, response) => {
    invocations.push(invoke(handler, request, response, 900_000).catch(() => response.destroy()));
  });
  const { url, close } = await listen(server);
  return { url, close: () => close().then(() => Promise.all(invocations)) };
}

import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { listen } from "../../lib/local/listen.ts";

/**
 * Stands in front of dynalite, which has no deletion protection. `requests` lists each input of `UpdateTable`,
 * and `refusals` names the errors that the next ones get.
 */
export async function startProtection(tableUrl) {
  const protection = { enabled: false, requests: [], refusals: [] };
  function update(input) {
    protection.requests.push(input);
    const __type = protection.refusals.shift();
    if (__type) return Response.json({ __type }, { status: 400 });
    protection.enabled = input.DeletionProtectionEnabled;
    return Response.json({});
  }
  async function carry(request, response) {
    const [{ headers }, body] = [request, await text(request)];
    const reply = headers["x-amz-target"].endsWith(".UpdateTable")
      ? update(JSON.parse(body))
      : await fetch(tableUrl, { method: "POST", headers, body });
    response.writeHead(reply.status).end(await reply.text());
  }
  const server = createServer((request, response) => carry(request, response).catch(() => response.destroy()));
  return Object.assign(protection, await listen(server));
}

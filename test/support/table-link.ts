import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { listen } from "../../lib/local/listen.ts";

/**
 * The way from gateways to their table, which a test can watch and break. `calls` lists each
 * `{ operation, input }`, and `fault(call)` may answer "refuse", "hang" or "lose the answer".
 */
export async function startTableLink(tableUrl) {
  const link = {
    calls: [],
    fault: (_call) => undefined,
    fail(how = "refuse") {
      link.fault = () => how;
    },
    recover() {
      link.fault = () => undefined;
    },
  };
  async function carry(incoming, outgoing) {
    const { method, headers } = incoming;
    const body = await buffer(incoming);
    const call = { operation: headers["x-amz-target"].split(".")[1], input: JSON.parse(body.toString()) };
    link.calls.push(call);
    const fault = link.fault(call);
    if (fault === "hang") return;
    if (fault === "refuse") return outgoing.writeHead(500).end(JSON.stringify({ __type: "InternalServerError" }));
    const forwarded = request(tableUrl, { method, headers }, (answer) => {
      if (!fault) return answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
      answer.resume();
      outgoing.destroy();
    });
    forwarded.on("error", () => outgoing.destroy()).end(body);
  }
  const server = createServer({ keepAliveTimeout: 65_000 }, (incoming, outgoing) =>
    carry(incoming, outgoing).catch(() => outgoing.destroy()),
  );
  return Object.assign(link, await listen(server));
}

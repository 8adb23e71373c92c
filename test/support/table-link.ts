import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { listen } from "../../lib/local/listen.ts";

const REFUSALS = {
  refuse: [500, "InternalServerError"],
  deny: [400, "AccessDeniedException"],
  throttle: [400, "ThrottlingException"],
};

/**
 * The way from gateways to their table, which a test can watch and break. `calls` lists each
 * `{ operation, input }`, with its `output` once answered. `fault(call)` may answer "refuse", "deny"
 * (which the SDK does not retry), "throttle", "hang" or "lose the answer", or a promise of that.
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
    const fault = await link.fault(call);
    if (fault === "hang") return;
    if (fault in REFUSALS) {
      const [status, __type] = REFUSALS[fault];
      return outgoing.writeHead(status).end(JSON.stringify({ __type }));
    }
    const forwarded = request(tableUrl, { method, headers }, async (answer) => {
      const bytes = await buffer(answer).catch(() => undefined);
      if (fault || !bytes) return outgoing.destroy();
      call.output = JSON.parse(bytes.toString());
      outgoing.writeHead(answer.statusCode, answer.headers).end(bytes);
    });
    forwarded.on("error", () => outgoing.destroy()).end(body);
  }
  const server = createServer({ keepAliveTimeout: 65_000 }, (incoming, outgoing) =>
    carry(incoming, outgoing).catch(() => outgoing.destroy()),
  );
  return Object.assign(link, await listen(server));
}

export const isWrite = ({ operation }) => /^(Put|BatchWrite|Update|Delete)Item$/.test(operation);

/** What a write puts, or the key of what it changes. A batch has several. */
export const writtenBy = ({ input }) =>
  input.RequestItems
    ? Object.values(input.RequestItems)[0].map(({ PutRequest }) => PutRequest.Item)
    : [input.Item ?? input.Key];

/** A fault like the end of a process: it lets this many writes through, and then nothing. `died` tells if it came to that. */
export function dieAfter(writes) {
  let left = writes;
  const fault = (call) => {
    fault.died ||= isWrite(call) && left-- === 0;
    return fault.died ? "deny" : undefined;
  };
  return Object.assign(fault, { died: false });
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const sizeOfValue = ({ S, N, B }) => (N ? Math.ceil(N.length / 2) + 1 : Buffer.byteLength(S ?? B, B && "base64"));

/** In bytes, of an item in DynamoDB's own notation. */
export const sizeOf = (item = {}) => sum(Object.entries(item).map(([name, value]) => name.length + sizeOfValue(value)));

/** What DynamoDB bills for consistent reads: a unit for each 4 KB of an item, or of a query's page, and at least one. */
export function readUnits(calls) {
  const units = (bytes) => Math.max(1, Math.ceil(bytes / 4096));
  const unitsOf = ({ operation, input, output }) => {
    if (operation === "GetItem") return units(sizeOf(output.Item));
    if (operation !== "BatchGetItem") return units(sum(output.Items.map(sizeOf)));
    const [[{ Keys }], [found]] = [Object.values(input.RequestItems), Object.values(output.Responses)];
    return sum(found.map((item) => units(sizeOf(item)))) + Keys.length - found.length;
  };
  return sum(calls.filter((call) => !isWrite(call)).map(unitsOf));
}

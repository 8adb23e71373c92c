// The second floor: all JSON is parsed and written again, and nothing is converted. Other bytes go on as they are.
const { createServer } = require("node:http");

const [, , provider] = process.argv;
const { request } = require(provider.startsWith("https:") ? "node:https" : "node:http");

const rewritten = (json) => JSON.stringify(JSON.parse(json));

function whole(from, to) {
  const chunks = [];
  from.on("data", (chunk) => chunks.push(chunk));
  from.on("end", () => to.end(chunks.length > 0 ? Buffer.from(rewritten(Buffer.concat(chunks).toString())) : ""));
}

function events(from, to) {
  let rest = "";
  from.setEncoding("utf8").on("data", (text) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop();
    if (lines.length === 0) return;
    to.write(
      `${lines.map((line) => (line.startsWith("data: {") ? `data: ${rewritten(line.slice(6))}` : line)).join("\n")}\n`,
    );
  });
  from.on("end", () => to.end());
}

/** Each of AWS's frames has its length, its headers' length, a checksum, the headers, the JSON and a checksum. */
function frames(from, to) {
  let rest = Buffer.alloc(0);
  from.on("data", (chunk) => {
    const bytes = Buffer.concat([rest, chunk]);
    let at = 0;
    for (; at + 4 <= bytes.length && at + bytes.readUInt32BE(at) <= bytes.length; at += bytes.readUInt32BE(at)) {
      const start = at + 12 + bytes.readUInt32BE(at + 4);
      bytes.write(rewritten(bytes.toString("utf8", start, at + bytes.readUInt32BE(at) - 4)), start);
    }
    to.write(bytes.subarray(0, at));
    rest = bytes.subarray(at);
  });
  from.on("end", () => to.end());
}

const RELAYS = { "application/json": whole, "text/event-stream": events, "application/vnd.amazon.eventstream": frames };

function relay(from, to) {
  const type = from.headers["content-type"];
  to.setHeader("content-type", type);
  if (type in RELAYS) RELAYS[type](from, to);
  else from.pipe(to);
}

createServer((incoming, outgoing) =>
  relay(
    incoming,
    request(provider + incoming.url, { method: incoming.method }, (reply) => relay(reply, outgoing)),
  ),
).listen();

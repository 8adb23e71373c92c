// The first floor: bytes up and bytes back, unread.
const { createServer } = require("node:http");

const [, , provider] = process.argv;
const { request } = require(provider.startsWith("https:") ? "node:https" : "node:http");

createServer((incoming, outgoing) => {
  const upstream = request(provider + incoming.url, { method: "POST" }, (reply) =>
    reply.pipe(outgoing.writeHead(200, { "content-type": "text/event-stream" })),
  );
  incoming.pipe(upstream);
}).listen();

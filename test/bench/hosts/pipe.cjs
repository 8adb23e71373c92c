// The first floor: bytes up and bytes back, unread.
const { createServer, request } = require("node:http");

createServer((incoming, outgoing) => {
  const upstream = request(process.argv[2] + incoming.url, { method: "POST" }, (reply) =>
    reply.pipe(outgoing.writeHead(200, { "content-type": "text/event-stream" })),
  );
  incoming.pipe(upstream);
}).listen();

// The second floor: the request and each event are parsed and written again, and nothing is converted.
const { createServer, request } = require("node:http");

const rewritten = (json) => (json === "[DONE]" ? json : JSON.stringify(JSON.parse(json)));

async function relay(reply, outgoing) {
  outgoing.writeHead(200, { "content-type": "text/event-stream" });
  let rest = "";
  for await (const text of reply.setEncoding("utf8")) {
    const events = (rest + text).split("\n\n");
    rest = events.pop();
    outgoing.write(events.map((event) => `data: ${rewritten(event.slice("data: ".length))}\n\n`).join(""));
  }
  outgoing.end();
}

createServer((incoming, outgoing) => {
  const chunks = [];
  incoming.on("data", (chunk) => chunks.push(chunk));
  incoming.on("end", () => {
    const body = rewritten(Buffer.concat(chunks).toString());
    request(process.argv[2] + incoming.url, { method: "POST" }, (reply) => relay(reply, outgoing)).end(body);
  });
}).listen();

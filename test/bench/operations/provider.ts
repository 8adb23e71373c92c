// The mock provider of the operations, as a process. A message sets its script, and asks for the calls that it has kept.
import { serve } from "../tls.ts";

let [script, kept] = [[], undefined];

/** One pass over the body, since the provider's time is part of every figure. */
function holdsInOrder(body, marks) {
  let at = 0;
  return marks.every((mark) => {
    at = body.indexOf(mark, at);
    return at >= 0;
  });
}

process.on("message", (message) => {
  process.send(kept ?? []);
  script = message.script.map((line) => ({ ...line, body: Buffer.from(line.body) }));
  kept = message.keep ? [] : undefined;
});

await serve(process.argv[2], async (request, response) => {
  const { method, url: path, headers } = request;
  const body = Buffer.concat(await request.toArray());
  const reply = script.find((one) => path.includes(one.path) && holdsInOrder(body, one.needs));
  if (!reply) return response.writeHead(400).end(`The request for ${path} did not reach the provider whole.`);
  kept?.push({ request: { method, path, type: headers["content-type"], body }, reply: reply.body });
  response.setHeader("content-type", reply.type).end(reply.body);
});

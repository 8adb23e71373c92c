// A built function behind the least of a Function URL. It is JavaScript, since stripping types costs memory.
const { existsSync, readFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { pathToFileURL } = require("node:url");

globalThis.awslambda = {
  streamifyResponse: (handler) => handler,
  HttpResponseStream: { from: (response, { statusCode, headers }) => response.writeHead(statusCode, headers) },
};

const context = { memoryLimitInMB: process.argv[3], getRemainingTimeInMillis: () => 900_000 };
let invocation;
let longestLine = 0;

// The log goes nowhere, and is only measured.
process.stdout.write = (line) => {
  longestLine = Math.max(longestLine, Buffer.byteLength(line));
  return true;
};

/** The kernel's high-water mark of the resident size. On Linux, `maxRSS` would start from the parent's. */
function peakMb() {
  if (!existsSync("/proc/self/status")) return process.resourceUsage().maxRSS / 1024;
  return /VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1] / 1024;
}

/** Lambda delivers the event as JSON, which its runtime client parses. */
function eventOf({ url, headers, method }, bytes) {
  const [rawPath, rawQueryString = ""] = url.split("?");
  const isBase64Encoded = "content-encoding" in headers || !headers["content-type"]?.includes("json");
  const body = bytes.toString(isBase64Encoded ? "base64" : "utf8");
  const event = { rawPath, rawQueryString, headers, requestContext: { http: { method } }, body, isBase64Encoded };
  return JSON.parse(JSON.stringify(event));
}

import(pathToFileURL(process.argv[2])).then(({ handler }) => {
  const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
    invocation = handler(eventOf(request, Buffer.concat(await request.toArray())), response, context);
  });
  server.listen(0, "127.0.0.1", () => process.send(`http://127.0.0.1:${server.address().port}`));
});

process.on("message", async () => {
  await invocation;
  process.send({ peakMb: peakMb(), longestLine });
});
process.on("disconnect", () => process.exit());

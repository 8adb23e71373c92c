// A built function behind the least of a Function URL, since in Lambda this work is not the function's.
const { createServer } = require("node:http");
const { pathToFileURL } = require("node:url");

globalThis.awslambda = {
  streamifyResponse: (handler) => handler,
  HttpResponseStream: { from: (response, { statusCode, headers }) => response.writeHead(statusCode, headers) },
};

const context = {
  getRemainingTimeInMillis: () => 900_000,
  memoryLimitInMB: process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
};

function eventOf({ url, headers, method }, chunks) {
  const [rawPath, rawQueryString = ""] = url.split("?");
  const isBase64Encoded = headers["content-type"] !== "application/json";
  const body = (chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)).toString(isBase64Encoded ? "base64" : "utf8");
  return { rawPath, rawQueryString, headers, requestContext: { http: { method } }, body, isBase64Encoded };
}

import(pathToFileURL(process.argv[2])).then(({ handler }) =>
  createServer((request, response) => {
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () => handler(eventOf(request, chunks), response, context));
  }).listen(),
);

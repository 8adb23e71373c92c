import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { listen } from "../../lib/local/listen.ts";
import { errorBody, render } from "./wire.ts";

const DIALECTS = [
  [/\/chat\/completions$/, "openai-chat"],
  [/\/responses$/, "openai-responses"],
  [/\/messages$/, "anthropic"],
  [/:(streamG|g)enerateContent$/, "gemini"],
];

/** A provider on loopback. It records each call and hands it to `answer`, which a test may replace. */
export async function startProvider(answer = (call) => call.reply({ text: "ok" })) {
  const provider = { calls: [], answer };
  const server = createServer(async (request, response) => {
    const call = describe(request, response, await buffer(request));
    provider.calls.push(call);
    await provider.answer(call);
  });
  return Object.assign(provider, await listen(server));
}

function describe(request, response, bytes) {
  const url = new URL(request.url, "http://provider");
  const { headers, method } = request;
  const text = bytes.toString();
  const body = text && headers["content-type"]?.includes("json") ? JSON.parse(text) : {};
  const stream = body.stream === true || url.pathname.includes(":streamGenerateContent");
  const call = {
    dialect: DIALECTS.find(([pattern]) => pattern.test(url.pathname))?.[1],
    method,
    path: url.pathname,
    query: url.searchParams,
    headers,
    bytes,
    text,
    body,
    stream,
    response,
    secret: headers["x-api-key"] ?? headers["x-goog-api-key"] ?? headers.authorization?.replace("Bearer ", ""),
    /** The turn in the call's dialect: one piece per event, or one JSON body. */
    pieces: (turn) => render(call, turn),
    open: () => response.writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" }),
    reply: (turn) => call.open().end(call.pieces(turn).join("")),
    json: (value, status = 200, extra = {}) =>
      response.writeHead(status, { "content-type": "application/json", ...extra }).end(JSON.stringify(value)),
    fail: (status, message, extra = {}, code = undefined) =>
      call.json(errorBody(call.dialect, status, message, code), status, extra),
  };
  return call;
}

import { createHmac, hash } from "node:crypto";
import { EVENT_STREAM_CONTENT_TYPE, eventStream } from "../support/event-stream.ts";

export const SIGNATURE = btoa("signed by AWS");

/** Checks a Signature Version 4 as AWS does, with none of the code that made it. */
export function isSignedWith(secret, { method, path, query, headers, bytes }) {
  const [, scope = "", names = "", signature] =
    /^AWS4-HMAC-SHA256 Credential=[^/]+\/(.+), SignedHeaders=(.+), Signature=(.+)$/.exec(headers.authorization) ?? [];
  const encoded = (text) =>
    encodeURIComponent(text).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
  const canonical = [
    method,
    path.split("/").map(encoded).join("/"),
    [...query]
      .map((pair) => pair.map(encoded).join("="))
      .sort()
      .join("&"),
    ...names.split(";").map((name) => `${name}:${headers[name]}`),
    "",
    names,
    hash("sha256", bytes),
  ].join("\n");
  const text = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hash("sha256", canonical)].join("\n");
  const sign = (key, part) => createHmac("sha256", key).update(part).digest();
  return [...scope.split("/"), text].reduce(sign, `AWS4${secret}`).toString("hex") === signature;
}

const stream = (call, events) =>
  call.response.writeHead(200, { "content-type": EVENT_STREAM_CONTENT_TYPE }).end(eventStream(events));

let serial = 0;

export function bedrockReply(call, { reasoning, text, calls = [] }) {
  const content = [
    ...(reasoning ? [{ reasoningContent: { reasoningText: { text: reasoning, signature: SIGNATURE } } }] : []),
    ...(text ? [{ text }] : []),
    ...calls.map(({ name, input }) => ({ toolUse: { toolUseId: `tooluse_${++serial}`, name, input } })),
  ];
  const stopReason = calls.length > 0 ? "tool_use" : "end_turn";
  const usage = { inputTokens: 11, cacheReadInputTokens: 40, outputTokens: 9, totalTokens: 60 };
  if (!call.path.endsWith("-stream"))
    return call.json({ output: { message: { role: "assistant", content } }, stopReason, usage });
  const events = content.flatMap(({ reasoningContent, text, toolUse }, contentBlockIndex) => {
    const delta = toolUse
      ? { toolUse: { input: JSON.stringify(toolUse.input) } }
      : { text, reasoningContent: reasoningContent?.reasoningText };
    const start = toolUse && { toolUse: { ...toolUse, input: undefined } };
    return [
      ...(start ? [{ contentBlockStart: { contentBlockIndex, start } }] : []),
      { contentBlockDelta: { contentBlockIndex, delta } },
      { contentBlockStop: { contentBlockIndex } },
    ];
  });
  const ending = [{ messageStop: { stopReason } }, { metadata: { usage } }];
  return stream(call, [{ messageStart: { role: "assistant" } }, ...events, ...ending]);
}

/** Kiro often reports no usage. */
export function kiroReply(call, { reasoning, text, calls = [] }) {
  return stream(call, [
    ...(reasoning ? [{ reasoningContentEvent: { text: reasoning, signature: SIGNATURE } }] : []),
    ...(text ? [{ assistantResponseEvent: { content: text } }] : []),
    ...calls.flatMap(({ name, input }) => {
      const toolUse = { toolUseId: `tooluse_${++serial}`, name };
      return [
        { toolUseEvent: { ...toolUse, input: JSON.stringify(input) } },
        { toolUseEvent: { ...toolUse, stop: true } },
      ];
    }),
  ]);
}

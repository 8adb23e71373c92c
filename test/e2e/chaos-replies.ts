// Replies are read from the wire, since an SDK's final message can hide text or an ending that came twice.

const joined = (parts = []) => parts.map(({ text }) => text ?? "").join("");
const geminiText = (value) => joined(value.candidates?.[0].content?.parts);
const geminiEnds = (value) => value.candidates?.[0].finishReason === "STOP";

const READERS = {
  "openai-chat": {
    whole: (body) => body.choices[0].message.content,
    text: (event) => event.choices?.[0]?.delta.content,
    opens: (event) => event.choices?.[0]?.delta.role,
    ends: (event) => event.choices?.[0]?.finish_reason,
    fails: (event) => event.error,
  },
  "openai-responses": {
    whole: (body) => joined(body.output.flatMap(({ content }) => content)),
    text: (event) => event.type === "response.output_text.delta" && event.delta,
    opens: (event) => event.type === "response.created",
    ends: (event) => event.type === "response.completed",
    fails: (event) => event.type === "response.failed" || event.type === "error",
  },
  anthropic: {
    whole: (body) => joined(body.content),
    text: (event) => event.delta?.text,
    opens: (event) => event.type === "message_start",
    ends: (event) => event.type === "message_stop",
    fails: (event) => event.type === "error",
  },
  gemini: {
    whole: geminiText,
    text: geminiText,
    opens: (_, position) => position === 0,
    ends: geminiEnds,
    fails: (event) => event.error,
  },
};

/** `shape` is "open end" for a whole answer, and "open error" for a stream whose last event is its one error. */
export async function readReply(response, dialect, stream) {
  const body = await response.text();
  if (!response.ok) return { shape: `status ${response.status}`, text: body };
  const { whole, text, opens, ends, fails } = READERS[dialect];
  if (!stream) return { shape: "open end", text: whole(JSON.parse(body)) };

  const events = Array.from(body.matchAll(/^(?:data: ?)?(\{.*)/gm), ([, json]) => JSON.parse(json));
  const marks = events.flatMap((event, position) => [
    opens(event, position) && "open",
    ends(event) && "end",
    fails(event) && (position === events.length - 1 ? "error" : "error before the last event"),
  ]);
  return { shape: marks.filter(Boolean).join(" "), text: events.map((event) => text(event) || "").join("") };
}

import { json } from "./protocols.ts";

const BYTES = { small: 20_000, large: 3_000_000 };
const BOUNDARY = "bench-boundary";

function form(fields, name, type, file) {
  const head = (field) => `--${BOUNDARY}\r\nContent-Disposition: form-data; name="${field}"`;
  const texts = Object.entries(fields).map(([field, value]) => `${head(field)}\r\n\r\n${value}\r\n`);
  const opening = `${texts.join("")}${head(name)}; filename="${type.replace("/", ".")}"\r\nContent-Type: ${type}\r\n\r\n`;
  const body = Buffer.concat([Buffer.from(opening), file, Buffer.from(`\r\n--${BOUNDARY}--\r\n`)]);
  return { type: `multipart/form-data; boundary=${BOUNDARY}`, body };
}

const usage = { input_tokens: 7, output_tokens: 120, total_tokens: 127 };
const fromOpenai = (path, reply) => ({ path, ...json({ ...reply, usage }) });
const fromGemini = (part) => ({
  path: ":generateContent",
  ...json({
    candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
    usageMetadata: { promptTokenCount: 7, candidatesTokenCount: 120, totalTokenCount: 127 },
  }),
});
const inline = (mimeType, bytes) => fromGemini({ inlineData: { mimeType, data: bytes.toString("base64") } });
const imageFrom = (bytes) => fromOpenai("/images/", { created: 1, data: [{ b64_json: bytes.toString("base64") }] });
const holdsImage = (bytes) => (reply) => JSON.parse(reply).data[0].b64_json === bytes.toString("base64");

// By model, the reply in which its provider gives an answer.
const IMAGES = {
  "chat/gpt-image-1": imageFrom,
  "gemini/gemini-2.5-flash-image": (bytes) => inline("image/png", bytes),
};
const VOICES = {
  "chat/gpt-4o-mini-tts": (body) => ({ path: "/audio/speech", type: "audio/wav", body }),
  "gemini/gemini-2.5-flash-preview-tts": (bytes) => inline("audio/L16;codec=pcm;rate=24000", bytes),
};
const TRANSCRIBERS = {
  "chat/gpt-4o-transcribe": (text) => fromOpenai("/audio/transcriptions", { text }),
  "gemini/gemini-2.5-flash": (text) => fromGemini({ text }),
};

/** One scenario for each model. `make` gets a file of the scenario's size, and a mark to send with it. */
const scenarios = (title, replies, make) =>
  Object.entries(replies).map(([model, replyOf]) => ({
    title: `${title} to ${model.split("/")[0]}`,
    sizes: BYTES,
    make(inputs, length) {
      const { answer, needs, ...call } = make({ model, file: inputs.bytes(length), mark: inputs.mark() }, inputs);
      return { ...call, script: [{ ...replyOf(answer), needs }] };
    },
  }));

/** The end of a file, as a provider gets it. Base64 writes three bytes at a time. */
function endOf(file, model) {
  const end = file.subarray(file.length - (file.length % 3) - 30);
  return model.startsWith("gemini") ? end.toString("base64") : end;
}

export const MEDIA = [
  ...scenarios("Image", IMAGES, ({ model, file, mark }, { text }) => ({
    path: "/openai/v1/images/generations",
    body: { model, prompt: `${text(40)} ${mark}` },
    needs: [mark],
    answer: file,
    check: holdsImage(file),
  })),
  ...scenarios("Image edit", IMAGES, ({ model, file }, { text }) => ({
    path: "/openai/v1/images/edits",
    ...form({ model, prompt: text(40) }, "image", "image/png", file),
    needs: [endOf(file, model)],
    answer: file,
    check: holdsImage(file),
  })),
  ...scenarios("Speech", VOICES, ({ model, file, mark }, { text }) => ({
    path: "/openai/v1/audio/speech",
    body: { model, input: `${text(40)} ${mark}`, voice: "alloy", response_format: "wav" },
    needs: [mark],
    answer: file,
    check: (_, bytes) => bytes.subarray(-file.length).equals(file),
  })),
  ...scenarios("Transcription", TRANSCRIBERS, ({ model, file, mark }, { text }) => {
    const transcript = `${mark} ${text(file.length / 5000)} ${mark}`;
    return {
      path: "/openai/v1/audio/transcriptions",
      ...form({ model }, "file", "audio/wav", file),
      needs: [endOf(file, model)],
      answer: transcript,
      check: (reply) => JSON.parse(reply).text === transcript,
    };
  }),
];

import * as v from "valibot";
import type { Adjustments } from "../../../canonical/adjustments.ts";
import type { Usage } from "../../../canonical/usage.ts";
import { unsupported } from "../../../errors.ts";
import { check } from "../../../json/shape.ts";
import { asNumber, asObject, asString, type JsonObject } from "../../../json/value.ts";
import { sseData } from "../../../protocols/shared/sse.ts";
import type { TranscriptRequest } from "./canonical.ts";
import { isTrue, listOf, numeric, oneOrMore, reportUnmapped, Upload, upload } from "./fields.ts";
import type { ConvertibleFormat, MediaReplyContext, WholeReply } from "./format.ts";
import {
  checkedPayload,
  estimated,
  jsonBody,
  measured,
  notAnAnswer,
  readUsage,
  wholePayload,
  writeUsage,
} from "./openai-replies.ts";

/** What OpenAI counts for a second of speech: as sound, and as its text. */
const TOKENS_PER_SECOND = { input: 10, output: 3 };
/** 128 kbit/s, for a recording whose length nobody states. */
const BYTES_PER_SECOND = 16_000;

const Fields = v.object({
  model: v.string(),
  file: upload,
  stream: v.optional(v.unknown()),
  language: v.nullish(v.string()),
  languages: oneOrMore(v.string()),
  keywords: oneOrMore(v.string()),
  prompt: v.nullish(v.string()),
  temperature: v.nullish(numeric),
  response_format: v.nullish(v.picklist(["json", "text", "srt", "vtt", "verbose_json", "diarized_json"])),
});

export const transcriptions = transcriptFormat("audio/transcriptions", false);
export const translations = transcriptFormat("audio/translations", true);

function transcriptFormat(path: string, translate: boolean): ConvertibleFormat<TranscriptRequest, string> {
  return {
    path,
    readCall: ({ stream }) => ({ stream: isTrue(stream), results: 1 }),
    inspect,
    estimateUsage: ({ file }) => usageFor(file instanceof Upload ? file.bytes.length / BYTES_PER_SECOND : 0),
    toEvents,
    decodeRequest: (fields, adjustments) => ({ ...decodeRequest(fields, adjustments), translate }),
    encodeReply,
  };
}

function usageFor(seconds: number): Usage {
  const audio = Math.ceil(seconds * TOKENS_PER_SECOND.input);
  const detail = { units: { second: seconds }, modalities: { input: { audio } } };
  return estimated(audio, seconds * TOKENS_PER_SECOND.output, detail);
}

function inspect(reply: WholeReply, { response_format }: JsonObject): Usage | undefined {
  const payload = checkedPayload(reply);
  const wantsJson = (asString(response_format) ?? "json").endsWith("json");
  if (wantsJson && typeof payload?.text !== "string") throw notAnAnswer("transcript");
  if (!payload) return undefined;
  const { seconds: stated, prompt_audio_seconds: atMistral } = asObject(payload.usage);
  const seconds = asNumber(stated ?? atMistral ?? payload.duration);
  return seconds ? measured(readUsage(payload), usageFor(seconds)) : readUsage(payload);
}

function toEvents(reply: WholeReply, usage: Usage | undefined): string {
  const whole = wholePayload(reply) ?? { text: reply.body.toString(), usage: usage && tokenUsage(usage) };
  return (
    sseData({ type: "transcript.text.delta", delta: whole.text }) + sseData({ ...whole, type: "transcript.text.done" })
  );
}

function decodeRequest(fields: JsonObject, adjustments: Adjustments): Omit<TranscriptRequest, "translate"> {
  const { model, stream, file, language, languages, keywords, prompt, temperature, response_format, ...rest } = check(
    Fields,
    fields,
  );
  if (response_format && response_format !== "json" && response_format !== "text") {
    throw unsupported(
      `This provider's transcripts have no timings, so no ${response_format}: set "response_format" to json or text.`,
    );
  }
  reportUnmapped(rest, adjustments);
  return {
    audio: file.toBlock("audio", "file"),
    languages: [...listOf(language), ...listOf(languages)].filter(Boolean),
    keywords: listOf(keywords),
    prompt: prompt || undefined,
    temperature: temperature === null || temperature === undefined ? undefined : Number(temperature),
  };
}

const tokenUsage = (usage: Usage) => ({ type: "tokens", ...writeUsage(usage) });

function encodeReply(text: string, { fields, usage }: MediaReplyContext): WholeReply {
  return fields.response_format === "text"
    ? { body: Buffer.from(`${text}\n`), contentType: "text/plain; charset=utf-8" }
    : jsonBody({ text, usage: usage && tokenUsage(usage) });
}

import { geminiSpeech } from "../../protocols/media/gemini-speech.ts";
import { geminiTranscripts } from "../../protocols/media/gemini-transcripts.ts";
import { speech } from "../../protocols/media/openai-speech.ts";
import { transcriptions, translations } from "../../protocols/media/openai-transcripts.ts";
import type { Endpoint } from "../surface.ts";
import { converted, mediaEndpoint, passedThrough } from "./media.ts";

const transcribers = { openai: passedThrough, gemini: converted(geminiTranscripts) };

export const audio: readonly Endpoint[] = [
  mediaEndpoint(speech, "speech", { openai: passedThrough, gemini: converted(geminiSpeech) }),
  mediaEndpoint(transcriptions, "transcription", transcribers),
  mediaEndpoint(translations, "translation of audio", transcribers),
];

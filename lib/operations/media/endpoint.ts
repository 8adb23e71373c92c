import { requireStorageRight } from "../../access/keys.ts";
import type { Call } from "../../gateway/call.ts";
import { streamFormat } from "../../gateway/operation.ts";
import { pipeline } from "../../gateway/pipeline.ts";
import type { Endpoint } from "../../gateway/surface.ts";
import type { Attempt } from "../../gateway/upstream/attempt.ts";
import { targetsFor } from "../../gateway/upstream/candidates.ts";
import { openaiChat } from "../../protocols/openai-chat/index.ts";
import { readModels } from "../../protocols/shared/openai-routing.ts";
import { storageAccount } from "../../routing/storage-account.ts";
import { isReplyTooLarge } from "../shared/large-body.ts";
import type { ConvertibleFormat, MediaFormat, MediaSupport } from "./adapters/format.ts";
import { imageEdits, imageGenerations } from "./adapters/openai-images.ts";
import { speech } from "./adapters/openai-speech.ts";
import { transcriptions, translations } from "./adapters/openai-transcripts.ts";
import { readMediaBody } from "./body.ts";
import { convert, type Media, passThrough } from "./send.ts";

/** Image and audio events fail, and are kept alive, as Chat's are. */
const EVENTS = streamFormat(openaiChat.client);

/** A usual image or recording, with the copies that are made of it. */
const MEMORY_PER_RESULT = 8 * 2 ** 20;

export const mediaEndpoints: readonly Endpoint[] = [
  mediaEndpoint(imageGenerations, (attempt) => attempt.adapter("images", "image generation")),
  mediaEndpoint(imageEdits, (attempt) => attempt.adapter("images", "image editing")),
  mediaEndpoint(speech, (attempt) => attempt.adapter("speech")),
  mediaEndpoint(transcriptions, (attempt) => attempt.adapter("transcription")),
  mediaEndpoint(translations, (attempt) => attempt.adapter("transcription", "translation of audio")),
];

function mediaEndpoint<Request, Output>(
  format: ConvertibleFormat<Request, Output>,
  supportOf: (attempt: Attempt) => MediaSupport<Request, Output>,
): Endpoint<Media> {
  return {
    name: format.path,
    method: "POST",
    path: new RegExp(`^${format.path}$`),
    read: (call) => readMedia(call, format),
    demand: (_, reading) =>
      reading.then(({ targets, body }) => ({ targets, usage: format.estimateUsage(body.fields) })),
    serve: pipeline((media: Media, attempt) => {
      const support = supportOf(attempt);
      const sending = support === "native" ? passThrough(media, attempt) : convert(media, format, support, attempt);
      return sending.catch((thrown) => {
        if (isReplyTooLarge(thrown)) attempt.charge(format.estimateUsage(media.body.fields), thrown);
        throw thrown;
      });
    }),
  };
}

function readMedia(call: Call, format: MediaFormat): Media {
  const body = readMediaBody(call.request);
  const { stream, results, storedField, namesHelper } = format.readCall(body.fields);
  const { model, namesFallbacks } = readModels(body.fields);
  const targets = targetsFor(call, model);
  if (storedField) requireStorageRight(call.key, storedField);
  const first = targets.find(({ provider }) => provider.accounts.some(({ disabled }) => !disabled));
  return {
    kind: format.path,
    model,
    targets,
    pinned: storedField && first ? storageAccount(first) : undefined,
    namesOtherModels: namesFallbacks || namesHelper,
    stream: stream ? EVENTS : undefined,
    format,
    body,
    results,
    replyMemory: results * MEMORY_PER_RESULT,
  };
}

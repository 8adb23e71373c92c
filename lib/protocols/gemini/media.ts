import type { MediaBlock } from "../../canonical/content.ts";
import type { JsonObject } from "../../canonical/json.ts";

const READABLE = /^(image\/(?!svg)|audio\/|video\/|text\/|application\/pdf$)/;
const READABLE_IN_RESULTS = /^(image\/(png|jpeg|webp)|application\/pdf)$/;

const TYPE_BY_SUFFIX = new Map(
  Object.entries({
    png: "image/png",
    jpg: "image/jpeg",
    jpeg: "image/jpeg",
    webp: "image/webp",
    gif: "image/gif",
    pdf: "application/pdf",
    mp3: "audio/mpeg",
    wav: "audio/wav",
    mp4: "video/mp4",
  }),
);

/** Gemini fetches links itself, and only over HTTPS. */
export function acceptsMedia({ source, mediaType }: MediaBlock): boolean {
  if (source.type === "url" && URL.parse(source.url)?.protocol !== "https:") return false;
  return mediaType === undefined || READABLE.test(mediaType);
}

export const acceptsResultMedia = ({ source, mediaType = "" }: MediaBlock) =>
  source.type === "base64" && READABLE_IN_RESULTS.test(mediaType);

export function mediaPart({ source, mediaType, filename: displayName }: MediaBlock): JsonObject {
  if (source.type === "base64") return { inlineData: { mimeType: mediaType, data: source.data, displayName } };
  // Gemini wants a link's type, which other protocols do not state.
  const suffix = URL.parse(source.url)?.pathname.split(".").at(-1) ?? "";
  const mimeType = mediaType ?? TYPE_BY_SUFFIX.get(suffix.toLowerCase());
  return { fileData: { mimeType, fileUri: source.url, displayName } };
}

import type { MediaBlock } from "../../canonical/content.ts";
import { invalid } from "../../canonical/errors.ts";

export type MediaData = Pick<MediaBlock, "source" | "mediaType">;

export const bareMediaType = (type: string) => (type.split(";")[0] ?? "").trim().toLowerCase();

export function mediaKind(mediaType: string | undefined): MediaBlock["type"] {
  if (mediaType?.startsWith("image/")) return "image";
  return mediaType?.startsWith("audio/") ? "audio" : "file";
}

/** Reads a field that holds either a `data:` URL or a link. */
export function readMediaUrl(url: string, field: string): MediaData {
  if (!/^data:/i.test(url)) return { source: { type: "url", url } };
  const comma = url.indexOf(",");
  const header = url.slice("data:".length, Math.max(comma, 0));
  if (!/;base64$/i.test(header)) throw invalid(field, "a data URL must have the form data:TYPE;base64,DATA");
  return { source: { type: "base64", data: url.slice(comma + 1) }, mediaType: bareMediaType(header) };
}

export function mediaUrl({ source, mediaType }: MediaData): string {
  return source.type === "url" ? source.url : `data:${mediaType};base64,${source.data}`;
}

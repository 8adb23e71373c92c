import * as v from "valibot";
import type { Adjustments } from "../../../canonical/adjustments.ts";
import type { MediaBlock } from "../../../canonical/content.ts";
import { estimateTokens, type Usage } from "../../../canonical/usage.ts";
import { invalid, unsupported } from "../../../errors.ts";
import { check } from "../../../json/shape.ts";
import { asArray, asObject, asString, type JsonObject } from "../../../json/value.ts";
import { mediaUrl, readMediaUrl } from "../../../protocols/shared/media.ts";
import { sseNamed } from "../../../protocols/shared/sse.ts";
import type { GeneratedImage, ImageRequest } from "./canonical.ts";
import { isTrue, listOf, numeric, reportUnmapped, someText, Upload } from "./fields.ts";
import type { ConvertibleFormat, MediaCall, MediaReplyContext, WholeReply } from "./format.ts";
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

/** About what OpenAI and Gemini count for a square image of middling quality. */
const TOKENS_PER_IMAGE = 1000;
/** OpenAI makes ten at most, and other providers more. */
const MOST_IMAGES = 128;
/** Defaults for the fields that an event must have and a whole reply may lack. */
const UNSTATED = { background: "auto", quality: "auto", size: "auto" };

const Fields = v.object({
  model: v.string(),
  prompt: someText,
  stream: v.optional(v.unknown()),
  n: v.nullish(numeric),
  image: v.optional(v.unknown()),
  images: v.optional(v.unknown()),
  size: v.nullish(v.string()),
  background: v.nullish(v.picklist(["transparent", "opaque", "auto"])),
  output_format: v.nullish(v.picklist(["png", "jpeg", "webp", "gif", "svg"])),
  response_format: v.nullish(v.picklist(["url", "b64_json"])),
});

type ImageFormat = ConvertibleFormat<ImageRequest, readonly GeneratedImage[]>;

export const imageGenerations = imageFormat("images/generations", "image_generation.completed", false);
export const imageEdits = imageFormat("images/edits", "image_edit.completed", true);

function imageFormat(path: string, closingEvent: string, needsSource: boolean): ImageFormat {
  return {
    path,
    readCall,
    inspect(reply, fields) {
      const payload = checkedPayload(reply);
      const made = asArray(payload?.data).length;
      if (!payload || made === 0) throw notAnAnswer("image");
      return measured(readUsage(payload), usageFor(made, fields));
    },
    estimateUsage: (fields) => usageFor(countOf(fields), fields),
    toEvents(reply) {
      const { data, created: created_at, ...common } = wholePayload(reply) ?? {};
      return asArray(data)
        .map((image) => sseNamed({ ...UNSTATED, ...common, ...asObject(image), created_at, type: closingEvent }))
        .join("");
    },
    decodeRequest(fields, adjustments) {
      const request = decodeRequest(fields, adjustments);
      if (needsSource && request.sources.length === 0) throw invalid("image", "is required");
      return request;
    },
    encodeReply,
  };
}

function usageFor(made: number, { prompt, quality, size, image, images }: JsonObject): Usage {
  // DALL·E 3 has a price for each of these.
  const serviceTier = [quality === "hd" && "hd", asString(size)?.includes("1792") && "wide"].filter(Boolean).join(" ");
  const sources = (listOf(image).length + listOf(images).length) * TOKENS_PER_IMAGE;
  const detail = {
    units: { image: made },
    serviceTier,
    ...(sources > 0 && { modalities: { input: { image: sources } } }),
  };
  return estimated(estimateTokens(asString(prompt)?.length ?? 0) + sources, made * TOKENS_PER_IMAGE, detail);
}

function countOf({ n }: JsonObject): number {
  return v.is(numeric, n) ? Math.min(Math.max(Math.floor(Number(n)), 1), MOST_IMAGES) : 1;
}

function readCall(fields: JsonObject): MediaCall {
  const holds = (field: string, member: string) => listOf(fields[field]).some((one) => asObject(one)[member]);
  const withFileId = ["image", "images", "mask", "markup"].find((field) => holds(field, "file_id"));
  return {
    stream: isTrue(fields.stream),
    results: countOf(fields),
    storedField: fields.previous_request_id ? "previous_request_id" : withFileId,
    namesHelper: holds("svg", "model"),
  };
}

function decodeRequest(fields: JsonObject, adjustments: Adjustments): ImageRequest {
  const { model, stream, prompt, n, image, images, size, background, response_format, ...rest } = check(Fields, fields);
  const essential = ["mask", "markup"].find((field) => fields[field]) ?? readCall(fields).storedField;
  if (essential) throw unsupported(`This provider's image models cannot use this request's "${essential}".`);
  if (Number(n ?? 1) !== 1) throw unsupported('This provider\'s image models make one image a request: "n" must be 1.');
  if (rest.output_format === "gif" || rest.output_format === "svg") {
    throw unsupported(`This provider's image models cannot make the "output_format" ${rest.output_format}.`);
  }
  if (response_format === "url") adjustments.changed("response_format", "the URL is a data URL");
  reportUnmapped({ ...rest, background: background === "opaque" ? background : undefined }, adjustments);
  return {
    prompt,
    sources: [...sourcesOf(image, "image"), ...sourcesOf(images, "images")],
    size: size && size !== "auto" ? readSize(size) : undefined,
    transparent: background === "transparent",
  };
}

function sourcesOf(value: unknown, field: string): MediaBlock[] {
  return listOf(value).map((source) => {
    if (source instanceof Upload) return source.toBlock("image", field);
    // xAI calls it `url`.
    const url = asString(asObject(source).image_url ?? asObject(source).url);
    if (!url) throw invalid(field, "expected a file, or an object with an image_url");
    return { type: "image", ...readMediaUrl(url, field) };
  });
}

function readSize(size: string): ImageRequest["size"] {
  const [, width, height] = /^([1-9]\d{0,4})x([1-9]\d{0,4})$/.exec(size) ?? [];
  if (!width || !height) throw invalid("size", 'must be "auto" or WIDTHxHEIGHT, such as 1024x1024');
  return { width: Number(width), height: Number(height) };
}

function encodeReply(images: readonly GeneratedImage[], { fields, usage, createdAt }: MediaReplyContext): WholeReply {
  return jsonBody({
    created: createdAt,
    data: images.map(({ data, mediaType }) =>
      fields.response_format === "url"
        ? { url: mediaUrl({ source: { type: "base64", data }, mediaType }) }
        : { b64_json: data },
    ),
    output_format: images[0]?.mediaType.replace("image/", ""),
    usage: usage && imageUsage(usage, fields),
  });
}

/** Other APIs give one count for the input. In an edit, what the prompt does not account for is the images. */
function imageUsage(usage: Usage, { prompt, image, images }: JsonObject) {
  const counts = writeUsage(usage);
  const promptTokens = image || images ? estimateTokens(asString(prompt)?.length ?? 0) : Infinity;
  const text_tokens = Math.min(promptTokens, counts.input_tokens);
  return { ...counts, input_tokens_details: { text_tokens, image_tokens: counts.input_tokens - text_tokens } };
}

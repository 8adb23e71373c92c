import { geminiImages } from "../../protocols/media/gemini-images.ts";
import { imageEdits, imageGenerations } from "../../protocols/media/openai-images.ts";
import type { Endpoint } from "../surface.ts";
import { converted, mediaEndpoint, passedThrough } from "./media.ts";

const ways = { openai: passedThrough, gemini: converted(geminiImages) };

export const images: readonly Endpoint[] = [
  mediaEndpoint(imageGenerations, "image generation", ways),
  mediaEndpoint(imageEdits, "image editing", ways),
];

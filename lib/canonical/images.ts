import type { MediaBlock } from "./content.ts";

export interface ImageRequest {
  readonly prompt: string;
  /** The images to edit, in order. */
  readonly sources: readonly MediaBlock[];
  readonly size?: { readonly width: number; readonly height: number };
  readonly transparent: boolean;
}

export interface GeneratedImage {
  /** Base64. */
  readonly data: string;
  readonly mediaType: string;
}

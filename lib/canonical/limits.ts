const MB = 1024 * 1024;

/** Sizes past which input is refused. Each is well above what real clients and providers send. */
export const LIMITS = {
  /** Lambda's own limit, which counts a binary body in base64. */
  requestBytes: 6 * MB,
  decompressedBytes: 32 * MB,
  jsonDepth: 200,
  modelNameLength: 256,
  /** One event of a provider's stream. A generated image arrives as one. */
  eventBytes: 32 * MB,
  /** A reply that has to be held whole. */
  replyBytes: 64 * MB,
} as const;

const MB = 1024 * 1024;

/**
 * Sizes past which input is refused. Each is well above what real clients and providers send, and the worst input
 * within all of them fits a function of 512 MB, as `test/hardening/memory.slow.test.ts` checks.
 */
export const LIMITS = {
  /** Lambda's own limit, which counts a binary body in base64. */
  requestBytes: 6 * MB,
  decompressedBytes: 12 * MB,
  jsonDepth: 200,
  /** Values and keys of a body, and again of all the JSON inside its strings. Parsed, `{}` takes 20 times its size. */
  requestValues: 500_000,
  /** The keys of one object in a body. Copying a larger object takes seconds. */
  objectKeys: 100_000,
  /** The depth of JSON inside a string, and of a provider's JSON. */
  innerJsonDepth: 1000,
  /** Values and keys of a provider's reply or event. A number counts a quarter, since it takes less memory. */
  replyValues: 1_000_000,
  formParts: 1000,
  modelNameLength: 256,
  /** One event of a provider's stream. A generated image arrives as one. */
  eventBytes: 32 * MB,
  /** A reply that has to be parsed whole. */
  replyBytes: 32 * MB,
  /** A reply that is held as bytes and only skimmed: images, audio, or that of an unknown endpoint. */
  fileBytes: 64 * MB,
  /** The text of a converted reply, which a Responses stream repeats four times. About a million tokens. */
  replyCharacters: 4 * MB,
  /** The events of a converted reply, which has about one for each token. */
  replyEvents: 500_000,
  replyBlocks: 10_000,
} as const;

/** A wire field that the IR has no place for. */
export interface Extension {
  /** Where it sits in the wire object that its holder was decoded from. */
  readonly path: readonly string[];
  readonly value: unknown;
  /** The setting of the IR that says the same. The field's own protocol gets the field instead, and others lose nothing. */
  readonly restates?: "reasoning";
}

/** Keyed by protocol. A protocol gets its own back; for any other they are dropped and reported. */
export type Extensions = Readonly<Record<string, readonly Extension[]>>;

export interface Extensible {
  readonly extensions?: Extensions;
}

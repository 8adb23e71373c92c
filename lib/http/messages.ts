import type { Readable } from "node:stream";

export interface HttpRequest {
  readonly method: string;
  /** Still percent-encoded. */
  readonly path: string;
  readonly query: URLSearchParams;
  /** Names in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  /** Text, unless it arrived as binary. */
  readonly body: string | Buffer;
  /** When the platform will end the function, in milliseconds since the epoch. */
  readonly deadline: number;
  /** Aborts, with a `GatewayError`, when the edge gives the request up: its client has gone, or it cannot be served. */
  readonly interrupted?: AbortSignal;
  /** Where requests share a process, takes this many more bytes until the request ends. It throws if they cannot be spared. */
  commitMemory?(bytes: number): void;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  /** A stream must never fail: under Lambda that ends the process. */
  readonly body: string | Uint8Array | Readable;
}

export interface ServiceReply<Report> extends HttpReply {
  /** Does the work that the client need not wait for, and reports on the request. Call it after the last byte. */
  finish(): Promise<Report>;
}

/** All that a function does. It answers every request, and never throws. */
export type Service<Report> = (request: HttpRequest) => Promise<ServiceReply<Report>>;

export const JSON_TYPE = { "content-type": "application/json" } as const;

export const jsonReply = (body: unknown, status = 200): HttpReply => ({
  status,
  headers: JSON_TYPE,
  body: JSON.stringify(body),
});

export const bearerToken = ({ headers }: HttpRequest) => /^Bearer +(.+)$/i.exec(headers.authorization ?? "")?.[1];

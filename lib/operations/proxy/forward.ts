import { Adjustments } from "../../canonical/adjustments.ts";
import { estimateInput } from "../../conversion/estimate.ts";
import type { Chunk } from "../../conversion/relays/relay.ts";
import { WatchingRelay } from "../../conversion/relays/watching.ts";
import type { GatewayError } from "../../errors.ts";
import { type Operation, streamFormat } from "../../gateway/operation.ts";
import type { AccountClient } from "../../gateway/upstream/account-client.ts";
import type { Attempt } from "../../gateway/upstream/attempt.ts";
import { type Result, relayedResult } from "../../gateway/upstream/result.ts";
import type { HttpRequest } from "../../http/messages.ts";
import type { JsonObject } from "../../json/value.ts";
import { LIMITS } from "../../limits.ts";
import type { Watcher } from "../../protocols/passthrough.ts";
import type { ClientProtocol } from "../../protocols/protocol.ts";
import { readFailure } from "../../protocols/shared/failure.ts";
import type { Candidate } from "../../routing/catalog.ts";
import type { UpstreamCall } from "../../runtimes/runtime.ts";
import { type HttpResponse, isEventStream } from "../../transport/http.ts";
import { largeBody } from "../shared/large-body.ts";

// Headers that choose an organisation, a project or a workspace stay out: that is the operator's choice.
const SENT_HEADERS = ["content-type", "content-encoding", "accept", "range", "idempotency-key"];
const RETURNED_HEADERS = [
  "content-type",
  "content-encoding",
  "content-disposition",
  "content-range",
  "retry-after",
  "x-should-retry",
  "openai-poll-after-ms",
];

/** A request that goes to one account unread. The method, the query and the allowed headers are the client's. */
export interface Proxied extends Operation {
  /** It gives the headers that may go up, and the form of a stream's keep-alives and errors. */
  readonly protocol: ClientProtocol;
  /** Percent-encoded, below the provider's base URL. */
  readonly path: string;
  /** In place of the client's own, and without any content encoding. */
  readonly body?: string;
  /** The members of the body, where it is a JSON object. */
  readonly fields?: JsonObject;
}

/** Nothing fails over, and a failure says nothing of the account's models. */
export const onlyTo = (candidate: Candidate) =>
  ({ model: candidate.model, targets: [candidate], pinned: candidate, ignoresCooldowns: true }) satisfies Operation;

/** The provider's reply comes back with its own status. */
export async function forward(proxied: Proxied, attempt: Attempt): Promise<Result> {
  const { client } = attempt;
  attempt.declare("passthrough", new Adjustments());
  const meter = await meterFor(proxied);
  const response = await sendAsItIs(attempt, upstreamCall(attempt.call.request, proxied));
  const { status } = response;
  const headers = client.returnedHeaders(response, RETURNED_HEADERS);
  if (status < 300 && isEventStream(response)) {
    const stream = streamFormat(proxied.protocol.client);
    const relay = new OpaqueRelay(client, proxied.protocol, meter ?? ANY_EVENT);
    // A stream of completions has no usage unless the client has asked for it.
    const estimate = /completions/i.test(decodeURIComponent(proxied.path))
      ? () => estimateInput(JSON.stringify(proxied.fields ?? {}))
      : undefined;
    const options = { attempt, status, headers, stream, estimateInput: estimate };
    const { answer, usage } = await relayedResult(response, relay, options);
    return { answer, usage: () => meter?.complete(usage()) };
  }

  // Anything else is buffered whole, since it has no way to say that it was cut short.
  const bytes = await largeBody(response.body, status < 300 ? LIMITS.fileBytes : LIMITS.replyBytes);
  const body = safeBody(response, bytes, client);
  const counted = () => (headers["content-type"]?.includes("json") ? meter?.usageIn(bytes) : undefined);
  return { answer: { type: "whole", status, headers, body }, usage: () => meter?.complete(counted()) };
}

/** The reply to a cancellation repeats the usage of what an earlier call has made. */
async function meterFor({ free, path, fields = {} }: Proxied) {
  if (free || /[/:]cancel\W*$/i.test(path)) return undefined;
  const { AnyReplyMeter } = await import("./meter.ts");
  return new AnyReplyMeter(path, fields);
}

function safeBody(response: HttpResponse, bytes: Buffer, client: AccountClient): Chunk {
  const { status, headers } = response;
  if (status < 300) return headers["content-type"]?.includes("json") ? redactErrors(bytes, client) : bytes;
  const body = bytes.toString();
  // The client's own key is fine, and must not be taken for the one that was refused.
  if (status === 401) throw readFailure({ status, headers, body }, Date.now()).with({ code: "credentials_refused" });
  return client.redact(body);
}

function upstreamCall(request: HttpRequest, proxied: Proxied): UpstreamCall {
  const { protocol, path, body = request.body } = proxied;
  const { method } = request;
  const allowed = [...SENT_HEADERS, ...protocol.passthrough.forwardedHeaders];
  const sent = Object.entries(request.headers).filter(
    ([name]) => allowed.includes(name) && (name !== "content-encoding" || proxied.body === undefined),
  );
  const headers = { ...protocol.upstream.endpoint("", false).headers, ...Object.fromEntries(sent) };
  if (body.length === 0) return { method, path, headers };
  // Node states no length for the body of a GET or a DELETE, and a server would read it as the next request.
  return { method, path, headers: { ...headers, "content-length": `${Buffer.byteLength(body)}` }, body };
}

/** Unlike `AccountClient.send`, this keeps repeated query parameters and returns a reply of any status. */
async function sendAsItIs(attempt: Attempt, call: UpstreamCall): Promise<HttpResponse> {
  const spec = await attempt.runtime.request(call, attempt.upstream);
  const { searchParams } = spec.url;
  const asked = [...attempt.call.request.query].filter(([name]) => name !== "key" && !searchParams.has(name));
  spec.url.search = new URLSearchParams([...asked, ...searchParams]).toString();
  return attempt.client.transmit(spec);
}

/** An error can come inside a 200 too, and quote the credential. Anything else keeps its bytes. */
function redactErrors(chunk: Chunk, client: AccountClient): Chunk {
  if (typeof chunk === "string") return chunk;
  const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
  if (!bytes.includes('"error"')) return bytes;
  // Latin-1 gives every byte back as it was.
  const text = bytes.toString("latin1");
  const redacted = client.redact(text);
  return redacted === text ? bytes : Buffer.from(redacted, "latin1");
}

const ANY_EVENT: Watcher = { notable: /(?!)/, inspect: () => ({ output: true }) };

/** The gateway does not know this stream's last event, so it is complete if its connection ends cleanly. */
class OpaqueRelay extends WatchingRelay {
  readonly #client: AccountClient;

  constructor(client: AccountClient, protocol: ClientProtocol, watcher: Watcher) {
    super(watcher, protocol.client.encodeStreamError);
    this.#client = client;
  }

  override push(bytes: Uint8Array): Chunk {
    return redactErrors(super.push(bytes), this.#client);
  }

  override end(cause?: GatewayError): Chunk {
    this.progress.finished = cause === undefined;
    return redactErrors(super.end(cause), this.#client);
  }
}

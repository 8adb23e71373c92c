import type { Store } from "../store/store.ts";
import type { Log } from "../telemetry/log.ts";
import type { RequestLine } from "../telemetry/request-line.ts";
import type { HttpSpec } from "../transport/http.ts";
import type { Plugin } from "./plugin.ts";

/** What a function gets from the place where it runs: AWS, or a local process. */
export interface Platform {
  readonly store: Store;
  adminToken(): Promise<string>;
  readonly log: Log;
  publishMetrics?(line: RequestLine): void;
  /** Makes the request that publishes a message to the stack's alarm topic. */
  readonly alertTopic?: (message: string) => Promise<HttpSpec>;
  /** Keeps a process that is about to crash alive until `work` has ended. */
  readonly holdExit?: (work: Promise<unknown>) => void;
  /** Where many requests run at once, those that wait for this are billed together, and share their writes. */
  readonly nextBilling?: () => Promise<void>;
  /** The calls to providers that may be under way at once. Unset: any number. */
  readonly maxCalls?: number;
  /** The user's, the outermost first. */
  readonly plugins?: readonly Plugin[];
  /** The origins whose pages may call the surfaces. */
  readonly corsOrigins?: readonly string[];
}

export function publish({ log, publishMetrics }: Platform, line: RequestLine): void {
  log("request", line);
  publishMetrics?.(line);
}

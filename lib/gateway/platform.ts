import type { Store } from "../store/store.ts";

/** What a function gets from the place where it runs: AWS, or a local process. */
export interface Platform {
  readonly store: Store;
  adminToken(): Promise<string>;
  log(message: string, fields: object): void;
}

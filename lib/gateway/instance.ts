import { Limiters } from "../access/limiters.ts";
import { Sessions } from "../runtimes/auth/session.ts";
import { Snapshots } from "../store/snapshots.ts";
import type { Store } from "../store/store.ts";
import { HttpClient } from "../transport/http.ts";
import type { Platform } from "./platform.ts";
import type { Plugin } from "./plugin.ts";

/** All that one running function keeps between requests. Modules keep nothing. */
export class Instance {
  readonly store: Store;
  readonly snapshots: Snapshots;
  readonly http: HttpClient;
  readonly sessions: Sessions;
  readonly limiters = new Limiters();
  readonly alertTopic: Platform["alertTopic"];
  readonly nextBilling: Platform["nextBilling"];
  readonly plugins: readonly Plugin[];
  readonly #states = new Map<new () => unknown, unknown>();

  constructor({
    store,
    alertTopic,
    nextBilling,
    maxCalls,
    plugins = [],
  }: Pick<Platform, "store" | "alertTopic" | "nextBilling" | "maxCalls" | "plugins">) {
    this.http = new HttpClient(maxCalls);
    this.nextBilling = nextBilling;
    this.alertTopic = alertTopic;
    this.plugins = plugins;
    this.store = store;
    this.snapshots = new Snapshots(store);
    this.sessions = new Sessions(store, this.http);
  }

  /** This instance's one object of a class, made on first use. An operation or a step keeps its caches in one. */
  state<State>(Kind: new () => State): State {
    if (!this.#states.has(Kind)) this.#states.set(Kind, new Kind());
    return this.#states.get(Kind) as State;
  }
}

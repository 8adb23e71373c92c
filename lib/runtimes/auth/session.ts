import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Credential } from "../../config/settings.ts";
import { GatewayError } from "../../errors.ts";
import type { Account, Candidate } from "../../routing/catalog.ts";
import type { Store } from "../../store/store.ts";
import { LoginItem, type Token } from "../../store/tokens.ts";
import { timedOut } from "../../transport/failures.ts";
import type { HttpClient } from "../../transport/http.ts";
import type { Grant, Login } from "../runtime.ts";
import { EXCHANGE_MS, exchangeToken, NeedsLogin } from "./token-exchange.ts";

const POLL_MS = 150;
const SAVE_TRIES = 3;
/** After an early refresh has failed, how long the old token serves before the next try. */
const PAUSE_MS = 15_000;
const DEFAULT_LIFETIME_S = 3600;

/** An instance's sessions, one for each account that has a login. */
export class Sessions {
  readonly #store: Store;
  readonly #http: HttpClient;
  readonly #known = new Map<string, Session>();

  constructor(store: Store, http: HttpClient) {
    this.#store = store;
    this.#http = http;
  }

  of({ provider, account }: Candidate): Session {
    const name = `${provider.name}#${account.name}#${account.fingerprint}`;
    const session = this.#known.get(name) ?? new Session(this.#store, this.#http);
    this.#known.set(name, session);
    return session;
  }
}

export const withToken = (configured: Credential, token: Token | undefined): Credential => ({
  ...token?.details,
  ...configured,
  ...token?.secrets,
});

/** One instance's view of an account's login. Its requests share one refresh, and instances share it by a lease. */
class Session {
  readonly #store: Store;
  readonly #http: HttpClient;
  #token: Token | undefined;
  #renewing: Promise<Token> | undefined;
  #refused: Token | undefined;
  #pausedUntil = 0;
  /** Issued but not yet stored. The refresh token before it is spent, so it must not be lost. */
  #unsaved: Token | undefined;

  constructor(store: Store, http: HttpClient) {
    this.#store = store;
    this.#http = http;
  }

  /** The token that can be used at once, if there is one. */
  get token(): Token | undefined {
    return this.#token !== this.#refused && isUsable(this.#token) ? this.#token : undefined;
  }

  /** The token still serves, but the next should be fetched. */
  get due(): boolean {
    return !this.#renewing && Date.now() >= Math.max(this.#token?.renewAt ?? 0, this.#pausedUntil);
  }

  /** Only the current token can be refused: a slow request may report one that has been replaced already. */
  refuse(token: Token): void {
    if (token === this.#token) this.#refused = token;
  }

  /** Gets a later token than this instance has. It takes no signal: a refresh is never given up half way. */
  renew(login: Login, candidate: Candidate): Promise<Token> {
    this.#renewing ??= this.#obtain(login, candidate)
      .then((token) => {
        this.#token = token;
        return token;
      })
      .catch((cause) => {
        this.#pausedUntil = Date.now() + PAUSE_MS;
        if (cause instanceof GatewayError) throw cause;
        throw new GatewayError("upstream_failed", "The account's token cannot be read or stored.", { cause });
      })
      .finally(() => {
        this.#renewing = undefined;
      });
    return this.#renewing;
  }

  async #obtain(login: Login, candidate: Candidate): Promise<Token> {
    const item = await LoginItem.of(this.#store, candidate.provider.name, itemOwner(login, candidate.account));
    await this.#save(item);
    const holder = randomUUID();
    const limit = EXCHANGE_MS + this.#store.leaseMs;
    for (const until = Date.now() + limit; Date.now() < until; await sleep(POLL_MS)) {
      const { token, leased, refused } = await item.read();
      if (isUsable(token) && token.version !== this.#token?.version) return token;
      if (refused) throw new NeedsLogin(candidate.provider.name);
      if (leased || !(await item.lease(holder, token?.version ?? 0))) continue;
      const next = await this.#refresh({ item, holder, previous: token }, login, candidate);
      if (next) return next;
    }
    throw timedOut("renew the account's token", limit);
  }

  /** Gives nothing if another instance has come first. */
  async #refresh({ item, holder, previous }: Lease, login: Login, candidate: Candidate): Promise<Token | undefined> {
    const { provider, account, model } = candidate;
    const version = previous?.version ?? 0;
    // One renewal that fails is made up for by the next.
    const heartbeat = setInterval(() => item.lease(holder, version).catch(() => false), this.#store.leaseMs / 4);
    try {
      const upstream = { provider, model, credential: withToken(account.credential, previous) };
      const token = successor(previous, await exchangeToken(this.#http, login, upstream));
      this.#unsaved = token;
      if (!(await this.#save(item))) return undefined;
      if (token.secrets.accessToken) return token;
      throw new GatewayError("upstream_failed", "The provider's token endpoint gave no access token.");
    } catch (error) {
      if (error instanceof NeedsLogin && !(await item.markRefused(version))) return undefined;
      // The lease of an unsaved token runs out by itself, which gives the table time to recover.
      if (!this.#unsaved) await item.release(holder);
      throw error;
    } finally {
      clearInterval(heartbeat);
    }
  }

  async #save(item: LoginItem, tries = SAVE_TRIES): Promise<boolean> {
    if (!this.#unsaved) return false;
    try {
      const saved = await item.save(this.#unsaved);
      this.#unsaved = undefined;
      return saved;
    } catch (error) {
      if (tries === 1) throw error;
      await sleep(POLL_MS);
      return this.#save(item, tries - 1);
    }
  }
}

interface Lease {
  readonly item: LoginItem;
  readonly holder: string;
  readonly previous: Token | undefined;
}

/** An item belongs to its account's configured tokens. One that signs in has none, so all its fields stand in. */
const itemOwner = (login: Login, account: Account): Account =>
  "obtain" in login ? { ...account, credential: { identityToken: account.fingerprint } } : account;

const isUsable = (token: Token | undefined): token is Token => Date.now() < (token?.expiresAt ?? 0);

function successor(previous: Token | undefined, { accessToken = "", lifetime = 0, ...grant }: Grant): Token {
  const refreshToken = grant.refreshToken || previous?.secrets.refreshToken;
  const life = accessToken ? (lifetime > 0 ? lifetime : DEFAULT_LIFETIME_S) * 1000 : 0;
  const end = Date.now() + life;
  return {
    version: (previous?.version ?? 0) + 1,
    secrets: { accessToken, ...(refreshToken && { refreshToken }) },
    details: { ...previous?.details, ...grant.details },
    renewAt: end - Math.min(life / 4, 5 * 60_000),
    // A token must still be good when its request arrives.
    expiresAt: end - Math.min(life / 10, 30_000),
  };
}

import type { Source } from "../../canonical/annotations.ts";
import type { SearchOptions } from "./options.ts";

/** Google gives a redirect of its own for an address, and the page's domain for a title. */
const GOOGLE_REDIRECT = "vertexaisearch.cloud.google.com";

/** More operators than these would crowd the query out. */
const MAX_OPERATORS = 5;

const placeOf = (entry: string) => URL.parse(`https://${entry.trim().replace(/^(\w+:\/\/)?(\*?\.)?/, "")}`);

/** A filter's entry covers its subdomains, and may go on with a path, in which a `*` stands for any text. */
function covers(entry: string, { hostname, pathname }: URL): boolean {
  const wanted = placeOf(entry);
  if (!wanted || !`.${hostname.replace(/\.$/, "")}`.endsWith(`.${wanted.hostname}`)) return false;
  const [head = "", ...rest] = wanted.pathname.split("*");
  if (rest.length === 0) return `${pathname}/`.startsWith(head.replace(/\/?$/, "/"));
  return pathname.startsWith(head) && rest.every((piece) => pathname.includes(piece, head.length));
}

/** Engines treat filters as hints, or have none, so every result is checked. */
export function passesFilters({ url, title }: Source, { allowedDomains, blockedDomains }: SearchOptions): boolean {
  if (!allowedDomains && !blockedDomains) return true;
  const given = URL.parse(url);
  const page = given?.hostname === GOOGLE_REDIRECT ? URL.parse(`https://${title}`) : given;
  if (!page) return false;
  const isIn = (entries: readonly string[]) => entries.some((entry) => covers(entry, page));
  return (!allowedDomains || isIn(allowedDomains)) && !isIn(blockedDomains ?? []);
}

/** No engine knows a `*` in a path, and to block all that comes before it would block too much. */
function placesOf({ allowedDomains = [], blockedDomains = [] }: SearchOptions) {
  const places = (entries: readonly string[]) =>
    entries.flatMap((entry) => placeOf(entry) ?? []).filter(({ hostname }) => /^[\w.-]+$/.test(hostname));
  const blocked = places(blockedDomains).filter(({ pathname }) => !pathname.includes("*"));
  return { allowed: places(allowedDomains), blocked };
}

/** The query with its filters as operators, while they are few enough for an engine to take. */
export function withOperators(query: string, options: SearchOptions): string {
  const { allowed, blocked } = placesOf(options);
  const sites = (places: readonly URL[], sign: string) =>
    places.length > MAX_OPERATORS
      ? []
      : places.map(({ hostname, pathname }) => `${sign}site:${hostname}${pathname.replace(/\/?(\*.*)?$/, "")}`);
  return [query, sites(allowed, "").join(" OR "), ...sites(blocked, "-")].filter(Boolean).join(" ");
}

/** Brave's ranking rules for the filters that are too long for operators. */
export function gogglesOf(options: SearchOptions): string {
  const { allowed, blocked } = placesOf(options);
  const only =
    allowed.length > MAX_OPERATORS ? ["$discard", ...allowed.map(({ hostname }) => `$site=${hostname}`)] : [];
  const never = blocked.length > MAX_OPERATORS ? blocked.filter(({ pathname }) => pathname === "/") : [];
  return [...only, ...never.map(({ hostname }) => `$discard,site=${hostname}`)].join("\n");
}

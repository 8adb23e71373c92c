import { globSync, readFileSync } from "node:fs";

/** Every name and short text in some folders of `lib`, so that a mutation can reach fields that no sample has. */
export function vocabularyOf(...folders) {
  const source = globSync(folders.map((folder) => `lib/${folder}/**/*.ts`))
    .sort()
    .map((path) => readFileSync(path, "utf8"))
    .join("");
  const distinct = (pattern) => [...new Set(source.match(pattern))];
  return {
    words: distinct(/(?<=")[\w.:/-]{1,50}(?=")/g),
    names: distinct(/(?<=\w\.)[a-z]\w+\b(?![("])|\b[a-z]\w+(?=[,:] )/g),
  };
}

const OF_PROTOCOLS = vocabularyOf("protocols");
const INHERITED = ["__proto__", "constructor", "prototype", "toString", "valueOf", "toJSON", "length", "rawJSON"];

const ODD_VALUES = [
  ...[
    "null",
    "true",
    "false",
    "0",
    "-1",
    "1.5",
    "1e308",
    "4294967296",
    '""',
    '" "',
    "[]",
    "{}",
    "[null]",
    "[[]]",
    "[{}]",
  ],
  ...['"\\ud800"', '"\\u0000\\r\\n"', '"%"', '"{"', '"[]"', '"data:,"', '"#"', '"#/__proto__"', '"https://"', '"😀"'],
  ...['{"toString":1,"valueOf":1}', '[{"toString":null}]', '{"__proto__":{"polluted":true}}', '{"rawJSON":"x"}'],
  ...INHERITED.map((name) => `"${name}"`),
];

const isHolder = (value) => typeof value === "object" && value !== null && !JSON.isRawJSON(value);
const copyOf = (value) => JSON.parse(JSON.stringify(value ?? null));

/** Unlike an assignment, this makes `__proto__` a member. */
const put = (holder, key, value) =>
  Object.defineProperty(holder, key, { value, enumerable: true, writable: true, configurable: true });

/** Each member below a value, as `{ holder, key }`. */
export function placesIn(holder, places = []) {
  for (const key of Object.keys(holder)) {
    places.push({ holder, key });
    if (isHolder(holder[key])) placesIn(holder[key], places);
  }
  return places;
}

/** A copy of an object or a list with a few changes. `donors` are places whose members can be grafted on. */
export function mutated(random, original, donors, { words, names } = OF_PROTOCOLS) {
  const root = copyOf(original);
  const places = placesIn(root);
  const anyValue = () => {
    const kind = random.below(20);
    if (kind === 0) return JSON.rawJSON(random.pick(["12345678901234567890", "1e999"]));
    if (kind < 5) return random.pick(words);
    const { holder, key } = random.pick(donors);
    return kind < 10 ? copyOf(holder[key]) : JSON.parse(random.pick(ODD_VALUES));
  };
  const changes = [
    ({ holder, key }) => put(holder, key, anyValue()),
    ({ holder, key }) => put(holder, key, anyValue()),
    ({ holder, key }) => put(holder, key, typeof holder[key] === "string" ? random.pick(words) : [holder[key] ?? null]),
    ({ holder, key }) => (Array.isArray(holder) ? holder.splice(key, 1) : delete holder[key]),
    ({ holder, key }) => {
      if (Array.isArray(holder)) return holder.splice(random.below(holder.length), 0, copyOf(holder[key]));
      return put(holder, random.pick(random.chance(0.3) ? INHERITED : names), anyValue());
    },
    ({ holder }) => {
      const donor = random.pick(donors);
      if (Array.isArray(holder) === Array.isArray(donor.holder))
        put(holder, donor.key, copyOf(donor.holder[donor.key]));
    },
  ];
  do if (places.length > 0) random.pick(changes)(random.pick(places));
  while (random.chance(0.5));
  return root;
}

/** Now and then, damage below the level of JSON: a cut, a changed byte, a piece repeated or left out. */
export function damaged(random, bytes) {
  if (!random.chance(0.1)) return bytes;
  const [one, other] = [random.below(bytes.length), random.below(bytes.length)];
  return random.pick([
    () => bytes.subarray(0, one),
    () => Buffer.concat([bytes.subarray(0, one), bytes.subarray(other)]),
    () =>
      Buffer.from(bytes).fill(
        random.pick([0, 10, 13, 34, 44, 92, 123, 125, 255]),
        one,
        Math.min(one + 1, bytes.length),
      ),
  ])();
}

const ODD_TEXTS = [
  ...["", " ", "0", "-1", "1.5", "1e999", "99999999999999999999", "NaN", "true", "null", "*", ".", "a,b", "a#b", "é"],
  ...["%", "%00", "%0d%0a", "%ff", "%ed%a0%80", "%f0%9f%98%80", "%2f", "%2e%2e%2f", "{}", "W10", "bnVsbA", "e30"],
  ...["0000-00-00", "1969-12-31", "9999-12-31", "2027-02-30", "2027-01-01T24:00Z", "x".repeat(300), "x".repeat(3000)],
  ...INHERITED,
];
const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
const HEADERS = {
  "content-type": [
    "text/plain",
    "multipart/form-data",
    "multipart/form-data; boundary=x",
    "application/json; charset=utf-16",
  ],
  "content-encoding": ["gzip", "br", "zstd", "deflate", "identity"],
  accept: ["application/json", "text/event-stream"],
  "cache-control": ["no-store", "no-cache", "max-age=60"],
  "anthropic-beta": ["compact-2026-01-12,context-1m-2025-08-07"],
  "mcp-protocol-version": ["2025-03-26", "2026-07-28"],
  "x-dragoman-provider": ["chat", "claude", "google", "aws"],
  "x-dragoman-strict": ["true"],
  "x-dragoman-cache": ["true", "60"],
  "x-dragoman-tags": ["one,two"],
  "x-session-id": ["one"],
  origin: ["null"],
};

/** A request for `exchange` with one change outside its body: to its method, path, query or headers. */
export function misaddressed(random, request, { words }) {
  const text = (...apt) => random.pick(random.pick([ODD_TEXTS, ODD_TEXTS, words, ...apt]));
  const [path, query] = request.path.split("?");
  const pairs = query?.split("&") ?? [];
  const withPair = (name) => ({ path: `${path}?${[`${name}=${text()}`, ...pairs].join("&")}` });
  const change = random.pick([
    () => {
      const method = random.pick(METHODS);
      return { method, ...(/GET|HEAD/.test(method) && { body: undefined, form: undefined }) };
    },
    () => {
      const steps = path.split("/");
      const position = Math.min(2 + random.below(steps.length), steps.length - 1);
      steps[position] = random.pick([text(), steps[position] + text(), text() + steps[position]]);
      return { path: [steps.join("/"), query].filter(Boolean).join("?") };
    },
    () => withPair(random.pick(words)),
    ...Array(pairs.length > 0 ? 4 : 0).fill(() =>
      withPair(pairs.splice(random.below(pairs.length), 1)[0].split("=")[0]),
    ),
    ...Array(2).fill(() => {
      const name = random.pick(Object.keys(HEADERS));
      return { headers: { ...request.headers, [name]: text(HEADERS[name], HEADERS[name]) } };
    }),
  ]);
  return { ...request, ...change() };
}

import { globSync, readFileSync } from "node:fs";

/** Every name and short text in the protocols' source, so that a mutation can reach fields that no sample has. */
const SOURCE = globSync("lib/protocols/**/*.ts")
  .sort()
  .map((path) => readFileSync(path, "utf8"))
  .join("");
const distinct = (pattern) => [...new Set(SOURCE.match(pattern))];
const WORDS = distinct(/(?<=")[\w.:/-]{1,50}(?=")/g);
const NAMES = distinct(/(?<=\w\.)[a-z]\w+\b(?![("])|\b[a-z]\w+(?=[,:] )/g);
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
export function mutated(random, original, donors) {
  const root = copyOf(original);
  const places = placesIn(root);
  const anyValue = () => {
    const kind = random.below(20);
    if (kind === 0) return JSON.rawJSON(random.pick(["12345678901234567890", "1e999"]));
    if (kind < 5) return random.pick(WORDS);
    const { holder, key } = random.pick(donors);
    return kind < 10 ? copyOf(holder[key]) : JSON.parse(random.pick(ODD_VALUES));
  };
  const changes = [
    ({ holder, key }) => put(holder, key, anyValue()),
    ({ holder, key }) => put(holder, key, anyValue()),
    ({ holder, key }) => put(holder, key, typeof holder[key] === "string" ? random.pick(WORDS) : [holder[key] ?? null]),
    ({ holder, key }) => (Array.isArray(holder) ? holder.splice(key, 1) : delete holder[key]),
    ({ holder, key }) => {
      if (Array.isArray(holder)) return holder.splice(random.below(holder.length), 0, copyOf(holder[key]));
      return put(holder, random.pick(random.chance(0.3) ? INHERITED : NAMES), anyValue());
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

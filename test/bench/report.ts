const figure = (value) => (value === undefined ? "" : value >= 100 ? value.toFixed(0) : value.toPrecision(3));
const verdict = (ratio, limit) => `${ratio.toFixed(2)} ${ratio <= limit ? "met" : "MISSED"}`;

function table(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const line = (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`;
  const [head, ...body] = rows;
  return `${[head, widths.map((width) => "-".repeat(width)), ...body].map(line).join("\n")}\n`;
}

const COLUMNS = {
  pipe: "Pipe",
  json: "JSON",
  anthropic: "Dragoman A",
  llms: "llms",
  openai: "Dragoman O",
  portkey: "Portkey",
};

/** Each function is held against the peer that takes the same requests, unless its target names a floor. */
function comparedRow([title, values, limit, floor]) {
  const judged = Object.entries({ anthropic: floor ?? "llms", openai: floor ?? "portkey" }).map(([own, other]) => {
    if (values[other] === undefined) return "no peer";
    const ratio = values[own] / values[other];
    return limit ? verdict(ratio, limit) : ratio.toFixed(2);
  });
  const target = limit ? `≤ ${limit} × ${floor ?? "peer"}` : "";
  return [title, ...Object.keys(COLUMNS).map((name) => figure(values[name])), target, ...judged];
}

export function comparison(cold, warm) {
  const rows = [
    ["Cold start to first reply, CPU ms", cold("cpuSinceLaunch"), 0.5],
    ["Time to first token, ms", warm.short("firstToken"), 1],
    ["Converted burst, CPU µs per event", warm.converted("cpu", 1000 / 2000), 0.8],
    ["Passthrough burst, CPU µs per event", warm.passedThrough("cpu", 1000 / 2000), 2, "pipe"],
    ["380 KB request, converted, ms", warm.agent("total"), 0.7],
    ["Peak memory, MB", warm.peakRss, 0.5],
    ["Converted, one by one, CPU µs per event", warm.paced("cpu", 1000 / 200)],
  ];
  const head = ["Measure", ...Object.values(COLUMNS), "Target", "A", "O"];
  return `${table([head, ...rows.map(comparedRow)])}
Dragoman A is the Anthropic function and, like llms, converts Messages to Chat.
Dragoman O is the OpenAI function and, like Portkey, converts Chat to Messages.
`;
}

export function afterTheReply(cold, { short, awsCalls }) {
  const list = (calls) => Array.from(Object.entries(calls), ([name, count]) => `${count} ${name}`).join(", ");
  return table([
    ["Request", "CPU ms after the reply", "AWS calls, before and after"],
    ["An instance's first", figure(cold("cpuAfter").anthropic), list(awsCalls.first)],
    ["Each later one", figure(short("cpuAfter").anthropic), list(awsCalls.later)],
  ]);
}

/** Beyond ten, this leaves room for noise and for the collector. Quadratic growth would be near a hundred. */
const LINEAR = 12;
/** A process that kept what its client had not read would grow by the whole stream. */
const FLAT = 1.2;

export function growth({ request, converted, passedThrough, accounts }, [short, long]) {
  const row = (title, { usual, tenfold }, limit = LINEAR) => [
    title,
    figure(usual),
    figure(tenfold),
    `≤ ${limit} ×`,
    verdict(tenfold / usual, limit),
  ];
  const memory = { usual: short.peakRss, tenfold: long.peakRss };
  return table([
    ["Dragoman A", "At that size", "At ten times", "Target", "Ratio"],
    row("Request of 100 tool calls, CPU ms", request),
    row("Converted stream of 2,000 events, CPU ms", converted),
    row("Passthrough stream of 2,000 events, CPU ms", passedThrough),
    row("Pool of 100 accounts, CPU ms", accounts),
    row(`Passthrough of ${short.megabytes.toFixed(0)} MB to a slow reader, peak MB`, memory, FLAT),
  ]);
}

export const memorySizes = (sizes) =>
  table([
    ["Function size, MB", "Peak MB, short requests", "380 KB requests", "5.2 MB requests"],
    ...sizes.map(({ megabytes, short, usual, largest }) =>
      [megabytes, short, usual, largest].map((one) => one.toFixed(0)),
    ),
  ]);

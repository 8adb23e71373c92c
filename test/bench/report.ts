export const figure = (value) => (value === undefined ? "" : value >= 99.95 ? value.toFixed(0) : value.toPrecision(3));
export const verdict = (value, limit) => `${value.toFixed(2)} ${value <= limit ? "met" : "MISSED"}`;

/** Prints rows as Markdown. Numbers get three digits. */
export function printTable(rows) {
  const texts = rows.map((row) => rows[0].map((_, at) => (typeof row[at] === "string" ? row[at] : figure(row[at]))));
  const widths = texts[0].map((_, column) => Math.max(...texts.map((row) => row[column].length)));
  const line = (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`;
  const [head, ...body] = texts;
  console.log(`${[head, widths.map((width) => "-".repeat(width)), ...body].map(line).join("\n")}\n`);
}

const COLUMNS = {
  pipe: "Pipe",
  json: "JSON",
  anthropic: "Dragoman A",
  web: "Dragoman web",
  llms: "llms",
  openai: "Dragoman O",
  portkey: "Portkey",
};

/** Each row is a title and the figures by subject. */
export function printSubjects(rows) {
  const names = Object.keys(COLUMNS).filter((name) => rows.some(([, values]) => name in values));
  const body = rows.map(([title, values]) => [title, ...names.map((name) => values[name])]);
  printTable([["Measure", ...names.map((name) => COLUMNS[name])], ...body]);
}

/** A row of the last table. Where the others meet llms, Dragoman O meets the peer that takes its requests. */
export function against(measure, values, limit, floorOrPeer) {
  function judged(own, other = floorOrPeer) {
    if (!(own in values)) return "";
    return other in values ? verdict(values[own] / values[other], limit) : "no peer";
  }
  const openai = judged("openai", floorOrPeer === "llms" ? "portkey" : floorOrPeer);
  return [measure, `≤ ${limit} × ${floorOrPeer}`, judged("anthropic"), judged("web"), openai];
}

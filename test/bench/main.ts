// npm run bench [-- --peers DIR]. docs/performance.md describes the method.
import { mkdtempDisposableSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { startChild } from "./child.ts";
import { coldStarts, memoryInLambda, scaling, slowReader, warmRuns } from "./measures.ts";
import { afterTheReply, comparison, growth, memorySizes } from "./report.ts";
import { configure, DATA_KEY, dragoman, floors, peers } from "./subjects.ts";

const { values: options } = parseArgs({ options: { peers: { type: "string" } } });

await using running = new AsyncDisposableStack();
const folder = running.use(mkdtempDisposableSync(join(tmpdir(), "dragoman-bench-"))).path;
const { address: provider } = running.use(await startChild("provider.ts"));

async function deploy(accounts) {
  const aws = running.use(await startChild("aws.ts", [DATA_KEY]));
  await configure(aws.address, provider, accounts);
  return { aws, functions: dragoman(aws.address, join(folder, String(accounts))) };
}

const others = options.peers ? peers(provider, options.peers) : [];
const { aws, functions } = await deploy(1);
const subjects = [...floors(provider), ...functions, ...others];
const machine = `${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(2)}`;
console.log(`${[`Node ${process.versions.node}`, machine, ...others.map(({ title }) => title)].join("; ")}\n`);

const cold = await coldStarts(subjects);
const warm = await warmRuns(subjects, aws);
console.log(comparison(cold, warm));
console.log(afterTheReply(cold, warm));

const [anthropic] = functions;
const scaled = await scaling(anthropic, async (accounts) => (await deploy(accounts)).functions[0]);
console.log(growth(scaled, [await slowReader(anthropic, 200_000), await slowReader(anthropic, 2_000_000)]));
console.log(memorySizes([await memoryInLambda(anthropic, 256), await memoryInLambda(anthropic, 512)]));

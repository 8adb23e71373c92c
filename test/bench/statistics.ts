import { options } from "./options.ts";

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const byName = (list, make) => Object.fromEntries(list.map((one) => [one.name, make(one)]));
export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, one]) => [key, change(one, key)]));

/**
 * Runs the calls in turns, for at least so many rounds and seconds, and starts each round with another, so that drift
 * hits all alike. The first third is for warming up. Returns a function that gives each call's median of a figure.
 */
export async function interleave(calls, { rounds, seconds = 0, perTurn = 1, beforeRound = undefined }) {
  const divisor = options.quick ? 3 : 1;
  const until = performance.now() + (seconds * 1000) / divisor;
  const names = Object.keys(calls);
  const samples = mapValues(calls, () => []);
  for (let round = 0; round < rounds / divisor || performance.now() < until; round++) {
    await beforeRound?.();
    const first = round % names.length;
    for (const name of [...names.slice(first), ...names.slice(0, first)]) {
      for (let call = 0; call < perTurn; call++) samples[name].push(await calls[name]());
    }
  }
  const warm = mapValues(samples, (list) => list.slice(Math.ceil(list.length / 3)));
  return (figure, scale = 1) => mapValues(warm, (list) => median(list.map((sample) => sample[figure])) * scale);
}

import { options } from "./options.ts";

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const byName = (list, make) => Object.fromEntries(list.map((one) => [one.name, make(one)]));
export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, one]) => [key, change(one, key)]));

/**
 * Runs the calls in turns, and starts each round with another, so that drift hits all alike. The first
 * third of the rounds is for warming up. Returns a function that gives each call's median of a figure.
 */
export async function interleave(calls, { rounds: usual, perTurn = 1, beforeRound = undefined }) {
  const rounds = options.quick ? Math.ceil(usual / 3) : usual;
  const names = Object.keys(calls);
  const samples = mapValues(calls, () => []);
  for (let round = 0; round < rounds; round++) {
    await beforeRound?.();
    const first = round % names.length;
    for (const name of [...names.slice(first), ...names.slice(0, first)]) {
      for (let call = 0; call < perTurn; call++) {
        const sample = await calls[name]();
        if (round >= rounds / 3) samples[name].push(sample);
      }
    }
  }
  return (figure, scale = 1) => mapValues(samples, (list) => median(list.map((sample) => sample[figure])) * scale);
}

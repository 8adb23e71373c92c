import { readSpends } from "../../lib/store/spend.ts";

/** In US dollars, in the calendar month that `time` falls in. */
export const readSpend = async (store, payer, time) => (await readSpends(store, [payer], time)).get(payer).month;

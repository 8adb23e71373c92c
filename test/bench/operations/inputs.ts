import { createHash } from "node:crypto";
import { times } from "../workloads.ts";

const WORDS =
  `the a of to and in is that for it with as on file request value returns before after tide harbour schedule
function const await import error: null, 42 3.14 (see below). "quoted" it's C:\\temp <div> {"id":7} done.\n naïve — 東京 🙂`.split(
    " ",
  );

/** Inputs that are the same for the same seed. */
export function inputsOf(seed) {
  let state = createHash("sha256").update(seed).digest().readUInt32BE();
  function fraction() {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  }
  const below = (limit) => Math.floor(fraction() * limit);
  const text = (words) => times(words, () => WORDS[below(WORDS.length)]).join(" ");
  /** A word that can be found again in any protocol. */
  const mark = () => `mark${below(2 ** 32).toString(36)}x`;
  return {
    fraction,
    below,
    text,
    mark,
    bytes: (length) => createHash("shake256", { outputLength: length }).update(mark()).digest(),
    /** Texts of about that many words, and the mark that each begins with. */
    passages(count, words) {
      const marks = times(count, mark);
      return { marks, texts: marks.map((one) => `${one} ${text(words / 2 + below(words))}`) };
    },
  };
}

/** An agent's conversation after this many calls of its tools, and the marks that must reach the provider. */
export function conversationOf({ text, mark, below, passages }, calls) {
  const parameter = (index) => [`option${index}`, { type: "string", description: text(12) }];
  const tools = times(Math.min(calls, 25), (index) => ({
    name: `tool_${index}`,
    description: text(50 + below(200)),
    schema: { type: "object", properties: Object.fromEntries(times(1 + below(8), parameter)), required: ["option0"] },
  }));
  const question = passages(1, 30);
  const results = passages(calls, 500);
  const steps = results.texts.map((result) => ({
    id: `call_${mark()}`,
    said: text(15),
    name: tools[below(tools.length)].name,
    input: { option0: text(6) },
    result,
  }));
  const conversation = { system: text(20 + calls * 20), tools: tools[0] && tools, question: question.texts[0], steps };
  return { conversation, needs: [...question.marks, ...results.marks] };
}

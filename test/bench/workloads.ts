export const times = (length, make) => Array.from({ length }, (_, index) => make(index));

/** A reply's pieces, each different from the one before. */
export const wordsOf = (events) => times(events, (index) => ` word${index}`);

/** The question tells the provider what to check and how to answer. */
function workload({ events, pace = "burst", system = "Be brief.", tools, steps = [] }) {
  const question = `events=${events} pace=${pace} steps=${steps.length}`;
  return { events, text: wordsOf(events).join(""), conversation: { system, tools, question, steps } };
}

export const SHORT = workload({ events: 5, pace: "opening-first" });
export const burst = (events) => workload({ events });
export const paced = (events) => workload({ events, pace: "paced" });
export const flood = (events) => workload({ events, pace: "flood" });

/** As a model writes: 500 events take 10 s. */
export const EVENT_GAP_MS = 20;
export const live = (events) => workload({ events, pace: "live" });

const prose = (sentences) =>
  times(sentences, (index) => `Rule ${index}: read a file before you change it — and say what you did.`).join("\n");

const sourceCode = (step) =>
  times(46, (line) => `${line}\t  const value${line} = await load("item-${step}", { retries: 3 });`).join("\n");

const parameter = (index) => [`option${index}`, { type: "string", description: prose(1) }];

const TOOLS = times(20, (index) => ({
  name: `tool_${index}`,
  description: prose(20),
  schema: { type: "object", properties: Object.fromEntries(times(6, parameter)), required: ["option0"] },
}));

/** A coding agent deep in its loop. With 100 steps it comes to 380 KB. */
export const agent = (steps) =>
  workload({
    events: 5,
    system: prose(250),
    tools: TOOLS,
    steps: times(steps, (step) => ({
      id: `call_${step}`,
      said: `Now I will read file ${step}.`,
      name: `tool_${step % TOOLS.length}`,
      input: { option0: `src/file-${step}.ts` },
      result: sourceCode(step),
    })),
  });

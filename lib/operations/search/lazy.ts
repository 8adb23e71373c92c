// All that is loaded on first use. Each further entry point would cut the cold start's code into more files.
export { answerWithSearch } from "./answer.ts";
export { withSearchAsFunction } from "./router.ts";
export { readStandalone } from "./standalone.ts";
export { withStoredResults } from "./stored-results.ts";

import { parseArgs } from "node:util";

export const { values: options } = parseArgs({
  options: {
    /** The folder in which the peers are installed. */
    peers: { type: "string" },
    /** Sections, separated by commas. */
    only: { type: "string" },
    /** A pattern for the titles of the operations to run. */
    match: { type: "string", default: "" },
    /** A third of the rounds. */
    quick: { type: "boolean" },
    /** Another one gives the operations other inputs. */
    seed: { type: "string", default: "1" },
    /** A folder for a CPU profile of each of Dragoman's processes, and for the bundles with their source maps. */
    profile: { type: "string" },
  },
});

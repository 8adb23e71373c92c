/** A full collection, which also gives the freed pages back to the system. It stops the process for some tens of milliseconds. */
export function collectGarbage(): void {
  process.getBuiltinModule("node:v8").setFlagsFromString("--expose-gc");
  process.getBuiltinModule("node:vm").runInNewContext('gc({ type: "major", flavor: "last-resort" })');
}

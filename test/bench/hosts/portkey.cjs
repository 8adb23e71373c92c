// Portkey's server replaces the global Response with one that shares a fetched reply's read-only headers, and then
// every stream fails. Putting Node's own back is what that server's `overrideGlobalObjects: false` would do.
const { subscribe } = require("node:diagnostics_channel");
const { pathToFileURL } = require("node:url");

const { Response } = globalThis;
subscribe("http.server.request.start", () => Object.defineProperty(globalThis, "Response", { value: Response }));
import(pathToFileURL(process.argv[2]));

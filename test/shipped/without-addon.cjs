// The runtime client insists on loading its native addon, though a streaming function never calls it.
const Module = require("node:module");

const load = Module._load;
Module._load = (request, ...rest) => (request === "./rapid-client.node" ? {} : load(request, ...rest));

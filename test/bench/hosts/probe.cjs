// Loaded into every subject, to measure all alike. The hosts are JavaScript, since stripping types costs CPU and memory.
const { subscribe } = require("node:diagnostics_channel");
const { Server } = require("node:net");

/** Of every thread, in milliseconds since the process began. */
function cpu() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

// Portkey has no setting for its address, and would listen on every interface.
const { listen } = Server.prototype;
Server.prototype.listen = function (...settings) {
  this.once("listening", () => process.send(this.address().port));
  // A connection that ended while idle could meet the next request as it closes.
  this.keepAliveTimeout = 0;
  const onListening = settings.find((setting) => typeof setting === "function");
  return listen.call(this, 0, "127.0.0.1", onListening);
};

let [arrived, replied] = [0, 0];
subscribe("http.server.request.start", () => {
  arrived = cpu();
});
subscribe("http.server.response.finish", () => {
  replied = cpu();
});

process.on("message", () => process.send({ arrived, replied, now: cpu(), rss: process.memoryUsage.rss() / 2 ** 20 }));
process.on("disconnect", () => process.exit());

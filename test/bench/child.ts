import { fork } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";

/** Starts a process that inherits no environment, and waits for its first message, which says where it listens. */
export async function startChild(file, args = [], settings = {}) {
  const stdio = ["ignore", "pipe", "inherit", "ipc"];
  const child = fork(resolve(import.meta.dirname, file), args, { env: {}, execArgv: [], stdio, ...settings });
  const exited = once(child, "exit");
  const waiting = [];
  const next = () => new Promise((resolve, reject) => waiting.push({ resolve, reject }));
  child.on("message", (message) => waiting.shift().resolve(message));
  child.on("exit", (code) => waiting.pop()?.reject(new Error(`${file} ended with code ${code}.`)));
  return {
    address: await next(),
    stdout: child.stdout.resume(),
    ask(question) {
      child.send(question);
      return next();
    },
    async [Symbol.asyncDispose]() {
      if (child.connected) child.disconnect();
      await exited;
    },
  };
}

import { fork } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";

/** Starts a process that inherits no environment, and waits for its first message, which says where it listens. */
export async function startChild(file, args = [], { env = {}, execArgv = [] } = {}) {
  const stdio = ["ignore", "ignore", "inherit", "ipc"];
  const child = fork(resolve(import.meta.dirname, file), args, { env, execArgv, stdio });
  const exited = once(child, "exit");
  const next = () =>
    new Promise((resolve, reject) => {
      const died = (code) => reject(new Error(`${file} ended with code ${code}.`));
      child.once("exit", died).once("message", (message) => {
        child.off("exit", died);
        resolve(message);
      });
    });
  return {
    address: await next(),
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

// A subject is a program, the dialect that its client speaks, and a `route` to a provider of either dialect.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { DIALECTS } from "./dialects.ts";
import { options } from "./options.ts";
import { bearer, secretOf } from "./secrets.ts";
import { times } from "./workloads.ts";

const { chat, messages } = DIALECTS;

export function floors({ url, trust }) {
  const shared = { args: [url], env: trust, client: chat, route: () => ({ path: chat.path, model: chat.model }) };
  const floor = (name) => ({ name, file: `hosts/${name}.cjs`, ...shared });
  return { pipe: floor("pipe"), json: floor("json") };
}

/** Two of the functions and the web server, with this many accounts at each of two providers. */
export async function dragoman({ url, deploy }, accountCount = 1) {
  const accounts = Object.fromEntries(times(accountCount, (at) => [`account${at}`, { apiKey: `made-up-${at}` }]));
  const providers = {
    chat: { baseUrl: `${url}/v1`, accounts },
    messages: { runtime: "anthropic", baseUrl: url, accounts },
  };
  const { counts, program } = await deploy({ providers, keys: { bench: { secret: secretOf("bench") } } });
  const subject = (entry, surface, client) => ({
    ...program(entry),
    client,
    route: (to) => ({
      path: `/${surface}${client.path}`,
      model: `${to.name}/${to.model}`,
      headers: bearer(secretOf("bench")),
    }),
  });
  return {
    counts,
    anthropic: subject("anthropic", "anthropic", messages),
    web: subject("web", "anthropic", messages),
    openai: subject("openai", "openai", chat),
  };
}

/** Each peer converts in one direction between the two dialects, and meets the function that does the same. */
export function peers({ url: provider, trust }) {
  if (!options.peers) return [];
  const installed = (name) => {
    const root = resolve(options.peers, "node_modules", name);
    const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    return { root, title: `${name} ${version}` };
  };
  const [llms, portkey] = ["@musistudio/llms", "@portkey-ai/gateway"].map(installed);
  const env = { ...trust, NODE_ENV: "production" };
  const portkeyHeaders = (to) => ({
    authorization: "Bearer made-up",
    "x-portkey-provider": to === chat ? "openai" : "anthropic",
    "x-portkey-custom-host": `${provider}/v1`,
  });
  return [
    {
      name: "llms",
      title: llms.title,
      file: "hosts/llms.cjs",
      args: [join(llms.root, "dist/cjs/server.cjs"), provider],
      env,
      client: messages,
      route: (to) => ({ path: messages.path, model: `${to.name},${to.model}` }),
    },
    {
      name: "portkey",
      title: portkey.title,
      file: "hosts/portkey.cjs",
      args: [join(portkey.root, "build/start-server.js"), "--headless"],
      env,
      client: chat,
      route: (to) => ({ path: chat.path, model: to.model, headers: portkeyHeaders(to) }),
    },
  ];
}

import { onTestFinished } from "vitest";
import { MODEL, providerConfig, secretOf, startGateway } from "./gateway.ts";
import { startProvider } from "./provider.ts";

/**
 * For one test: a gateway whose alias `pool` falls back through `targets`, each `[dialect, accounts, settings?]`.
 * `behaviour` says by account name how a provider answers. Other accounts answer `from NAME`.
 */
export async function startPool(targets, behaviour = {}, { routing, ...options } = {}) {
  const accountOf = ({ secret }) => secret.slice(secretOf("").length);
  const provider = await startProvider((call) => {
    const account = accountOf(call);
    return behaviour[account] ? behaviour[account](call) : call.reply({ text: `from ${account}` });
  });
  const config = {
    providers: Object.fromEntries(
      targets.map((target, position) => [`p${position}`, providerConfig(provider.url, ...target)]),
    ),
    models: { pool: targets.map(([dialect], position) => `p${position}/${MODEL[dialect]}`) },
    routing,
  };
  const gateway = await startGateway(config, options);
  onTestFinished(() => Promise.all([provider.close(), gateway.close()]));
  return { gateway, provider, config, used: () => provider.calls.map(accountOf) };
}

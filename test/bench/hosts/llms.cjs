// @musistudio/llms is a library. Its log is off, since by default it writes out every request's body.
const [, , entry, provider] = process.argv;
const { default: Server } = require(entry);

const shared = { api_key: "made-up", models: ["gpt-4.1", "claude-sonnet-4-5"] };
const providers = [
  { ...shared, name: "chat", api_base_url: `${provider}/v1/chat/completions` },
  { ...shared, name: "messages", api_base_url: `${provider}/v1/messages`, transformer: { use: ["Anthropic"] } },
];
new Server({ logger: false, initialConfig: { providers } }).start();

// Each vendor on loopback: its token endpoint, its listing, and the requests that it refuses.
import { onTestFinished } from "vitest";
import { startGateway } from "../support/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { bedrockReply, isSignedWith, kiroReply } from "./aws-vendors.ts";

export const PROFILE = "arn:aws:codewhisperer:eu-central-1:111122223333:profile/ABC";

const jwt = (claims) => `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.signature`;
const has = (value, ...keys) => keys.some((key) => value?.[key] !== undefined);
const alternates = (roles) => roles.every((role, position) => role === (position % 2 ? "assistant" : "user"));
const sse = (event) => `data: ${JSON.stringify(event)}\r\n\r\n`;
const dataOf = (piece) => JSON.parse(piece.slice(piece.indexOf("{")));

const COPILOT_MODELS = {
  "claude-sonnet-4.5": ["/chat/completions", "/v1/messages"],
  "claude-opus-4.5": ["/v1/messages"],
  "gpt-5-codex": ["/responses"],
  "gpt-4.1": undefined,
};

const google = {
  account: { refreshToken: "first-refresh-token", clientId: "client", clientSecret: "client-secret" },
  grant({ text }, { access }) {
    const form = Object.fromEntries(new URLSearchParams(text));
    const known = form.grant_type === "refresh_token" && form.client_secret === "client-secret";
    return { offered: known && form.refresh_token, reply: { access_token: access, expires_in: 3599 } };
  },
  side: ({ path }) =>
    ({
      "/v1internal:loadCodeAssist": { cloudaicompanionProject: "assigned-project" },
      "/v1internal:retrieveUserQuota": { buckets: [{ modelId: "gemini-a" }, { modelId: "gemini-a" }, {}] },
      "/v1internal:fetchAvailableModels": { models: { "claude-b": {} } },
    })[path],
  reply(call, turn) {
    const wrapped = call.pieces(turn).map((piece) => ({ response: dataOf(piece), traceId: "t" }));
    return call.stream ? call.open().end([{ traceId: "t" }, ...wrapped].map(sse).join("")) : call.json(wrapped[0]);
  },
};

const googleFaults = ({ path, query, stream, body }) => ({
  path: !/^\/v1internal:(streamG|g)enerateContent$/.test(path) || stream !== (query.get("alt") === "sse"),
  envelope: !body.model || !body.project || has(body, "contents"),
  "empty parts": body.request.contents.some(({ parts }) => parts.length === 0),
});

export const VENDORS = {
  bedrock: {
    model: "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    faults: (call) => ({
      path: !/^\/model\/[^/:]+\/converse(-stream)?$/.test(call.path),
      credential: call.secret !== "bedrock-api-key" && !isSignedWith(process.env.AWS_SECRET_ACCESS_KEY, call),
      roles: !alternates(call.body.messages.map(({ role }) => role)),
      "blank text": call.text.includes('"text":""'),
      "tool history": call.text.includes('"toolUse"') && !call.body.toolConfig,
    }),
    reply: bedrockReply,
  },
  zai: {
    model: "glm-4.7",
    account: { apiKey: "zai-api-key" },
    faults: ({ body, secret }) => ({
      credential: secret !== "zai-api-key",
      fields: has(body, "reasoning_effort", "max_completion_tokens", "user", "prompt_cache_key"),
      tool_choice: (body.tool_choice ?? "auto") !== "auto",
      tool_stream: body.stream && body.tools && !body.tool_stream,
      sampling: [body.temperature, body.top_p].some((value) => value <= 0 || value >= 1),
    }),
  },
  local: {
    model: "qwen3:8b",
    faults: ({ body, headers }) => ({
      credential: has(headers, "authorization"),
      fields: has(body, "thinking", "tool_stream"),
      "late system message": body.messages.slice(1).some(({ role }) => role === "system"),
    }),
  },
  codex: {
    model: "gpt-5-codex",
    account: { refreshToken: "first-refresh-token", clientId: "client" },
    rotates: true,
    issue: (serial) =>
      jwt({ serial, exp: Date.now() / 1000 + 3600, "https://api.openai.com/auth": { chatgpt_account_id: "plan-1" } }),
    grant: ({ body }, { access, refresh }) => ({
      offered: body.client_id === "client" && body.grant_type === "refresh_token" && body.refresh_token,
      reply: { access_token: access, refresh_token: refresh },
    }),
    side: ({ path, query }) => path === "/models" && query.has("client_version") && { models: [{ slug: "gpt-a" }] },
    faults: ({ body, headers }) => ({
      account: headers["chatgpt-account-id"] !== "plan-1",
      instructions: !body.instructions,
      input: !Array.isArray(body.input) || body.input.some(({ role }) => role === "system"),
      store: body.store !== false,
      stream: body.stream !== true,
      sampling: has(body, "max_output_tokens", "temperature", "top_p", "truncation", "stream_options"),
      fields: has(body, "user", "previous_response_id", "safety_identifier", "prompt_cache_retention"),
    }),
    reply(call, turn) {
      const events = call.pieces(turn).map(dataOf);
      events.at(-1).response.output = [];
      call.response.writeHead(200).end(events.map(sse).join(""));
    },
  },
  copilot: {
    model: "claude-sonnet-4.5",
    account: { githubToken: "first-refresh-token" },
    grant: ({ method, headers }, { access }) => ({
      offered: method === "GET" && headers.authorization.replace("token ", ""),
      reply: { token: access, refresh_in: 1500, endpoints: { api: "https://api.individual.githubcopilot.com" } },
    }),
    side: ({ path }) =>
      path === "/models" && {
        data: [
          ...Object.entries(COPILOT_MODELS).map(([id, supported_endpoints]) => ({ id, supported_endpoints })),
          { id: "embedder", capabilities: { type: "embeddings" } },
        ],
      },
    faults: ({ path, body, headers, text }) => ({
      endpoint: !(COPILOT_MODELS[body.model] ?? ["/chat/completions"]).includes(path),
      initiator: headers["x-initiator"] !== (text.includes("result of") ? "agent" : "user"),
      vision: text.includes("image/png") !== has(headers, "copilot-vision-request"),
      tools: text.includes("eager_input_streaming"),
    }),
    reply(call, turn) {
      if (call.path !== "/responses") return call.reply(turn);
      const pieces = call.pieces(turn);
      return call.open().end(pieces.map((piece, at) => piece.replace(/"(item_)?id":"/g, `$&${at}`)).join(""));
    },
  },
  kiro: {
    model: "claude-sonnet-4.6",
    account: { refreshToken: "first-refresh-token", clientId: "client", clientSecret: "secret", profileArn: PROFILE },
    rotates: true,
    grant: ({ body }, { access, refresh }) => ({
      offered: (!body.clientId || body.grantType === "refresh_token") && body.refreshToken,
      reply: { accessToken: access, refreshToken: refresh, expiresIn: 3600, profileArn: PROFILE },
    }),
    side: ({ headers, body }) =>
      headers["x-amz-target"] === "AmazonCodeWhispererService.ListAvailableModels" &&
      (body.nextToken ? { models: [{ modelId: "page-2" }] } : { models: [{ modelId: "page-1" }], nextToken: "more" }),
    faults({ path, body, text }) {
      const { history = [], currentMessage } = body.conversationState;
      const roles = [...history, currentMessage].map((turn) => (turn.userInputMessage ? "user" : "assistant"));
      const context = currentMessage.userInputMessage.userInputMessageContext;
      const ids = (list = []) => String(list.map(({ toolUseId }) => toolUseId));
      return {
        path: path !== "/generateAssistantResponse",
        profile: body.profileArn !== PROFILE,
        roles: !alternates(roles),
        results: ids(history.at(-1)?.assistantResponseMessage.toolUses) !== ids(context?.toolResults),
        tools: text.includes("toolUses") && !context?.tools,
      };
    },
    reply: kiroReply,
  },
  "code-assist": { ...google, model: "gemini-3-pro-preview", faults: googleFaults },
  antigravity: {
    ...google,
    model: "claude-sonnet-4-5",
    faults(call) {
      const { request, model, userAgent, requestType, requestId } = call.body;
      const tools = request.tools?.flatMap((tool) => tool.functionDeclarations ?? tool.function_declarations) ?? [];
      const validated = request.toolConfig?.functionCallingConfig.mode === "VALIDATED";
      return {
        ...googleFaults(call),
        product: userAgent !== "antigravity" || requestType !== "agent" || !requestId || !request.sessionId,
        safety: has(request, "safetySettings", "safety_settings"),
        schema: /"(parametersJsonSchema|\$\w+|const|additionalProperties|format|default|minLength)":/.test(call.text),
        mode: model.startsWith("claude") && tools.some(({ parameters }) => !validated || !parameters.required?.length),
      };
    },
  },
};

/** `vendor.turn` says what the model answers, and `vendor.intercept` may take a call over by returning true. */
export async function startVendor(runtime) {
  const { account, grant, rotates, issue = (serial) => `access-token-${serial}`, ...kind } = VENDORS[runtime];
  const { side, faults, reply = (call, turn) => call.reply(turn) } = kind;
  const vendor = await startProvider(async (call) => {
    if (await vendor.intercept?.(call)) return;
    if (call.path === "/token") return refresh(call);
    if (grant && !vendor.accessTokens.has(call.secret)) return call.json({ message: `Bad token ${call.secret}` }, 401);
    const listing = side?.(call);
    if (listing) return call.json(listing);
    vendor.turns.push(call);
    const checks = faults(call);
    const broken = Object.keys(checks).filter((name) => checks[name]);
    return broken.length > 0 ? call.json({ detail: `Refused: ${broken}` }, 400) : reply(call, vendor.turn(call));
  });

  function refresh(call) {
    const serial = ++vendor.refreshes;
    const issued = { access: issue(serial), refresh: `rotated-refresh-token-${serial}` };
    const { offered, reply: granted } = grant(call, issued);
    if (!vendor.refreshTokens.has(offered))
      return call.json({ error: "invalid_grant", error_description: `${offered} is spent` }, 400);
    if (rotates) vendor.refreshTokens.add(issued.refresh).delete(offered);
    vendor.accessTokens.add(issued.access);
    return call.json({ ...granted, ...vendor.granting });
  }

  return Object.assign(vendor, {
    refreshes: 0,
    refreshTokens: new Set(["first-refresh-token"]),
    accessTokens: new Set(),
    turns: [],
    turn: () => ({ text: "ok" }),
    config: (fields = {}) => ({
      runtime,
      baseUrl: vendor.url,
      ...(grant && { unofficial: true, tokenUrl: `${vendor.url}/token` }),
      accounts: { main: { ...account, ...fields } },
    }),
  });
}

/** A vendor and a gateway for one test. The provider has its runtime's name. */
export async function setUp(runtime, { account = {}, ...settings } = {}) {
  const vendor = await startVendor(runtime);
  const gateway = await startGateway({ providers: { [runtime]: { ...vendor.config(account), ...settings } } });
  onTestFinished(() => Promise.all([gateway.close(), vendor.close()]));
  return { vendor, gateway, model: `${runtime}/${VENDORS[runtime].model}` };
}

export const adjusted = ({ headers }) => headers.get("x-dragoman-adjusted")?.split(", ").sort() ?? [];

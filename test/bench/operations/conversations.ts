import { times } from "../workloads.ts";
import { conversationOf } from "./inputs.ts";
import { answer, CLIENTS, json, modelAt, PROVIDERS, says } from "./protocols.ts";

const TURNS = { small: { calls: 0, words: 40 }, large: { calls: 100, words: 1500 } };

function turn(client, provider, stream) {
  return (inputs, { calls, words }) => {
    const { conversation, needs } = conversationOf(inputs, calls);
    const text = inputs.text(words);
    return {
      ...CLIENTS[client].call(modelAt(provider), stream, conversation),
      script: [answer(provider, needs, { text }, stream)],
      check: says(CLIENTS[client], stream, text),
    };
  };
}

const pairs = Object.keys(CLIENTS).flatMap((client) =>
  Object.keys(PROVIDERS).flatMap((provider) =>
    [false, true].map((stream) => ({
      title: `${client} to ${provider}, ${stream ? "streamed" : "whole"}`,
      sizes: TURNS,
      make: turn(client, provider, stream),
    })),
  ),
);

export const PLAIN = { title: "Key without limits", sizes: TURNS, make: turn("messages", "chat", true) };
export const LIMITED = { ...PLAIN, title: "Key with a budget and rates", key: "limited" };

function nextTurn(inputs, _, { id = undefined, marks = [] }) {
  const question = inputs.passages(1, 40);
  const [needs, text] = [[...marks, ...question.marks], inputs.text(120)];
  return {
    path: "/openai/v1/responses",
    body: { model: modelAt("chat"), previous_response_id: id, input: question.texts[0] },
    script: [answer("chat", needs, { text })],
    check: (reply) => says(CLIENTS.responses, false, text)(reply) && JSON.parse(reply).store,
  };
}

export const STORED = {
  title: "Stored conversation",
  sizes: { small: 3, large: 200 },
  async setUp(inputs, turns, send) {
    let chain = {};
    for (let made = 0; made < turns; made++) {
      const call = nextTurn(inputs, turns, chain);
      chain = { id: JSON.parse(await send(call)).id, marks: call.script[0].needs };
    }
    return chain;
  },
  make: nextTurn,
};

const search = {
  title: "Search by the gateway",
  sizes: TURNS,
  make(inputs, { calls, words }) {
    const { conversation, needs } = conversationOf(inputs, calls);
    const [query, text, pages] = [inputs.mark(), inputs.text(words), inputs.passages(6, 200)];
    const results = times(6, (at) => ({
      title: inputs.text(6),
      url: `https://example.org/${at}`,
      content: pages.texts[at],
    }));
    const { path, body } = CLIENTS.messages.call(modelAt("chat"), true, conversation);
    return {
      path,
      body: { ...body, tools: [...(body.tools ?? []), { type: "web_search_20250305", name: "web_search" }] },
      script: [
        answer("chat", [...needs, ...pages.marks], { text }, true),
        answer("chat", needs, { calls: [{ name: "web_search", input: { query } }] }, true),
        { path: "/search", needs: [query], ...json({ results }) },
      ],
      check: (reply) => says(CLIENTS.messages, true, text)(reply) && results.every(({ url }) => reply.includes(url)),
    };
  },
};

/** A Chat provider cannot count, so the gateway estimates. */
const tokenCount = (provider, client, path) => ({
  title: `Token count, ${client} to ${provider}`,
  sizes: TURNS,
  make(inputs, { calls }) {
    const { conversation, needs } = conversationOf(inputs, calls);
    const { max_tokens: _, stream: __, ...body } = CLIENTS[client].call(modelAt(provider), false, conversation).body;
    const count = 1 + inputs.below(100_000);
    return {
      path,
      body,
      script: [{ path: "/count_tokens", needs, ...json({ input_tokens: count }) }],
      check: (reply) =>
        provider === "chat" ? JSON.parse(reply).input_tokens > 0 : JSON.parse(reply).input_tokens === count,
    };
  },
});

export const CONVERSATIONS = [
  ...pairs,
  LIMITED,
  STORED,
  search,
  tokenCount("messages", "messages", "/anthropic/v1/messages/count_tokens"),
  tokenCount("messages", "responses", "/openai/v1/responses/input_tokens"),
  tokenCount("chat", "messages", "/anthropic/v1/messages/count_tokens"),
];

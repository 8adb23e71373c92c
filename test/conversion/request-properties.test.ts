import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { plan } from "../../lib/conversion/engine.ts";
import { protocols } from "../../lib/protocols/registry.ts";
import { disorderly, orderly, written } from "./conversations.ts";
import { destinationOf, holds, inboundOf, objectsIn, PAIRS, send } from "./harness.ts";
import { promptOf } from "./prompts.ts";

/** Each model takes another way through the middleware. */
const anyModel = fc.constantFrom(
  undefined,
  "claude-opus-4-7",
  "claude-haiku-4-5",
  "gemini-2.5-flash",
  "deepseek-reasoner",
  "gpt-5.1",
);

function expectedEntries({ system, turns }) {
  const part = (one) => (one.png ? ["image", one.png] : ["text", one]);
  return [
    ...(system ? [["system", "text", system]] : []),
    ...turns.flatMap(({ user, assistant, calls, results }) => {
      if (user) return user.map((one) => ["user", ...part(one)]);
      if (results) return results.map(({ id, content }) => ["user", "result", id, content.map(part)]);
      const made = calls.map(({ id, name, input }) => ["assistant", "call", id, name, JSON.stringify(input)]);
      return assistant ? [["assistant", "text", assistant], ...made] : made;
    }),
  ];
}

/** Protocols that have one string for a message join its texts with a blank line. */
function joinedTexts(entries) {
  const joined = [];
  for (const entry of entries) {
    const [role, kind, text] = joined.at(-1) ?? [];
    const joins = kind === "text" && entry[1] === kind && entry[0] === role;
    if (joins) joined.splice(-1, 1, [role, kind, `${text}\n\n${entry[2]}`]);
    else joined.push(entry);
  }
  return joined;
}

/** Kiro has no system field, keeps images apart from text, and needs some text in every turn of the user's. */
function kindByKind(entries) {
  const said = entries.filter(([, , text]) => text !== "Continue." && text !== "(Attached.)");
  const texts = said.filter(([, kind]) => kind === "text").map(([, , text]) => text);
  return [texts.join("\n\n"), said.filter(([, kind]) => kind !== "text")];
}

function frozen(value) {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

describe.each(PAIRS)("%s to %s", (client, target) => {
  test("what the IR holds survives, with no adjustment", () =>
    holds(orderly, (conversation) => {
      const request = send(client, target, written(client, conversation), { traits: { signedCalls: false } });
      const { tools, entries } = promptOf(request);
      const comparable = target === "kiro" ? kindByKind : joinedTexts;
      expect(comparable(entries)).toEqual(comparable(expectedEntries(conversation)));
      expect(JSON.stringify(tools)).toBe(JSON.stringify(conversation.tools));
      expect(request.adjusted).toEqual([]);
    }));

  test("any history becomes a legal one that has lost no text or image", () =>
    holds(disorderly, anyModel, (conversation, model) => {
      const request = send(client, target, written(client, conversation), { model });
      const { rules } = protocols[target].upstream;
      const { tools, entries } = promptOf(request);
      const calls = entries.filter(([, kind]) => kind === "call");
      expect(new Set(tools.map(({ name }) => name)).size).toBe(conversation.tools.length);
      expect(new Set(calls.map(([, , id]) => id)).size).toBe(calls.length);
      for (const name of [...tools.map(({ name }) => name), ...calls.map((call) => call[3])])
        expect(name).toMatch(rules.toolName);

      const waiting = [];
      for (const [role, kind, value] of entries) {
        if (kind === "call") waiting.push(value);
        else if (kind === "result") expect(value).toBe(waiting.shift());
        else if (role !== "assistant") expect(waiting).toEqual([]);
        if (kind === "call") expect(value).toMatch(rules.callId);
        if (kind === "text") expect(value).toMatch(/\S/);
      }
      expect(waiting).toEqual([]);

      const parts = conversation.turns.flatMap(
        ({ user, system, assistant, results }) =>
          user ?? results?.flatMap(({ content }) => content) ?? [system ?? assistant],
      );
      const sent = entries.flat(3).join("\0");
      for (const part of parts) expect(sent).toContain(part.png ?? part.trim());
    }));

  test("a longer history converts to the shorter one's prompt plus a suffix", () =>
    holds(fc.oneof(orderly, disorderly), anyModel, fc.boolean(), (conversation, model, json) => {
      const promptUpTo = (end) => {
        const body = written(client, { ...conversation, turns: conversation.turns.slice(0, end) });
        return promptOf(
          send(client, target, { ...body, ...(json && JSON_MODE[client]) }, { model, traceId: `turn-${end}` }),
        );
      };
      const longer = promptUpTo(conversation.turns.length);
      for (const [end, turn] of conversation.turns.entries()) {
        if (end === 0 || !turn.calls || conversation.turns[end - 1].calls) continue;
        const shorter = promptUpTo(end);
        expect({ ...longer, entries: longer.entries.slice(0, shorter.entries.length) }).toEqual(shorter);
      }
    }));

  test("an unknown field, at any level, is carried or reported", () =>
    holds(orderly, fc.nat(), (conversation, choice) => {
      const body = written(client, conversation);
      const places = [...objectsIn(body)].filter(([, path]) => !USERS_OWN.test(path.join(".")));
      places[choice % places.length][0].novelty = "a new value";
      const { planned, adjusted } = send(client, target, body);
      expect(planned.body.includes("a new value") || adjusted.some((entry) => /novelty dropped/.test(entry))).toBe(
        true,
      );
    }));

  test("conversion is deterministic, and never changes its input", () =>
    holds(disorderly, anyModel, (conversation, model) => {
      const inbound = inboundOf(client, written(client, conversation));
      frozen([inbound.document.value, inbound.decoded().prompt]);
      const [first, second] = [1, 2].map(() => plan(inbound, destinationOf(target, { model })));
      expect([second.body, second.adjustments.list()]).toEqual([first.body, first.adjustments.list()]);
    }));
});

/** Schemas, arguments and results, whose keys are not the protocol's. */
const USERS_OWN = /\.(parameters|input_schema|parametersJsonSchema|input|args|response)\b/;

const JSON_MODE = {
  "openai-chat": { response_format: { type: "json_object" } },
  "openai-responses": { text: { format: { type: "json_object" } } },
  gemini: { generationConfig: { responseMimeType: "application/json" } },
};

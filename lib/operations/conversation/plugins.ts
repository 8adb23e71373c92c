import { GatewayError } from "../../errors.ts";
import type { Call } from "../../gateway/call.ts";
import { timeToAnswer, unlessAborted } from "../../gateway/interruptions.ts";
import type { Answer } from "../../gateway/operation.ts";
import type { Plugin, PluginCall, PluginNext, Reply } from "../../gateway/plugin.ts";
import type { Next } from "../../gateway/steps.ts";
import type { Bill } from "../../metering/billing.ts";
import { answerOf, nextEvents, promptOf, withPrompt } from "./events.ts";
import type { Conversation } from "./read.ts";

const KEY_HEADERS = ["authorization", "x-api-key", "x-goog-api-key"];

/** Runs the instance's plug-ins around `last`, the first outermost. */
export function runPlugins<Op extends Conversation>(call: Call, conversation: Op, last: Next<Op>): Promise<Answer> {
  const about = pluginCall(call, conversation);
  const chain = call.instance.plugins.reduceRight<Next<Op>>(
    (next, plugin) => (current) => runPlugin(plugin, about, current, next, call.signal),
    last,
  );
  return chain(conversation);
}

async function runPlugin<Op extends Conversation>(
  plugin: Plugin,
  about: PluginCall,
  asked: Op,
  next: Next<Op>,
  signal: AbortSignal,
) {
  // A change in place would not be noticed, and the request would pass through without it.
  const original = frozen(promptOf(asked));
  const answers = new Map<Reply, Answer>();

  const send: PluginNext = async (prompt = original, rewrite) => {
    const conversation = prompt === original ? asked : withPrompt(asked, prompt);
    const reply = {} as Reply;
    // A token count has no events.
    if (!rewrite || asked.free) answers.set(reply, await next(conversation));
    else {
      const answer = await nextEvents(conversation, next);
      answers.set(
        reply,
        await answerOf(conversation, { ...answer, events: untilAborted(rewrite(answer.events), signal) }),
      );
    }
    return reply;
  };

  const answer = answers.get(await unlessAborted(plugin(about, original, send), signal));
  if (answer) return answer;
  throw new GatewayError("internal", "A plug-in of the gateway did not return what `next` gave it.");
}

/** A plug-in that hangs must not keep its request from being billed. */
function untilAborted<Event>(events: AsyncIterable<Event>, signal: AbortSignal): AsyncIterable<Event> {
  const iterator = events[Symbol.asyncIterator]();
  const next = () => unlessAborted(iterator.next(), signal);
  return { [Symbol.asyncIterator]: () => ({ next, return: iterator.return?.bind(iterator) }) };
}

function pluginCall({ trace, key, request, afterBill }: Call, { model, inbound }: Conversation): PluginCall {
  return {
    id: trace.id,
    key: key.name,
    team: key.team?.name,
    tags: trace.last("tagged")?.tags ?? [],
    model,
    protocol: inbound.protocol.name,
    headers: Object.fromEntries(Object.entries(request.headers).filter(([name]) => !KEY_HEADERS.includes(name))),
    // Not a 403, after which agents ask their user to sign in again.
    refusal: (message) => new GatewayError("invalid_request", message),
    onEnd(listener) {
      function tell({ cost = 0, uses }: Bill) {
        const limit = AbortSignal.timeout(Math.ceil(timeToAnswer(request.deadline)));
        return unlessAborted(Promise.try(listener, { cost, entries: uses }), limit);
      }
      afterBill.push(["a plug-in's onEnd", tell]);
    },
  };
}

function frozen<Value>(value: Value): Value {
  if (typeof value === "object" && value !== null && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

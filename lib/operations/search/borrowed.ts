import type { Source } from "../../canonical/annotations.ts";
import type { CanonicalResponse } from "../../canonical/response.ts";
import { receive } from "../../conversion/engine.ts";
import { GatewayError, unsupported } from "../../errors.ts";
import type { Call } from "../../gateway/call.ts";
import { dispatch } from "../../gateway/upstream/dispatch.ts";
import { openaiResponses } from "../../protocols/openai-responses/index.ts";
import { resolve } from "../../routing/resolve.ts";
import { converse } from "../conversation/converse.ts";
import { collect, EventTap, promptOf, withPrompt } from "../conversation/events.ts";
import type { Conversation } from "../conversation/read.ts";
import { withOperators } from "./domains.ts";
import { hostedSearchesOf } from "./hosted.ts";
import { hostedTool } from "./prompts.ts";
import type { Query } from "./searcher.ts";

const SECONDS = 120;

const INSTRUCTIONS =
  "Search the web for the user's query. Report what each of the best pages says in a paragraph of its own, with the " +
  "page's facts and figures, and cite it there. Add nothing from memory.";

/** Has a model with a hosted search look a query up. The call has its own failover and its own entry in the ledger. */
export async function askModel(call: Call, model: string, query: Query): Promise<Source[]> {
  const { catalog, key, trace } = call;
  const recency = query.days ? ` (from the last ${query.days} days)` : "";
  const text = JSON.stringify({ model, instructions: INSTRUCTIONS, input: withOperators(query.text, query) + recency });
  const request = { text, params: {}, query: new URLSearchParams(), headers: {} };
  const plain: Conversation = {
    model,
    // The operator has chosen this model, whichever ones the key may ask for.
    targets: resolve(catalog, { ...key, models: undefined, team: undefined }, model),
    inbound: receive(openaiResponses, { ...request, traceId: trace.id, receivedAt: Date.now() }),
    firstOutputSeconds: SECONDS,
  };
  const prompt = promptOf(plain);
  const tap = new EventTap();
  const forTarget: Conversation["forTarget"] = (target, spoken) => {
    const [hosted] = hostedSearchesOf(target, spoken);
    if (!hosted) throw unsupported(`The model "${model}" has no web search of its own.`);
    const blockedDomains = query.allowedDomains ? undefined : query.blockedDomains;
    const { tool, extensions } = hostedTool(hosted, { ...query, blockedDomains, maxUses: 2 });
    const searching = withPrompt(plain, { ...prompt, tools: [tool], metadata: { providerExtensions: extensions } });
    return { inbound: tap.attach(searching).inbound, spoken: [hosted.protocol] };
  };
  const response = await collect(tap.read(await dispatch(call, { ...plain, forTarget }, converse)).events);
  const sources = sourcesOf(response);
  const searches = response.content.filter((block) => block.type === "search");
  // To tell the asking model that the web has nothing would be false.
  if (sources.length === 0 && searches.every(({ error }) => error))
    throw new GatewayError("upstream_failed", `The model "${model}" has not searched, or its search has failed.`);
  return sources;
}

/** A hosted search seldom shows a page's text, so each page gets the paragraphs that cite it. Cited pages come first. */
function sourcesOf({ content }: CanonicalResponse): Source[] {
  const cited = content.flatMap((block) => {
    if (block.type !== "text") return [];
    return (block.citations ?? []).map(({ source, start, end }) => {
      const stop = block.text.indexOf("\n\n", Math.max(end - 2, start));
      const paragraph = block.text.slice(block.text.lastIndexOf("\n\n", start) + 1, stop < 0 ? undefined : stop);
      return { ...source, quote: end === 0 && source.quote ? source.quote : paragraph.trim() };
    });
  });
  const found = content.flatMap((block) => (block.type === "search" ? block.results : []));
  return Array.from(
    Map.groupBy([...cited, ...found], ({ url }) => url),
    ([url, group]) => ({
      url,
      title: group.find(({ title }) => title)?.title,
      quote: [...new Set(group.flatMap(({ quote }) => quote || []))].join("\n") || undefined,
    }),
  );
}

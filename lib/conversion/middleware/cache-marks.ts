import type { Block, Cacheable, CacheMark } from "../../canonical/content.ts";
import type { CanonicalRequest } from "../../canonical/request.ts";
import { type Context, type Middleware, mapBlocks } from "./middleware.ts";

const MAX_MARKS = 4;

type Marks = Map<Cacheable, CacheMark>;

/** Keeps the caller's cache marks legal, and sets them for a caller whose protocol has no such habit. */
export const cacheMarks: Middleware = (original, context) => {
  const request = mapBlocks(original, liftFromResult);
  const holders = [
    ...request.tools,
    ...request.instructions,
    ...request.messages.flatMap((message) => message.content),
  ];
  const marks = chooseMarks(request, holders, context);
  // A block can stand in the history twice, and its mark must count once.
  const marked = <Holder extends Cacheable>(holder: Holder): Holder => {
    const cache = marks.get(holder);
    marks.delete(holder);
    return cache === holder.cache ? holder : { ...holder, cache };
  };
  const tools = request.tools.map(marked);
  const instructions = request.instructions.map(marked);
  return mapBlocks({ ...request, tools, instructions, metadata: { ...request.metadata, cache: undefined } }, marked);
};

/** A mark inside a tool result counts as one on the result. */
function liftFromResult(block: Block): Block {
  if (block.type !== "tool_result") return block;
  const inner = block.content.findLast((part) => part.cache)?.cache;
  if (!inner) return block;
  return {
    ...block,
    cache: block.cache ?? inner,
    content: block.content.map((part) => ({ ...part, cache: undefined })),
  };
}

function chooseMarks(request: CanonicalRequest, holders: readonly Cacheable[], context: Context): Marks {
  const { rules, traits, client, issuer, adjustments } = context;
  const marks: Marks = new Map(holders.flatMap((holder) => (holder.cache ? [[holder, holder.cache]] : [])));
  const { cache } = request.metadata;
  if (!rules.cacheMarks || (!traits.cacheMarks && client.name !== issuer.protocol)) {
    if (marks.size > 0 || cache) adjustments.dropped("cache", "the target takes no cache marks");
    return new Map();
  }

  const ends = request.messages.map(({ content }) => content.findLast((block) => block.type !== "reasoning"));
  const last = ends.at(-1);
  if (cache && last && !marks.has(last)) marks.set(last, cache);
  const continues = request.tools.length > 0 || request.messages.length > 1;
  // A client whose protocol has marks, and that set none, has chosen not to cache.
  if (marks.size > 0 || !continues || client.upstream.rules.cacheMarks) return legal(marks, context);

  // The previous request ended just before the last assistant turn, so its cache entry is there.
  const previousEnd = ends[request.messages.findLastIndex(({ role }) => role === "assistant") - 1];
  const points = [request.instructions.at(-1) ?? request.tools.at(-1), previousEnd, last];
  return new Map(points.flatMap((holder) => (holder ? [[holder, {}]] : [])));
}

/** At most four, and longer lifetimes ahead of shorter ones. */
function legal(marks: Marks, { adjustments }: Context): Marks {
  const entries = [...marks];
  if (entries.length > MAX_MARKS) {
    adjustments.changed("cache", `only the first and the last ${MAX_MARKS - 1} marks were kept`);
    entries.splice(1, entries.length - MAX_MARKS);
  }
  const lastLong = entries.findLastIndex(([, mark]) => mark.ttl === "1h");
  return new Map(
    entries.map(([holder, mark], position) => {
      if (position >= lastLong || mark.ttl === "1h") return [holder, mark];
      adjustments.changed("cache", "a mark ahead of a longer-lived one was given that lifetime");
      return [holder, { ttl: "1h" }];
    }),
  );
}

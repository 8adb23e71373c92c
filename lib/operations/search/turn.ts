import { type Block, type ToolCallBlock, textBlock } from "../../canonical/content.ts";
import type { Finish, StreamEvent } from "../../canonical/events.ts";
import { blockEvents } from "../../canonical/replay.ts";
import type { CanonicalResponse, ResponseBlock } from "../../canonical/response.ts";
import type { SearchBlock } from "../../canonical/search.ts";
import type { ToolName } from "../../canonical/tools.ts";
import type { Call } from "../../gateway/call.ts";
import type { Next } from "../../gateway/steps.ts";
import { asString, type JsonObject, parseObject } from "../../json/value.ts";
import { openaiResponses } from "../../protocols/openai-responses/index.ts";
import { finalAttempt } from "../../telemetry/trace.ts";
import { nextEvents, withPrompt } from "../conversation/events.ts";
import type { Conversation } from "../conversation/read.ts";
import { TurnBudget } from "./budget.ts";
import { carrying, withWrapper } from "./carried.ts";
import { type PastSearch, searchesAsCalls, searchId } from "./history.ts";
import { pendingQueries, resumed } from "./paused.ts";
import { afterSearching, functionName, withSearchFunction } from "./prompts.ts";
import { JoinedReply } from "./reply.ts";
import { type BlockStart, Round } from "./round.ts";
import { hasSearchBlocks, type Route } from "./router.ts";
import { allOf, failed, type Outcome, search } from "./searcher.ts";
import { storeResults } from "./stored-results.ts";

/** The calls of the model in one turn. The last is offered no search. */
const MAX_ROUNDS = 10;
/** Whatever the client allows. */
const MAX_SEARCHES = 20;

type Events = AsyncIterable<StreamEvent>;

/** One turn of the assistant: rounds of the model, with the searches that it asks for between them. */
export class SearchTurn {
  readonly #call: Call;
  readonly #conversation: Conversation;
  readonly #route: Route;
  readonly #next: Next<Conversation>;
  readonly #reply: JoinedReply;
  readonly #budget: TurnBudget;
  /** Unset where the provider searches. */
  readonly #function: string | undefined;
  /** What the model has said and found so far. */
  readonly #content: (Block | PastSearch)[] = [];
  /** The account that has answered last, which alone can read its reasoning. */
  #preferred: Conversation["preferred"];
  #searches = 0;
  /** What a provider that searches has written before it paused, and the queries that it has yet to run. */
  #paused: readonly JsonObject[] = [];
  #pending: string[][] = [];

  constructor(call: Call, conversation: Conversation, route: Route, next: Next<Conversation>) {
    this.#call = call;
    this.#conversation = conversation;
    this.#route = route;
    this.#next = next;
    this.#budget = new TurnBudget(call);
    this.#function = route.provider ? undefined : functionName(route.request);
    this.#reply = new JoinedReply(!hasSearchBlocks(conversation));
    if (this.#function)
      this.#reply.know(searchesIn(route.history.flatMap(({ content }) => content)).flatMap(resultsOf));
  }

  async *events(first: Events): AsyncGenerator<StreamEvent> {
    let finish = yield* this.#round(first);
    for (let round = 2; !finish; round++) {
      const { isLast } = await this.#budget.admitRound();
      const last = isLast || round === MAX_ROUNDS || (!this.#route.provider && this.#searches > this.#limit);
      const events = await this.#ask(round, last);
      const { adjustments } = finalAttempt(this.#call.trace.attempts) ?? {};
      if (isLast && this.#function)
        adjustments?.dropped(`tools.${this.#route.request.tool.name}`, "a budget allows no further search");
      finish = yield* this.#round(events, last);
    }
    const { unlisted } = this.#reply;
    // Claude Code reads its sources from the results alone.
    if (!this.#function && unlisted.length > 0) yield* this.#send(this.#identified({ queries: [], results: unlisted }));
    yield* this.#reply.end(finish);
  }

  get #limit(): number {
    return Math.min(this.#route.request.options.maxUses ?? Infinity, MAX_SEARCHES);
  }

  /**
   * A paused turn goes back to its target. Any other round is offered the function, whichever target takes it, so that
   * the turn's limits hold.
   */
  async #ask(round: number, last: boolean): Promise<Events> {
    const { request, history, provider } = this.#route;
    const name = functionName(request);
    const messages = searchesAsCalls([...history, { role: "assistant", content: this.#content }], name);
    const prompt = provider
      ? resumed(this.#route, provider.hosted, this.#paused)
      : afterSearching({ ...withSearchFunction(request), messages }, name, last);
    const targets = provider ? [provider.target] : this.#conversation.targets;
    const { inbound, ...rest } = withPrompt({ ...this.#conversation, targets }, prompt);
    const traceId = `${inbound.traceId}-round${round}`;
    const preferred = this.#preferred;
    this.#reply.nextRound();
    return (await nextEvents({ ...rest, preferred, inbound: { ...inbound, traceId } }, this.#next)).events;
  }

  /** Gives the turn's finish, unless another round has to follow. */
  async *#round(events: Events, last = false): AsyncGenerator<StreamEvent, Finish | undefined> {
    const round = new Round(this.#waits.bind(this));
    for await (const given of events) {
      for (const event of round.add(given)) {
        if (event.type === "Metadata" && event.search) yield* this.#send(this.#identified(event.search));
        else for (const joined of this.#reply.add(event)) yield joined;
      }
    }
    const response = round.response();
    const { paused, ...finish } = response.finish;
    this.#preferred = finalAttempt(this.#call.trace.attempts);
    const content = this.#function ? await this.#settle(response, last) : response.content;
    const onlySearched = finish.reason === "tool_calls" && !content.some((block) => block?.type === "tool_call");
    for (const [position, block] of content.entries()) {
      const index = round.heldAt(position);
      // Words before a search would spoil the JSON that follows it.
      if (!block || index === undefined || (block.type === "text" && onlySearched && this.#wantsJson)) continue;
      if (block.type === "search") yield* this.#send(block);
      else for (const event of blockEvents(block, index)) yield* this.#reply.add(event);
    }
    this.#paused = [...this.#paused, ...(paused ?? [])];
    this.#pending = pendingQueries(this.#paused);
    if ((onlySearched || (paused && !this.#function)) && !last) return undefined;
    // The model would have searched on, so its answer is not complete.
    return onlySearched || paused ? { ...finish, reason: "length" } : finish;
  }

  get #wantsJson(): boolean {
    return this.#function !== undefined && this.#route.request.prompt.generation.outputFormat !== undefined;
  }

  #waits(start: BlockStart): boolean {
    if (start.type === "ContentBlockStart") return start.kind === "text" && this.#wantsJson;
    const carriesSearches = !hasSearchBlocks(this.#conversation) && this.#content.length > 0;
    return carriesSearches || this.#isSearch(start);
  }

  #isSearch({ name, namespace }: ToolName): boolean {
    return name === this.#function && !namespace;
  }

  /** Runs a round's searches, and gives its blocks as the client gets them. A search that is not run leaves a gap. */
  async #settle({ content, finish }: CanonicalResponse, last: boolean): Promise<(ResponseBlock | undefined)[]> {
    const flat = !hasSearchBlocks(this.#conversation);
    const clientCall = content.findIndex((block) => block.type === "tool_call" && !this.#isSearch(block));
    const lastCall = content.findLastIndex(({ type }) => type === "tool_call");
    const maySearch = !last && lastCall >= 0 && !(await this.#budget.isSpent());
    const settled = await allOf(
      content.map(async (block, position): Promise<ResponseBlock | undefined> => {
        if (block.type !== "tool_call" || !this.#isSearch(block)) return block;
        // No call is left to carry the results of a search that follows the client's, so the model has to ask again.
        const isUseless = finish.reason !== "tool_calls" || (flat && clientCall >= 0 && position > clientCall);
        return isUseless ? undefined : this.#search(block, position < lastCall, maySearch);
      }),
    );
    for (const block of settled)
      if (block) this.#content.push(block.type === "refusal" ? textBlock(block.text) : block);
    const searches = searchesIn(this.#content);
    this.#reply.know(searches.flatMap(resultsOf));
    const carrier = settled[clientCall];
    if (!flat || carrier?.type !== "tool_call" || searches.length === 0) return settled;
    return settled.with(clientCall, await carrying(this.#call, this.#conversation.inbound, carrier, searches));
  }

  async #search(given: ToolCallBlock, followed: boolean, maySearch: boolean): Promise<PastSearch> {
    const position = this.#searches++;
    const { id: callId, state } = await withWrapper(this.#call, given);
    const text = asString(parseObject(given.arguments)?.query) ?? "";
    const settings = this.#call.catalog.features.search;
    const outcome =
      settings && maySearch && position < this.#limit
        ? await search(this.#call, settings, { ...this.#route.request.options, text })
        : failed(text, "max_uses_exceeded");
    const id = searchId(this.#conversation.inbound.traceId, position, { callId, followed });
    return { type: "search", id, ...outcome, state };
  }

  #identified(outcome: Outcome): SearchBlock {
    const queries = outcome.queries.length > 0 ? outcome.queries : (this.#pending.shift() ?? []);
    return { ...outcome, queries, type: "search", id: searchId(this.#conversation.inbound.traceId, this.#searches++) };
  }

  /** The results are stored before the client has their id. */
  async *#send({ state: _, ...search }: PastSearch): AsyncGenerator<StreamEvent> {
    if (this.#conversation.inbound.protocol === openaiResponses) await storeResults(this.#call, search);
    yield* this.#reply.search(search);
  }
}

const searchesIn = (content: readonly (Block | PastSearch)[]) => content.filter((block) => block.type === "search");

const resultsOf = ({ results }: SearchBlock) => results;

import type { Prompt } from "../../canonical/request.ts";
import { callableTools } from "../../conversion/middleware/tool-choice.ts";
import type { Call } from "../../gateway/call.ts";
import type { ProtocolName } from "../../protocols/registry.ts";
import type { Target } from "../../routing/catalog.ts";
import { EventTap, promptOf, withPrompt } from "../conversation/events.ts";
import type { Conversation, TargetRequest } from "../conversation/read.ts";
import { withCarriedSearches } from "./carried.ts";
import { readSearches, type SearchedMessage, searchesAsCalls, searchesAsText } from "./history.ts";
import { type HostedSearch, hostedSearchesOf } from "./hosted.ts";
import { isSearchTool, readSearchRequest, type SearchRequest } from "./options.ts";
import { canServe, functionName, keepsLimit, withHostedSearch, withSearchFunction } from "./prompts.ts";
import { noWayToSearch } from "./searcher.ts";

/** Who searches, where the request does not go on as it came. */
export interface Route {
  /** Unset where the gateway searches. */
  readonly provider?: { readonly target: Target; readonly hosted: HostedSearch };
  readonly request: SearchRequest;
  readonly history: readonly SearchedMessage[];
  readonly tap: EventTap;
}

/** Decides for each attempt who searches, so that one alias can hold targets of every kind. */
export class SearchRouter {
  readonly #conversation: Conversation;
  readonly #gatewaySearches: boolean;
  /** That of the latest attempt, which in the end is the one that has answered. */
  route: Route | undefined;
  /** A provider has refused its own search, as it does where an administrator has turned that off. */
  hostedRefused = false;

  constructor({ catalog }: Call, conversation: Conversation) {
    this.#conversation = conversation;
    this.#gatewaySearches = catalog.features.search !== undefined;
  }

  forTarget(target: Target, spoken: readonly ProtocolName[]): TargetRequest {
    const { inbound } = this.#conversation;
    this.route = undefined;
    const searches = this.hostedRefused ? [] : hostedSearchesOf(target, spoken);
    const [own] = searches.filter(({ protocol }) => protocol === inbound.protocol.name);
    if (own && !own.vendorsOwn) return { inbound, spoken: [own.protocol] };
    // Nobody knows that such a server has no search, so without another way it gets its chance.
    const mayPass = spoken.some((name) => name === inbound.protocol.name);
    if (mayPass && searches.length === 0 && !this.#gatewaySearches) return { inbound, spoken };

    const request = this.#read(mayPass);
    if (!request) return { inbound, spoken };
    const hosted = searches.find((search) => canServe(search, request));
    if (hosted && (keepsLimit(hosted, request) || !this.#gatewaySearches)) {
      const route = this.#take(request, { target, hosted });
      const prompt = { ...withHostedSearch(request, hosted), messages: searchesAsText(route.history) };
      return this.#requestOf(prompt, route, [hosted.protocol]);
    }
    if (this.#gatewaySearches) {
      const route = this.#take(request);
      const messages = searchesAsCalls(route.history, functionName(request));
      return this.#requestOf({ ...withSearchFunction(request), messages }, route, spoken);
    }
    if (!dependsOnSearch(request.prompt)) return { inbound, spoken };
    const lack = searches.length > 0 ? "cannot search as the request asks" : "has none";
    throw noWayToSearch(`The request depends on a web search, and the model "${target.model}" ${lack}.`);
  }

  /** Nothing for a request that only passthrough can serve. That takes more than decoders do. */
  #read(mayPass: boolean): SearchRequest | undefined {
    try {
      const prompt = promptOf(this.#conversation);
      return prompt.capabilitiesRequired.length === 0 ? readSearchRequest(prompt) : undefined;
    } catch (fault) {
      if (mayPass) return undefined;
      throw fault;
    }
  }

  #take(request: SearchRequest, provider?: Route["provider"]): Route {
    const { inbound } = this.#conversation;
    const read = readSearches(request.prompt.messages);
    const history = hasSearchBlocks(this.#conversation) ? read : withCarriedSearches(read, inbound);
    this.route = { provider, request, history, tap: new EventTap() };
    return this.route;
  }

  #requestOf(prompt: Prompt, { tap }: Route, spoken: readonly ProtocolName[]): TargetRequest {
    return { inbound: tap.attach(withPrompt(this.#conversation, prompt)).inbound, spoken };
  }
}

export function withSearchAsFunction<Op extends Conversation>(conversation: Op): Op {
  const request = readSearchRequest(promptOf(conversation));
  if (!request) return conversation;
  const messages = searchesAsCalls(readSearches(request.prompt.messages), functionName(request));
  return withPrompt(conversation, { ...withSearchFunction(request), messages });
}

/** Clients whose histories keep blocks of reasoning keep searches too. The others keep only text and calls. */
export const hasSearchBlocks = ({ inbound }: Conversation) => inbound.protocol.client.stateCarrier === "reasoning";

function dependsOnSearch({ tools, toolChoice }: Prompt): boolean {
  const callable = callableTools(tools, toolChoice);
  return callable.some(isSearchTool) && callable.every(({ type }) => type === "hosted");
}

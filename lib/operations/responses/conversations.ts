import * as v from "valibot";
import { GatewayError } from "../../errors.ts";
import type { Call } from "../../gateway/call.ts";
import { pipeline } from "../../gateway/pipeline.ts";
import { bodyDocument } from "../../http/body.ts";
import { type HttpReply, jsonReply } from "../../http/messages.ts";
import { anyObject, check } from "../../json/shape.ts";
import type { JsonObject } from "../../json/value.ts";
import { generatedId, isGeneratedId } from "../../protocols/openai-responses/conventions.ts";
import type { ConversationHead, PlacedEntry } from "../../store/conversations.ts";
import type { Entry } from "../../store/turns.ts";
import { openaiDialect } from "../proxy/adapters/dialect.ts";
import { readProxied } from "../proxy/endpoint.ts";
import { forward } from "../proxy/forward.ts";
import { PROVIDER_HEADER } from "../proxy/target.ts";
import type { Action } from "./endpoint.ts";
import { listed, listOf, pageOf } from "./listing.ts";
import { resolveItems } from "./resolve.ts";
import { retentionDays } from "./retention.ts";
import { notStored, Storage, tableFailed } from "./storage.ts";

/** OpenAI's limits. */
const Metadata = v.nullish(
  v.pipe(v.record(v.pipe(v.string(), v.maxLength(64)), v.pipe(v.string(), v.maxLength(512))), v.maxEntries(16)),
);
/** What is no item at all would make every later response in the conversation fail. */
const Items = v.array(
  v.pipe(
    anyObject,
    v.check(({ type, role, id }) => typeof (type ?? role ?? id) === "string", "needs a type, a role or an id"),
  ),
);
const Creation = v.looseObject({ items: v.nullish(Items), metadata: Metadata });
const Update = v.looseObject({ metadata: Metadata });
const Addition = v.looseObject({ items: Items });

const bodyOf = ({ request }: Call) => (request.body.length > 0 ? bodyDocument(request).value : {});

const described = ({ id, created, metadata }: ConversationHead) =>
  jsonReply({ id, object: "conversation", created_at: Math.floor(created / 1000), metadata });

const shown = (id: string, entries: readonly PlacedEntry[]) =>
  entries.map(({ item, position }) => listed(item, id, position));

/** A key with `passthrough` can still keep its conversations at a provider. */
async function passedOn(call: Call): Promise<Action> {
  const proxied = await readProxied(call, openaiDialect);
  return () => pipeline(forward)(call, proxied);
}

/** An endpoint of the conversation that the path names. */
function ofConversation(act: (call: Call, storage: Storage, head: ConversationHead) => Promise<HttpReply>) {
  return async (call: Call): Promise<Action> => {
    const { id = "" } = call.params;
    if (call.key.passthrough && !isGeneratedId(id)) return passedOn(call);
    const storage = new Storage(call);
    const head = await storage.conversations.head(id).catch(tableFailed);
    if (!head) throw notStored("Conversation", id);
    return () => act(call, storage, head).catch(tableFailed);
  };
}

/** Whatever else the items refer to is checked against the key when a response uses them. */
async function resolved(call: Call, storage: Storage, items: readonly JsonObject[]): Promise<Entry[]> {
  const given = items.map((item) => ({ item }));
  return (await resolveItems(call, storage, given)).entries;
}

async function append({ conversations }: Storage, head: ConversationHead, entries: readonly Entry[]) {
  const placed = entries.length > 0 ? await conversations.append(head, entries) : [];
  if (!placed) throw notStored("Conversation", head.id);
  return shown(head.id, placed);
}

async function findItem({ params }: Call, { conversations }: Storage, head: ConversationHead): Promise<PlacedEntry> {
  const entries = await conversations.entries(head);
  const entry = entries.find(({ item, position }) => listed(item, head.id, position).id === params.item);
  if (!entry) throw notStored("Item", params.item ?? "");
  return entry;
}

export async function create(call: Call): Promise<Action> {
  if (call.key.passthrough && call.request.headers[PROVIDER_HEADER]) return passedOn(call);
  if (retentionDays(call) === 0)
    throw new GatewayError("unsupported", "The gateway stores no conversations: `storage.conversationDays` is 0.");
  const { items, metadata } = check(Creation, bodyOf(call));
  const storage = new Storage(call);
  const entries = await resolved(call, storage, items ?? []);
  return async () => {
    const id = generatedId("conv", call.trace.id);
    const head = await storage.conversations.create(id, metadata ?? {}).catch(tableFailed);
    await append(storage, head, entries).catch(tableFailed);
    return described(head);
  };
}

export const retrieve = ofConversation(async (_call, _storage, head) => described(head));

export const update = ofConversation(async (call, { conversations }, head) => {
  const metadata = check(Update, bodyOf(call)).metadata ?? {};
  if (!(await conversations.setMetadata(head.id, metadata))) throw notStored("Conversation", head.id);
  return described({ ...head, metadata });
});

export const remove = ofConversation(async (_, { conversations }, { id }) => {
  await conversations.delete(id);
  return jsonReply({ id, object: "conversation.deleted", deleted: true });
});

export const addItems = ofConversation(async (call, storage, head) => {
  const entries = await resolved(call, storage, check(Addition, bodyOf(call)).items);
  return jsonReply(listOf(await append(storage, head, entries)));
});

export const listItems = ofConversation(async ({ request }, { conversations }, head) =>
  jsonReply(pageOf(shown(head.id, await conversations.entries(head)), request.query)),
);

export const retrieveItem = ofConversation(async (call, storage, head) => {
  const { item, position } = await findItem(call, storage, head);
  return jsonReply(listed(item, head.id, position));
});

export const removeItem = ofConversation(async (call, storage, head) => {
  await storage.conversations.deleteEntry(head.id, (await findItem(call, storage, head)).position);
  return described(head);
});

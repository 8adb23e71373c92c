import { setTimeout as sleep } from "node:timers/promises";
import {
  BatchGetItemCommand,
  BatchWriteItemCommand,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  ScanCommand,
  UpdateItemCommand,
  type WriteRequest,
} from "@aws-sdk/client-dynamodb";
import { Backoff } from "./backoff.ts";
import {
  type Change,
  conditionInput,
  type Expression,
  type Marshalled,
  marshal,
  marshalKey,
  placeholders,
  unmarshal,
  updateInput,
} from "./expressions.ts";
import { INTERVALS } from "./intervals.ts";
import { type Item, type ItemKey, isExpired } from "./item.ts";
import { kindOf, toCurrentVersion, versionOf } from "./kinds.ts";
import { inParallel } from "./parallel.ts";

/** Of sort keys, ends included. */
export type Range = readonly [from: string, to: string];

const BATCH_SIZE = 100;
/** The most that `putMany` takes. */
export const PUT_BATCH_SIZE = 25;
const BATCH_ROUNDS = 5;
const BATCH_BACKOFF_MS = 10;
const SCAN_SEGMENTS = 4;

/** The one table. All reads are strongly consistent, and no write is a transaction. */
export class Table {
  /** How long reads fail at once after repeated time-outs. */
  backoffMs = INTERVALS.backoffMs;
  readonly #client: DynamoDBClient;
  readonly #name: string;
  readonly #timeouts = new Backoff();

  constructor(client: DynamoDBClient, name: string) {
    this.#client = client;
    this.#name = name;
  }

  async get(key: ItemKey): Promise<Item | undefined> {
    const command = new GetItemCommand({ TableName: this.#name, Key: marshalKey(key), ConsistentRead: true });
    const { Item } = await this.#read(() => this.#client.send(command));
    const item = Item && itemOf(Item);
    return item && !isExpired(item) ? item : undefined;
  }

  /** In no particular order. */
  async getMany(keys: readonly ItemKey[]): Promise<Item[]> {
    const batches = Map.groupBy(keys, (_, position) => Math.floor(position / BATCH_SIZE));
    const found: Item[][] = [];
    await inParallel(batches.values(), async (batch) => found.push(await this.#getBatch(batch.map(marshalKey))));
    return found.flat().filter((item) => !isExpired(item));
  }

  /** A partition's items in the order of their sort keys. */
  async query(pk: string, range?: Range): Promise<Item[]> {
    return (await this.queryWithExpired(pk, range)).filter((item) => !isExpired(item));
  }

  async queryWithExpired(pk: string, range?: Range): Promise<Item[]> {
    const expression = range ? "#pk = :pk AND #sk BETWEEN :from AND :to" : "#pk = :pk";
    const input = {
      TableName: this.#name,
      ConsistentRead: true,
      KeyConditionExpression: expression,
      ...placeholders({ expression, values: { pk, from: range?.[0], to: range?.[1] } }),
    };
    const items = await this.#pages((from) => this.#client.send(new QueryCommand({ ...input, ...from })));
    return items.map(itemOf);
  }

  /** Up to `limit` items of a range, past the sort key `after`, with only `attributes`. `last` is set if more may follow. */
  async queryPage(
    pk: string,
    [from, to]: Range,
    page: { attributes: readonly string[]; limit: number; after?: string; descending?: boolean },
  ) {
    const condition = "#pk = :pk AND #sk BETWEEN :from AND :to";
    const projection = ["pk", "sk", "v", "expires", ...page.attributes].map((name) => `#${name}`).join(", ");
    const command = new QueryCommand({
      TableName: this.#name,
      ConsistentRead: true,
      KeyConditionExpression: condition,
      ProjectionExpression: projection,
      Limit: page.limit,
      ScanIndexForward: !page.descending,
      ExclusiveStartKey: page.after === undefined ? undefined : marshalKey({ pk, sk: page.after }),
      ...placeholders({ expression: `${condition} ${projection}`, values: { pk, from, to } }),
    });
    const { Items = [], LastEvaluatedKey } = await this.#read(() => this.#client.send(command));
    return { items: Items.map(itemOf).filter((item) => !isExpired(item)), last: LastEvaluatedKey?.sk?.S };
  }

  /** The partition keys that start with `prefix`. It reads the whole table, or as much as it can before `deadline`. */
  async scanPartitions(prefix: string, deadline: number): Promise<Set<string>> {
    const expression = "begins_with(#pk, :prefix)";
    const input = {
      TableName: this.#name,
      ConsistentRead: true,
      FilterExpression: expression,
      ProjectionExpression: "#pk",
      TotalSegments: SCAN_SEGMENTS,
      ...placeholders({ expression, values: { prefix } }),
    };
    const segments = Array.from({ length: SCAN_SEGMENTS }, (_, Segment) =>
      this.#pages(async (from) =>
        Date.now() < deadline ? this.#client.send(new ScanCommand({ ...input, Segment, ...from })) : {},
      ),
    );
    return new Set((await Promise.all(segments)).flat().map((found) => unmarshal(found).pk));
  }

  /** Like each write, it gives false if the condition did not hold. */
  async put(item: Item, condition?: Expression): Promise<boolean> {
    const command = new PutItemCommand({ TableName: this.#name, Item: stamped(item), ...conditionInput(condition) });
    return (await this.#write(() => this.#client.send(command))) !== undefined;
  }

  /** In one call. If it fails, some may have been written. */
  putMany(items: readonly Item[]): Promise<void> {
    const requests: WriteRequest[] = items.map((item) => ({ PutRequest: { Item: stamped(item) } }));
    return untilProcessed(requests, async (left) => {
      const command = new BatchWriteItemCommand({ RequestItems: { [this.#name]: left } });
      return (await this.#watchForTimeouts(() => this.#client.send(command))).UnprocessedItems?.[this.#name];
    });
  }

  async delete(key: ItemKey, condition?: Expression): Promise<boolean> {
    const input = { TableName: this.#name, Key: marshalKey(key), ...conditionInput(condition) };
    return (await this.#write(() => this.#client.send(new DeleteItemCommand(input)))) !== undefined;
  }

  /** Changes an item, or makes it. */
  async update(key: ItemKey, change: Change, condition?: Expression): Promise<boolean> {
    return (await this.#update(key, change, condition)) !== undefined;
  }

  /** Gives the changed item, or nothing if the condition did not hold. */
  async updateAndGet(key: ItemKey, change: Change, condition?: Expression): Promise<Item | undefined> {
    const output = await this.#update(key, change, condition, "ALL_NEW");
    return output?.Attributes && itemOf(output.Attributes);
  }

  /** Spares a request the wait for a table that keeps timing out. Every read asks this; a write is always tried. */
  failIfHanging(): void {
    if (this.#timeouts.isActive(this.backoffMs)) throw new Error("The table keeps timing out, and is left alone.");
  }

  close(): void {
    this.#client.destroy();
  }

  #update(key: ItemKey, change: Change, condition?: Expression, ReturnValues?: "ALL_NEW") {
    // An update does not migrate the item's other attributes, so the item keeps the version that it has.
    const versioned = { ...change, defaults: { ...change.defaults, v: versionOf(kindOf(key)) } };
    const input = { TableName: this.#name, Key: marshalKey(key), ...updateInput(versioned, condition), ReturnValues };
    return this.#write(() => this.#client.send(new UpdateItemCommand(input)));
  }

  async #getBatch(keys: Marshalled[]): Promise<Item[]> {
    const items: Item[] = [];
    await untilProcessed(keys, async (Keys) => {
      const command = new BatchGetItemCommand({ RequestItems: { [this.#name]: { Keys, ConsistentRead: true } } });
      const { Responses, UnprocessedKeys } = await this.#read(() => this.#client.send(command));
      items.push(...(Responses?.[this.#name] ?? []).map(itemOf));
      return UnprocessedKeys?.[this.#name]?.Keys;
    });
    return items;
  }

  async #pages(readPage: (from: { ExclusiveStartKey?: Marshalled }) => Promise<Page>): Promise<Marshalled[]> {
    const pages: Page[] = [];
    do pages.push(await this.#read(() => readPage({ ExclusiveStartKey: pages.at(-1)?.LastEvaluatedKey })));
    while (pages.at(-1)?.LastEvaluatedKey);
    return pages.flatMap(({ Items = [] }) => Items);
  }

  #read<Output>(call: () => Promise<Output>): Promise<Output> {
    this.failIfHanging();
    return this.#watchForTimeouts(call);
  }

  #write<Output>(call: () => Promise<Output>): Promise<Output | undefined> {
    return this.#watchForTimeouts(call).catch((error) => {
      if (isNamed(error, "ConditionalCheckFailedException")) return undefined;
      throw error;
    });
  }

  /** Throttling does not count: it comes back quickly, and one key's busy partition must not stop the others. */
  async #watchForTimeouts<Output>(call: () => Promise<Output>): Promise<Output> {
    const startedAt = Date.now();
    try {
      const output = await call();
      this.#timeouts.succeeded();
      return output;
    } catch (error) {
      if (isNamed(error, "TimeoutError")) this.#timeouts.failed(startedAt);
      throw error;
    }
  }
}

interface Page {
  readonly Items?: Marshalled[];
  readonly LastEvaluatedKey?: Marshalled;
}

/** DynamoDB hands back the part of a batch that it had no room or capacity for. */
async function untilProcessed<Part>(all: Part[], send: (left: Part[]) => Promise<Part[] | undefined>): Promise<void> {
  for (let round = 1, left = await send(all); left?.length; left = await send(left)) {
    if (round === BATCH_ROUNDS) throw new Error("DynamoDB kept handing part of a batch back.");
    await sleep(BATCH_BACKOFF_MS * 2 ** round++);
  }
}

const stamped = (item: Item) => marshal({ ...item, v: versionOf(kindOf(item)) });

const itemOf = (marshalled: Marshalled) => toCurrentVersion(unmarshal(marshalled));

export const isNamed = (error: unknown, name: string) => error instanceof Error && error.name === name;

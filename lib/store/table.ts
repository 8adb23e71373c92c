import { setTimeout as sleep } from "node:timers/promises";
import { AwsClient, type AwsConnection, AwsError, type AwsService } from "./aws-client.ts";

export const DYNAMODB: AwsService = {
  name: "dynamodb",
  id: "DYNAMODB",
  target: "DynamoDB_20120810",
  jsonVersion: "1.0",
};

/** Every item has this in `v`. A change to any item's form needs a new number and a migration. */
const FORMAT_VERSION = 1;

type Value = string | number | Uint8Array;
type Attributes = Readonly<Record<string, Value | undefined>>;

export interface ItemKey {
  readonly pk: string;
  readonly sk: string;
}

/** `expires` is in seconds since the epoch. DynamoDB deletes late, so reads skip expired items. */
export type Item = ItemKey & Attributes & { readonly expires?: number };

/** In `expression`, `#name` stands for the attribute `name`, and `:name` for `values.name`. */
export interface Expression {
  readonly expression: string;
  readonly values?: Attributes;
}

export const expiryAt = (ms: number) => Math.ceil(ms / 1000);

const BATCH_SIZE = 100;
const BATCH_ROUNDS = 5;
const BATCH_BACKOFF_MS = 10;

/** The one table. All reads are strongly consistent, and all writes touch a single item. */
export class Table {
  readonly #name: string;
  readonly #client: AwsClient;

  constructor(name: string, connection?: AwsConnection) {
    this.#name = name;
    this.#client = new AwsClient(DYNAMODB, connection);
  }

  async get(key: ItemKey): Promise<Item | undefined> {
    const { Item } = await this.#call("GetItem", { TableName: this.#name, Key: keyOf(key), ConsistentRead: true });
    return liveItems(Item ? [Item] : [])[0];
  }

  async getMany(keys: readonly ItemKey[]): Promise<Item[]> {
    const batches = Map.groupBy(keys.map(keyOf), (_, position) => Math.floor(position / BATCH_SIZE));
    return (await Promise.all(batches.values().map((batch) => this.#getBatch(batch)))).flat();
  }

  /** A partition's items in the order of their sort keys, which `range` can bound, ends included. */
  async query(pk: string, range?: readonly [from: string, to: string]): Promise<Item[]> {
    const expression = range ? "#pk = :pk AND #sk BETWEEN :from AND :to" : "#pk = :pk";
    const condition = { expression, values: { pk, from: range?.[0], to: range?.[1] } };
    const input = {
      TableName: this.#name,
      ConsistentRead: true,
      KeyConditionExpression: expression,
      ...bound(condition),
    };
    const pages: Item[][] = [];
    let after: Wire | undefined;
    do {
      const page = await this.#call("Query", { ...input, ExclusiveStartKey: after });
      pages.push(liveItems(page.Items ?? []));
      after = page.LastEvaluatedKey;
    } while (after);
    return pages.flat();
  }

  /** False if the condition did not hold. */
  async put(item: Item, condition?: Expression): Promise<boolean> {
    const input = { TableName: this.#name, Item: marshal({ ...item, v: FORMAT_VERSION }), ...conditional(condition) };
    return (await unlessRefused(this.#call("PutItem", input))) !== undefined;
  }

  async delete(key: ItemKey, condition?: Expression): Promise<boolean> {
    const input = { TableName: this.#name, Key: keyOf(key), ...conditional(condition) };
    return (await unlessRefused(this.#call("DeleteItem", input))) !== undefined;
  }

  /** Sets some attributes and adds to others. Returns the new item, or nothing if the condition did not hold. */
  async update(
    key: ItemKey,
    change: { set?: Attributes; add?: Attributes },
    condition?: Expression,
  ): Promise<Item | undefined> {
    const defined = (attributes: Attributes = {}) =>
      Object.entries(attributes).filter(([, value]) => value !== undefined);
    const [set, add] = [defined({ ...change.set, v: FORMAT_VERSION }), defined(change.add)];
    const adding = add.length > 0 ? ` ADD ${add.map(([name]) => `#${name} :new_${name}`).join(", ")}` : "";
    const expression = `SET ${set.map(([name]) => `#${name} = :new_${name}`).join(", ")}${adding}`;
    const values = Object.fromEntries([...set, ...add].map(([name, value]) => [`new_${name}`, value]));
    const input = {
      TableName: this.#name,
      Key: keyOf(key),
      UpdateExpression: expression,
      ConditionExpression: condition?.expression,
      ...bound({ expression: `${expression} ${condition?.expression}`, values: { ...values, ...condition?.values } }),
      ReturnValues: "ALL_NEW",
    };
    const result = await unlessRefused(this.#call("UpdateItem", input));
    return result?.Attributes && unmarshal(result.Attributes);
  }

  close(): void {
    this.#client.close();
  }

  #call(operation: string, input: object): Promise<Output> {
    return this.#client.call(operation, input);
  }

  /** DynamoDB hands back the keys that it had no room or capacity for. */
  async #getBatch(keys: Wire[], round = 1): Promise<Item[]> {
    const input = { RequestItems: { [this.#name]: { Keys: keys, ConsistentRead: true } } };
    const { Responses, UnprocessedKeys } = await this.#call("BatchGetItem", input);
    const left = UnprocessedKeys?.[this.#name]?.Keys ?? [];
    const items = liveItems(Responses?.[this.#name] ?? []);
    if (left.length === 0) return items;
    if (round === BATCH_ROUNDS) throw new AwsError("ThrottlingException", "DynamoDB kept handing keys back unread.");
    await sleep(BATCH_BACKOFF_MS * 2 ** round);
    return [...items, ...(await this.#getBatch(left, round + 1))];
  }
}

/** An item as DynamoDB spells it: each value a string, a number in digits, or bytes in base64. */
type Wire = Record<string, { S?: string; N?: string; B?: string }>;

/** What is read of any operation's answer. */
interface Output {
  readonly Item?: Wire;
  readonly Items?: Wire[];
  readonly LastEvaluatedKey?: Wire;
  readonly Attributes?: Wire;
  readonly Responses?: Record<string, Wire[]>;
  readonly UnprocessedKeys?: Record<string, { Keys: Wire[] }>;
}

const keyOf = ({ pk, sk }: ItemKey) => marshal({ pk, sk });

function marshal(attributes: Attributes, prefix = ""): Wire {
  const wire: Wire = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "string") wire[prefix + name] = { S: value };
    else if (typeof value === "number") wire[prefix + name] = { N: String(value) };
    else if (value) wire[prefix + name] = { B: Buffer.from(value).toString("base64") };
  }
  return wire;
}

function unmarshal(wire: Wire): Item {
  const item = Object.fromEntries(
    Object.entries(wire).map(([name, { S, B, N }]) => [
      name,
      S ?? (B === undefined ? Number(N) : Buffer.from(B, "base64")),
    ]),
  );
  if (item.v !== FORMAT_VERSION)
    throw new Error(`The table holds an item of format ${item.v}, which this version cannot read.`);
  return item as Item;
}

const liveItems = (items: readonly Wire[]) =>
  items.map(unmarshal).filter(({ expires = Infinity }) => expires * 1000 > Date.now());

function bound({ expression, values = {} }: Expression) {
  const names = Array.from(expression.matchAll(/#(\w+)/g), ([placeholder, name]) => [placeholder, name]);
  const wire = marshal(values, ":");
  return {
    ExpressionAttributeNames: Object.fromEntries(names),
    ExpressionAttributeValues: Object.keys(wire).length > 0 ? wire : undefined,
  };
}

const conditional = (condition: Expression | undefined) =>
  condition && { ConditionExpression: condition.expression, ...bound(condition) };

async function unlessRefused<Result>(write: Promise<Result>): Promise<Result | undefined> {
  try {
    return await write;
  } catch (error) {
    if (error instanceof AwsError && error.name === "ConditionalCheckFailedException") return undefined;
    throw error;
  }
}

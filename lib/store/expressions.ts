// Items, conditions and changes as DynamoDB spells them.
import type { AttributeValue } from "@aws-sdk/client-dynamodb";
import type { Attributes, Item, ItemKey } from "./item.ts";

export type Marshalled = Record<string, AttributeValue>;

/** In `expression`, `#name` stands for the attribute `name`, and `:name` for `values.name`. */
export interface Expression {
  readonly expression: string;
  readonly values?: Attributes;
}

/** An attribute whose value is undefined is left as it is. */
export interface Change {
  readonly set?: Attributes;
  /** Set only where the item lacks them, and `set` does not name them. */
  readonly defaults?: Attributes;
  readonly add?: Attributes;
  readonly remove?: readonly string[];
}

function attributeValue(value: Attributes[string]): AttributeValue | undefined {
  if (typeof value === "string") return { S: value };
  return typeof value === "number" ? { N: String(value) } : value && { B: value };
}

export function marshal(attributes: Attributes, prefix = ""): Marshalled {
  const marshalled: Marshalled = {};
  for (const name in attributes) {
    const value = attributeValue(attributes[name]);
    if (value) marshalled[prefix + name] = value;
  }
  return marshalled;
}

export const marshalKey = ({ pk, sk }: ItemKey): Marshalled => ({ pk: { S: pk }, sk: { S: sk } });

export const unmarshal = (marshalled: Marshalled) =>
  Object.fromEntries(Object.entries(marshalled).map(([name, { S, B, N }]) => [name, S ?? B ?? Number(N)])) as Item;

export function placeholders({ expression, values = {} }: Expression) {
  const names: Record<string, string> = {};
  for (const placeholder of expression.match(/#\w+/g) ?? []) names[placeholder] = placeholder.slice(1);
  const marshalled = marshal(values, ":");
  return {
    ExpressionAttributeNames: names,
    ExpressionAttributeValues: Object.keys(marshalled).length > 0 ? marshalled : undefined,
  };
}

export const conditionInput = (condition: Expression | undefined) =>
  condition && { ConditionExpression: condition.expression, ...placeholders(condition) };

export function updateInput({ set, defaults, add, remove = [] }: Change, condition?: Expression) {
  const { ExpressionAttributeNames: names, ExpressionAttributeValues: values = {} } = placeholders(
    condition ?? { expression: "" },
  );
  const named = (name: string) => {
    names[`#${name}`] = name;
    return `#${name}`;
  };
  function terms(attributes: Attributes = {}, term: (name: string, value: string) => string): string[] {
    const list: string[] = [];
    for (const name in attributes) {
      const [placeholder, value] = [`:new_${name}`, attributeValue(attributes[name])];
      if (!value || placeholder in values) continue;
      values[placeholder] = value;
      list.push(term(named(name), placeholder));
    }
    return list;
  }
  const clause = (verb: string, list: readonly string[]) => (list.length > 0 ? `${verb} ${list.join(", ")} ` : "");
  const assignments = [
    ...terms(set, (name, value) => `${name} = ${value}`),
    ...terms(defaults, (name, value) => `${name} = if_not_exists(${name}, ${value})`),
  ];
  const additions = terms(add, (name, value) => `${name} ${value}`);
  const expression = clause("SET", assignments) + clause("ADD", additions) + clause("REMOVE", remove.map(named));
  return {
    UpdateExpression: expression.trimEnd(),
    ConditionExpression: condition?.expression,
    ExpressionAttributeNames: names,
    ExpressionAttributeValues: values,
  };
}

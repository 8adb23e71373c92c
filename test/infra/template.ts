export const ACCOUNT = "123456789012";
const PSEUDO = { "AWS::Partition": "aws", "AWS::Region": "us-east-1", "AWS::AccountId": ACCOUNT };

export const resourcesOf = (template, type) =>
  Object.entries(template.Resources).flatMap(([id, resource]) =>
    resource.Type === `AWS::${type}` ? [{ id, ...resource, ...resource.Properties }] : [],
  );

/** A template's value as deployed, where each resource is named after its logical id. */
export function deployed(value) {
  if (typeof value !== "object") return value;
  if (value.Ref) return PSEUDO[value.Ref] ?? value.Ref;
  if (value["Fn::Join"]) return value["Fn::Join"][1].map(deployed).join(value["Fn::Join"][0]);
  if (value["Fn::Select"]) return deployed(value["Fn::Select"][1])[value["Fn::Select"][0]];
  if (value["Fn::Split"]) return deployed(value["Fn::Split"][1]).split(value["Fn::Split"][0]);
  const [id, attribute] = value["Fn::GetAtt"];
  return attribute === "FunctionUrl" ? `https://${id}/` : `${id}.${attribute}`;
}

export const outputsOf = ({ Outputs }) =>
  Object.fromEntries(Object.entries(Outputs).map(([key, { Value }]) => [key, deployed(Value)]));

/** The web function is given as its revision, with the role and variables where an ordinary function has them. */
export function functionOf(template, id) {
  if (id !== "Web")
    return resourcesOf(template, "Lambda::Function").find((one) => one.id.startsWith(`Gateway${id}Function`));
  const [revision] = resourcesOf(template, "Lambda::WebFunctionRevision");
  const { ExecutionRoleArn, EnvironmentVariables } = revision.ServiceConfig;
  return { ...revision, Role: ExecutionRoleArn, Environment: { Variables: EnvironmentVariables } };
}

export function statementsOf(template, { Role }) {
  const policies = resourcesOf(template, "IAM::Policy").filter(({ Roles }) => Roles[0].Ref === Role["Fn::GetAtt"][0]);
  return policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
}

const matches = (patterns, text) =>
  [patterns].flat().some((pattern) => {
    const parts = deployed(pattern).split("*").map(RegExp.escape);
    return new RegExp(`^${parts.join(".*")}$`, "s").test(text);
  });

const matchesOne = (patterns, value) => value !== undefined && matches(patterns, value);

const OPERATORS = {
  StringEquals: (wanted, value) => wanted === value,
  ArnLike: matchesOne,
  "ForAllValues:StringLike": (patterns, values = []) => values.every((value) => matches(patterns, value)),
};

/** IAM's verdict on one call. It knows only what the stack uses, and throws at anything else. */
export function allows(statements, { action, resource, partitions, context }) {
  const values = { "dynamodb:LeadingKeys": partitions, ...context };
  const holds = ([operator, keys]) =>
    Object.entries(keys).every(([key, wanted]) => OPERATORS[operator](wanted, values[key]));
  return statements.some(({ Effect, Action, Resource, Condition = {} }) => {
    if (Effect !== "Allow") throw new Error(`Unknown effect ${Effect}`);
    return matches(Action, action) && matches(Resource, resource) && Object.entries(Condition).every(holds);
  });
}

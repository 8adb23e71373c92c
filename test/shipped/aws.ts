import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { listen } from "../../lib/local/listen.ts";
import { allows, functionOf, resourcesOf, statementsOf } from "../infra/template.ts";
import { ADMIN_TOKEN, DATA_KEY } from "../support/gateway.ts";
import { writtenBy } from "../support/table-link.ts";

export const TABLE_NAME = "dragoman";

/** Long enough that a write which nobody awaits is frozen halfway. */
const WRITE_DELAY_MS = 30;

const BEDROCK = {
  "count-tokens": { action: "bedrock:CountTokens", reply: { inputTokens: 4321 } },
  converse: {
    action: "bedrock:InvokeModel",
    reply: {
      output: { message: { role: "assistant", content: [{ text: "from Bedrock" }] } },
      stopReason: "end_turn",
      usage: { inputTokens: 1, outputTokens: 2, totalTokens: 3 },
    },
  },
};

/**
 * DynamoDB, Secrets Manager, SNS and Bedrock on one loopback port. Each call is judged by its function's
 * policy in the template. A function's access key id is its name there.
 */
export async function startAws(template, database) {
  const [table] = resourcesOf(template, "DynamoDB::Table");
  const [dataKey, adminToken] = resourcesOf(template, "SecretsManager::Secret");
  const secrets = { [dataKey.id]: DATA_KEY, [adminToken.id]: ADMIN_TOKEN };
  const calls = [];
  const protection = { enabled: false };

  function describe({ headers, url }, body) {
    if (headers.authorization.includes("/sns/")) {
      const { Action, TopicArn, Message } = Object.fromEntries(new URLSearchParams(body));
      const answer = () => new Response("<PublishResponse/>");
      return { action: `sns:${Action}`, resource: TopicArn.split(":").at(-1), message: Message, answer };
    }
    const [service, operation] = headers["x-amz-target"]?.split(".") ?? [];
    const input = JSON.parse(body);
    if (service === "secretsmanager") {
      const answer = () => Response.json({ SecretString: secrets[input.SecretId] });
      return { action: `${service}:${operation}`, resource: input.SecretId, answer };
    }
    if (service?.startsWith("DynamoDB")) {
      const name = input.TableName ?? Object.keys(input.RequestItems).join();
      const call = { action: `dynamodb:${operation}`, resource: name === TABLE_NAME ? `${table.id}.Arn` : name };
      // dynalite has no deletion protection.
      if (operation === "UpdateTable") {
        const answer = () => {
          protection.enabled = input.DeletionProtectionEnabled;
          return Response.json({});
        };
        return { ...call, answer };
      }
      const keys = input.RequestItems?.[name].Keys ?? (operation === "Scan" ? [] : writtenBy({ input }));
      return {
        ...call,
        partitions: keys.map((key) => (key?.pk ?? input.ExpressionAttributeValues[":pk"]).S),
        async answer() {
          if (/^(Put|BatchWrite|Update|Delete)/.test(operation)) await sleep(WRITE_DELAY_MS);
          return fetch(database.url, { method: "POST", headers, body });
        },
      };
    }
    const [, model, method] = /^\/model\/(.+)\/(.+)$/.exec(url);
    const { action, reply } = BEDROCK[method];
    const resource = `arn:aws:bedrock:us-east-1::foundation-model/${decodeURIComponent(model)}`;
    return { action, resource, answer: () => Response.json(reply) };
  }

  const server = createServer(async (request, response) => {
    const [, caller] = /Credential=(\w+)/.exec(request.headers.authorization);
    const { answer, ...call } = describe(request, await text(request));
    const allowed = allows(statementsOf(template, functionOf(template, caller)), call);
    calls.push({ caller, allowed, ...call });
    const reply = allowed ? await answer() : Response.json({ __type: "AccessDeniedException" }, { status: 400 });
    response.writeHead(reply.status, { "content-type": reply.headers.get("content-type") }).end(await reply.text());
  });
  return { ...(await listen(server)), calls, protection, dropConnections: () => server.closeAllConnections() };
}

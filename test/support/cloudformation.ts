import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { listen } from "../../lib/local/listen.ts";

/** Calls a custom resource's function as CloudFormation does, and gives its answer. The first `refusals` get a 500. */
export async function deploy(invoke, RequestType, { refusals = 0, ...properties } = {}) {
  const answers = [];
  const server = await listen(
    createServer(async (request, response) => {
      answers.push({ ...(await json(request)), method: request.method, type: request.headers["content-type"] });
      response.writeHead(answers.length > refusals ? 200 : 500).end();
    }),
  );
  const ids = { StackId: "stack", RequestId: "request", LogicalResourceId: "Migration" };
  const ResourceProperties = { TableName: "dragoman", TableOrigin: "made", WaitSeconds: "0", ...properties };
  await invoke({ RequestType, ResponseURL: `${server.url}/answer`, ...ids, ResourceProperties }).finally(server.close);
  return answers[refusals];
}

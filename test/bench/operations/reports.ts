import { bearer, SECRETS } from "../secrets.ts";
import { PLAIN } from "./conversations.ts";

const RECORDS = 200;

/** Gives the reports something to read, unless the table has it already. */
async function record(inputs, _, send) {
  const { requests } = JSON.parse(await send(adminCall(`requests?key=reported&limit=${RECORDS}`, () => true)));
  for (let made = requests.length; made < RECORDS; made++) {
    const headers = { "x-dragoman-tags": `job${made % 50}` };
    await send({ ...PLAIN.make(inputs, PLAIN.sizes.small), key: "reported", headers });
  }
}

const adminCall = (path, holds) => ({
  method: "GET",
  path: `/internal/v1/${path}`,
  headers: bearer(SECRETS.adminToken),
  check: (reply) => holds(JSON.parse(reply)),
});

const report = (title, sizes, make) => ({ title, sizes, setUp: record, make: (_, size) => make(size) });
const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();

export const REPORTS = [
  report("Admin, usage", { small: "key", large: "day,key,model,tag" }, (by) =>
    adminCall(`usage?by=${by}&key=reported`, ({ total }) => total.requests === RECORDS),
  ),
  report("Admin, requests", { small: 10, large: RECORDS }, (limit) =>
    adminCall(`requests?limit=${limit}`, ({ requests }) => requests.length === limit),
  ),
  report("Admin, overview", { small: 1, large: 300 }, (days) =>
    adminCall(`overview?from=${daysAgo(days)}`, ({ total }) => total.requests >= RECORDS),
  ),
  {
    title: "Admin, status",
    make: () => adminCall("status", ({ providers }) => providers[0].accounts[0].state === "ready"),
  },
];

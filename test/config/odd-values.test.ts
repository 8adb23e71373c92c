import { expect, test } from "vitest";
import { faultsOf } from "../../lib/config/faults.ts";
import { validate } from "../../lib/config/validate.ts";

/** `String` throws on it. */
const odd = { toString: 1, valueOf: 1 };
const baseUrl = "http://127.0.0.1";

test.each([
  ["baseUrl", { baseUrl: odd }],
  ["baseUrl", { runtime: "azure", baseUrl: odd }],
  ["vendor", { vendor: odd }],
  ["runtime", { runtime: [odd] }],
  ["runtime", { vendor: "openai", baseUrl, runtime: odd }],
  ["accounts.a.roleArn", { runtime: "bedrock", accounts: { a: { roleArn: odd } } }],
  [
    "accounts.a.workloadIdentityProvider",
    { runtime: "vertex", project: "p", accounts: { a: { workloadIdentityProvider: odd } } },
  ],
])("a map where %s takes text is a fault of that setting", (path, provider) => {
  const faults = faultsOf(() => validate({ providers: { p: provider } }));
  expect(faults.map((fault) => fault.path)).toContain(`providers.p.${path}`);
});

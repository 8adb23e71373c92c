import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { bundle } from "../../infra/bundle.ts";

it("needs nothing but Node, and keeps unused credential providers and model data off the cold start", () => {
  const folder = mkdtempSync(join(tmpdir(), "dragoman-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const files = bundle("openai", folder);
  const [atStart, all] = [files["index.mjs"], Object.values(files).flat()];
  const holds = (modules, name) => modules.some((path) => path.includes(name));

  expect(holds(atStart, "@smithy/signature-v4")).toBe(true);
  expect(holds(atStart, "@aws-sdk/client-dynamodb")).toBe(true);
  for (const unused of ["credential-provider-ini", "credential-provider-imds", "client-cloudformation", "console.ts"])
    expect(holds(all, unused)).toBe(false);
  expect(["UpdateItemCommand", "UpdateTableCommand"].map((name) => holds(all, name))).toEqual([true, false]);
  for (const lazy of ["catalogues/", "price-lists/", "price-book", "runtimes/bedrock", "protocols/kiro", "search/turn"])
    expect([holds(atStart, lazy), holds(all, lazy)]).toEqual([false, true]);
  expect(holds(atStart, "protocols/gemini/index")).toBe(false);
  const required = Object.keys(files).flatMap((file) =>
    Array.from(
      readFileSync(join(folder, file), "utf8").matchAll(
        /(?:\bimport\(?|[\w}] ?from|getBuiltinModule\()["`]([\w@.][\w@:/.-]*)["`]/g,
      ),
      ([, name]) => name,
    ),
  );
  expect(required).toContain("node:https");
  expect(required.filter((name) => !name.startsWith("./") && !isBuiltin(name))).toEqual([]);
});

import {
  createEngine,
  defineFormat,
  defineScheme,
  type EngineOptions,
  openStorage,
  unstorageFiles,
} from "fenceline/edge";
import { memoryStorage } from "fenceline/testing";
import { createStorage } from "unstorage";
import * as v from "valibot";
import { expect, onTestFinished, test } from "vitest";
import { edgeSystem } from "../../src/adapters/edge/system.ts";
import { system } from "../../src/adapters/system/index.ts";
import { outcome } from "../adapters/support.ts";
import { op, outcomes } from "../support/harness.ts";
import { hranaServer } from "./support.ts";

async function onEdge(tree: Record<string, string>, options: Partial<EngineOptions> = {}) {
  const store = createStorage();
  for (const [path, text] of Object.entries(tree)) await store.setItemRaw(path, text);
  const engine = await createEngine({ storage: memoryStorage(), ...options });
  onTestFinished(() => engine.close());
  return { engine, workspace: await engine.workspace({ files: unstorageFiles(store) }) };
}

const line = (n: number) =>
  `    import { name${n} } from "./module${n}.js"; // ${"a".repeat(40)} TODO: fix call${n}(x)\n`;
const SOURCE = Array.from({ length: 1000 }, (_, n) => line(n)).join("");

test.each([
  ["module7.js", 200],
  ["*module7*fix*", 200],
  ["import*call7(x)", 200],
  ["/import .* from .*/", 200],
  ["/.*TODO.*/", 200],
  ["/\\w+\\s+\\w+\\(/", 200],
  ["/^\\s*(?:import|export) .*;/", 200],
  ["/(a+)+b/", 400],
  ["/ (?=(a|aa)*b)/", 400],
  ["/(?<=!.*.*.*.*)a/", 400],
  ["/import.*.*.*.*.*!/", 400],
  ["/a*a*a*a*a*a*b+/", 400],
])("with nothing to interrupt it, %s on 100 KB of source is a %i", async (pattern, status) => {
  const { workspace } = await onEdge({ "a.js": SOURCE, "empty.js": "" });
  const rows = await workspace.do(op(`FIND (*) ${pattern}`) + op(`FIND (a.js) ${pattern}`));
  expect(rows.map((row) => row.status)).toEqual([status, status]);
  if (status === 400) expect(rows[0].problem?.detail).toContain("cannot interrupt");
});

test("a host's schemes and formats work", async () => {
  const { workspace } = await onEdge(
    { "a.loud": "quiet" },
    {
      schemes: { tickets: defineScheme({ description: "Tickets.", read: (path) => `ticket ${path}` }) },
      formats: {
        loud: defineFormat({ extensions: [".loud"], text: (bytes) => new TextDecoder().decode(bytes).toUpperCase() }),
      },
    },
  );
  const rows = await workspace.do(op("READ (tickets:///7)") + op("READ (a.loud)"));
  expect([outcomes(rows), rows.map(({ body }) => body?.text)]).toEqual([
    ["READ 200", "READ 200"],
    ["ticket 7", "QUIET"],
  ]);
});

test.each<[string, object, string]>([
  ["no storage", { storage: undefined }, "The option storage is missing"],
  ["a file", { storage: "file:agent.db" }, "names no server"],
  ["a tool in a thread", { tools: { t: { description: "T.", input: v.object({}), worker: "t.mjs" } } }, "no threads"],
])("an engine with %s is refused", async (_, options, says) => {
  await expect(onEdge({}, options)).rejects.toThrow(says);
});

test("a folder is refused", async () => {
  await expect((await onEdge({})).engine.workspace({ root: "." })).rejects.toThrow("no disk");
});

test("digests are those of the other runtimes, so a journal can move between them", () => {
  for (const content of ["", "größe 😀\ud83d", new Uint8Array([0, 255])])
    expect(edgeSystem.digest(content)).toBe(system.digest(content));
});

test("a damaged record is reported, not returned", async () => {
  const server = await hranaServer();
  const storage = await openStorage(server.storage);
  await storage.append({ id: "a", appends: [{ stream: "s", position: 0, record: '"whole"' }] });
  expect(await storage.read("s", 0)).toEqual({ ok: true, value: ['"whole"'] });
  server.exec("UPDATE records SET body = CAST(substr(body, 1, length(body) - 4) || 'oops' AS BLOB)");
  expect(outcome(await storage.read("s", 0))).toBe("422 database-damaged");
});

// Writes a small database with the built engine, for later releases to be tested against.
//   node scripts/make-fixture.mjs
// Run it once for each format version: a fixture that is written again no longer shows what an earlier release wrote.
// Its files are given to the engine, so it holds no path. Its operator's private key is never stored.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { createEngine, generateKeys, signerOf, unstorageFiles } from "fenceline";
import { scriptedModel } from "fenceline/testing";
import Database from "libsql";
import { createStorage } from "unstorage";

const op = (heading, body) => `\`\`\`${heading}\n${body === undefined ? "" : `${body}\n`}\`\`\`\n`;
const FLOW = {
  schema: "json-e-flow.v1",
  "flow/id": "shorten",
  steps: [
    { "step/kind": "passage", "step/id": "draft", prompt: { $eval: "input" } },
    { "step/kind": "passage", "step/id": "cut", prompt: { $eval: "'Halve this: ' + draft" } },
    { "step/kind": "finish", product: "cut" },
  ],
};
const FAN_OUT = {
  schema: "nse-policy-table.v1",
  "hook/id": "shape-fanout",
  rules: [{ decision: { kind: "narrow", limits: { "max-children": 1 } } }],
};

const home = mkdtempSync(join(tmpdir(), "fenceline-fixture-"));
const [storage, compact] = [join(home, "journal.db"), join(home, "compact.db")];
const engine = await createEngine({ storage, env: { HOME: home } });

const [policy, signer] = [await engine.policy(), await signerOf(await generateKeys())];
const operator = policy.operator(signer);
await operator.enrol();
await operator.envelope({ maxTurns: 20 });
const packed = await policy.pack({ "fanout.json": JSON.stringify(FAN_OUT) }, signer, { name: "one-child" });
await operator.activate(await policy.plan((await policy.install(packed)).digest));

const expected = {};
/** Does `work` in a new workspace, and notes what a reader should then find there. */
async function keep(name, tree, status, work) {
  const store = createStorage();
  for (const [path, text] of Object.entries(tree)) await store.setItemRaw(path, Buffer.from(text));
  const workspace = await engine.workspace({ name, files: unstorageFiles(store) });
  const result = await (await work(workspace)).result;
  assert.equal(result.status, status, result.problem?.detail);

  const [files, logs] = [{}, {}];
  for (const path of await store.getKeys()) files[path] = Buffer.from(await store.getItemRaw(path)).toString();
  for (const worker of await workspace.workers()) {
    const rows = await workspace.log(worker.name);
    logs[worker.name] = rows.map(({ address, status, body }) => ({ address, status, text: body?.text }));
  }
  expected[name] = { files, logs, pending: (await workspace.pending()).map(({ id }) => id) };
}

await keep("finished", { "cart.js": "const total = 0;\n", "old.txt": "Unused.\n" }, 200, (workspace) => {
  const turns = [
    op("READ (cart.js)"),
    op("EDIT (cart.js) <1>", "const total = 1;") + op("KILL (old.txt)"),
    op("WORK (worker://checker)", "Check cart.js.") + op("WAIT"),
  ];
  const model = scriptedModel(({ worker }) =>
    worker === "checker" ? op("KILL", "It is right.") : (turns.shift() ?? op("KILL", "The total is 1.")),
  );
  return workspace.run("Fix the total.", { model, proposals: "accept" });
});
await keep("waiting", { "notes.txt": "one\n" }, 202, (workspace) =>
  workspace.run("Add a line.", { model: scriptedModel([op("EDIT (notes.txt) <-1>", "two")]) }),
);
await keep("flow", {}, 200, (workspace) =>
  engine.flow(workspace, FLOW, "Explain leases.", { id: "short", model: scriptedModel(["A long draft.", "Short."]) }),
);
await engine.close();

// One file, with the WAL folded in and no free page that could hold leftovers.
const database = new Database(storage);
database.prepare("VACUUM INTO ?").run(compact);
const { user_version: format } = database.prepare("PRAGMA user_version").get();
database.close();

const fixture = (extension) => new URL(`../test/fixtures/format-${format}.${extension}`, import.meta.url);
writeFileSync(fixture("db.gz"), gzipSync(readFileSync(compact)));
writeFileSync(fixture("json"), `${JSON.stringify(expected, null, 2)}\n`);
rmSync(home, { recursive: true });

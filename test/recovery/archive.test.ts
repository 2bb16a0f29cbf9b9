import { readFileSync } from "node:fs";
import { join } from "node:path";
import { memoryStorage, scriptedModel } from "fenceline/testing";
import { expect, test } from "vitest";
import { user } from "../support/cli.ts";
import { answer, op, outcomes, testEngine } from "../support/harness.ts";
import { checkout } from "../support/scratch.ts";

const PICTURE = new Uint8Array([0, 1, 2, 255]);

async function history(storage = memoryStorage()) {
  const root = checkout({ "a.txt": "a\n", "p.png": PICTURE });
  const engine = await testEngine({
    storage,
    model: scriptedModel([op("KILL (p.png)") + op("EDIT (worker:///n.md)", "note") + answer()]),
  });
  const workspace = await engine.workspace({ root, name: "w" });
  await workspace.run("Tidy up.", { proposals: "accept" }).result;
  return { root, engine, workspace };
}

test("an export opens whole in another database: its log, its entries and its undo", async () => {
  const { root, engine, workspace } = await history();
  const other = await testEngine();
  const lines = await engine.export("w");
  expect(await other.import(lines)).toBe("w");

  const imported = await other.workspace({ name: "w" });
  expect(await imported.log()).toEqual(JSON.parse(JSON.stringify(await workspace.log())));
  expect((await imported.do(op("READ (worker:///n.md)")))[0].body?.text).toBe("note");
  expect((await imported.undo()).restored).toEqual(["p.png"]);
  expect(new Uint8Array(readFileSync(join(root, "p.png")))).toEqual(PICTURE);

  await expect(other.import(lines)).rejects.toThrow("already a workspace named w");
  const elsewhere = checkout({ "b.txt": "b\n" });
  await other.import(lines, { name: "moved", root: elsewhere });
  expect(outcomes(await (await other.workspace({ name: "moved" })).do(op("READ (b.txt)")))).toEqual(["READ 200"]);
});

const damage: [name: string, change: (lines: string[]) => string[], says: string][] = [
  ["cut short", (lines) => lines.slice(0, -1), "lines are missing"],
  ["with a line gone", (lines) => lines.toSpliced(2, 1), "lines are missing"],
  ["with a broken line", (lines) => lines.with(2, lines[2].slice(0, 20)), "line 3"],
  ["of something else", () => ["hello"], "header"],
  ["in a newer format", (lines) => lines.with(0, lines[0].replace('"format":1', '"format":99')), "format 99"],
];

test.each(damage)("an export %s is refused, and nothing is stored", async (_name, change, says) => {
  const storage = memoryStorage();
  const lines = await (await history()).engine.export("w");
  await expect((await testEngine({ storage })).import(change(lines))).rejects.toThrow(says);
  expect(await storage.list("")).toEqual({ ok: true, value: [] });
});

test("pruning deletes old finished workspaces with their blobs, and frees their names", async () => {
  const real = memoryStorage();
  const blobs = new Set<string>();
  const storage = {
    ...real,
    putBlob: (key, bytes) => blobs.add(key) && real.putBlob(key, bytes),
    deleteBlob: (key) => blobs.delete(key) && real.deleteBlob(key),
  };
  const { engine, root, workspace } = await history(storage);
  const waiting = await engine.workspace({ root, name: "waiting" });
  await waiting.run("Go", { model: scriptedModel([op("sh", "true")]) }).result;

  expect([await engine.prune({ olderThanMs: 60_000 }), blobs.size]).toEqual([[], 1]);
  expect([await engine.prune({ olderThanMs: 0 }), blobs.size]).toEqual([["w"], 0]);
  expect((await engine.workspaces()).map(({ name }) => name)).toEqual(["waiting"]);
  expect(await real.list("worker/w/")).toEqual({ ok: true, value: [] });
  await expect(workspace.do(op("NOTE", "late"))).rejects.toThrow();
  expect(await (await engine.workspace({ root, name: "w" })).log()).toEqual([]);
});

test("renaming keeps the history, and frees the old name", async () => {
  const { engine, workspace, root } = await history();
  await engine.workspace({ name: "taken" });
  await expect(workspace.rename("taken")).rejects.toThrow("already");
  await workspace.rename("tidy");
  expect((await (await engine.workspace({ root, name: "w" })).loops()).length).toBe(0);
  expect((await (await engine.workspace({ name: "tidy" })).loops())[0].content).toBe("done");
  expect((await engine.workspaces()).map(({ name }) => name)).toEqual(["taken", "tidy", "w"]);
  expect([workspace.name, (await engine.recording("tidy")).prompts]).toEqual(["tidy", ["Tidy up."]]);
});

test("export, import, workspaces and prune from the command line", async () => {
  const { fenceline } = user(checkout());
  await fenceline(["do", "--workspace", "w"], { input: op("EDIT (a.txt)", "a") });
  const input = `\uFEFF${(await fenceline(["export"])).stdout.replaceAll("\n", "\r\n")}`;
  expect((await fenceline(["import", "--workspace", "copy"], { input })).stdout).toBe("copy\n");
  expect((await fenceline(["prune"])).code).toBe(2);
  expect((await fenceline(["prune", "--workspace", "w"])).stdout).toBe("w\n");
  expect((await fenceline(["workspaces"])).stdout).toMatch(/^copy {2}[^\n]+\n$/);
});

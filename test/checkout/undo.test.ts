import { chmodSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { user } from "../support/cli.ts";
import { answer, converse, op, project } from "../support/harness.ts";
import { checkout, writeTree } from "../support/scratch.ts";
import { folder, kindOf, say, snapshot } from "./support.ts";

const TREE = { a: "a\n", b: "b\n", "bin/run": new Uint8Array([0, 255]) };

test("undo puts back edits, creations, moves and deletions, and names the commands", async () => {
  const setup = await project(TREE);
  const { root, workspace, one } = setup;
  chmodSync(join(root, "bin/run"), 0o755);
  const before = snapshot(root);
  const writes = ["EDIT (a) <1>", "EDIT (d/new)", "MOVE (b) (c)", "KILL (bin/run)"].map((heading) => op(heading));
  await say(setup, writes.join("") + op("sh", "true"));
  expect(await workspace.undo()).toEqual({
    restored: ["a", "b", "bin/run", "c", "d/new"],
    skipped: [],
    commands: ["true"],
  });
  expect([snapshot(root), existsSync(join(root, "d"))]).toEqual([before, false]);
  expect((await workspace.undo()).restored).toEqual([]);
  writeTree(root, { c: "the user's\n" });
  expect((await one("READ (c)")).status).toBe(404);
});

test("each undo takes back one more loop, passing over those that wrote nothing", async () => {
  const setup = await folder(TREE);
  for (const line of ["one", "two"]) await say(setup, op("EDIT (a) <-1>", line));
  await say(setup, op("READ (a)"));
  await setup.workspace.undo();
  expect(setup.read("a")).toBe("a\none\n");
  expect(kindOf((await say(setup, op("EDIT (a) <2,-1>", "x")))[0])).toBe("409 stale-lines");
  await setup.workspace.undo();
  expect(setup.read("a")).toBe("a\n");
});

test("undo after a turn keeps what that turn wrote, and the model is told", async () => {
  const append = (line: string) => op("EDIT (a) <-1>", line);
  const { workspace, read, model } = await converse(TREE, [append("1"), append("2"), append("3"), answer(), answer()]);
  await expect(workspace.undo({ after: "1/9" })).rejects.toThrow("no turn 1/9");
  await workspace.undo({ after: "1/2" });
  await workspace.run("And now?").result;
  expect([read("a"), model.packets[4].user]).toEqual(["a\n1\n", expect.stringContaining("undone your changes to a.")]);
});

test("a file that the user has changed, deleted or made anew is left alone and named", async () => {
  const setup = await folder({ ...TREE, c: "c\n" });
  const { root, workspace, read } = setup;
  await say(
    setup,
    ["EDIT (a) <1>", "KILL (b)", "EDIT (c) <1>", "EDIT (n)", "KILL (bin/run)"].map((h) => op(h)).join(""),
  );
  writeTree(root, { a: "mine\n", b: "mine\n", n: "mine\n" });
  rmSync(join(root, "c"));
  const { restored, skipped } = await workspace.undo();
  expect([restored, skipped.map(({ path }) => path)]).toEqual([["bin/run"], ["a", "b", "c", "n"]]);
  expect([read("a"), read("b"), read("n"), existsSync(join(root, "c"))]).toEqual(["mine\n", "mine\n", "mine\n", false]);
});

test("so is one that the user changed between two of the engine's writes", async () => {
  const setup = await folder(TREE);
  await say(setup, op("EDIT (a) <-1>", "one") + op("sh", "echo mine >> a") + op("COPY (b) (a) <-1>"));
  expect([(await setup.workspace.undo()).restored, setup.read("a")]).toEqual([[], "a\none\nmine\nb\n"]);
});

test.each([
  ["a file", ["MOVE (a) (n)"], "n", "a\n"],
  ["a file, twice", ["MOVE (a) (m)", "MOVE (m) (n)"], "n", "a\n"],
  ["lines", ["MOVE (a) <1> (b) <-1>"], "b", "b\na\n"],
])("after moving %s, what cannot go back stays where it went", async (_, moves, path, text) => {
  const { root, workspace, read } = await folder(TREE);
  await workspace.do(moves.map((heading) => op(heading)).join(""));
  writeTree(root, { a: "mine\n" });
  const { skipped } = await workspace.undo();
  expect([read("a"), read(path)]).toEqual(["mine\n", text]);
  expect(skipped.map(({ path }) => path)).toEqual(expect.arrayContaining(["a", path]));
});

test("a name that was a file, then a folder, and the reverse, is undone", async () => {
  const { root, workspace } = await folder(TREE);
  const before = snapshot(root);
  const moves = ["(a) (t)", "(t) (a/x)", "(bin/run) (t)", "(t) (bin)"];
  const rows = await workspace.do(moves.map((operands) => op(`MOVE ${operands}`)).join(""));
  expect(rows.map(kindOf)).toEqual(["201", "201", "201", "201"]);
  expect([(await workspace.undo()).skipped, snapshot(root)]).toEqual([[], before]);
});

test("a file that was deleted and made anew gets its old mode back", async () => {
  const { root, workspace } = await folder(TREE);
  chmodSync(join(root, "a"), 0o755);
  const before = snapshot(root);
  await workspace.do(op("KILL (a)") + op("EDIT (a)", TREE.a));
  await workspace.undo();
  expect(snapshot(root)).toEqual(before);
});

test("the command line undoes what another process wrote, and says what it left", async () => {
  const root = checkout(TREE);
  const { fenceline } = user(root);
  await fenceline(["do"], { input: op("EDIT (a) <1>", "A") + op("KILL (b)") + op("sh", "touch made") });
  writeTree(root, { a: "mine\n" });
  const { code, stdout } = await fenceline(["undo"]);
  expect(stdout).toMatch(/^put back b\nleft alone a: .*\nWhat commands did is not undone.\n {2}\$ touch made\n$/);
  expect([code, existsSync(join(root, "b")), existsSync(join(root, "made"))]).toEqual([1, true, true]);
});

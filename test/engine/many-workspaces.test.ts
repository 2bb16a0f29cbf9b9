import { execFileSync } from "node:child_process";
import { scriptedModel } from "fenceline/testing";
import { expect, test, vi } from "vitest";
import { memoryStorage } from "../../src/adapters/storage/memory.ts";
import { hosted, problem } from "../server/support.ts";
import { answer, op, testEngine } from "../support/harness.ts";
import { checkout } from "../support/scratch.ts";

const names = (infos) => infos.map(({ name }) => name);

test("unfinished workspaces are found without reading the others, through every change", async () => {
  const storage = memoryStorage();
  const model = scriptedModel(({ user }) => (user.includes("/EDIT") ? answer() : op("EDIT (new.txt)", "new")));
  const engine = await testEngine({ storage, model });
  const unfinished = async () => names(await engine.workspaces({ unfinished: true }));
  const marks = async () => (await storage.list("unfinished/")).value;
  await (await engine.workspace({ name: "idle" })).do(op("NOTE", "n"));
  const workspace = await engine.workspace({ name: "asking", root: checkout() });
  expect((await workspace.run("Go").result).status).toBe(202);

  const read = vi.spyOn(storage, "read");
  expect(await unfinished()).toEqual(["asking"]);
  expect(read.mock.calls.map(([stream]) => stream)).toEqual(["workspace/asking"]);

  await engine.import(await engine.export("asking"), { name: "copy" });
  await workspace.rename("renamed");
  expect(await unfinished()).toEqual(["copy", "renamed"]);
  await engine.remove("copy");
  await workspace.cancel();
  expect(await marks()).toEqual([]);

  // As if the process had died between ending a loop and deleting its mark.
  vi.spyOn(storage, "delete").mockResolvedValueOnce({ ok: true, value: undefined });
  expect((await workspace.run("Again", { proposals: "accept" }).result).status).toBe(200);
  expect([(await marks()).length, await unfinished(), await marks()]).toEqual([1, [], []]);
});

test("a tenant has only so many workspaces, even in a burst, and a removal makes room", async () => {
  const authenticate = ({ req }) => ({ owner: req.header("x-user") });
  const server = await hosted([], { settings: { maxTenantWorkspaces: 2 }, server: { authenticate } });
  const [first, second] = ["a", "b"].map((owner) => server.as({ "x-user": owner }));
  const made = await Promise.all(["w1", "w2", "w3", "w4"].map((name) => first.act("workspace.create", { name })));
  expect(made.filter(({ name }) => !name)).toEqual(Array(2).fill(problem(403, "too-many-workspaces")));
  expect(await first.act("loop.inject", { prompt: "Go." })).toEqual(problem(403, "too-many-workspaces"));
  expect(await second.act("workspace.create", { name: "other" })).toMatchObject({ name: "other" });
  for (const name of ["o1", "o2", "o3"]) expect(await server.act("workspace.create", { name })).toMatchObject({ name });

  const [gone, kept] = names((await first.act("workspace.list")).workspaces);
  await server.engine.remove(gone);
  await first.act("workspace.create", { name: "w5" });
  expect(names((await first.act("workspace.list")).workspaces)).toEqual([kept, "w5"]);
});

test("a workspace that was let go is still the one that its name opens, and closes with the engine", async () => {
  const engine = await testEngine();
  const [first, second] = [await engine.workspace({ name: "first" }), await engine.workspace()];
  for (let count = 0; count < 200; count++) await engine.workspace();
  await (await engine.workspace({ name: "first" })).rename("moved");
  expect(first.name).toBe("moved");
  await engine.close();
  await expect(second.do(op("NOTE", "n"))).rejects.toThrow("engine was closed");
});

test("workspaces that nobody refers to do not stay in memory", () => {
  const script = `
    const { createEngine } = await import(${JSON.stringify(new URL("../../dist/node.js", import.meta.url))});
    const engine = await createEngine({ storage: ":memory:" });
    const labels = [];
    for (let count = 0; count < 300; count++) labels.push(new WeakRef((await engine.workspace()).labels));
    await new Promise((resolve) => setTimeout(resolve));
    gc();
    console.log(labels.filter((held) => held.deref()).length);
    await engine.close();`;
  const kept = execFileSync("node", ["--expose-gc", "--input-type=module", "-e", script], { encoding: "utf8" });
  expect(Number(kept)).toBe(128);
});

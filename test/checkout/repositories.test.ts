import { appendFileSync, existsSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { LAUNCH, user } from "../support/cli.ts";
import { answer, converse, foundPaths, op } from "../support/harness.ts";
import { checkout, git, scratch, writeTree } from "../support/scratch.ts";
import { range, snapshot, statuses } from "./support.ts";

const TREE = { "in/a.txt": "a\n", "out/b.txt": "b\n" };
const WORK = [op("FIND (**)") + op("READ (in/a.txt)") + op("EDIT (in/a.txt) <1>", "A") + op("EDIT (in/n)"), answer()];
const BOTH = Object.keys(TREE);

const after = (root: string, ...commands: string[]) => {
  for (const command of commands) git(root, ...command.split(" "));
  return root;
};

const layouts: [name: string, make: () => string, members: string[]][] = [
  ["a repository with no commit", () => after(scratch(TREE), "init -q -b trunk", "add -A"), BOTH],
  ["a sparse checkout", () => after(checkout(TREE), "sparse-checkout set --sparse-index in"), ["in/a.txt"]],
  ["an index of version 4", () => after(checkout(TREE), "update-index --index-version 4"), BOTH],
];

test.each(layouts)("%s can be listed, read and edited", async (_, make, members) => {
  const { turn, read } = await converse({}, WORK, { root: make() });
  expect([statuses(turn(2)), foundPaths(turn(2)[0]), read("in/a.txt")]).toEqual([[200, 200, 200, 201], members, "A\n"]);
});

test("a worktree inside its main checkout is the root, and the main one is untouched", async () => {
  const main = after(checkout(TREE), "worktree add -q -b side trees/side");
  const outside = () => Object.entries(snapshot(main)).filter(([path]) => !path.startsWith("trees/"));
  const before = outside();
  const { turn, read, packets } = await converse({}, WORK, { root: join(main, "trees/side") });
  expect([foundPaths(turn(2)[0]), read("in/a.txt"), outside()]).toEqual([BOTH, "A\n", before]);
  expect(packets[0]).toContain("branch side");
});

test("no program that the repository names is run", async () => {
  const root = checkout({ ...TREE, ".gitattributes": "* filter=own diff=own\n" });
  const marker = join(scratch(), "ran");
  const touch = `touch ${marker}`;
  appendFileSync(
    join(root, ".git/config"),
    `[core]\nfsmonitor = ${touch}\n[filter "own"]\nclean = ${touch}\nrequired\n[diff "own"]\ntextconv = ${touch}\n`,
  );
  const { turn, packets } = await converse({}, [WORK[0] + op("sh", "true"), answer()], { root });
  expect([statuses(turn(2)), existsSync(marker)]).toEqual([[200, 200, 200, 201, 200], false]);
  expect(packets[1]).toContain("unstaged (1): in/a.txt");
  git(root, "-c", "filter.own.required=false", "status");
  expect(existsSync(marker)).toBe(true);
});

test("an engine that is killed mid-turn in a large checkout leaves git as it was", async () => {
  const root = checkout(Object.fromEntries(range(1, 2000).map((n) => [`d${n % 50}/f${n}.txt`, "same\n"])));
  git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", checkout({ inner: "x\n" }), "sub");
  writeTree(root, { huge: "" });
  truncateSync(join(root, "huge"), 2 * 1024 ** 3);
  const before = [snapshot(join(root, ".git")), readFileSync(join(root, "sub/.git"))];

  const [storage, dist] = [join(scratch(), "agent.db"), new URL("../../dist/", import.meta.url)];
  const turn = op("FIND (**) /inner|x/") + op("EDIT (d[0-4]/*) /same/", "changed");
  const script = `
    import { createEngine } from "${dist}node.js";
    import { scriptedModel } from "${dist}testing.js";
    const model = scriptedModel([${JSON.stringify(turn)}, () => new Promise(() => setInterval(() => {}, 1000))]);
    const engine = await createEngine({ storage: ${JSON.stringify(storage)}, model, settings: { leaseMs: 300 } });
    await (await engine.workspace({ root: ".", name: "w" })).run("Go", { proposals: "accept" }).result;`;
  const { start, fenceline } = user(root);
  const { child, exited } = start([join(scratch({ "run.mjs": script }), "run.mjs")], { command: LAUNCH });
  const changed = () => git(root, "--no-optional-locks", "diff-files", "--name-only", "-G.");
  await vi.waitUntil(() => readFileSync(join(root, "d0/f100.txt"), "utf8") !== "same\n", {
    timeout: 50_000,
    interval: 2,
  });
  child.kill("SIGKILL");
  await exited;

  expect([snapshot(join(root, ".git")), readFileSync(join(root, "sub/.git"))]).toEqual(before);
  expect(statSync(storage).size + statSync(`${storage}-wal`).size).toBeLessThan(10 << 20);
  expect(changed()).not.toBe("");
  expect((await fenceline(["undo", "--db", storage, "--set", "leaseMs=300"])).code).toBe(0);
  expect(changed()).toBe("");
});

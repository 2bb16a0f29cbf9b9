import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { READ_ONLY } from "fenceline";
import { describe, expect, test } from "vitest";
import { answer, op, outcomes } from "../support/harness.ts";
import { checkout, git, scratch, writeTree } from "../support/scratch.ts";
import {
  cue,
  kill,
  kindOf,
  never,
  type Options,
  play,
  type Scripts,
  send,
  speakerOf,
  stage,
  WAIT,
  work,
} from "./support.ts";

const onBranch = (name: string, branch = name, verb = "WORK") =>
  op(`${verb} (worker://${name}) ${JSON.stringify([{ branch }])}`, "Do your part.");
const write = (text: string) => op("EDIT (f) <1>", text);
const COMMIT = op("sh", "git -c user.name=Test -c user.email=test@example.com commit -qam Work");
const GIVE_UP = op("KILL (worker://~)");

const repository = () => checkout({ f: "start\n" });
const branching = (root: string | undefined, { settings, ...options }: Options = {}): Options => ({
  root,
  settings: { branchDelegation: true, settleMs: 20_000, ...settings },
  ...options,
});
const branchesOf = (root: string) =>
  git(root, "branch", "--format=%(HEAD)%(refname:short)").split(/\s+/).filter(Boolean);
const commitOf = (root: string, name: string) => git(root, "rev-parse", name).trim();

describe("when it cannot be had", () => {
  const cases: [name: string, options: () => Options, refusal: string][] = [
    ["it is off by default", () => ({ root: repository() }), "501 branch-delegation-disabled"],
    ["there are no files", () => branching(undefined), "501 no-repository"],
    ["git is off", () => branching(repository(), { settings: { git: false } }), "501 no-repository"],
    [
      "the run is read-only",
      () => branching(repository(), { run: { capabilities: READ_ONLY } }),
      "403 capability-denied",
    ],
  ];
  test.each(cases)("%s, so it is refused and not taught", async (_name, options, refusal) => {
    const { did, model, workspace } = await play({ main: [onBranch("ann")] }, options());
    expect((await did("main", "WORK")).map((row) => `${row.status} ${kindOf(row)}`)).toEqual([refusal]);
    expect([model.packets[0].system.includes("branch"), (await workspace.workers()).length]).toEqual([false, 1]);
  });
});

test("children run one at a time from the same commit, with the workspace to themselves", async () => {
  const root = repository();
  const { model, heard, result, did } = await play(
    {
      main: [work("other") + onBranch("ann", "fix/a") + onBranch("bob", "fix/b", "FORK"), op("READ (f)")],
      other: [op("READ (f)")],
      ann: [work("helper") + onBranch("nested") + WAIT, COMMIT],
      helper: [write("helper's")],
      bob: [op("READ (f)") + write("bob's") + COMMIT],
    },
    branching(root),
  );
  expect(result.status).toBe(200);
  const speakers = model.packets.map((packet) => speakerOf(packet).name).join(" ");
  expect(speakers).toMatch(/^main (other )?ann helper helper ann ann bob bob (main ?|other ?)+$/);
  const read = await Promise.all(["main", "other", "bob"].map(async (name) => (await did(name, "READ"))[0].body?.text));
  expect(read).toEqual(["start", "start", "start"]);
  expect(outcomes(await did("ann", "WORK"))).toEqual(["WORK 200", "WORK 409"]);

  expect(branchesOf(root)).toEqual(["fix/a", "fix/b", "*main"]);
  expect([git(root, "show", "fix/a:f"), git(root, "show", "fix/b:f")]).toEqual(["helper's\n", "bob's\n"]);
  expect([commitOf(root, "fix/a^"), commitOf(root, "fix/b^")]).toEqual([
    commitOf(root, "main"),
    commitOf(root, "main"),
  ]);
  expect((await heard("main")).flatMap(({ facts }) => (facts?.tip ? [[facts.branch, facts.tip]] : []))).toEqual(
    ["fix/a", "fix/b"].map((branch) => [branch, commitOf(root, branch)]),
  );

  expect(model.packets[0].system).toContain('"branch"');
  const told = model.packets.filter(({ user }) => / is yours\./.test(user)).map((packet) => speakerOf(packet).name);
  expect([...new Set(told)]).toEqual(["ann", "bob"]);
});

test("a child cannot conclude while the checkout is dirty or elsewhere", async () => {
  const root = repository();
  git(root, "switch", "-q", "--detach");
  const { did, workspace } = await play(
    {
      main: [onBranch("ann") + WAIT],
      ann: [
        write("ann's") + answer(),
        COMMIT + op("sh", "git switch -q main") + answer(),
        op("sh", "git switch -q ann") + answer(),
      ],
    },
    branching(root),
  );
  expect((await did("ann", "KILL")).map(({ problem }) => problem?.detail.split(". ")[1])).toEqual([
    "The checkout has 1 uncommitted change.",
    "The checkout is on the branch main.",
    undefined,
  ]);
  expect(await workspace.loops("ann")).toMatchObject([{ branch: { name: "ann", tip: commitOf(root, "ann") } }]);
  expect([git(root, "branch", "--show-current"), commitOf(root, "HEAD")]).toEqual(["", commitOf(root, "main")]);
});

describe("preflight", () => {
  function withFilter(root: string, attributes: string) {
    writeTree(root, { ".gitattributes": attributes });
    git(root, "add", "-A");
    git(root, "commit", "-qm", "Filter");
    git(root, "config", "filter.lfs.smudge", "touch filtered; cat");
  }

  const faults: [name: string, second: string, prepare: (root: string) => unknown, expected: string][] = [
    ["a changed file", "b", (root) => writeTree(root, { f: "mine\n" }), "dirty-checkout"],
    ["an untracked file", "b", (root) => writeTree(root, { "new/g": "" }), "dirty-checkout"],
    ["a name in use", "b", (root) => git(root, "branch", "b"), "branch-taken"],
    ["a name that is a folder of branches", "b", (root) => git(root, "branch", "b/old"), "branch-taken"],
    ["one name twice", "a", () => {}, "branch-taken"],
    ["a name with a space", "b c", () => {}, "bad-branch"],
    ["a name like an option", "--force", () => {}, "bad-branch"],
    ["a name that git would expand", "@{-1}", () => {}, "bad-branch"],
    ["no commit", "b", (root) => git(root, "switch", "-q", "--orphan", "fresh"), "no-commit"],
    ["a filter that a checkout would need", "b", (root) => withFilter(root, "f filter=lfs"), "needs-filters"],
  ];
  test.each(faults)("%s fails every child, and changes nothing", async (_name, second, prepare, expected) => {
    const root = repository();
    prepare(root);
    const state = () => [branchesOf(root), git(root, "status", "-sb")];
    const before = state();
    const program = onBranch("ann", "a") + onBranch("bob", second) + send("bob", "And this.") + WAIT;
    const { heard, model, result } = await play({ main: [program] }, branching(root));
    expect([result.status, (await heard("main")).map(kindOf)]).toEqual([200, [expected, expected]]);
    expect([model.packets.length, state()]).toEqual([2, before]);
  });

  test("so does an open stream", async () => {
    const program = op('sh [{"background":true}]', "sleep 60") + onBranch("ann") + WAIT;
    const { heard } = await play(
      { main: [program, op("KILL (sh:///1/2/2)")] },
      branching(repository(), { settings: { settleMs: 0 } }),
    );
    expect((await heard("main")).map(kindOf)).toEqual(["stream-open"]);
  });

  test("ignored files and an unused filter are no obstacle, and no hook runs", async () => {
    const root = checkout({ f: "start\n", ".gitignore": "*.log" });
    withFilter(root, "*.psd filter=lfs");
    const mark = join(scratch(), "ran");
    for (const hook of ["post-checkout", "reference-transaction", "post-index-change"]) {
      writeTree(root, { "a.log": "", [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch ${mark}\n` });
      chmodSync(join(root, ".git/hooks", hook), 0o755);
    }
    const { statuses } = await play({ main: [onBranch("ann") + WAIT] }, branching(root));
    expect([await statuses("ann"), existsSync(mark)]).toEqual([[200], false]);
  });
});

test("a clean failure, a name lost meanwhile and a child stopped early each let the next one run", async () => {
  const root = repository();
  const { statuses } = await play(
    {
      main: [["ann", "bob", "cat", "dan"].map((name) => onBranch(name)).join("") + kill("cat") + WAIT],
      ann: [op("sh", "git branch bob") + GIVE_UP],
    },
    branching(root),
  );
  expect((await Promise.all(["ann", "bob", "cat", "dan"].map(statuses))).flat()).toEqual([499, 409, 499, 200]);
  expect(branchesOf(root)).toEqual(["ann", "bob", "dan", "*main"]);
});

describe("recovery", () => {
  const TWO = onBranch("ann") + onBranch("bob") + WAIT;

  test("a dirty failure holds the workspace, across a restart, until the checkout is repaired", async () => {
    const root = repository();
    const first = await play({ main: [TWO], ann: [write("half") + GIVE_UP] }, branching(root));
    expect(first.result).toMatchObject({ status: 202, reason: { type: "urn:fenceline:recovery-required" } });

    const { workspace, statuses } = await first.reopen();
    expect((await workspace.resume().result).reason).toEqual(first.result.reason);
    await expect(workspace.do(op("READ (f)"))).rejects.toMatchObject({ problem: { branch: "ann" } });
    expect([readFileSync(join(root, "f"), "utf8"), await statuses("bob")]).toEqual(["half\n", [202]]);

    git(root, "commit", "-qam", "Rescue");
    expect([(await workspace.resume().result).status, await statuses("bob")]).toEqual([200, [200]]);
    expect([branchesOf(root), git(root, "show", "bob:f")]).toEqual([["ann", "bob", "*main"], "start\n"]);
  });

  /** Stops with ann's edit made, and her commit waiting for a decision. */
  async function paused(scripts: Scripts = {}) {
    const root = repository();
    const staged = await stage({ main: [TWO], ann: [write("ann's") + COMMIT], ...scripts }, branching(root));
    const run = staged.start({ proposals: "review" });
    for await (const event of run) {
      if (event.type === "proposal" && event.op === "sh") break;
      if (event.type === "proposal") await event.accept();
    }
    expect((await run.result).status).toBe(202);
    const { workspace, ...rest } = await staged.reopen();
    const resume = () => workspace.resume({ onProposal: (proposal) => proposal.accept() }).result;
    return { root, workspace, resume, ...rest };
  }

  test("a child that was paused part-way carries on, and other conversations are turned away until then", async () => {
    const { root, workspace, resume } = await paused();
    const other = await workspace.conversation("other", { create: true });
    expect((await other.run("Go.").result).reason?.type).toBe("urn:fenceline:workspace-held");
    expect((await resume()).status).toBe(200);
    expect([git(root, "show", "ann:f"), (await other.resume().result).status]).toEqual(["ann's\n", 200]);
  });

  test("it does not carry on in a checkout that has been moved meanwhile", async () => {
    const { root, resume } = await paused();
    git(root, "switch", "-qc", "mine");
    expect((await resume()).reason?.detail).toContain("The checkout is on the branch mine.");
    git(root, "switch", "-q", "ann");
    expect([(await resume()).status, git(root, "show", "mine:f")]).toEqual([200, "start\n"]);
  });

  test("a cancel discards nothing, and the next run goes ahead once the checkout is clean", async () => {
    const { root, workspace, start } = await paused();
    await workspace.cancel();
    expect(await workspace.loops("ann")).toMatchObject([{ status: 499, branch: { stranded: true } }]);
    expect((await start().result).reason?.type).toBe("urn:fenceline:recovery-required");
    git(root, "restore", "f");
    expect([(await workspace.resume().result).status, branchesOf(root)]).toEqual([200, ["ann", "*main"]]);
  });
});

test("while a child has the checkout, it has the root's lease, and a cancel gives both back", async () => {
  const [root, working] = [repository(), cue()];
  const { engine, workspace, start } = await stage(
    { main: [onBranch("ann") + WAIT], ann: [working.with(never)] },
    branching(root, { settings: { leaseMs: 300 } }),
  );
  const [run, neighbour] = [start(), await engine.workspace({ root })];
  await working.given;
  const waiting = (await workspace.conversation("other", { create: true })).run("Go.");
  await expect(neighbour.undo()).rejects.toMatchObject({ problem: { type: "urn:fenceline:busy" } });
  await expect(workspace.do(op("READ (f)"))).rejects.toMatchObject({
    problem: { type: "urn:fenceline:workspace-held" },
  });
  expect([branchesOf(root), await workspace.log("other")]).toEqual([["*ann", "main"], []]);

  await run.cancel();
  expect([branchesOf(root), (await waiting.result).status]).toEqual([["ann", "*main"], 200]);
  expect((await neighbour.undo()).restored).toEqual([]);
});

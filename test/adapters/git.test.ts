import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hermeticGit } from "../../src/adapters/git/index.ts";
import { ok, unwrap } from "../../src/core/contracts/result.ts";
import { checkout, git, scratch, writeTree } from "../support/scratch.ts";
import { isRoot, NOBODY, outcome, problemOf } from "./support.ts";

const open = (root: string, env: Record<string, string> = {}) => hermeticGit(root, { PATH: process.env.PATH, ...env });

const clean = { branch: "main", staged: [], unstaged: [], untracked: [] };

async function askAll(root: string, env?: Record<string, string>) {
  const repository = open(root, env);
  return Promise.all([repository.tracked(true), repository.status(true), repository.ignored(["x.log"])]);
}

function withSubmodule() {
  const root = checkout({ a: "" });
  git(root, "-c", "protocol.file.allow=always", "submodule", "add", checkout({ inner: "old" }), "sub");
  git(root, "commit", "-m", "Add");
  return root;
}

/** Makes git read the file again to know whether it changed. */
const touch = (path: string) => fs.utimesSync(path, 1, 1);

describe("listing", () => {
  test("names come back as they are", async () => {
    const names = [":(top)x", ":lead", "app/[id]/(x) y.ts", "größe.txt", "line\nbreak", 'say "hi"', "tab\there"];
    const root = checkout(Object.fromEntries(names.map((name) => [name, ""])));
    writeTree(root, Object.fromEntries(names.flatMap((name) => [name, `${name}2`].map((path) => [path, "new"]))));
    expect(await open(root).tracked(false)).toEqual(ok(names));
    expect(await open(root).status(false)).toEqual(
      ok({ ...clean, unstaged: names, untracked: names.map((name) => `${name}2`) }),
    );
  });

  test("status sorts each kind of change", async () => {
    const root = checkout({ ".gitignore": "*.log", both: "", deleted: "", moved: "text" });
    git(root, "config", "status.showUntrackedFiles", "no");
    writeTree(root, { both: "1" });
    git(root, "add", "both");
    git(root, "mv", "moved", "renamed");
    git(root, "init", "nested");
    writeTree(root, { both: "22", "new/deep/a": "", "x.log": "" });
    fs.rmSync(join(root, "deleted"));
    expect(unwrap(await open(root).status(false))).toEqual({
      branch: "main",
      staged: ["both", "moved", "renamed"],
      unstaged: ["both", "deleted"],
      untracked: ["new/deep/a"],
    });
  });

  test("a file in conflict is listed once, as unstaged", async () => {
    const root = checkout({ "a b": "0" });
    for (const branch of ["one", "two"]) {
      git(root, "checkout", "-b", branch, "main");
      writeTree(root, { "a b": branch });
      git(root, "commit", "-am", branch);
    }
    expect(() => git(root, "merge", "one")).toThrow();
    expect(await open(root).tracked(false)).toEqual(ok(["a b"]));
    expect(await open(root).status(false)).toEqual(ok({ ...clean, branch: "two", unstaged: ["a b"] }));
  });

  test("status gives the distance from the upstream, and no branch when detached", async () => {
    const root = checkout();
    git(root, "checkout", "-b", "topic", "--track", "main");
    git(root, "commit", "--allow-empty", "-m", "More");
    expect(unwrap(await open(root).status(false)).upstream).toEqual({ name: "main", ahead: 1, behind: 0 });
    git(root, "checkout", "--detach");
    expect(await open(root).status(false)).toEqual(ok({ ...clean, branch: undefined }));
  });

  test("a root below the top sees what is above it only when asked", async () => {
    const top = checkout({ ".gitignore": "*.log", "p/[x]/a": "", "p/x/b": "", z: "" });
    writeTree(top, { "p/[x]/a": "1", "p/x/b": "1", new: "" });
    const repository = open(join(top, "p/[x]"));
    expect(await repository.tracked(false)).toEqual(ok(["a"]));
    expect(await repository.tracked(true)).toEqual(ok(["../../.gitignore", "a", "../x/b", "../../z"]));
    expect(await repository.status(false)).toEqual(ok({ ...clean, unstaged: ["a"] }));
    expect(await repository.status(true)).toEqual(
      ok({ ...clean, unstaged: ["a", "../x/b"], untracked: ["../../new"] }),
    );
    expect(await repository.ignored(["a.log", "../b.log", "../../../c.log"])).toEqual(ok(["a.log", "../b.log"]));
  });

  test("a linked worktree inside its main checkout is its own repository", async () => {
    const main = checkout({ a: "" });
    git(main, "worktree", "add", "-b", "topic", "inner");
    writeTree(main, { a: "main only" });
    expect(await askAll(join(main, "inner"))).toEqual([ok(["a"]), ok({ ...clean, branch: "topic" }), ok([])]);
  });

  test("a folder can become a checkout, with no commit yet", async () => {
    const root = scratch({ a: "" });
    const repository = open(root);
    expect(outcome(await repository.status(false))).toBe("422 not-a-checkout");
    git(root, "init", "-b", "trunk");
    expect(await repository.tracked(false)).toEqual(ok([]));
    expect(await repository.status(false)).toEqual(ok({ ...clean, branch: "trunk", untracked: ["a"] }));
  });

  test.each([
    ["an index of version 4", ["update-index", "--index-version", "4"], ["in/a", "out/b"]],
    ["a file whose edits git is told to skip", ["update-index", "--skip-worktree", "out/b"], ["in/a", "out/b"]],
    ["a sparse checkout", ["sparse-checkout", "set", "in"], ["in/a"]],
    ["a sparse index", ["sparse-checkout", "set", "--sparse-index", "in"], ["in/a"]],
  ])("with %s", async (_, command, tracked) => {
    const root = checkout({ "in/a": "", "out/b": "" });
    git(root, ...command);
    expect(await askAll(root)).toEqual([ok(tracked), ok(clean), ok([])]);
  });

  test("a submodule is not a file, but can be a root", async () => {
    const root = withSubmodule();
    expect(await open(root).tracked(false)).toEqual(ok([".gitmodules", "a"]));
    expect(await open(root).ignored(["sub/new"])).toEqual(ok([]));
    expect(await open(join(root, "sub")).tracked(true)).toEqual(ok(["inner"]));
  });
});

describe("ignored", () => {
  test("takes each path literally, whether or not it exists, and never counts a tracked file", async () => {
    const root = checkout({ ".gitignore": "*.log\n!keep.log\ndist/\n", "i/t.log": "" });
    fs.symlinkSync("i", join(root, "link"));
    const ignored = ["a.log", "dist/new/x", "[i]/t.log", "*.log", ":(top).log", "größe\n.log"];
    const kept = ["keep.log", "i/t.log", "a.ts", "link/x.log", "../x.log", "", "a\0b.log"];
    expect(await open(root).ignored([...kept, ...ignored])).toEqual(ok(ignored));
    expect(await open(root).ignored([])).toEqual(ok([]));
  });

  test.each([
    ["the usual place", { ".config/git/ignore": "*.log" }],
    ["a place named in the user's configuration", { ".gitconfig": "[core]\nexcludesFile = ~/skip", skip: "*.log" }],
  ])("the user's ignore file counts in %s", async (_, home) => {
    const root = checkout();
    writeTree(root, { "x.log": "" });
    expect(await askAll(root, { HOME: scratch(home) })).toEqual([ok([]), ok(clean), ok(["x.log"])]);
  });
});

describe("it runs and changes nothing", () => {
  /** A program that leaves a mark when it is run. */
  function tripwire(name = "program", folder = scratch()) {
    const mark = join(scratch(), "ran");
    const program = join(folder, name);
    writeTree(folder, { [name]: `#!/bin/sh\n: > ${mark}\nexit 1\n` });
    fs.chmodSync(program, 0o755);
    return { program, ran: () => fs.existsSync(mark) };
  }

  /** Shows that the set-up would trip an ordinary git. */
  function plainStatus(root: string) {
    try {
      git(root, "status");
    } catch {
      // The program fails, and git may fail with it.
    }
  }

  test.each([
    ["core.fsmonitor", ""],
    ["filter.lfs.clean", "lfs"],
    ["filter.lfs.process", "lfs"],
    ["filter.Odd.na=me.clean", "Odd.na=me"],
  ])("%s, set through an included file", async (key, filter) => {
    const root = checkout({ ".gitattributes": `a filter=${filter}`, a: "text" });
    const { program, ran } = tripwire();
    git(root, "config", "include.path", "more");
    git(root, "config", "-f", ".git/more", key, program);
    if (filter) git(root, "config", `filter.${filter}.required`, "true");
    touch(join(root, "a"));
    expect(await askAll(root)).toEqual([ok([".gitattributes", "a"]), ok(clean), ok([])]);
    expect(ran()).toBe(false);
    plainStatus(root);
    expect(ran()).toBe(true);
  });

  test("a filter whose name cannot be passed back to git stops status", async () => {
    const root = checkout();
    fs.appendFileSync(join(root, ".git/config"), Buffer.from('[filter "caf\xe9"]\nclean = cat\n', "latin1"));
    expect(problemOf(await open(root).status(false)).detail).toContain("not UTF-8");
  });

  test("a submodule's own filter", async () => {
    const root = withSubmodule();
    const { program, ran } = tripwire();
    git(root, "config", "submodule.sub.ignore", "none");
    git(join(root, "sub"), "config", "filter.own.clean", program);
    writeTree(root, { "sub/.gitattributes": "inner filter=own" });
    touch(join(root, "sub/inner"));
    expect(await open(root).status(false)).toEqual(ok(clean));
    expect(ran()).toBe(false);
    plainStatus(root);
    expect(ran()).toBe(true);
  });

  test("the fetch of an object that a partial clone lacks", async () => {
    const root = checkout({ a: "" });
    const { program, ran } = tripwire();
    const remote = { url: scratch(), promisor: "true", uploadpack: program };
    for (const [key, value] of Object.entries(remote)) git(root, "config", `remote.origin.${key}`, value);
    git(root, "config", "protocol.file.allow", "always");
    fs.rmSync(join(root, ".git/objects", git(root, "rev-parse", "HEAD^{tree}").trim().replace(/^../, "$&/")));
    expect(outcome(await open(root).status(false))).toBe("500 git-failed");
    expect(ran()).toBe(false);
    plainStatus(root);
    expect(ran()).toBe(true);
  });

  test.each([".", "", "bin", "ROOT/node_modules/.bin"])(
    "a git that PATH finds in the checkout through %j",
    async (entry) => {
      const root = checkout();
      const { ran } = tripwire(join(entry.replace("ROOT/", ""), "git"), root);
      const answers = await askAll(root, { PATH: `${entry.replace("ROOT", root)}:${process.env.PATH}` });
      expect([...answers.map(outcome), ran()]).toEqual(["ok", "ok", "ok", false]);
    },
  );

  test("ambient variables do not redirect it", async () => {
    const [root, other] = [checkout({ a: "" }), checkout({ b: "" })];
    const env = { GIT_DIR: join(other, ".git"), GIT_INDEX_FILE: join(other, ".git/index"), GIT_LITERAL_PATHSPECS: "1" };
    expect(await askAll(root, env)).toEqual([ok(["a"]), ok(clean), ok([])]);
  });

  test("a stale index is not refreshed, so no hook hears of it", async () => {
    const root = checkout({ a: "text" });
    const { ran } = tripwire(".git/hooks/post-index-change", root);
    touch(join(root, "a"));
    const state = () => [fs.readdirSync(join(root, ".git")).sort(), fs.readFileSync(join(root, ".git/index")), ran()];
    const before = state();
    await askAll(root);
    expect(state()).toEqual(before);
    plainStatus(root);
    expect(ran()).toBe(true);
  });
});

describe("failures", () => {
  function workTreeElsewhere() {
    const root = checkout();
    git(root, "config", "core.worktree", scratch({ private: "" }));
    return root;
  }

  test.each<[string, () => string]>([
    ["a plain folder", scratch],
    ["the inside of .git", () => join(checkout(), ".git")],
    ["a worktree whose repository is gone", () => scratch({ ".git": "gitdir: gone" })],
    ["a repository whose working tree is elsewhere", workTreeElsewhere],
  ])("%s is not a checkout", async (_, make) => {
    expect((await askAll(make())).map(outcome)).toEqual(Array(3).fill("422 not-a-checkout"));
  });

  test("a missing git", async () => {
    expect((await askAll(checkout(), { PATH: scratch() })).map(outcome)).toEqual(Array(3).fill("424 git-missing"));
  });

  test("a damaged index is reported in git's words", async () => {
    const root = checkout({ a: "" });
    writeTree(root, { ".git/index": "junk" });
    expect(problemOf(await open(root).tracked(false)).detail).toContain("index file");
  });

  test.runIf(isRoot)("another user's checkout is refused until the user trusts it", async () => {
    const root = checkout();
    fs.chownSync(root, NOBODY, NOBODY);
    expect((await askAll(root)).map(outcome)).toEqual(Array(3).fill("403 checkout-not-owned"));
    const HOME = scratch({ ".gitconfig": `[safe]\ndirectory = ${root}` });
    expect((await askAll(root, { HOME })).map(outcome)).toEqual(["ok", "ok", "ok"]);
  });
});

test.each(["below", "linked/below"])("the stamp of %s follows the index and HEAD, and nothing else", async (path) => {
  const top = checkout({ "below/a": "" });
  git(top, "worktree", "add", "linked");
  git(top, "pack-refs", "--all");
  const root = join(top, path);
  const repository = open(root);
  const stamps = [repository.stamp()];

  writeTree(root, { a: "new" });
  await repository.status(false);
  expect(repository.stamp()).toBe(stamps[0]);

  for (const command of ["add a", "commit -m More", "reset --soft HEAD~", "symbolic-ref HEAD refs/heads/other"]) {
    git(root, ...command.split(" "));
    stamps.push(repository.stamp());
  }
  expect(new Set(stamps).size).toBe(5);
});

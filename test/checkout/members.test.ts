import { existsSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type SettingsInput, unstorageFiles } from "fenceline";
import { createStorage } from "unstorage";
import { expect, test } from "vitest";
import { answer, converse, found, foundPaths, op, project, testEngine } from "../support/harness.ts";
import { checkout, git, scratch, writeTree } from "../support/scratch.ts";
import { kindOf, range, statuses } from "./support.ts";

const members = async ({ workspace }: Pick<Awaited<ReturnType<typeof project>>, "workspace">) =>
  foundPaths((await workspace.do(op("FIND (**) <1,-1>")))[0]);

function mixedCheckout() {
  const root = checkout({ ".gitignore": "out/\n", "a.ts": "a\n", "gen/b.ts": "b\n" });
  writeTree(root, { "loose.txt": "canary\n", "out/built.js": "canary\n" });
  return root;
}

const TRACKED = [".gitignore", "a.ts", "gen/b.ts"];

const rules: [settings: SettingsInput, members: string[]][] = [
  [{}, TRACKED],
  [{ include: ["*.txt", "out"] }, [...TRACKED, "loose.txt", "out/built.js"]],
  [{ include: ["{out/built.js,none}"] }, [...TRACKED, "out/built.js"]],
  [{ include: ["**"], exclude: ["gen/", "*.js", "/.gitignore"] }, ["a.ts", "loose.txt"]],
  [{ gitMembership: false, include: ["gen/**"] }, ["gen/b.ts"]],
  [{ git: false }, []],
];

test.each(rules)("the members under %j", async (settings, expected) => {
  expect(await members(await project({}, { root: mixedCheckout(), settings }))).toEqual(expected);
});

test("what is no member cannot be read, searched, copied, changed or deleted", async () => {
  const root = mixedCheckout();
  const secrets = [".env", "deep/.env.local", "deep/ID_RSA", "tls.pem", ".netrc", "infra/prod.tfstate"];
  writeTree(root, Object.fromEntries([...secrets, ".env.example"].map((path) => [path, "canary\n"])));
  symlinkSync("loose.txt", join(root, "link"));
  git(root, "add", ...secrets, ".env.example", "link");
  const { workspace, one, read } = await project({}, { root });

  for (const path of ["loose.txt", "out/built.js", "link", ".git/HEAD", ...secrets]) {
    const reads = [`READ (${path})`, `FIND (${path})`, `COPY (${path}) (n)`, `MOVE (${path}) (n)`, `KILL (${path})`];
    const writes = [`EDIT (${path}) <1,-1>`, `COPY (a.ts) (${path}) <-1>`];
    const before = read(path);
    const rows = await workspace.do([...reads, ...writes].map((heading) => op(heading)).join(""));
    expect([path, statuses(rows), read(path)]).toEqual([path, [404, 404, 404, 404, 404, 403, 403], before]);
    expect(JSON.stringify(rows)).not.toMatch(/canary|fenceline-/);
  }
  for (const pattern of ["canary", "~canary"])
    expect(foundPaths(await one(`FIND (**) ${pattern}`))).toEqual([".env.example"]);
  expect(await members(await project({}, { root, settings: { secretGlobs: ["*.pem"] } }))).toContain(".env");
});

test("a link out of the checkout is judged by where it leads", async () => {
  const [root, sibling] = [checkout({ a: "a\n" }), scratch({ "s.txt": "canary\n", big: "x".repeat(2 << 20) })];
  symlinkSync(sibling, join(root, "out"));
  symlinkSync(join(sibling, "big"), join(root, "big"));
  symlinkSync(join(sibling, "none"), join(root, "dangling"));
  git(root, "add", "-A");
  const setup = await project({}, { root, settings: { include: ["**"] } });
  const headings = ["READ (out/s.txt)", "EDIT (out/s.txt) <1>", "EDIT (out/new.txt)", "EDIT (dangling)", "KILL (big)"];
  expect(statuses(await setup.workspace.do(headings.map((text) => op(text)).join("")))).toEqual([
    404, 403, 403, 403, 404,
  ]);
  expect([await members(setup), readdirSync(sibling).sort()]).toEqual([["a"], ["big", "s.txt"]]);
  expect(statuses(await setup.workspace.do(op("READ (*)")))).toEqual([200]);
});

const creations: [path: string, settings: SettingsInput, outcome: string][] = [
  ["new/n.txt", {}, "201"],
  ["n.txt", { fileCreateScope: "none" }, "403 cannot-create"],
  ["../n.txt", {}, "403 cannot-create"],
  ["../n.txt", { fileCreateScope: "namespace" }, "201"],
  ["out/n.txt", {}, "403 cannot-create"],
  ["out/n.txt", { include: ["out/**"] }, "201"],
  ["n.txt", { include: ["**"], exclude: ["n.*"] }, "403 cannot-create"],
  [".env", {}, "403 cannot-create"],
  [".git/hooks/pre-commit", {}, "403 cannot-create"],
  ["a.ts/n.txt", {}, "403 not-a-file"],
];

test.each(creations)("creating %s under %j is %s", async (path, settings, outcome) => {
  const top = checkout({ ".gitignore": "out/\n", "app/a.ts": "a\n" });
  const { root, one } = await project({}, { root: join(top, "app"), settings });
  const creates = outcome === "201";
  for (const heading of [`COPY (a.ts) (${path})`, `EDIT (${path})`]) {
    expect([kindOf(await one(heading)), existsSync(join(root, path))]).toEqual([outcome, creates]);
    if (creates)
      expect(statuses([await one(`EDIT (${path}) <0>`, "x"), await one(`KILL (${path})`)])).toEqual([200, 200]);
  }
});

test("tracked files above the root are members only when asked, and then read-only", async () => {
  const root = join(checkout({ "lib/x.ts": "x\n", "app/a.ts": "a\n" }), "app");
  expect((await (await project({}, { root })).one("READ (../lib/x.ts)")).status).toBe(404);
  const wide = await project({}, { root, settings: { repositoryWide: true } });
  expect([await members(wide), foundPaths(await wide.one("FIND (../lib/**) x"))]).toEqual([["a.ts"], ["../lib/x.ts"]]);
  expect((await wide.one("READ (../lib/x.ts)")).body).toMatchObject({ text: "x", anchors: undefined });
  for (const heading of ["EDIT (../lib/x.ts) <1>", "KILL (../lib/x.ts)", "MOVE (../lib/x.ts) (x.ts)"])
    expect(kindOf(await wide.one(heading))).toBe("403 read-only");
});

test("a created file is a member of every workspace on the root, until it goes", async () => {
  const storage = join(scratch(), "agent.db");
  const first = await project({ a: "a\n" }, { storage });
  const { root, one } = first;
  const second = await project({}, { root, storage });
  await first.workspace.do(
    ["moved", "killed", "removed", "masked", "[ab]"].map((path) => op(`EDIT (${path})`)).join(""),
  );
  expect(await members(second)).toEqual(["[ab]", "a", "killed", "masked", "moved", "removed"]);
  expect(git(root, "ls-files")).toBe("a\n");

  git(root, "add", "killed");
  await one("MOVE (moved) (there)");
  rmSync(join(root, "removed"));
  await one("KILL (killed)");
  git(root, "rm", "-q", "--cached", "killed");
  writeTree(root, { moved: "", killed: "", removed: "", b: "", ".gitignore": "masked\n" });
  expect(await members(second)).toEqual(["[ab]", "a", "there"]);
  rmSync(join(root, ".gitignore"));
  expect(await members(first)).toEqual(["[ab]", "a", "masked", "there"]);
});

test("a tracked file that has been deleted is not listed or read, and its name is free", async () => {
  const { workspace, one, read } = await project({ a: "a\n", "d/x": "x\n", "e/x": "x\n", "e/y": "y\n" });
  await workspace.do(op("KILL (d/x)") + op("KILL (e/y)"));
  expect(found(await one("FIND (*)"))).toMatchObject([[{ path: "a" }], [{ path: "e/**", items: 1 }]]);
  expect(statuses(await workspace.do(op("READ (**)")))).toEqual([200, 200]);
  expect(statuses([await one("EDIT (d)", "file"), await one("EDIT (e/y)", "again")])).toEqual([201, 201]);
  expect([read("d"), foundPaths(await one("FIND (d)"))]).toEqual(["file", ["d"]]);
});

test("a command's files are members once it adds them", async () => {
  const { workspace } = await project({});
  const rows = await workspace.do(op("sh", "echo x > a; echo x > b; git add a") + op("READ (a)") + op("READ (b)"));
  expect(statuses(rows.slice(1, 3))).toEqual([200, 404]);
});

test("a folder with no git is refused until its files are included", async () => {
  const root = scratch({ "a.txt": "a\n", "b.md": "b\n", ".env": "K=1\n" });
  await expect(project({}, { root })).rejects.toThrow("--include");
  const setup = await project({}, { root, settings: { include: ["*.txt", ".env"] } });
  expect(statuses([await setup.one("EDIT (a.txt) <1>", "A"), await setup.one("EDIT (n.md)")])).toEqual([200, 201]);
  expect(await members(setup)).toEqual(["a.txt", "n.md"]);
});

test("a workspace on unstorage does the whole job with no disk", async () => {
  const storage = createStorage();
  const tree = { "src/a.ts": "export function f() {}\r\n", "p.json": '{"v":1}', ".env": "K=1" };
  for (const [path, text] of Object.entries(tree)) await storage.setItem(path, text);
  const workspace = await (await testEngine()).workspace({ files: unstorageFiles(storage) });
  const texts = async () =>
    Promise.all(
      ["src/a.ts", "p.json", "q.json"].map(async (key) => `${Buffer.from((await storage.getItemRaw(key)) ?? "")}`),
    );

  const finds = await workspace.do(
    ["/function/", "&f", "~function", "$.v"].map((text) => op(`FIND (**) ${text}`)).join(""),
  );
  expect(finds.flatMap(foundPaths)).toEqual(["src/a.ts", "src/a.ts", "src/a.ts", "p.json"]);
  await workspace.do(op("EDIT (src/a.ts) <-1>", "f();") + op("EDIT (*) $.v", "2") + op("MOVE (p.json) (q.json)"));
  expect(await texts()).toEqual([`${tree["src/a.ts"]}f();\r\n`, "", '{"v":2}']);
  expect(await members({ workspace })).toEqual(["q.json", "src/a.ts"]);
  expect(statuses(await workspace.do(op("EDIT (../x)") + op("READ (.env)")))).toEqual([403, 404]);
  await workspace.undo();
  expect(await texts()).toEqual([tree["src/a.ts"], tree["p.json"], ""]);
});

test.each([{}, { gitMembership: false }])("under %j, AGENTS.md is offered unless it is hidden", async (settings) => {
  const root = checkout({ ".gitignore": "ignored/\n", "api/AGENTS.md": "Api rules.\n", "old/AGENTS.md": "canary\n" });
  const untracked = { "AGENTS.md": "\uFEFFRoot rules.\n", "web/ui/AGENTS.md": "Ui rules.\n" };
  writeTree(root, { ...untracked, "ignored/AGENTS.md": "canary\n", "link/secret": "canary\n" });
  symlinkSync("secret", join(root, "link/AGENTS.md"));
  const script = [op("READ (worker://~/_plurnk/instructions/**)") + op("READ (AGENTS.md)"), answer()];
  const { packets, turn } = await converse({}, script, { root, settings: { ...settings, exclude: ["old"] } });
  expect(packets[0]).toMatch(/instructions\/api\/AGENTS\.md.*instructions\/web\/ui\/AGENTS\.md.*\n1:Root rules\./s);
  expect(turn(2).map(({ body, status }) => body?.text ?? status)).toEqual(["Api rules.", "Ui rules.", 404]);
  expect(packets[1]).not.toContain("canary");
});

test("Git Status names each kind of change, within bounds, and follows the engine's writes", async () => {
  const root = checkout({ edited: "a\n", staged: "a\n" });
  const script = [
    () => {
      writeTree(root, {
        staged: "b\n",
        "kept.txt": "",
        ".env": "",
        ...Object.fromEntries(range(0, 9).map((n) => [`u${n}`, ""])),
      });
      return op("sh", "git add staged");
    },
    op("EDIT (edited) <1>", "b") + op("EDIT (made)") + op("KILL (kept.txt)"),
    answer(),
  ];
  const { packets } = await converse({}, script, { root, settings: { include: ["*.txt"] } });
  const strangers = "untracked (not members) (10): u0, u1, u2, u3, u4, u5, u6, u7 +2 more";
  expect(packets.map((packet) => /## Git Status\n+(.*?)\n\n/s.exec(packet)?.[1].split("\n"))).toEqual([
    ["branch main, clean"],
    ["branch main", "staged (1): staged", "untracked members (1): kept.txt (*.txt)", strangers],
    ["branch main", "staged (1): staged", "unstaged (1): edited", "untracked members (1): made (created)", strangers],
  ]);
});

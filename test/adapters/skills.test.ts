import { execFileSync } from "node:child_process";
import { mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { expect, test } from "vitest";
import { skillsFamily } from "../../src/adapters/skills/index.ts";
import { exclusionTest } from "../../src/core/checkout/exclusions.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import { scratch, type Tree, writeTree } from "../support/scratch.ts";
import { ask, pageOf } from "./remote-support.ts";
import { outcome, problemOf } from "./support.ts";

const manifest = (name: string, description = `About ${name}.`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\nSteps.\n`;
const skill = (name: string, text: Tree[string] = manifest(name)) => ({ [`.agents/skills/${name}/SKILL.md`]: text });
const { signal } = new AbortController();

function open(project: Tree = {}, user: Tree = {}) {
  const [root, home] = [scratch(project), scratch(user)];
  const family = skillsFamily({ root, home, isExcluded: exclusionTest([".env", "private/"]) });
  const attach = (definition: { name: string; scope?: string; source?: string }, alias = definition.name) =>
    family.attach(alias, v.parse(family.definition, definition), { trusted: false, signal });
  const summaries = async () =>
    Object.fromEntries((await family.found()).map(({ alias, summary }) => [alias, summary]));
  return { root, home, family, attach, summaries };
}

test("the project's skills shadow the user's, and what is not a skill is passed over", async () => {
  const { family, home } = open(
    { ...skill("both", manifest("both", "Ours.")), ".agents/skills/README.md": "", ".agents/skills/empty/a.md": "" },
    { ...skill("both"), ...skill("mine") },
  );
  expect(await family.found()).toEqual([
    { alias: "both", definition: { name: "both", scope: "project" }, summary: "Ours." },
    { alias: "mine", definition: { name: "mine", scope: "user" }, summary: "About mine." },
  ]);
  expect(await skillsFamily({ home }).found()).toMatchObject([{ summary: "About both." }, { alias: "mine" }]);
});

test("new, changed and removed skills are seen", async () => {
  const { root, attach, summaries } = open({}, { ".agents": "a file" });
  expect(await summaries()).toEqual({});
  writeTree(root, skill("tea"));
  expect(await summaries()).toEqual({ tea: "About tea." });
  const first = unwrap(await attach({ name: "tea" }));
  expect(first.isAlive()).toBe(true);

  writeTree(root, skill("tea", manifest("tea", "Brew.")));
  expect([await summaries(), first.isAlive()]).toEqual([{ tea: "Brew." }, false]);
  const second = unwrap(await attach({ name: "tea" }));
  rmSync(join(root, ".agents/skills/tea"), { recursive: true });
  expect([await summaries(), second.isAlive()]).toEqual([{}, false]);
});

test.each([
  ["Steps.", "no frontmatter"],
  ["---\nname: bad\ndescription: x\n", "no frontmatter"],
  ["---\n---\n", "gives no name"],
  ["---\n- a list\n---\n", "gives no name"],
  [manifest("other"), "gives the name other"],
  [manifest("bad", '" "'), "gives no description"],
  [manifest("bad", "[a, b]"), "gives no description"],
  [manifest("bad", "Use when: always"), "line 3"],
  [manifest("bad", "x".repeat(20_000)), "characters of frontmatter"],
  [Buffer.from(manifest("bad"), "utf16le"), "not UTF-8"],
])("broken skill %# fails with its cause and harms no other", async (text, cause) => {
  const { attach, summaries } = open({ ...skill("bad", text), ...skill("good") });
  expect(await summaries()).toStrictEqual({ bad: undefined, good: "About good." });
  expect(problemOf(await attach({ name: "bad" })).detail).toContain(cause);
});

test("a SKILL.md with a byte-order mark and CRLF reads as a clean one", async () => {
  const clean = "---\nname: 2024\ndescription: |\n  Two\n  lines.\nlicense: MIT\n---\nSteps.\n---\n";
  const { attach } = open(skill("2024", `\uFEFF${clean.replaceAll("\n", "\r\n")}`));
  const { document, connectors } = unwrap(await attach({ name: "2024" }, "year"));
  expect(document).toEqual({ summary: "Two lines.", text: expect.stringContaining("skill://year/SKILL.md") });
  expect(connectors).toMatchObject([{ schemes: ["skill"], authority: "year" }]);
  for (const url of ["skill://year/SKILL.md", "skill://year"]) {
    expect(pageOf(await ask(connectors[0], url)).channels).toEqual({
      body: { mimetype: "text/markdown", text: clean },
    });
  }
});

test.each(["project", "user"])("a %s skill serves its own files and no others", async (scope) => {
  const tree = Object.fromEntries(
    Object.entries({
      "bin/run (1).py": "print(1)",
      ".env": "KEY=1",
      ".git/config": "",
      "logo.png": "\0",
      "../outside.md": "",
    }).map(([path, text]) => [`.agents/skills/tea/${path}`, text]),
  );
  const { root, home, attach } = open({ ...skill("tea"), ...tree }, { ...skill("tea"), ...tree });
  const folder = join(scope === "user" ? home : root, ".agents/skills/tea");
  const links = { "in.py": "bin/run (1).py", "out.md": "../outside.md", up: "..", "env.md": ".env", loop: "loop" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, name));
  execFileSync("mkfifo", [join(folder, "pipe")]);

  const [connector] = unwrap(await attach({ name: "tea", scope })).connectors;
  expect(unwrap(await connector.list(signal))).toEqual(["SKILL.md", "bin/run (1).py", "in.py", "logo.png"]);
  const expected = {
    "bin/run %281%29.py": "ok",
    "bin/../in.py": "ok",
    "logo.png": "415 unreadable-type",
    "../outside.md": "403 outside-skill",
    "bin/../../outside.md": "403 outside-skill",
    "out.md": "403 outside-skill",
    "up/outside.md": "403 outside-skill",
    "up/absent.md": "403 outside-skill",
    "%2e%2e/outside.md": "404 no-such-file",
    ".env": "404 no-such-file",
    "env.md": "404 no-such-file",
    ".git/config": "404 no-such-file",
    bin: "404 no-such-file",
    loop: "404 no-such-file",
    pipe: "404 no-such-file",
  };
  for (const [path, result] of Object.entries(expected)) {
    expect([path, outcome(await ask(connector, `skill://tea/${path}`))]).toEqual([path, result]);
  }
  const request = { url: "skill://tea/in.py", body: "", options: {} };
  expect(unwrap(connector.prepare({ ...request, op: "READ" })).host).toBeUndefined();
  for (const op of ["SEND", "EDIT", "KILL"] as const)
    expect(problemOf(connector.prepare({ ...request, op })).status).toBe(501);
});

test.each([".agents", ".agents/skills", ".agents/skills/tea"])(
  "%s as a link out is refused in a project, and followed at home",
  async (link) => {
    const elsewhere = scratch(skill("tea"));
    const { root, home, attach, summaries } = open();
    for (const base of [root, home]) {
      mkdirSync(join(base, link, ".."), { recursive: true });
      symlinkSync(join(elsewhere, link), join(base, link));
    }
    expect(await summaries()).toStrictEqual({ tea: undefined });
    expect(outcome(await attach({ name: "tea" }))).toBe("403 outside-root");
    expect(outcome(await attach({ name: "tea", scope: "user" }))).toBe("ok");
  },
);

test("a folder that becomes a link out after attaching serves nothing", async () => {
  const { root, home, attach } = open(skill("tea"));
  const [connector] = unwrap(await attach({ name: "tea" })).connectors;
  renameSync(join(root, ".agents/skills/tea"), join(home, "tea"));
  symlinkSync(join(home, "tea"), join(root, ".agents/skills/tea"));
  expect(outcome(await ask(connector, "skill://tea/SKILL.md"))).toBe("403 outside-skill");
  expect(unwrap(await connector.list(signal))).toEqual([]);
});

test.each([
  [{ name: "tea", source: "./tools/tea/" }, "ok"],
  [{ name: "tea", source: "tools" }, "400 invalid-skill"],
  [{ name: "tea", source: "tools/tea", scope: "user" }, "400 invalid-skill"],
  [{ name: "../../tools/tea" }, "400 invalid-skill"],
  [{ name: "tea", source: "../tea" }, "403 outside-root"],
  [{ name: "tea", source: "/tools/tea" }, "403 outside-root"],
  [{ name: "tea", source: "private/tea" }, "404 no-such-file"],
  [{ name: "tea" }, "404 no-such-skill"],
  [{ name: "tea", scope: "user" }, "404 no-such-skill"],
])("the definition %j is %s", async (definition, expected) => {
  const { root, home, attach } = open({
    "tools/tea/SKILL.md": manifest("tea"),
    "private/tea/SKILL.md": manifest("tea"),
  });
  const result = await attach(definition);
  expect(outcome(result)).toBe(expected);
  for (const hostPath of [root, home]) expect(JSON.stringify(result)).not.toContain(hostPath);
});

test("discovery goes by words, or looks in a folder", async () => {
  const { family } = open({
    ...skill("tea"),
    ...skill("rice", manifest("rice", "Cook Slowly.")),
    "tools/jam/SKILL.md": manifest("jam"),
  });
  const discover = (query: object) => family.discover(query, () => false);
  expect(unwrap(await discover({ query: "slowly RICE" }))).toMatchObject([{ alias: "rice" }]);
  const jam = {
    alias: "jam",
    definition: { name: "jam", scope: "project", source: "tools/jam" },
    summary: "About jam.",
  };
  for (const source of ["tools", "tools/jam/"]) expect(unwrap(await discover({ source }))).toEqual([jam]);
  expect(outcome(await discover({ source: ".." }))).toBe("403 outside-root");
});

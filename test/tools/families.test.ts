import { join } from "node:path";
import type { ProposalEvent } from "fenceline";
import { scriptedModel } from "fenceline/testing";
import { expect, test, vi } from "vitest";
import { answer, converse, foundPaths, op, outcomes, project, testEngine } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { checkout, scratch, writeTree } from "../support/scratch.ts";

const skill = (name: string) => ({
  [`.agents/skills/${name}/SKILL.md`]: `---\nname: ${name}\ndescription: How to ${name}\n---\nRun go.sh.\n`,
  [`.agents/skills/${name}/go.sh`]: `echo ${name}d\n`,
});
const add = (alias: string, glob: string) => op("members (add)", JSON.stringify({ alias, definition: { glob } }));

function mixed() {
  const root = checkout({ "a.txt": "a\n", "docs/old.md": "old\n", ".gitignore": "*.log\n" });
  writeTree(root, { "docs/new.md": "new\n", "docs/debug.log": "log\n", "docs/.env": "KEY=1\n" });
  return root;
}

test("the six verbs, for a client, and their state outlasts a restart", async () => {
  const [root, storage] = [mixed(), join(scratch(), "agent.db")];
  const first = await (await testEngine({ storage })).workspace({ root, name: "w" });
  const definition = { glob: "docs/**" };
  expect(await first.manage("members", "discover", { query: "docs/debug.log" })).toMatchObject([
    { summary: "not a member: git ignores it" },
  ]);
  expect(await first.manage("members", "add", { alias: "docs", definition })).toMatchObject({ state: "active" });
  expect(await first.manage("members", "add", { alias: "docs", definition })).toMatchObject({ state: "active" });
  await expect(first.manage("members", "add", { alias: "docs", definition: { glob: "x" } })).rejects.toMatchObject({
    problem: { status: 409 },
  });
  await expect(first.manage("members", "add", { alias: "bad", definition: { glob: 3 } })).rejects.toThrow("glob");
  await first.manage("members", "add", { alias: "hide", definition: { glob: "!old.md" } });

  const workspace = await (await testEngine({ storage })).workspace({ name: "w" });
  const visible = async () => foundPaths((await workspace.do(op("FIND (docs/**)")))[0]);
  expect(await visible()).toEqual(["docs/debug.log", "docs/new.md"]);
  await workspace.manage("members", "disable", { alias: "docs" });
  await workspace.manage("members", "remove", { alias: "hide" });
  expect(await workspace.manage("members", "list")).toEqual([{ alias: "docs", origin: "client", state: "disabled" }]);
  expect(await visible()).toEqual(["docs/old.md"]);
  await workspace.manage("members", "enable", { alias: "docs" });
  expect(await visible()).toHaveLength(3);
});

test("a model may not change what it sees, unless the operator allows it, and never past what git ignores", async () => {
  const script = [add("docs", "docs/**") + add("up", "../**"), op("FIND (docs/**)"), answer()];
  const closed = await converse({}, script, { root: mixed() });
  expect(outcomes(closed.turn(2))).toEqual(["members 403", "members 403"]);

  const proposed: (string | undefined)[] = [];
  const onProposal = (proposal: ProposalEvent) => proposed.push(proposal.command) && proposal.accept();
  const open = await converse({}, script, {
    root: mixed(),
    settings: { membersModelScope: "root" },
    run: { proposals: "review", onProposal },
  });
  expect(outcomes(open.turn(2))).toEqual(["members 200", "members 403"]);
  expect(proposed).toEqual([expect.stringContaining("docs/**")]);
  expect(foundPaths(open.turn(3)[1])).toEqual(["docs/new.md", "docs/old.md"]);
});

test("a model cannot lift the user's exclusion", async () => {
  const model = scriptedModel([op("members (disable)", '{"alias":"hide"}'), op("READ (a.txt)"), answer()]);
  const { workspace } = await project({ "a.txt": "a\n" }, { model, settings: { membersModelScope: "root" } });
  await workspace.manage("members", "add", { alias: "hide", definition: { glob: "!a.txt" } });
  await workspace.run("Go", { proposals: "accept" }).result;
  expect((await workspace.log()).filter(({ turn }) => turn === 3).map(({ status }) => status)).toEqual([403, 404, 200]);
});

test("skills are listed at the start, read and run on demand, and found again each turn", async () => {
  const root = checkout({ ...skill("release"), ".agents/skills/broken/SKILL.md": "no frontmatter\n" });
  const addSkill = () => {
    writeTree(root, skill("deploy"));
    return (
      op("READ (skill://release/SKILL.md)") + op("sh (skill://release/go.sh)") + op("READ (skill://ghost/SKILL.md)")
    );
  };
  const { packets, turn, workspace } = await converse({}, [addSkill, op("FIND (skill://deploy/**)"), answer()], {
    root,
  });
  expect(packets[0]).toMatch(/skills\/release\.md[^\n]*How to release.*broken is unavailable/s);
  expect(outcomes(turn(2))).toEqual(["READ 200", "sh 200", "READ 404"]);
  expect(packets[1]).toMatch(/1:released.*Now available: worker:\/\/~\/_plurnk\/skills\/deploy\.md/s);
  expect(foundPaths(turn(3)[1])).toEqual(["skill://deploy/SKILL.md", "skill://deploy/go.sh"]);

  writeTree(root, skill("broken"));
  await expect(workspace.manage("skills", "remove", { alias: "release" })).rejects.toThrow("Disable it");
  await workspace.manage("skills", "disable", { alias: "release" });
  expect(await workspace.manage("skills", "list")).toMatchObject([
    { state: "active" },
    { state: "active" },
    { state: "disabled" },
  ]);
  expect(outcomes(await workspace.do(op("READ (skill://release/SKILL.md)")))).toEqual(["READ 404"]);
});

test("a skill's file is run and searched as it is now", async () => {
  const { workspace } = await project(skill("bake"));
  const run = op("sh (skill://bake/go.sh)");
  const rows = await workspace.do(run + op("EDIT (.agents/skills/bake/go.sh) <1>", "echo burnt") + run);
  expect(rows.filter(({ op }) => op === "READ").map(({ body }) => body?.text)).toEqual(["baked", "burnt"]);
  expect(outcomes(await workspace.do(op("FIND (skill://bake/**) /burnt/")))).toEqual(["FIND 200"]);
});

test("a model's definition may not name the host's variables, and one that cannot be prepared is not kept", async () => {
  const { origin, lookups } = await modelServer({ replies: [] });
  const agent = (definition: object) => op("agents (add)", JSON.stringify({ alias: "x", definition }));
  const secret = agent({ url: origin, headers: { authorization: ["$", "{OPENAI_API_KEY}"].join("") } });
  const { turn, workspace } = await converse({}, [secret + agent({ url: origin }), answer()]);
  expect([outcomes(turn(2)), outcomes(turn(3))[0]]).toEqual([["agents 403", "agents 200"], "READ 403"]);
  expect([await workspace.manage("agents", "list"), lookups]).toEqual([[], []]);
});

test("a skill with a dot in its name can be disabled", async () => {
  const { workspace } = await project(skill("v1.2"));
  expect(await workspace.manage("skills", "disable", { alias: "v1.2" })).toMatchObject({ state: "disabled" });
});

test("a client's change is refused while the loop is running", async () => {
  const model = scriptedModel(() => new Promise(() => {}));
  const { workspace } = await project({}, { model });
  const run = workspace.run("Go");
  await vi.waitUntil(() => model.packets.length);
  await expect(workspace.manage("members", "add", { alias: "a", definition: { glob: "*" } })).rejects.toMatchObject({
    problem: { status: 409 },
  });
  expect(await workspace.manage("members", "list")).toEqual([]);
  await run.cancel();
});

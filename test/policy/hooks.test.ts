import { existsSync } from "node:fs";
import { join } from "node:path";
import type { EngineOptions, PolicyFiles, ProposalEvent, RunOptions } from "fenceline";
import { scriptedModel } from "fenceline/testing";
import * as v from "valibot";
import { expect, test } from "vitest";
import { answer, foundPaths, op, project } from "../support/harness.ts";
import { governing, rule, table } from "../support/policy.ts";
import type { Tree } from "../support/scratch.ts";

type Script = Parameters<typeof scriptedModel>[0];

async function under(files: PolicyFiles, script: Script, options: EngineOptions = {}, tree: Tree = { "a.txt": "a\n" }) {
  const model = scriptedModel(script);
  const setup = await project(tree, { model, ...options });
  const policy = await governing(setup.engine);
  await policy.activate(files);
  const run = (more?: RunOptions<unknown>, prompt = "Do it.") =>
    setup.workspace.run(prompt, { proposals: "accept", ...more }).result;
  return { ...setup, ...policy, model, run };
}

const prefer = (id: string) => ({ kind: "prefer-candidate", "candidate/id": id });

test("assemble-prompt drops and reorders sections", async () => {
  const files = {
    "a.json": table(
      "assemble-prompt",
      rule({ kind: "drop-candidate" }, 'candidate/id in ["git-status","operator-notes"]'),
    ),
  };
  const { run, model, activate } = await under(files, () => answer(), {
    settings: { operatorNotes: "NOTES", recap: "RECAP" },
  });
  await run();
  expect(model.packets[0].system).not.toContain("NOTES");
  expect(model.packets[0].user).not.toContain("## Git Status");

  await activate({ "a.json": table("assemble-prompt", rule(prefer("recap"))) });
  await run();
  expect(model.packets[1].system).toContain("NOTES");
  expect(model.packets[1].user).toMatch(/## Recap\nRECAP\n\n## Worker.*## Git Status/s);
});

test.each(["card", "policy", "log", "budget"])("assemble-prompt cannot drop the %s", async (id) => {
  const { run, model } = await under(
    { "a.json": table("assemble-prompt", rule({ kind: "drop-candidate" }, `candidate/id eq ${id}`)) },
    [],
  );
  expect((await run()).problem).toMatchObject({ code: "decision/not-contained", boundary: "assemble-prompt" });
  expect(model.packets).toEqual([]);
});

const outputs = { full: v.object({ essay: v.string() }), brief: v.object({ word: v.string() }) };

test("select-output-schema picks among the host's schemas", async () => {
  const { run, model } = await under({ "a.json": table("select-output-schema", rule(prefer("brief"))) }, [
    answer('{"word":"hi"}'),
  ]);
  expect(await run({ outputs })).toMatchObject({ status: 200, schema: "brief", output: { word: "hi" } });
  expect(model.packets[0].user).toContain('"word"');
});

test("select-repair-profile can fail at once", async () => {
  const { run, model } = await under({ "a.json": table("select-repair-profile", rule(prefer("fail"))) }, () =>
    answer("{}"),
  );
  expect((await run({ output: outputs.brief })).status).toBe(422);
  expect(model.packets).toHaveLength(1);
});

test("score-candidate orders and drops the hits of ~", async () => {
  const tree = {
    "a.md": "otter otter otter\n",
    "b.md": "otter and other words besides\n",
    "vendor/c.md": "otter otter\n",
  };
  const first = rule({ kind: "prefer-candidate" }, "candidate/path eq b.md");
  const { one, activate } = await under({ "a.json": table("score-candidate", first) }, [], {}, tree);
  expect(foundPaths(await one("FIND (**) ~otter"))).toEqual(["b.md", "a.md", "vendor/c.md"]);
  await activate({
    "a.json": table("score-candidate", rule({ kind: "drop-candidate" }, "candidate/path starts-with vendor/")),
  });
  expect(foundPaths(await one("FIND (**) ~otter"))).toEqual(["a.md", "b.md"]);
});

test("choose-next-step pauses a loop for review, and stops it", async () => {
  const files = {
    "a.json": table(
      "choose-next-step",
      rule(prefer("stop"), "context/turns gte 3"),
      rule(prefer("pause"), "context/turns eq 2"),
    ),
  };
  const { run, workspace, model } = await under(
    files,
    (_, index) => op("NOTE", `thought ${index}`) + op(`READ (a.txt) <1,${index + 1}>`),
  );
  expect((await run()).reason?.type).toBe("urn:fenceline:paused-for-review");
  expect(model.packets).toHaveLength(2);
  expect((await workspace.resume().result).problem).toMatchObject({
    code: "decision/denied",
    boundary: "choose-next-step",
  });
  expect(model.packets).toHaveLength(3);
});

test("shape-fanout stops at three children, and takes turns and access from each", async () => {
  const files = {
    "a.json": table(
      "shape-fanout",
      rule({ kind: "narrow", limits: { "max-children": 3, "max-turns": 1 } }),
      rule({ kind: "drop-candidate" }, "candidate/id eq access:execute"),
    ),
  };
  const { run, workspace } = await under(
    files,
    ({ worker, user }) => {
      if (worker !== "main") return op("sh", "touch made");
      return user.includes("This is turn 1/2")
        ? op("WORK", "Go.").repeat(5) + op("WAIT")
        : user.includes("is working")
          ? op("WAIT")
          : answer();
    },
    { settings: { settleMs: 10 } },
  );
  expect((await run()).status).toBe(200);
  const spawns = (await workspace.log()).filter((row) => row.op === "WORK");
  expect(spawns.map(({ status }) => status)).toEqual([200, 200, 200, 429, 429]);
  expect(spawns[3].problem).toMatchObject({ code: "limit/exceeded", source: "shape-fanout", axis: "maxChildren" });
  expect((await workspace.log("worker-1")).find((row) => row.op === "sh")?.status).toBe(403);
  expect((await workspace.loops("worker-1"))[0].problem).toMatchObject({ code: "limit/exceeded", axis: "maxTurns" });
});

const deploys = {
  "a.json": table(
    "classify-effect-risk",
    rule({ kind: "raise-risk", class: "critical" }, "context/command contains deploy"),
  ),
};

test("classify-effect-risk forces review under accept, and over an allowed prefix", async () => {
  const script = [op("sh", "touch plain"), op("sh", "touch deploy"), answer()];
  const { run, root, workspace } = await under(deploys, script);
  await workspace.allowances.allow("touch");
  const asked: ProposalEvent[] = [];
  await run({ onProposal: (proposal) => asked.push(proposal) && proposal.reject("no") });
  expect(asked).toMatchObject([
    { command: "touch deploy", risk: { class: "critical", source: "classify-effect-risk" } },
  ]);
  expect(["plain", "deploy"].map((name) => existsSync(join(root, name)))).toEqual([true, false]);
});

test("a raised effect waits when nobody is there, and is refused to a client's own program", async () => {
  const { run, root, one, workspace } = await under(deploys, [op("sh", "touch deploy")]);
  expect((await one("sh", "touch deploy")).problem).toMatchObject({ code: "decision/denied" });
  expect((await run()).status).toBe(202);
  expect((await workspace.resume().result).status).toBe(202);
  expect(existsSync(join(root, "deploy"))).toBe(false);
});

test("select-transform masks a child's task and its answer", async () => {
  const key = `sk-${"a".repeat(24)}`;
  const { run, workspace, model } = await under(
    { "a.json": table("select-transform", rule(prefer("mask-secrets"))) },
    ({ worker, user }) => {
      if (worker !== "main") return answer("It is password=hunter22 there.");
      return user.includes("This is turn 1/2") ? op("WORK", `Use ${key}.`) + op("WAIT") : answer();
    },
    { settings: { settleMs: 10 } },
  );
  await run();
  expect(model.packets.find(({ worker }) => worker === "worker-1")?.user).toContain("Use [masked].");
  expect(JSON.stringify(await workspace.log())).toContain("It is password=[masked] there.");
  expect(JSON.stringify(await workspace.log())).not.toContain("hunter22");
});

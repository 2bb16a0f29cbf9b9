import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Operator, openStorage } from "fenceline";
import { scriptedModel } from "fenceline/testing";
import { describe, expect, test } from "vitest";
import { answer, op, project, testEngine } from "../support/harness.ts";
import { newSigner } from "../support/policy.ts";
import {
  budgetGuard,
  classGuard,
  databaseFile,
  derived,
  recordsIn,
  restrict,
  type Script,
  type StageOptions,
  site,
  stage,
  twoEngines,
} from "./stage.ts";

type Change = (operator: Operator) => Promise<unknown>;

const ALL = derived("access:observe", "access:mutate", "access:execute");
const forbid: Change = (operator) => operator.guard(restrict("capability-use", "operation:FIND"));
const revoke: Change = (operator) => operator.revoke("~set");
const harmless: Change = (operator) => operator.envelope({ maxTurns: 50 });

/** A second engine makes `change` at the last moment: when the commit that holds `intent` is on its way to the database. */
async function raced(intent: string, change: Change, script: Script, options: StageOptions = {}) {
  const file = databaseFile();
  const real = await openStorage(file);
  let isDue = true;
  const storage = {
    ...real,
    async append(batch) {
      // The engine's own first turn writes too.
      const hasBegun = () => intent === "request" || setup.model.packets.length > 0;
      if (isDue && batch.appends.some(({ record }) => record.includes(`"type":"${intent}"`)) && hasBegun()) {
        isDue = false;
        await change(elsewhere);
      }
      return real.append(batch);
    },
  };
  const notes: string[] = [];
  const schemes = { notes: { description: "Notes", read: () => "", write: (_, text) => notes.push(text) } };
  const setup = await stage(script, { storage, schemes, ...options });
  const elsewhere = (await (await testEngine({ storage: file })).policy()).operator(setup.signer);
  await elsewhere.derive(ALL);
  const withdrawn = async () => (await recordsIn(file, "worker/")).filter(({ type }) => type === "withdrawn");
  const times = (name: string) => (existsSync(join(setup.root, name)) ? setup.read(name).trim().split("\n").length : 0);
  return { ...setup, file, notes, withdrawn, times };
}

type Raced = Awaited<ReturnType<typeof raced>>;

const EFFECTS = [
  ["a write", "write.begun", op("EDIT (b.txt)", "b"), ({ times }: Raced) => times("b.txt")],
  ["a command", "stream.started", op("sh", "echo ran >> b.txt"), ({ times }: Raced) => times("b.txt")],
  ["a remote call", "call.begun", op("EDIT (notes:///b)", "b"), ({ notes }: Raced) => notes.length],
] as const;

describe.each(EFFECTS)("%s", (_, intent, program, count) => {
  test.each([
    ["a new guard stops it", forbid, 0, "guard/denied"],
    ["a revocation stops it", revoke, 0, "policy/revoked"],
    ["a change that allows it leaves it done once", harmless, 1, undefined],
  ])("between admission and commit, %s", async (_, change, times, code) => {
    const setup = await raced(intent, change, [program, answer()]);
    const result = await setup.run({ grant: "~set" });
    expect(count(setup)).toBe(times);
    const problems = [...(await setup.workspace.log()), result].flatMap(({ problem }) => problem?.code ?? []);
    expect(problems[0]).toBe(code);
  });

  test.each([
    ["a guard outweighs the yes", forbid, 0],
    ["a change that allows it asks nobody twice", harmless, 1],
  ])("while it waits for approval, %s", async (_, change, times) => {
    const setup = await raced("decided", change, [program, answer(), answer()]);
    let asked = 0;
    await setup.run({ proposals: "review", onProposal: (proposal) => ++asked && proposal.accept() });
    expect([asked, count(setup)]).toEqual([1, times]);
  });

  test("a class guard that comes at the last moment keeps it from going ahead unseen", async () => {
    const setup = await raced(intent, (operator) => operator.guard(classGuard), [program, answer(), answer()]);
    await setup.run();
    expect(count(setup)).toBe(0);
  });
});

describe("a model request", () => {
  test.each<[string, Change, string]>([
    ["a model guard", (operator) => operator.guard(restrict("model-selection", "location:local")), "guard/denied"],
    ["a revocation", revoke, "policy/revoked"],
    ["an envelope", (operator) => operator.envelope({ maxTokens: 10 }), "limit/exceeded"],
  ])("is stopped by %s, and not billed", async (_, change, code) => {
    const { run, model, withdrawn } = await raced("request", change, [answer()]);
    expect(await run({ grant: "~set" })).toMatchObject({ problem: { code }, usage: { requests: [] } });
    expect([model.packets, await withdrawn()]).toEqual([[], [{ type: "withdrawn", intent: "request" }]]);
  });

  test("is made once if it is still allowed", async () => {
    const { run, model, withdrawn } = await raced("request", harmless, [answer()]);
    expect((await run()).usage.requests).toHaveLength(1);
    expect([model.packets.length, (await withdrawn()).length]).toEqual([1, 1]);
  });

  test("of several BAREs, is made once each", async () => {
    const { workspace, model } = await raced("request", harmless, ({ user }) => `Re: ${user}`);
    const rows = await workspace.do(op("BARE", "one") + op("BARE", "two"));
    expect([rows.map(({ body }) => body?.text), model.packets.length]).toEqual([["Re: one", "Re: two"], 2]);
  });
});

test("the first policy that a database ever has stops a write that was admitted before it", async () => {
  const storage = databaseFile();
  const operator = (await (await testEngine({ storage })).policy()).operator(await newSigner());
  const enrolling = async () => {
    await operator.enrol();
    await forbid(operator);
    return op("EDIT (b.txt)", "b");
  };
  const { workspace, root } = await project({}, { storage, model: scriptedModel([enrolling, answer()]) });
  await workspace.run("Go.", { proposals: "accept" }).result;
  expect(readdirSync(root)).toEqual([".git"]);
});

test.each<[string, Change, string]>([
  ["a guard", forbid, "guard/denied"],
  ["a budget", (operator) => operator.guard(budgetGuard({ bytes: 3 })), "limit/exceeded"],
])("%s stops a command that was waiting in the queue", async (_, change, code) => {
  const background = '[{"background":true}]';
  const program = op(`sh ${background}`, "until [ -e go ]; do sleep 0.02; done") + op(`sh ${background}`, "touch late");
  const release = async () => {
    await change(elsewhere);
    writeFileSync(join(root, "go"), "");
    return op("WAIT");
  };
  const { elsewhere, root, run, workspace } = await twoEngines([program, release, op("WAIT"), op("WAIT"), answer()], {
    settings: { execConcurrency: 1, settleMs: 0 },
  });
  await run();
  expect(existsSync(join(root, "late"))).toBe(false);
  expect((await workspace.log()).map(({ problem }) => problem?.code)).toContain(code);
});

test("a guard stops a web read that was waiting for approval", async () => {
  const { origin, seen, settings } = await site();
  const { elsewhere, run, rows } = await twoEngines([op(`READ (${origin}/a)`), answer(), answer()], { settings });
  await run({ proposals: "review", onProposal: (proposal) => forbid(elsewhere).then(() => proposal.accept()) });
  expect([seen, (await rows("READ")).at(-1)?.problem?.code]).toEqual([[], "guard/denied"]);
});

test.each([
  ["never made", forbid, []],
  ["then made", harmless, ["a.txt"]],
])("a write that was withdrawn and %s replays, digests and undoes", async (_, change, written) => {
  const setup = await raced("write.begun", change, [op("EDIT (a.txt) <1>", "changed"), answer(), answer()]);
  const { engine, workspace, root, file, run, read, withdrawn } = setup;
  await run();
  expect(await withdrawn()).toEqual([{ type: "withdrawn", intent: "write.begun" }]);
  const log = await workspace.log();
  expect(log.filter(({ op }) => op === "EDIT")).toHaveLength(1);
  await engine.close();

  const restarted = await testEngine({ storage: file, settings: engine.settings });
  const again = await restarted.workspace({ name: workspace.name, root });
  expect(await again.log()).toEqual(log);
  const files = [];
  for await (const exported of restarted.digest()) files.push(exported);
  const { usage, workers } = JSON.parse(files.at(-1).text);
  expect(usage.requests).toHaveLength(setup.model.packets.length);
  expect(workers[0].turns.flatMap(({ rows }) => rows).filter(({ op }) => op === "EDIT")).toHaveLength(1);
  expect(read("a.txt")).toBe(written.length > 0 ? "changed\n" : "a\n");
  expect([await again.undo(), read("a.txt")]).toEqual([{ restored: written, skipped: [], commands: [] }, "a\n"]);
});

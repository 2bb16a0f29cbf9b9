// biome-ignore-all lint/suspicious/noTemplateCurlyInString: json-e writes its expressions so
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { EngineOptions, FlowDefinition, UndertakingOptions } from "fenceline";
import { scriptedModel } from "fenceline/testing";
import { describe, expect, test, vi } from "vitest";
import { answer, op, project, testEngine } from "../support/harness.ts";
import { governing, refusalOf, rule, table } from "../support/policy.ts";
import { scratch } from "../support/scratch.ts";
import { example, finish, flowOf, passage, step } from "./steps.ts";

type Script = Parameters<typeof scriptedModel>[0];

async function flowing(script: Script, options: EngineOptions = {}) {
  const model = scriptedModel(script);
  const setup = await project({ "a.txt": "one\n" }, { model, ...options });
  const run = async (flow: FlowDefinition | string, more?: UndertakingOptions) =>
    (await setup.engine.flow(setup.workspace, flow, "Say it.", more)).result;
  return { ...setup, model, run };
}

const counting = (_: unknown, index: number) => `reply ${index + 1}`;
const costing = (amount: string) => (_: unknown, index: number) => ({
  text: `reply ${index + 1}`,
  usage: { inputTokens: 100, outputTokens: 900 },
  cost: { kind: "charged", amount: { amount, currency: "USD" }, source: "test" } as const,
});

test("draft, critique, revise is three single calls, and the third is the product", async () => {
  const { run, model } = await flowing(["DRAFT", "CRITIQUE", "FINAL"]);
  const { status, content, details, usage } = await run(example("draft-critique-revise"));
  expect([status, content, usage.requests.length]).toEqual([200, "FINAL", 3]);
  expect(details?.lineage.map(({ id, parents }) => [id, parents])).toEqual([
    ["draft#1", []],
    ["critique#1", ["draft#1"]],
    ["revise#1", ["draft#1", "critique#1"]],
  ]);
  expect(model.packets[2].user).toBe("The request:\nSay it.\n\nThe draft:\nDRAFT\n\nThe critique:\nCRITIQUE");
});

test("a passage can be a whole loop, which asks before it writes and has only what its step lists", async () => {
  const verdict = (approved: boolean) => answer(JSON.stringify({ approved, remarks: "Use two." }));
  const { run, read, model, workspace } = await flowing([
    answer("nothing done"),
    op("EDIT (b.txt)", "meddling"),
    verdict(false),
    op("EDIT (a.txt) <1>", "two") + answer("changed"),
    verdict(true),
  ]);
  const asked: string[] = [];
  const result = await run(example("fix-until-approved"), {
    id: "fix",
    onProposal: (proposal) => asked.push(...proposal.targets) && proposal.accept(),
  });
  expect(result.problem).toBeUndefined();
  expect([result.content, result.details?.product, asked, read("a.txt")]).toEqual([
    "changed",
    "work#2",
    ["a.txt"],
    "two\n",
  ]);
  expect(model.packets[3].user).toContain("Use two.");
  expect((await workspace.log("fix-review-1")).find((row) => row.op === "EDIT")?.status).toBe(403);
});

test("a proposal that nobody answers stops the flow, and resuming carries it on", async () => {
  const { engine, workspace, run, read } = await flowing([op("EDIT (a.txt) <1>", "two") + answer("changed")]);
  const flow = flowOf([passage("work", { mode: "loop" }), finish("work")], { capabilities: ["access:mutate"] });
  expect(await run(flow, { id: "f" })).toMatchObject({ status: 202, reason: { passage: "work#1" } });
  const resumed = await engine.resumeFlow(workspace, "f");
  for await (const event of resumed) if (event.type === "proposal") await event.accept();
  expect([(await resumed.result).content, read("a.txt")]).toEqual(["changed", "two\n"]);
});

test("after a restart no finished passage is asked for again, and the bill is whole", async () => {
  const storage = join(scratch(), "journal.db");
  const down = {
    failure: { kind: "quota", problem: { type: "x", title: "", status: 402, detail: "No credit." } },
  } as const;
  const first = await flowing([costing("0.1")(0, 0), down], { storage });
  expect((await first.run(example("draft-critique-revise"), { id: "f" })).status).toBe(202);
  await first.engine.close();

  const model = scriptedModel((_, index) => costing("0.1")(0, index + 1));
  const engine = await testEngine({ storage, model });
  const workspace = await engine.workspace({ name: first.workspace.name });
  for (const _ of ["resumed", "ended"]) {
    const { content, usage } = await (await engine.resumeFlow(workspace, "f")).result;
    expect([content, usage.costUsd, model.packets.length]).toEqual(["reply 3", "0.3", 2]);
  }
  expect(model.packets[0].user).toContain("reply 1");
});

test("cancelling ends the flow and its passage", async () => {
  const { engine, workspace, model } = await flowing(() => new Promise(() => {}));
  const run = await engine.flow(workspace, example("draft-critique-revise"), "Say it.");
  await vi.waitFor(() => expect(model.packets).toHaveLength(1));
  expect((await run.cancel()).status).toBe(499);
  expect((await workspace.workers()).some(({ live }) => live)).toBe(false);
});

test("a structured passage is asked again with the reason, and then fails", async () => {
  const flow = flowOf([passage("a", { output: { type: "object", required: ["n"] } }), finish("a")]);
  const { run, model } = await flowing(["{}", '{"n":1}', "no", "no", "no"]);
  expect((await run(flow)).details?.output).toEqual({ n: 1 });
  expect(model.packets[1].user).toContain('required property "n"');
  expect((await run(flow)).status).toBe(422);
});

const round = flowOf([passage("a"), step("repeat", { from: "a", times: 9 }), finish("a")]);

describe("inv-extension-agent-passes-bounded", () => {
  test("a repeat goes round as often as it says", async () => {
    const { run } = await flowing(counting);
    expect((await run(round)).content).toBe("reply 10");
  });

  test.each([
    [{ maxTurns: 3 }, 3],
    [{ maxCostUsd: "0.2" }, 2],
    [{ maxTokens: 4100 }, 4],
  ])("all passages together keep to %j, wherever it is set", async (limits, requests) => {
    const { run, engine } = await flowing(costing("0.1"));
    const results = [await run({ ...round, budget: limits }), await run(round, limits)];
    await (await governing(engine)).operator.envelope(limits);
    results.push(await run(round, { maxTurns: 100 }));
    expect(results.map(({ status, usage }) => [status, usage.requests.length])).toEqual(Array(3).fill([429, requests]));
    expect(results[2].problem?.code).toBe("limit/exceeded");
  });
});

test("inv-extension-agent-final-product-explicit", async () => {
  const { run } = await flowing(counting);
  expect((await run(flowOf([passage("a"), passage("b"), finish("a")]))).details?.lineage).toMatchObject([
    { id: "a#1" },
  ]);
  const skipped = flowOf([
    passage("a"),
    step("branch", { if: "true", to: "end" }),
    passage("b"),
    { ...finish("b"), "step/id": "end" },
  ]);
  expect(await run(skipped)).toMatchObject({ problem: { code: "flow/step-failed" } });
  const forged = flowOf([step("render", { "step/id": "a", value: { product: { content: "x" } } }), finish("a")]);
  expect((await refusalOf(run(forged))).axis).toBe("steps.1.product");
});

test("inv-extension-agent-intermediate-not-ambient", async () => {
  const { run, model } = await flowing(["PRIVATE ${input} {$eval: 'input'}", "b", "c"]);
  await run(flowOf([passage("a"), passage("b"), passage("c", { prompt: "${a}" }), finish("c")]));
  expect(JSON.stringify(model.packets[1])).not.toContain("PRIVATE");
  expect([model.packets[2].user, model.packets[2].system.includes("PRIVATE")]).toEqual([
    "PRIVATE ${input} {$eval: 'input'}",
    false,
  ]);
});

test("a loop cannot read another passage behind the flow's back", async () => {
  const { run, model } = await flowing([
    "PRIVATE",
    op("READ (worker://f-a-1)") + op("FIND (log://f-a-1/**)"),
    answer(),
  ]);
  const steps = [passage("a"), passage("b", { mode: "loop" }), finish("b")];
  expect((await run(flowOf(steps, { capabilities: ["access:observe"] }), { id: "f" })).status).toBe(200);
  expect(model.packets[2].user).toContain("There is no worker named f-a-1");
  expect(model.packets[2].user).not.toContain("PRIVATE");
});

test("inv-extension-agent-no-hidden-reasoning-contract", async () => {
  const { engine, workspace, run, model } = await flowing(() => ({ text: "said", reasoning: "THOUGHT" }));
  const result = await run(example("draft-critique-revise"));
  expect(JSON.stringify([result, model.packets, await engine.undertakings(workspace)])).not.toContain("THOUGHT");
});

test("inv-extension-agent-flow-stratified", async () => {
  const settings = { capabilities: { deny: [{ access: "mutate" as const, scheme: "file" }] } };
  const edit = op("EDIT (a.txt) <1>", "two");
  const { run, read } = await flowing([edit, answer(), edit], { settings });
  const flow = flowOf([passage("a", { mode: "loop" }), passage("b"), finish("b")], { capabilities: ["access:mutate"] });
  // Declaring a capability does not grant it, and a single call's reply is never run.
  expect([(await run(flow, { proposals: "accept" })).content, read("a.txt")]).toEqual([edit, "one\n"]);
});

describe("decisions", () => {
  const offer = step("offer", { "step/id": "rivals", "hook/id": "score-candidate", among: ["a", "b"] });
  const decide = (id: string, more?: object) =>
    step("decision", { "step/id": id, "hook/id": "score-candidate", "offer/ref": "$rivals", ...more });
  const best = step("fan-in", { "step/id": "best", strategy: "first", among: ["a", "b"], "order/from": "ranked" });
  const ranking = (...steps: object[]) =>
    flowOf([passage("a"), passage("b"), offer, ...steps], { capabilities: ["hook:score-candidate"] });
  const longest = {
    "a.json": table("score-candidate", rule({ kind: "prefer-candidate", highest: "candidate/tokens" })),
  };

  test("a table changes which draft wins, and the lineage names the strategy", async () => {
    const { run, engine } = await flowing((_, index) => (index % 2 ? "the longer draft" : "short"));
    const flow = ranking(decide("ranked"), best, finish("best"));
    expect((await run(flow)).content).toBe("short");
    await (await governing(engine)).activate(longest);
    const { content, details } = await run(flow);
    expect(content).toBe("the longer draft");
    expect(details?.lineage).toMatchObject([
      { id: "b#1" },
      { id: "best#1", entry: { domain: "fan-in", ref: "first" } },
    ]);
  });

  test("an offer can be taken once", async () => {
    const { run } = await flowing(counting);
    const again = ranking(decide("ranked"), decide("twice", { "on/refused": "other" }), finish("a"), {
      ...finish("b"),
      "step/id": "other",
    });
    expect((await run(again)).content).toBe("reply 2");
    expect((await run(ranking(decide("ranked"), decide("twice"), finish("a")))).problem?.code).toBe(
      "identifier/invalid",
    );
  });

  test("an offer lapses after a minute, or when policy changes", async () => {
    let meanwhile = async (): Promise<unknown> => vi.setSystemTime(Date.now() + 61_000);
    const { run, engine } = await flowing(
      async ({ user }) => {
        if (user === "wait") await meanwhile();
        return "text";
      },
      { settings: { leaseMs: 600_000 } },
    );
    const flow = ranking(passage("c", { prompt: "wait" }), decide("ranked"), finish("a"));
    expect((await run(flow).finally(() => vi.useRealTimers())).problem?.code).toBe("policy/expired");
    meanwhile = async () => (await governing(engine)).activate(longest);
    expect((await run(flow)).problem?.code).toBe("policy/revoked");
  });
});

test("a package's flow runs by name, and revoking it refuses the next passage", async () => {
  let onFirst = async (): Promise<unknown> => undefined;
  const { run, engine, model } = await flowing(async (_, index) => {
    await onFirst();
    return `reply ${index + 1}`;
  });
  const { activate, operator } = await governing(engine);
  expect((await refusalOf(run("draft-critique-revise"))).code).toBe("identifier/invalid");
  await activate({ "flow.json": readFileSync("examples/flows/draft-critique-revise.json") });
  expect((await run("draft-critique-revise")).content).toBe("reply 3");
  onFirst = () => operator.revoke("test");
  expect([(await run("draft-critique-revise")).problem?.code, model.packets.length]).toEqual(["policy/revoked", 4]);
});

const [a, end] = [passage("a"), finish("a")];

test.each<[string, object[], string, string]>([
  ["a repeat with no bound", [a, step("repeat", { from: "a" }), end], "flow/unbounded", "steps.1.times"],
  [
    "a bound that is rendered",
    [a, step("repeat", { from: "a", times: "${input}" }), end],
    "flow/unbounded",
    "steps.1.times",
  ],
  ["a bound that is huge", [a, step("repeat", { from: "a", times: 1e6 }), end], "flow/unbounded", "steps.1.times"],
  ["a branch that goes back", [a, step("branch", { if: "true", to: "a" }), end], "flow/unbounded", "steps.1.to"],
  ["a branch to nowhere", [a, step("branch", { if: "true", to: "b" }), end], "flow/unknown-step", "steps.1.to"],
  ["an unknown kind", [step("shell", {}), end], "flow/unknown-step", "steps.0.step/kind"],
  ["a misspelt value", [passage("a", { prompt: "${inptu}" }), end], "flow/unknown-step", "steps.0.prompt"],
  ["a later value", [passage("a", { prompt: "${b}" }), passage("b"), end], "flow/unknown-step", "steps.0.prompt"],
  ["the clock", [passage("a", { prompt: "${now}" }), end], "flow/unknown-step", "steps.0.prompt"],
  [
    "work out of nothing",
    [passage("a", { prompt: { $eval: "range(0, 9)" } }), end],
    "flow/unknown-step",
    "steps.0.prompt",
  ],
  [
    "an operator that flows lack",
    [passage("a", { prompt: { $fromNow: "1 day" } }), end],
    "contract/invalid",
    "steps.0.prompt",
  ],
  [
    "a negation that json-e would misread",
    [a, step("repeat", { from: "a", times: 1, while: "!a.ok" }), end],
    "contract/invalid",
    "steps.1.while",
  ],
  ["an undeclared model", [passage("a", { model: "big" }), end], "flow/undeclared-capability", "steps.0.model"],
  [
    "an undeclared capability",
    [passage("a", { mode: "loop", capabilities: ["runtime:sh"] }), end],
    "flow/undeclared-capability",
    "steps.0.capabilities",
  ],
  ["an unknown field", [passage("a", { grant: "all" }), end], "contract/invalid", "steps.0.grant"],
  ["two steps of one id", [a, a, end], "contract/invalid", "steps.1.step/id"],
  ["no finish", [a], "contract/invalid", "steps"],
])("%s is refused at load, with its place", async (_, steps, code, axis) => {
  const engine = await testEngine({ model: scriptedModel([]) });
  const workspace = await engine.workspace();
  const refusal = await refusalOf(engine.flow(workspace, flowOf(steps), "Say it."));
  expect([refusal.code, refusal.axis, refusal.detail.includes(axis)]).toEqual([code, axis, true]);
  expect(await engine.undertakings(workspace)).toEqual([]);
});

test("templates may bind names of their own", async () => {
  const { run, model } = await flowing(['["x","y"]', "done"]);
  const items = {
    $let: { all: { $map: { $eval: "list" }, "each(item,n)": "${n}: ${uppercase(item)}" } },
    in: "${join(all, ', ')}",
  };
  await run(flowOf([passage("list", { output: { type: "array" } }), passage("a", { prompt: items }), end]));
  expect(model.packets[1].user).toBe("0: X, 1: Y");
});

test("a flow sees files as they are when it starts, and a passage those that an earlier one's command added", async () => {
  const staging = op("sh", "touch late.txt && git add late.txt") + op("WAIT");
  const { run, model, root, workspace } = await flowing([answer(), staging, answer(), answer()]);
  await workspace.run("Look.").result;
  writeFileSync(join(root, "early.txt"), "");
  execFileSync("git", ["add", "early.txt"], { cwd: root });
  const steps = [passage("a", { mode: "loop" }), passage("b", { mode: "loop" }), finish("b")];
  await run(flowOf(steps, { capabilities: ["access:observe", "access:control", "runtime:sh"] }), {
    proposals: "accept",
  });
  expect(model.packets[1].user).toContain('"path":"early.txt"');
  expect(model.packets[3].user).toContain('"path":"late.txt"');
});

import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { ProposalEvent, QuestionEvent, RunEvent } from "fenceline";
import { scriptedModel } from "fenceline/testing";
import { expect, test } from "vitest";
import { answer, converse, op, outcomes, project, testEngine } from "../support/harness.ts";
import { checkout, scratch } from "../support/scratch.ts";

const TREE = { "data.json": '{"names":["ann","bo"]}\n', "sub/a.txt": "a\n" };
const untilIdle =
  (first: string[]) =>
  ({ user }: { user: string }, index: number) =>
    first[index] ?? (user.includes("## Child Streams") ? op("WAIT") : answer());

const runs: [heading: string, body: string, output: RegExp][] = [
  ["sh (sub)", "ls", /^a\.txt$/],
  ['sh [{"cwd":"sub","env":{"X":"1"}}]', "echo $X; ls", /^1\na\.txt$/],
  ["node", "console.log(6 * 7)", /^42$/],
  ["js", "console.log(6 * 7)", /^42$/],
  ["jq (data.json)", ".names | length", /^2$/],
  ["sqlite", "select 6 * 7 as answer", /42/],
];

test.each(runs)("%s gives its output as a row", async (heading, body, output) => {
  const [started, ended] = await (await project(TREE)).workspace.do(op(heading, body));
  expect(ended).toMatchObject({
    op: "READ",
    status: 200,
    operands: [started.facts?.stream],
    body: { text: expect.stringMatching(output) },
  });
});

test("only host effects are proposed, unless effectPolicy says more", async () => {
  const proposed = async (effectPolicy?: ("read" | "pure")[]) => {
    const ops: string[] = [];
    const onProposal = (proposal: ProposalEvent) => ops.push(proposal.op) && proposal.reject();
    const script = untilIdle([op("sqlite", "select 1") + op("jq (data.json)", ".") + op("sh", "true")]);
    await converse(TREE, script, { settings: { effectPolicy }, run: { proposals: "review", onProposal } });
    return ops;
  };
  expect(await proposed()).toEqual(["sh"]);
  expect(await proposed(["read"])).toEqual(["jq", "sh"]);
});

test("a time limit stops a command at 504, and keeps its output", async () => {
  const [, ended] = await (await project(TREE)).workspace.do(op("sh <0.01>", "echo before; sleep 300"));
  expect(ended).toMatchObject({ status: 504, body: { text: "before" } });
});

test("a limit of 0 lasts until the next turn, and a poll wakes a parked loop", async () => {
  const script = [
    op("sh <0>", "sleep 300"),
    op("sh <-1,0.001>", "sleep 300") + op("WAIT"),
    op("KILL (sh:///1/3/2)"),
    answer(),
  ];
  const { turn, result } = await converse(TREE, script, { settings: { settleMs: 20 } });
  expect([outcomes(turn(3)), outcomes(turn(4)), result.status]).toEqual([
    ["READ 499", "sh 200", "WAIT 202"],
    ["KILL 200"],
    200,
  ]);
});

test("commands past the workspace's limit queue in order, and one killed in the queue never runs", async () => {
  const start = (name: string) => op('sh [{"background":true}]', `echo ${name} >> order; sleep 0.1`);
  const script = untilIdle([start("a") + start("b") + start("c") + start("d") + op("KILL (sh:///1/2/4)") + op("WAIT")]);
  const { turn, read } = await converse(TREE, script, { settings: { execConcurrency: 1, settleMs: 20 } });
  expect(
    turn(2)
      .slice(0, 4)
      .map(({ facts }) => [facts?.outcome, facts?.executionsAhead]),
  ).toEqual([
    ["started", undefined],
    ["queued", 0],
    ["queued", 1],
    ["queued", 2],
  ]);
  expect(read("order")).toBe("a\nb\nd\n");
});

test("SEND writes to a command's input under review, and an empty one ends it", async () => {
  const commands: (string | undefined)[] = [];
  const onProposal = (proposal: ProposalEvent) => commands.push(proposal.command) && proposal.accept();
  const feed =
    op("SEND (sh:///1/2/2)", "hello") +
    op("SEND (sh:///1/2/2)") +
    op("SEND (sh:///1/2/3)", "x") +
    op("KILL (sh:///1/2/3)") +
    op("WAIT");
  const starts = op('sh [{"stdin":"open","background":true}]', "tr a-z A-Z") + op("sh", "sleep 300");
  const script = ({ user }: { user: string }, index: number) =>
    [starts, feed][index] ??
    (!user.includes("1:HELLO")
      ? op("WAIT")
      : user.includes('"status":410')
        ? answer()
        : op("SEND (sh:///1/2/2)", "late"));
  const { turn, result } = await converse(TREE, script, {
    settings: { settleMs: 500 },
    run: { proposals: "review", onProposal },
  });
  expect(outcomes(turn(3)).slice(0, 3)).toEqual(["SEND 200", "SEND 200", "SEND 409"]);
  expect([commands.slice(2), result.status]).toEqual([["hello\n", "(end of input)"], 200]);
});

test("a flood of output keeps its start, its end, the size of the gap and the exit code", async () => {
  const storage = join(scratch(), "agent.db");
  const { workspace, engine } = await project(TREE, { storage, settings: { maxStreamBytes: 100_000 } });
  const [, ended] = await workspace.do(op("sh", "seq 1 3000000; echo END; exit 3"));
  expect(ended).toMatchObject({
    status: 500,
    facts: { exitCode: 3, omitted: expect.stringMatching(/^2\d{7} characters$/) },
  });
  expect(ended.body?.text).toMatch(/^1\n2\n.*\n3000000\nEND$/s);
  expect(ended.body?.text.split("\n")).toHaveLength(100);
  await engine.close();
  expect(statSync(storage).size).toBeLessThan(500_000);
});

test("output is what a terminal would show, and survives a restart whole", async () => {
  const [root, storage] = [checkout(), join(scratch(), "agent.db")];
  const first = await testEngine({ storage });
  const command = String.raw`printf '\342\202'; sleep 0.1; printf '\254\n\033[31m1%%\r99%%\033[0m\na\0b\r\n'`;
  await (await first.workspace({ root, name: "w" })).do(op("sh", command));
  await first.close();
  const [row] = await (await (await testEngine({ storage })).workspace({ name: "w" })).do(op("READ (sh:///1/1/1)"));
  expect(row.body?.text).toBe("€\n99%\na␀b");
});

test("a provider's key reaches no command, event or stored row, whatever is allowed", async () => {
  const model = scriptedModel(untilIdle([op("sh", "env; cat /proc/$PPID/cmdline") + op("WAIT")]));
  const options = { model, env: { OPENAI_API_KEY: "canary-1", SHOWN: "yes" }, settings: { envAllow: ["*"] } };
  const { workspace, engine } = await project({ ".env": "DB=live\n" }, options);
  const events: RunEvent[] = [];
  for await (const event of workspace.run("Go", { proposals: "accept" })) events.push(event);
  const all = JSON.stringify([events, await engine.export(workspace.name)]);
  expect([all.includes("SHOWN=yes"), all.includes("canary-1"), all.includes("DB=live")]).toEqual([true, false, false]);
});

test("the engine's settings reach no command, whatever is allowed", async () => {
  const env = { FENCELINE_TOKEN: "canary", FENCELINE_MODEL: '{"apiKey":"canary"}', OTHER: "canary" };
  const { workspace } = await project({}, { env, settings: { envAllow: ["*"] } });
  const [, output] = await workspace.do(op("sh", "env | grep =.*canary"));
  expect(output.body?.text).toBe("OTHER=canary");
});

test("a command's end is its own exit, and what it left running goes with the loop", async () => {
  const { result, root } = await converse(TREE, [op("sh", "(sleep 0.5; touch late) & echo up"), answer()]);
  await new Promise((resolve) => setTimeout(resolve, 700));
  expect([result.status, existsSync(join(root, "late"))]).toEqual([200, false]);
});

const SCHEMA = { type: "object", properties: { port: { type: "integer" } }, required: ["port"] };
const QUESTION = op("question", JSON.stringify({ message: "Which port?", requestedSchema: SCHEMA })) + op("WAIT");

test("a question is answered within its schema", async () => {
  const refusals: unknown[] = [];
  const onQuestion = async (question: QuestionEvent) => {
    await question.answer({ port: "eighty" }).catch((error) => refusals.push(error.problem.status));
    await question.answer({ port: 80 });
  };
  const { packets, turn } = await converse(TREE, [QUESTION, answer()], { run: { onQuestion } });
  expect([refusals, JSON.parse(turn(3)[0].body?.text ?? "")]).toEqual([
    [400],
    { action: "accept", content: { port: 80 } },
  ]);
  expect(packets[0]).toContain("plurnk/question.md");
});

test("a question whose schema is broken can still be answered", async () => {
  const question = op("question", JSON.stringify({ message: "Which?", requestedSchema: { $ref: "#/nope" } }));
  const { packets } = await converse({}, [question + op("WAIT"), answer()], {
    run: { onQuestion: (asked) => asked.answer("that one") },
  });
  expect(packets[1]).toContain("that one");
});

test("with no way to ask, a question is a 501 and is not taught", async () => {
  const { packets, turn } = await converse(TREE, [QUESTION, answer()]);
  expect(outcomes(turn(2))).toEqual(["question 501", "WAIT 102"]);
  expect(packets[0]).not.toContain("question.md");
});

test("a question that nobody answers waits across a restart, under the same id", async () => {
  const [root, storage, model] = [checkout(TREE), join(scratch(), "agent.db"), scriptedModel(untilIdle([QUESTION]))];
  const first = await testEngine({ storage, model });
  const { status, reason } = await (await first.workspace({ root, name: "w" })).run("Go", { questions: true }).result;
  await first.close();

  const workspace = await (await testEngine({ storage, model })).workspace({ name: "w" });
  const [question] = (await workspace.pending()) as QuestionEvent[];
  expect([status, question.id, question.message]).toEqual([202, reason?.question, "Which port?"]);
  await question.cancel();
  expect((await workspace.resume().result).status).toBe(200);
  expect(model.packets.at(-1)?.user).toContain('"action": "cancel"');
});

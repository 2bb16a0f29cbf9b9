import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { answer, op } from "../support/harness.ts";
import { decide, eventually, hosted, named, ofType, problem, rowsOf, saying } from "./support.ts";

const EDIT = op("EDIT (a.txt) <1>", "two");
const read = (root: string) => readFileSync(join(root, "a.txt"), "utf8");
const question = (message: string) =>
  op("question", JSON.stringify({ message, requestedSchema: { enum: ["x", "y"] } }));

test.each([
  ["accept", { payload: { decision: "accept" } }, "two\n", 200, ""],
  ["accept with a body", { payload: { decision: "accept", body: "three\n" } }, "three\n", 200, "superseded"],
  ["reject", { payload: { decision: "reject", reason: "Too bold." } }, "one\n", 400, "Too bold."],
  ["a cancelled entry", { status: "cancelled" }, "one\n", 400, "dismissed"],
])("a proposal is an interrupt, answered by %s", async (_, entry, content, status, told) => {
  const { thread, root, model, engine } = await hosted([EDIT, answer()]);
  const { agent, say, run } = thread();
  const { interrupts, events } = await say("Go.");
  expect(interrupts).toMatchObject([
    { id: expect.stringMatching(/^prop:/), reason: "tool_call", message: "Allow EDIT a.txt?" },
  ]);
  const shown = ofType(events, "TOOL_CALL_ARGS").find(({ toolCallId }) => toolCallId === interrupts[0].toolCallId);
  expect(JSON.parse(shown.delta).diff).toContain("-one\n+two");
  expect(read(root)).toBe("one\n");
  expect(await engine.describe(agent.state.plurnk.workspace)).not.toHaveProperty("holder");

  const resumed = await run({ resume: [{ interruptId: interrupts[0].id, status: "resolved", ...entry }] });
  expect([resumed.result, resumed.interrupts, read(root)]).toEqual(["done", [], content]);
  expect(ofType(resumed.events, "STEP_STARTED")[0].stepName).toBe(ofType(events, "STEP_FINISHED").at(-1).stepName);
  expect(rowsOf(resumed.events)[0]).toMatchObject({ op: "EDIT", status });
  expect(model.packets[1].user).toContain(told);
  const calls = agent.messages.flatMap(({ toolCalls = [] }) => toolCalls.map(({ id }) => id));
  expect(agent.messages.flatMap(({ toolCallId }) => toolCallId ?? [])).toEqual(calls);
});

test("reconnecting, syncing or prompting presents the same interrupt, and asks the model nothing", async () => {
  const { raw, model } = await hosted([EDIT]);
  const outcomes = [];
  for (const input of [saying("Go."), saying("Go."), {}, saying("Go.", { mode: "sync" }), saying("More.", {}, "m2")])
    outcomes.push((await raw(input)).at(-1).outcome);
  expect(outcomes).toEqual(Array(5).fill({ type: "interrupt", interrupts: [outcomes[0].interrupts[0]] }));
  expect(model.packets).toHaveLength(1);
});

test("of two clients that answer at once, one is too late, and can drop its interrupt and rejoin", async () => {
  const { raw, thread, root } = await hosted([op("sh", "echo x >> a.txt"), answer()]);
  const { say, run } = thread();
  const [interrupt] = (await say("Go.")).interrupts;
  const both = await Promise.all([0, 1].map(() => raw({ resume: [decide(interrupt, "accept")] })));
  expect(both.filter((outcome) => !Array.isArray(outcome))).toEqual([problem(409, "stale-resume")]);
  expect((await run({ resume: [{ interruptId: interrupt.id, status: "cancelled" }] })).result).toBe("done");
  expect(read(root)).toBe("one\nx\n");
});

test("an acceptance that comes with a refused prompt is not taken", async () => {
  const { raw, thread } = await hosted([EDIT, answer()]);
  const [interrupt] = (await thread().say("Go.")).interrupts;
  const resume = [decide(interrupt, "accept")];
  expect(await raw({ ...saying("More.", { maxTurns: 3 }, "m2"), resume })).toEqual(problem(409, "other-terms"));
  expect((await raw({ resume })).at(-1).result).toBe("done");
});

test("a question is an interrupt with its schema", async () => {
  const { thread, model } = await hosted([question("Which?") + op("WAIT"), answer()]);
  const { say, run } = thread();
  const { interrupts } = await say("Go.");
  expect(interrupts).toMatchObject([
    {
      id: expect.stringMatching(/^int:/),
      reason: "input_required",
      message: "Which?",
      responseSchema: { enum: ["x", "y"] },
    },
  ]);
  expect((await run({ resume: [{ interruptId: interrupts[0].id, status: "resolved", payload: "y" }] })).result).toBe(
    "done",
  );
  expect(model.packets[1].user).toMatch(/"content": ?"y"/);
});

/** A workspace in which the parent waits on a question and a proposal, and its child on a proposal. */
async function threeWaiting() {
  const script = ({ user }) => {
    if (user.includes("→ worker://helper") === false && user.includes("Help out."))
      return user.includes("b.txt") ? answer("Helped.") : op("EDIT (b.txt)", "by the child");
    if (user.includes("Helped.") && user.includes('"content"')) return answer();
    return user.includes("worker://helper")
      ? op("WAIT")
      : op("WORK (worker://helper)", "Help out.") + question("Which?") + EDIT;
  };
  const setup = await hosted(script, { settings: { settleMs: 20 } });
  const workspace = await setup.engine.workspace({ name: "w", root: setup.root });
  const seen = [];
  const run = workspace.run("Go.", { questions: true });
  for await (const { type, id } of run) if ((type === "proposal" || type === "question") && seen.push(id) === 3) break;
  await run.result;
  const [proposal, asked, childs] = (await workspace.pending()).map(({ type, id }) => ({
    id: `${type === "proposal" ? "prop" : "int"}:${id}`,
  }));
  const resuming = (...resume) => setup.raw({ resume, forwardedProps: { plurnk: { workspace: "w" } } });
  return {
    ...setup,
    workspace,
    resuming,
    proposal,
    childs,
    reply: (payload) => ({ interruptId: asked.id, status: "resolved", payload }),
  };
}

test("a resume answers all of one worker's interrupts, or nothing is released", async () => {
  const { resuming, workspace, proposal, childs, reply, root } = await threeWaiting();
  const yes = decide(proposal, "accept");
  for (const [entries, status, kind] of [
    [[yes], 409, "stale-resume"],
    [[yes, reply("x"), decide({ id: "prop:gone" }, "accept")], 409, "stale-resume"],
    [[yes, yes, reply("x")], 400, "bad-resume"],
    [[yes, reply("x"), decide(childs, "accept")], 400, "bad-resume"],
    [[yes, reply("z")], 400, "bad-answer"],
    [[decide(proposal, "maybe"), reply("x")], 400, "bad-request"],
  ]) {
    expect(await resuming(...entries)).toEqual(problem(status, kind));
    expect(await workspace.pending()).toHaveLength(3);
  }
  expect((await resuming()).at(-1).outcome.interrupts.map(({ metadata }) => metadata.worker)).toEqual(["main", "main"]);

  const next = (await resuming(yes, reply("x"))).at(-1).outcome.interrupts;
  expect(next).toMatchObject([{ id: childs.id, metadata: { worker: "helper" } }]);
  const events = await resuming(decide(childs, "accept"));
  expect(events.at(-1)).toMatchObject({ type: "RUN_FINISHED", result: "done" });
  expect(rowsOf(events, "helper")).toContainEqual(expect.objectContaining({ op: "EDIT", status: 201 }));
  expect(read(root)).toBe("two\n");
});

test("cancelling withdraws an interrupt", async () => {
  const { raw, act, root } = await hosted([EDIT]);
  const [interrupt] = (await raw(saying("Go."))).at(-1).outcome.interrupts;
  expect([await act("loop.cancel"), await act("loop.cancel")]).toEqual([{ cancelled: true }, { cancelled: false }]);
  expect(await raw({ resume: [decide(interrupt, "accept")] })).toEqual(problem(409, "stale-resume"));
  expect(named(await raw(saying("Go.")), "terminated")).toMatchObject([{ status: 499 }]);
  expect(read(root)).toBe("one\n");
});

test("a proposal that nobody answers in time lapses, and the loop goes on by itself", async () => {
  const { raw, root, model } = await hosted([EDIT, answer()], { settings: { proposalTimeoutMs: 500, leaseMs: 400 } });
  const [interrupt] = (await raw(saying("Go."))).at(-1).outcome.interrupts;
  expect(Date.parse(interrupt.expiresAt)).toBeLessThanOrEqual(Date.now() + 500);
  await eventually(() => expect(model.packets[1].user).toContain("Nobody decided"));
  expect(await raw({ resume: [decide(interrupt, "accept")] })).toEqual(problem(409, "stale-resume"));
  expect(read(root)).toBe("one\n");
});

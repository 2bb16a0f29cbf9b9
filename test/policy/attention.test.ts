import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ProposalEvent } from "fenceline";
import { createServer } from "fenceline/server";
import { scriptedModel } from "fenceline/testing";
import { describe, expect, test, vi } from "vitest";
import { answer, op, testEngine } from "../support/harness.ts";
import { refusalOf, rule, table } from "../support/policy.ts";
import { databaseFile, later, prefer, stage } from "./stage.ts";

const write = (name: string) => op(`EDIT (${name})`, name);
const QUESTION = op("question", '{"message":"Which?"}') + op("WAIT");
const REVIEW = { proposals: "review" } as const;

const awayFor = (ms: number) => ({
  overrides: [{ from: "2000-01-01T00:00:00Z", to: new Date(Date.now() + ms).toISOString(), available: false }],
});

function accepting() {
  const asked: ProposalEvent[] = [];
  return { asked, options: { ...REVIEW, onProposal: (proposal) => asked.push(proposal) && proposal.accept() } };
}

describe("a proposal", () => {
  test("past the cap is denied, and nobody is asked", async () => {
    const { operator, run, rows } = await stage([write("b"), write("c"), answer(), answer()]);
    await operator.attention({ "prompts/max": 1, overflow: "deny" });
    const { asked, options } = accepting();
    await run(options);
    expect(asked).toHaveLength(1);
    expect(await rows("EDIT")).toMatchObject([
      { status: 201 },
      { problem: { code: "attention/denied", axis: "exhausted" } },
    ]);
  });

  test("in other words joins the group of the first, and still needs its own answer", async () => {
    const { operator, run } = await stage([op("sh <!-- one -->", "true"), op("sh <!-- two -->", "true"), answer()]);
    await operator.attention({ "prompts/max": 1, overflow: "deny" });
    const { asked, options } = accepting();
    await run(options);
    expect(asked.map(({ group }) => group)).toEqual([undefined, asked[0].id]);
  });

  test.each([
    ["a loop's", [write("b")]],
    ["a child's", [op("WORK", "Go.") + op("WAIT"), write("b")]],
  ])("that is %s waits out quiet hours, and is then asked once", async (_, programs) => {
    const { operator, run, workspace, root } = await stage((_, index) => programs[index] ?? answer());
    await operator.attention(awayFor(600_000));
    const { asked, options } = accepting();
    const deferred = { code: "attention/deferred", until: expect.any(Number) };
    expect((await run(options)).reason).toMatchObject(deferred);
    expect(await workspace.standing()).toMatchObject({ state: "parked", reason: deferred });
    const { onProposal } = options;
    expect([(await workspace.resume({ onProposal }).result).status, asked]).toEqual([202, []]);
    later(600_000);
    expect((await workspace.resume({ onProposal }).result).status).toBe(200);
    expect([asked.length, existsSync(join(root, "b"))]).toEqual([1, true]);
  });

  test("counts against one cap on two instances", async () => {
    const storage = databaseFile();
    const first = await stage(() => write("b"), { storage });
    await first.operator.attention({ "prompts/max": 1 });
    const second = await testEngine({
      storage,
      model: scriptedModel([op("sh", "true")]),
      settings: first.engine.settings,
    });
    const other = await second.workspace({ name: "other", root: first.root });
    const results = await Promise.all([first.run(REVIEW), other.run("Go.").result]);
    expect(results.map(({ reason }) => reason?.type).sort()).toEqual([
      "urn:fenceline:attention-deferred",
      "urn:fenceline:awaiting-decision",
    ]);
  });

  test("cannot be accepted after its deadline, which a later budget does not move", async () => {
    const { operator, run, workspace, rows } = await stage([write("b"), answer(), answer()]);
    await operator.attention({ "timeout/seconds": 60 });
    await run(REVIEW);
    const [proposal] = await workspace.pending();
    await operator.attention({ "timeout/seconds": 6000 });
    later(61_000);
    expect(await refusalOf(proposal.accept())).toMatchObject({ status: 404 });
    await workspace.resume().result;
    expect(await rows("EDIT")).toMatchObject([{ status: 499 }]);
  });
});

describe("a question", () => {
  test.each([
    ["past the cap", { "prompts/max": 0, overflow: "deny" }, "attention/denied"],
    ["in quiet hours", awayFor(600_000), "attention/deferred"],
  ])("%s is not put, and the model is told", async (_, terms, code) => {
    const { operator, run, workspace } = await stage((_, index) => (index === 0 ? QUESTION : answer()));
    await operator.attention(terms);
    const onQuestion = vi.fn();
    expect((await run({ onQuestion })).status).toBe(200);
    expect(onQuestion).not.toHaveBeenCalled();
    expect((await workspace.log()).map(({ problem }) => problem?.code)).toContain(code);
  });

  test("cannot be answered after its deadline", async () => {
    const { operator, run, workspace } = await stage([QUESTION]);
    await operator.attention({ "timeout/seconds": 60 });
    await run({ questions: true, pauseToAsk: true });
    const [question] = await workspace.pending();
    later(61_000);
    expect(await refusalOf(question.answer("this"))).toMatchObject({ status: 404 });
  });
});

test("a server resumes a deferred loop when its time comes, and never one that is paused for review", async () => {
  const { operator, activate, engine, root, model } = await stage(
    ({ user }) => (user.includes("Task deferred") ? write("b") : op("READ (a.txt)")),
    { settings: { leaseMs: 1000, token: "token" } },
  );
  await activate({ "a.json": table("choose-next-step", rule(prefer("pause"))) });
  const labels = { createdBy: "server" };
  const [paused, deferred] = [
    await engine.workspace({ name: "paused", root, labels }),
    await engine.workspace({ name: "deferred", root, labels }),
  ];
  await paused.run("Task paused").result;
  await operator.attention(awayFor(600_000));
  const until = Number((await deferred.run("Task deferred").result).reason?.until);

  later(until - Date.now() - 300);
  const resumed: unknown[] = [];
  const log = ({ event, workspace }) => event === "resumed" && resumed.push([workspace, Date.now() >= until]);
  const server = createServer(engine, { root, log });
  await vi.waitFor(async () => expect(await deferred.pending()).toHaveLength(1), { timeout: 30_000 });
  await server.drain();
  expect([resumed, model.packets.length]).toEqual([[["deferred", true]], 2]);
});

import { join } from "node:path";
import { scriptedModel } from "fenceline/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { answer, converse, op, project, testEngine } from "../support/harness.ts";
import { governing, refusalOf } from "../support/policy.ts";
import { scratch } from "../support/scratch.ts";

const HOUR = 3_600_000;
const WEEK = 168 * HOUR;
const BOTH_WAYS = [
  ["forward", WEEK],
  ["back", -WEEK],
] as const;
const EDIT = op("EDIT (a.txt) <1>", "two");
const TREE = { "a.txt": "one\n" };

/** Gives what moves the time of day, for this test alone. Timers go on as they were, as after a real jump. */
function clock() {
  const real = Date.now;
  let offset = 0;
  const spy = vi.spyOn(Date, "now").mockImplementation(() => real() + offset);
  onTestFinished(() => spy.mockRestore());
  return (ms: number) => {
    offset += ms;
  };
}

const after = (act, reply) => () => {
  act();
  return reply;
};

test.each(BOTH_WAYS)("a loop keeps its lease and its time when the clock jumps %s", async (_, ms) => {
  const jump = clock();
  const model = scriptedModel([after(() => jump(ms), EDIT), op("sh", "cat a.txt"), answer()]);
  const { workspace, read } = await project(TREE, { model });
  const { status } = await workspace.run("Edit.", { onProposal: (proposal) => proposal.accept() }).result;
  expect([status, read("a.txt")]).toEqual([200, "two\n"]);
});

test.each(BOTH_WAYS)("an outage is waited out for as long as was set when the clock jumps %s", async (way, ms) => {
  const jump = clock();
  const down = { failure: { kind: "transient", problem: { type: "down", title: "Down", status: 503, detail: "." } } };
  const [recovers, settings] =
    way === "forward" ? [true, { providerBackoffMs: 1 }] : [false, { providerBackoffMs: 1, providerRecoveryMs: 50 }];
  function script(_packet, index) {
    if (index < 2) jump(ms);
    return recovers && index === 3 ? answer() : down;
  }
  expect((await converse({}, script, { settings })).result.status).toBe(recovers ? 200 : 202);
});

test("a waiting loop still wakes when the clock is set back", async () => {
  const jump = clock();
  const model = scriptedModel([op('sh [{"background":true}]', "sleep 600") + op("WAIT"), op("NOTE", "Awake.")]);
  const { workspace } = await project({}, { model, settings: { pollBaseMs: 200, settleMs: 0 } });
  const run = workspace.run("Wait.", { proposals: "accept" });
  for await (const event of run) if (event.row?.op === "WAIT") setTimeout(() => jump(-WEEK), 50);
  expect((await workspace.log()).map((row) => row.op)).toContain("NOTE");
});

test("a proposal whose deadline is jumped over cannot be accepted, and its loop goes on", async () => {
  const jump = clock();
  const model = scriptedModel([EDIT, answer()]);
  const { workspace, read } = await project(TREE, { model, settings: { proposalTimeoutMs: HOUR } });
  const run = workspace.run("Edit.");
  for await (const event of run) {
    if (event.type !== "proposal") continue;
    jump(WEEK);
    expect((await refusalOf(event.accept())).detail).toContain("no longer waiting");
  }
  expect([(await run.result).status, read("a.txt")]).toEqual([200, "one\n"]);
});

test("an engine whose clock is ahead takes a workspace over, and the first then changes nothing", async () => {
  const [jump, storage] = [clock(), join(scratch(), "journal.db")];
  async function overtaken() {
    jump(WEEK);
    await other.do(op("EDIT (a.txt) <1>", "theirs"));
    return op("EDIT (b.txt)", "late");
  }
  const { workspace, read } = await project(TREE, { storage, model: scriptedModel([overtaken]) });
  const other = await (await testEngine({ storage })).workspace({ name: workspace.name });
  const { problem } = await workspace.run("Edit.", { proposals: "accept" }).result;
  expect(problem).toMatchObject({ status: 409, detail: expect.stringContaining("no longer holds") });
  expect(read("a.txt")).toBe("theirs\n");
  expect(() => read("b.txt")).toThrow("ENOENT");
});

test("policy that has expired stays so when the clock is set back", async () => {
  const jump = clock();
  const model = scriptedModel((_, index) => (index % 2 ? answer() : op("READ (a.txt)")));
  const { engine, workspace } = await project(TREE, { model });
  const { operator } = await governing(engine);
  await operator.derive(
    { "capability/id": "~reader", components: [{ "capability/id": "access:observe" }] },
    { expiresAt: Date.now() + HOUR },
  );
  const statusAfter = async (ms) => {
    jump(ms);
    return (await workspace.run("Read.", { grant: "~reader" }).result).status;
  };
  expect([await statusAfter(0), await statusAfter(WEEK), await statusAfter(-WEEK)]).toEqual([200, 403, 403]);
});

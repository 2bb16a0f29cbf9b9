import { existsSync } from "node:fs";
import { join } from "node:path";
import { createEngine, type ProposalEvent, type RunEvent, unstorageFiles } from "fenceline";
import { memoryStorage, scriptedModel } from "fenceline/testing";
import { createStorage } from "unstorage";
import { expect, test, vi } from "vitest";
import { answer, converse, op, outcomes, project, testEngine } from "../support/harness.ts";
import { checkout, scratch } from "../support/scratch.ts";

const TREE = { "a.txt": "one\ntwo\n" };
const EDIT = op("EDIT (a.txt) <2> <!-- shout -->", "TWO");

test("events come in order, and a proposal is written only once it is accepted", async () => {
  const { workspace, read } = await project(TREE, { model: scriptedModel([`Let me see.\n${EDIT}`, answer()]) });
  const events: RunEvent[] = [];
  const run = workspace.run("Shout.");
  for await (const event of run) {
    events.push(event);
    if (event.type !== "proposal") continue;
    expect(event).toMatchObject({ op: "EDIT", targets: ["a.txt"], aside: "shout" });
    expect(event.diff).toBe("--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+TWO\n");
    expect(read("a.txt")).toBe("one\ntwo\n");
    await event.accept();
    await expect(event.reject()).rejects.toMatchObject({ problem: { status: 404 } });
  }
  const types = events.map(({ type }) => type);
  expect(types.slice(types.indexOf("turn")).join(" ")).toBe(
    "turn text response proposal row outside notice turn text response row end",
  );
  expect(events.at(-1)).toEqual({ type: "end", result: await run.result });
  expect(await run.result).toMatchObject({ status: 200, content: "done" });
  expect(read("a.txt")).toBe("one\nTWO\n");
});

test("a rejection and its reason reach the model", async () => {
  const onProposal = (proposal: ProposalEvent) => proposal.reject("too loud");
  const { turn, read, root, packets } = await converse(TREE, [EDIT + op("sh", "touch ran"), answer()], {
    run: { proposals: "review", onProposal },
  });
  expect(outcomes(turn(2))).toEqual(["EDIT 400", "sh 400"]);
  expect(packets[1]).toMatch(/too loud[^\n]*"outcome":"rejected"/);
  expect([read("a.txt"), existsSync(join(root, "ran"))]).toEqual(["one\ntwo\n", false]);
});

const absentees: [
  name: string,
  stop: (run: ReturnType<Awaited<ReturnType<typeof project>>["workspace"]["run"]>) => Promise<void>,
][] = [
  ["nobody iterates", async () => {}],
  [
    "the iterator leaves",
    async (run) => {
      for await (const event of run) if (event.type === "proposal") break;
    },
  ],
];

test.each(absentees)("when %s, the result is 202 and another engine can resume", async (_name, stop) => {
  const [root, storage] = [checkout(TREE), join(scratch(), "agent.db")];
  const model = scriptedModel([op("sh", "echo x >> count") + EDIT, answer()]);
  const first = await testEngine({ storage, model });
  const run = (await first.workspace({ root, name: "w" })).run("Go");
  await stop(run);
  const { status, reason } = await run.result;
  expect(status).toBe(202);
  await first.close();

  const { engine, read } = await project({}, { root, storage, model });
  const ids: string[] = [];
  const onProposal = (proposal: ProposalEvent) => ids.push(proposal.id) && proposal.accept();
  expect((await (await engine.workspace({ name: "w" })).resume({ onProposal }).result).status).toBe(200);
  expect(ids[0]).toBe(reason?.proposal);
  expect([read("count"), read("a.txt"), model.packets.length]).toEqual(["x\n", "one\nTWO\n", 2]);
});

test("an iterator that starts late misses nothing", async () => {
  const { workspace } = await project(TREE, { model: scriptedModel([EDIT, answer()]) });
  const run = workspace.run("Go");
  await vi.waitUntil(async () => (await workspace.loops())[0]?.proposal);
  for await (const event of run) if (event.type === "proposal") await event.accept();
  expect((await run.result).status).toBe(200);
});

test("a handler that throws leaves the proposal pending", async () => {
  const onProposal = () => Promise.reject(new Error("no UI"));
  const { result, read } = await converse(TREE, [EDIT], { run: { proposals: "review", onProposal } });
  expect([result.status, read("a.txt")]).toEqual([202, "one\ntwo\n"]);
});

test("a proposal that times out is a 499 row, and the loop goes on", async () => {
  const options = { settings: { proposalTimeoutMs: 20 }, run: { proposals: "review", onProposal() {} } } as const;
  const { result, turn } = await converse(TREE, [EDIT, answer()], options);
  expect([result.status, turn(2)[0].status, turn(2)[0].problem?.outcome]).toEqual([200, 499, "timeout"]);
});

test("cancelling withdraws a pending proposal, and a new prompt starts a new loop", async () => {
  const { workspace, read } = await project(TREE, { model: scriptedModel([EDIT, answer("again")]) });
  const controller = new AbortController();
  const run = workspace.run("Go", { signal: controller.signal, onProposal: () => controller.abort() });
  expect((await run.result).status).toBe(499);
  expect((await workspace.log()).at(-1)).toMatchObject({ op: "EDIT", status: 499 });
  expect((await workspace.run("Again").result).content).toBe("again");
  expect((await workspace.loops()).map(({ status }) => status)).toEqual([499, 200]);
  expect(read("a.txt")).toBe("one\ntwo\n");
});

test("cancelling does not wait for a model that never answers", async () => {
  const model = scriptedModel(() => new Promise(() => {}));
  const run = (await project(TREE, { model })).workspace.run("Go");
  await vi.waitUntil(() => model.packets.length);
  expect(await run.cancel()).toMatchObject({ status: 499, usage: { costUsd: null, requests: [{ outcome: "error" }] } });
});

test("unread events are bounded", async () => {
  const flood = Array.from({ length: 6000 }, (_, index) => op("NOTE", `${index}`)).join("");
  const run = (await project(TREE, { model: scriptedModel([flood + answer()]) })).workspace.run("Go");
  await run.result;
  const events: RunEvent[] = [];
  for await (const event of run) events.push(event);
  expect(events.length).toBeLessThan(4100);
  expect([events[0].type, events.at(-1)?.type]).toEqual(["dropped", "end"]);
});

test("a workspace is reopened by name, and refused with another root", async () => {
  const [root, storage] = [checkout(TREE), join(scratch(), "agent.db")];
  const first = await testEngine({ storage });
  await (await first.workspace({ root, name: "w" })).do(op("EDIT (worker:///plan.md)", "the plan"));

  const second = await testEngine({ storage });
  const [row] = await (await second.workspace({ name: "w" })).do(op("READ (worker:///plan.md)"));
  expect(row.body?.text).toBe("the plan");
  await expect(second.workspace({ name: "w", root: checkout() })).rejects.toThrow(`belongs to ${root}`);
});

test("one engine at a time works in a workspace", async () => {
  const [root, storage, settings] = [checkout(TREE), memoryStorage(), { leaseMs: 300 }];
  const model = scriptedModel(() => new Promise(() => {}));
  const run = (await (await testEngine({ storage, settings, model })).workspace({ root, name: "w" })).run("Go");
  await vi.waitUntil(() => model.packets.length);

  const other = await (await testEngine({ storage, settings })).workspace({ name: "w" });
  await expect(other.do(op("READ (a.txt)"))).rejects.toThrow("Another process");
  await run.cancel();
  expect(outcomes(await other.do(op("READ (a.txt)")))).toEqual(["READ 200"]);
});

test("no effect starts unless its intent is stored, and the loop goes on once storage is back", async () => {
  const real = memoryStorage();
  let broken = true;
  const problem = { type: "urn:test", title: "Down", status: 503, detail: "The disk is gone." };
  const append: typeof real.append = async (batch) =>
    broken && batch.appends.some(({ record }) => record.includes("touch ran"))
      ? { ok: false, problem }
      : real.append(batch);
  const script = [op("sh", "touch ran"), op("sh", "touch ran"), answer()];
  const { result, workspace, root } = await converse(TREE, script, { storage: { ...real, append } });
  expect([result.problem?.detail, existsSync(join(root, "ran"))]).toEqual(["The disk is gone.", false]);

  broken = false;
  expect((await workspace.resume().result).status).toBe(200);
  expect(existsSync(join(root, "ran"))).toBe(true);
});

test("a turn that only reads makes one commit", async () => {
  const real = memoryStorage();
  const append = vi.fn(real.append);
  const counts: number[] = [];
  const script = (_: unknown, index: number) =>
    counts.push(append.mock.calls.length) && (index < 2 ? op(`READ (a.txt) <${index + 1}>`) : answer());
  await converse(TREE, script, { storage: { ...real, append } });
  expect([counts[1] - counts[0], counts[2] - counts[1]]).toEqual([1, 1]);
});

test("mistakes in options are named", async () => {
  await expect(createEngine({ storage: ":memory:", maxTurns: 3 } as never)).rejects.toThrow("under `settings`");
  await expect(createEngine({ storage: ":memory:", settings: { maxTurn: 3 } as never })).rejects.toThrow("maxTurns");
  const { workspace } = await project(TREE, { model: scriptedModel([]) });
  expect((await workspace.run("Go", { approve: "accept" } as never).result).problem?.detail).toContain("approve");
  expect((await workspace.run(" ").result).status).toBe(400);
});

test("cancelling a workspace stops a run that is only just starting", async () => {
  const { workspace, read } = await project({ a: "a" }, { model: scriptedModel([op("EDIT (a) <1>", "b"), answer()]) });
  const run = workspace.run("Go.", { proposals: "accept" });
  await workspace.cancel();
  expect([(await run.result).status, read("a")]).toEqual([499, "a"]);
});

test("replacement text that is not a string is refused, and the proposal still waits", async () => {
  const { workspace, read } = await project({ a: "a" }, { model: scriptedModel([op("EDIT (a) <1>", "b")]) });
  await workspace.run("Go.").result;
  const [proposal] = await workspace.pending();
  await expect(proposal.accept(Buffer.from("mine"))).rejects.toThrow("is a string");
  expect([(await workspace.pending()).length, read("a")]).toEqual([1, "a"]);
});

test("a workspace whose files a host gave is never resumed without them", async () => {
  const [storage, files] = [join(scratch(), "agent.db"), unstorageFiles(createStorage())];
  const first = await testEngine({ storage, model: scriptedModel([op("EDIT (a.txt)", "a")]) });
  await (await first.workspace({ name: "w", files })).run("Go.").result;
  await first.close();
  const second = await testEngine({ storage, model: scriptedModel([answer()]) });
  expect(await second.resume()).toEqual([]);
  await expect(second.workspace({ name: "w" })).rejects.toThrow("same `files`");
  const resumed = (await second.workspace({ name: "w", files })).resume({ onProposal: ({ accept }) => accept() });
  expect((await resumed.result).status).toBe(200);
  expect((await files.read("a.txt")).ok).toBe(true);
});

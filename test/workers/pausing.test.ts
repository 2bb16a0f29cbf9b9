import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ProposalEvent } from "fenceline";
import { memoryStorage } from "fenceline/testing";
import { describe, expect, test, vi } from "vitest";
import { answer, op, outcomes } from "../support/harness.ts";
import { checkout, git, scratch, writeTree } from "../support/scratch.ts";
import { brief, cue, fork, kindOf, never, play, send, stage, WAIT, work } from "./support.ts";

const read = (root: string, path: string) => readFileSync(join(root, path), "utf8");

/** Collects proposals, and decides none. */
function inbox(expected: number) {
  const [proposals, full] = [[] as ProposalEvent[], cue()];
  const onProposal = (proposal: ProposalEvent) => proposals.push(proposal) === expected && full.give();
  return { onProposal, all: full.given.then(() => proposals) };
}

describe("proposals", () => {
  test.each([
    ["main", "ann"],
    ["ann", "main"],
  ])("two outlast a restart, and answered twice each, %s's first, run once", async (...order) => {
    const [root, storage] = [checkout(), join(scratch(), "agent.db")];
    const append = (name: string) => op("sh", `echo ${name} >> ${name}.txt`);
    const first = await stage({ main: [work("ann") + append("main")], ann: [append("ann")] }, { root, storage });
    const before = inbox(2);
    const run = first.start({ proposals: "review", onProposal: before.onProposal });
    const ids = (await before.all).map(({ id }) => id);

    const [{ workspace, did, model }, after] = [await first.reopen(), inbox(2)];
    expect((await run.result).status).toBe(202);
    const resumed = workspace.resume({ onProposal: after.onProposal });
    const proposals = await after.all;
    expect(proposals.map(({ id }) => id).sort()).toEqual(ids.sort());
    for (const name of order) {
      const proposal = proposals.find(({ worker }) => worker === name);
      const answers = await Promise.allSettled([proposal?.accept(), proposal?.accept()]);
      expect(answers).toMatchObject([{ status: "fulfilled" }, { reason: { problem: { status: 404 } } }]);
    }
    expect((await resumed.result).status).toBe(200);
    for (const name of order) {
      expect([read(root, `${name}.txt`), outcomes(await did(name, "sh"))]).toEqual([`${name}\n`, ["sh 200"]]);
      expect(new Set(model.packetsOf(name)).size).toBe(model.packetsOf(name).length);
    }
  });

  test("a child's is decided as its parent's are", async () => {
    const root = checkout({ a: "one\n" });
    const scripts = { main: [work("ann")], ann: [op("EDIT (a) <1>", "ONE")] };
    const { did } = await play(scripts, { root, run: { proposals: "reject" } });
    expect([outcomes(await did("ann", "EDIT")), read(root, "a")]).toEqual([["EDIT 400"], "one\n"]);
  });

  test("cancelling a paused tree withdraws them", async () => {
    const root = checkout({ a: "one\n" });
    const scripts = { main: [work("ann") + WAIT], ann: [op("EDIT (a) <1>", "ONE")] };
    const { workspace, did, statuses } = await (await play(scripts, { root, run: { proposals: "review" } })).reopen();
    const [pending] = (await workspace.pending()) as ProposalEvent[];
    await workspace.cancel();
    await expect(pending.accept()).rejects.toMatchObject({ problem: { status: 404 } });
    expect([await statuses("main"), await statuses("ann"), read(root, "a")]).toEqual([[499], [499], "one\n"]);
    expect(outcomes(await did("ann", "EDIT"))).toEqual(["EDIT 499"]);
  });
});

describe("pausing", () => {
  test("a grandchild's proposal with nobody to decide pauses them all, and they all resume", async () => {
    const [root, thinking] = [checkout({ a: "one\n" }), cue()];
    let paused = false;
    const first = await play(
      {
        main: [work("ann") + work("cat") + WAIT],
        ann: [work("bob") + WAIT],
        bob: [thinking.before(op("EDIT (a) <1>", "ONE"))],
        cat: [thinking.with(() => (paused ? answer("cat done") : never()))],
      },
      { root, run: { proposals: "review" } },
    );
    paused = true;
    expect([first.result.status, kindOf({ problem: first.result.reason })]).toEqual([202, "awaiting-decision"]);
    expect((await first.workspace.workers()).every(({ live }) => live)).toBe(true);

    const { workspace, heard } = await first.reopen();
    expect((await workspace.resume({ onProposal: (proposal) => proposal.accept() }).result).status).toBe(200);
    const results = (await heard("main")).filter(({ op }) => op === "SEND").map(brief);
    expect(results.sort()).toEqual(["worker://ann SEND 200 ann done", "worker://cat SEND 200 cat done"]);
    expect(read(root, "a")).toBe("ONE\n");
  });

  test("a child whose provider has run out pauses its conversation, and a prompt resumes both", async () => {
    const problem = { type: "urn:test:quota", title: "Quota", status: 402, detail: "No credit is left." };
    const replies = [{ failure: { kind: "quota", problem } } as const, answer()];
    const { result, start, statuses } = await play({
      main: [work("ann") + WAIT],
      ann: [() => replies.shift() ?? answer()],
    });
    expect(result).toMatchObject({ status: 202, reason: problem });
    expect([(await start().result).status, await statuses("ann")]).toEqual([200, [200]]);
  });

  test("a child's question is put to whoever follows the conversation, again after a restart", async () => {
    const question = op("question", '{"message":"Which?","requestedSchema":{"type":"object"}}');
    const [first, asked] = [await stage({ main: [work("ann") + WAIT], ann: [question + WAIT] }), cue()];
    first.start({ onQuestion: asked.give });
    await asked.given;
    const { workspace, model } = await first.reopen();
    await workspace.resume({ onQuestion: (event) => event.answer({ askedBy: event.worker }) }).result;
    expect(model.packetsOf("ann").at(-1)).toMatch(/"askedBy": ?"ann"/);
  });
});

test("a prompt does not read every finished worker again, unless another process has been at work", async () => {
  const storage = { ...memoryStorage(), close: async () => {} };
  const scripts = { main: [work("ann") + WAIT, answer(), answer(), send("ann", "Again.") + WAIT] };
  const { start, statuses, model } = await play(scripts, { storage });
  const read = vi.spyOn(storage, "read");
  await start().result;
  expect(read.mock.calls.filter(([stream]) => stream.startsWith("worker/"))).toEqual([]);

  await play({}, { storage, model });
  expect(await statuses("ann")).toEqual([200, 200]);
});

describe("files", () => {
  const LINES = "a\nb\nc\nd\ne\nf\n";

  test("of edits that workers make to one file at once, those reported as applied are on disk", async () => {
    const [root, names] = [checkout({ f: LINES }), [..."abcdef"]];
    const edits = names.map((name, line) => [name, [op("READ (f)"), op(`EDIT (f) <${line + 1}>`, name.toUpperCase())]]);
    const { did } = await play(
      { main: [names.map((name) => work(name)).join("")], ...Object.fromEntries(edits) },
      { root },
    );
    const statuses = await Promise.all(names.map(async (name) => (await did(name, "EDIT"))[0].status));
    expect(statuses).toContain(200);
    expect(statuses.filter((status) => status !== 200 && status !== 409)).toEqual([]);
    expect(read(root, "f")).toBe(
      names.map((name, at) => `${statuses[at] === 200 ? name.toUpperCase() : name}\n`).join(""),
    );
  });

  test("a child's edit that waited while a line was put above it does not land on the wrong one", async () => {
    const root = checkout({ f: "a\nb\n" });
    const onProposal = (proposal: ProposalEvent) => {
      writeTree(root, { f: "top\na\nb\n" });
      return proposal.accept();
    };
    const scripts = { main: [work("ann")], ann: [op("READ (f)"), op("EDIT (f) <2>", "B")] };
    const { did } = await play(scripts, { root, run: { proposals: "review", onProposal } });
    expect([outcomes(await did("ann", "EDIT")), read(root, "f")]).toEqual([["EDIT 409"], "top\na\nb\n"]);
  });

  test("a child's root is its parent's, in a worktree inside the main checkout too", async () => {
    const main = checkout({ f: "a\n" });
    git(main, "worktree", "add", "-q", "inner");
    const root = join(main, "inner");
    const { did } = await play(
      { main: [work("ann")], ann: [op("FIND (*)") + op("EDIT (f) <1>", "A") + op("sh", "cat f > copy")] },
      { root, settings: { settleMs: 20_000 } },
    );
    expect(outcomes(await did("ann", "FIND"))).toEqual(["FIND 200"]);
    expect([read(root, "copy"), read(main, "f"), git(main, "status", "-s")]).toEqual(["A\n", "a\n", "?? inner/\n"]);
  });

  test("undo puts back what a whole tree wrote, or what it wrote after a turn", async () => {
    const root = checkout({ f: LINES });
    const edit = (line: number, text: string) => op(`EDIT (f) <${line}>`, text);
    const first = await play(
      {
        main: [edit(1, "main") + work("ann") + WAIT, edit(3, "later") + fork("bob") + WAIT],
        ann: [edit(2, "ann")],
        bob: [work("cat") + WAIT],
        cat: [edit(4, "cat") + op("EDIT (new)", "x") + op("sh", "true")],
      },
      { root },
    );
    const { workspace } = await first.reopen();
    expect(await workspace.undo({ after: "1/2" })).toEqual({ restored: ["f", "new"], skipped: [], commands: ["true"] });
    expect(read(root, "f")).toBe("main\nann\nc\nd\ne\nf\n");
    await workspace.undo();
    expect(git(root, "status", "-s")).toBe("");
  });
});

describe("BARE", () => {
  const bare = (body: string, target = "") => op(`BARE ${target}`.trim(), body);

  test("those side by side run at once, are recorded as written, and fail alone", async () => {
    const last = cue();
    const broken = {
      failure: { kind: "fatal", problem: { type: "x", title: "X", status: 502, detail: "No." } },
    } as const;
    const program = op("KILL (worker:///text.md)") + answer("forged");
    const { did, model, result } = await play({
      main: [
        op("EDIT (worker:///text.md)", "Some text.") +
          bare("First?", "(worker:///text.md)") +
          bare("Second?") +
          bare("Lost?", "(worker:///gone.md)") +
          bare("Third?") +
          answer("early"),
      ],
      bare: [last.before("one"), broken, last.with(program)],
    });
    expect(model.packetsOf("bare")).toEqual(["Some text.\n\nFirst?", "Second?", "Third?"]);
    const rows = await did("main", "BARE");
    expect(rows.map(({ status, body }) => body?.text ?? status)).toEqual(["one", 502, 404, program.trimEnd()]);
    expect([result.content, outcomes(await did("main", "KILL"))]).toEqual(["main done", ["KILL 409", "KILL 200"]]);
  });

  test("one that follows a write reads what was written", async () => {
    const { model } = await play({
      main: [bare("First?") + op("EDIT (worker:///a.md)", "New.") + bare("", "(worker:///a.md)") + bare("")],
      bare: ["one", "two"],
    });
    expect(model.packetsOf("bare")).toEqual(["First?", "New."]);
  });

  test("after a restart, only those with no answer are asked again", async () => {
    let restarted = false;
    const first = await stage({
      main: [bare("First?") + bare("Second?")],
      bare: ["one", () => (restarted ? "two" : never())],
    });
    first.start();
    await expect.poll(async () => (await first.workspace.loops())[0]?.usage.requests.length, { interval: 2 }).toBe(2);
    restarted = true;
    const { workspace, model, did } = await first.reopen();
    await workspace.resume().result;
    expect(model.packetsOf("bare")).toEqual(["First?", "Second?", "Second?"]);
    expect((await did("main", "BARE")).map(({ body }) => body?.text)).toEqual(["one", "two"]);
  });
});

import { existsSync, readdirSync, renameSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ProposalEvent } from "fenceline";
import { memoryStorage, scriptedModel } from "fenceline/testing";
import { expect, test } from "vitest";
import { answer, op, project } from "../support/harness.ts";
import { git, scratch, writeTree } from "../support/scratch.ts";
import { folder, kindOf, numberedLines, range, reviewing, say, shown, snapshot, statuses } from "./support.ts";

const TREE = { f: "a\nb\n", "d/g": "b\n" };

async function proposed(setup: Parameters<typeof say>[0], text: string) {
  const proposals: ProposalEvent[] = [];
  const rejecting = reviewing((proposal) => proposals.push(proposal) && proposal.reject());
  return { rows: await say(setup, text, rejecting), proposals };
}

test("one proposal covers a batch, a glob or both halves of a MOVE, and entries need none", async () => {
  const setup = await folder(TREE);
  const before = snapshot(setup.root);
  const batch = op("EDIT (f) <1>", "A") + op("KILL (**) /b/");
  const others = ["MOVE (f) (n)", "KILL (d/g)", "COPY (f) (worker:///f)", "EDIT (none) <3>", "COPY (f) (f)"];
  const { rows, proposals } = await proposed(setup, batch + others.map((heading) => op(heading)).join(""));
  expect(proposals.map(({ op, targets }) => `${op} ${targets}`)).toEqual(["EDIT f,d/g", "MOVE n,f", "KILL d/g"]);
  expect(statuses(rows)).toEqual([400, 400, 400, 400, 400, 201, 404, 304]);
  expect(snapshot(setup.root)).toEqual(before);
});

test("a diff shows only the lines that change, however many they are", async () => {
  const setup = await folder({ f: numberedLines(12_000) });
  const rewrite = op("EDIT (f) <1,-1>", numberedLines(12_000).replace("line 5\n", ""));
  const [[{ diff: sparse }], [{ diff: whole }]] = [
    (await proposed(setup, op("EDIT (f) /[05]$/", "x"))).proposals,
    (await proposed(setup, rewrite)).proposals,
  ];
  expect([sparse?.match(/^-l/gm)?.length, sparse?.match(/^\+l/gm)?.length]).toEqual([2400, 2400]);
  expect(whole).toBe(
    "--- a/f\n+++ b/f\n@@ -2,7 +2,6 @@\n line 2\n line 3\n line 4\n-line 5\n line 6\n line 7\n line 8\n",
  );
});

test("git can apply a diff, and gets what accepting it gives", async () => {
  const tree = { f: "x\n".repeat(30), crlf: "\uFEFFa\r\nb\r\nc", gone: "a\n", open: "a", long: numberedLines(1500) };
  const [setup, copy] = [await folder(tree), scratch(tree)];
  const edits = [
    ...[op("EDIT (f) <4,1,4,1>", "x"), op("EDIT (f) <12,2,13,1>", "-"), op("EDIT (f) <29,30>")],
    ...[op("EDIT (crlf) <0>", "top"), op("EDIT (crlf) <3>", "C\n"), op("EDIT (open) <-1>", "b")],
    ...[op("MOVE (gone) (d/new)"), op("EDIT (long) <2,-1>", range(1, 1400).join("\n"))],
  ];
  const patches = scratch();
  const applying = reviewing(({ diff, accept }) => {
    writeTree(patches, { patch: diff ?? "" });
    git(copy, "apply", join(patches, "patch"));
    return accept();
  });
  await say(setup, edits.join(""), applying);
  expect(snapshot(copy)).toEqual(snapshot(setup.root));
  expect(setup.read("open")).toBe("a\nb");
});

test.each([
  ["an edit", op("EDIT (f) <1>", "A") + op("EDIT (f) <2>", "B"), "f", [200, 200]],
  ["a creation", op("EDIT (n)", "x"), "n", [201]],
  ["a copy", op("COPY (f) (n)"), "n", [201]],
  ["a move within a file", op("MOVE (f) <1> (f) <-1>"), "f", [200]],
])("a replacement body for %s becomes the whole file", async (_, text, path, expected) => {
  const setup = await folder(TREE);
  const amending = reviewing(({ accept }) => accept("\uFEFFtheirs\r\n"));
  const rows = await say(setup, text, amending);
  expect([statuses(rows), setup.read(path)]).toEqual([expected, "\uFEFFtheirs\r\n"]);
  expect([rows[0].facts?.superseded, shown(rows[0])]).toEqual([true, ["1:theirs"]]);
  await setup.workspace.undo();
  expect([setup.read("f"), existsSync(join(setup.root, "n"))]).toEqual([TREE.f, false]);
});

test("a deletion takes no replacement body", async () => {
  const setup = await folder(TREE);
  const amending = reviewing(({ accept }) => accept("theirs"));
  expect([statuses(await say(setup, op("KILL (f)"), amending)), setup.read("f")]).toEqual([[400], TREE.f]);
});

const prepend = (root: string) => writeTree(root, { f: `new\n${TREE.f}` });

function swapQuietly(root: string) {
  const { atime, mtime } = statSync(join(root, "f"));
  writeTree(root, { f: "b\na\n" });
  utimesSync(join(root, "f"), atime, mtime);
}

function linkOut(root: string) {
  renameSync(join(root, "d"), join(root, "e"));
  symlinkSync(scratch(), join(root, "d"));
}

const meanwhile: [name: string, heading: string, change: (root: string) => void, outcome: string][] = [
  ["a line is prepended", "EDIT (f) <2>", prepend, "409 edit-collision"],
  ["it changes, with the same size and time", "EDIT (f) <2>", swapQuietly, "409 edit-collision"],
  ["what is to be deleted changes", "KILL (f)", prepend, "409 edit-collision"],
  ["what is to be moved changes", "MOVE (f) (n)", prepend, "409 edit-collision"],
  ["the user creates that file", "EDIT (n)", (root) => writeTree(root, { n: "" }), "403 not-a-member"],
  ["git comes to ignore it", "EDIT (n)", (root) => writeTree(root, { ".gitignore": "n" }), "403 cannot-create"],
  ["git stops tracking it", "EDIT (f) <2>", (root) => git(root, "rm", "-q", "--cached", "f"), "403 not-a-member"],
  ["its folder becomes a link that leads out", "EDIT (d/n)", linkOut, "403 cannot-create"],
];

test.each(meanwhile)("nothing is written if, before acceptance, %s", async (_, heading, change, outcome) => {
  const setup = await project(TREE);
  let before: unknown;
  const meddling = reviewing(({ accept }) => {
    change(setup.root);
    before = snapshot(setup.root);
    return accept();
  });
  const [row] = await say(setup, op(heading), meddling);
  expect([kindOf(row), snapshot(setup.root)]).toEqual([outcome, before]);
  if (heading.startsWith("EDIT (f)") && row.status === 409) expect(row.body?.text).toBe(setup.read("f").trimEnd());
});

test("nor is a created file that git has come to ignore", async () => {
  const setup = await project(TREE);
  await setup.one("EDIT (n)", "made");
  const ignoring = reviewing(({ accept }) => {
    writeTree(setup.root, { ".gitignore": "n" });
    return accept();
  });
  expect([statuses(await say(setup, op("EDIT (n) <1>"), ignoring)), setup.read("n")]).toEqual([[403], "made"]);
});

test("an acceptance after a restart holds only for the change that was shown", async () => {
  const storage = { ...memoryStorage(), close: async () => {} };
  const model = scriptedModel([op("EDIT (f) <2>", "B"), answer()]);
  const first = await folder(TREE, { storage, model });
  expect((await first.workspace.run("Go").result).status).toBe(202);
  await first.engine.close();
  prepend(first.root);

  const workspace = await (await folder({}, { storage, model })).engine.workspace({ name: first.workspace.name });
  await workspace.resume({ onProposal: ({ accept }) => accept() }).result;
  const row = (await workspace.log()).find(({ op }) => op === "EDIT");
  expect([row?.status, row?.body?.text, first.read("f")]).toEqual([409, "new\na\nb", "new\na\nb\n"]);
});

test("of many workspaces that edit one file at once, each edit reported is on disk, and no other", async () => {
  const { root, engine, read } = await folder({});
  writeFileSync(join(root, "f"), numberedLines(8));
  const workspaces = await Promise.all(range(1, 8).map(() => engine.workspace({ root })));
  const rows = await Promise.all(workspaces.map((one, at) => one.do(op(`EDIT (f) <${at + 1}>`, `edit ${at + 1}`))));
  const reported = statuses(rows.flat());
  expect(new Set([200, 409, ...reported]).size).toBe(2);
  expect(read("f")).toBe(reported.map((status, at) => `${status === 200 ? "edit" : "line"} ${at + 1}\n`).join(""));
  expect([reported.includes(200), readdirSync(root)]).toEqual([true, ["f"]]);
});

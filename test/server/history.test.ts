import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { answer, op } from "../support/harness.ts";
import { decide, eventually, gate, hosted, ofType, problem, rowsOf } from "./support.ts";

const priced = (text: string, amount: string, more = {}) => ({
  text,
  cost: { kind: "estimated", amount: { amount, currency: "USD" }, source: "list" },
  ...more,
});

test("the log pages backwards from its end to the same rows as forwards", async () => {
  const { act, thread } = await hosted([op("NOTE", "a").repeat(9), answer()]);
  expect(await act("log.read", { before: "end" })).toEqual({ rows: [] });
  await thread().say("Go.");
  const rows = [];
  for (let before = "end"; before; ) {
    const page = await act("log.read", { before, limit: 4 });
    expect(page.rows.length).toBeLessThanOrEqual(4);
    rows.unshift(...page.rows);
    before = page.previous;
  }
  expect(rows).toEqual((await act("log.read")).rows);
  expect(await act("log.read", { before: "log:///9/9/9/NOTE" })).toEqual(problem(404, "no-such-row"));
  expect(await act("log.read", { before: "end", after: rows[0].address })).toEqual(problem(400, "bad-request"));
});

test("a turn reads back as the model saw it, in a fork too, with folded rows, weights and costs", async () => {
  const { act, thread, model } = await hosted([
    priced(op("READ (a.txt)"), "0.1", { reasoning: "Look first." }),
    priced(op("FOLD (log:///1/2/2)"), "0.2"),
    answer(),
    answer("forked"),
  ]);
  expect(await act("turn.list")).toEqual({ turns: [] });
  await thread().say("Go.");
  await act("run.fork", { name: "other" });
  await thread("other").say("Again.");

  const { turns } = await act("turn.list");
  expect(turns.map(({ turn, usage }) => [turn, usage.costUsd, usage.unpriced])).toEqual([
    [2, "0.1", 0],
    [3, "0.2", 0],
    [4, null, 1],
  ]);
  expect((await act("worker.status")).usage).toMatchObject({ costUsd: "0.3", requests: 3, unpriced: 1 });

  const forked = (await act("turn.list", { worker: "other" })).turns.map((turn) => ({ ...turn, worker: "other" }));
  const views = await Promise.all(
    [...turns, ...forked].map(({ loop, turn, worker }) => act("turn.read", { turn: `${loop}/${turn}`, worker })),
  );
  const userOf = ({ rows, tail }) => ["## Log", ...rows.map(({ text }) => text)].join("\n\n") + tail.text;
  expect(views.map((view) => [view.system.text, userOf(view)])).toEqual(model.packets.map((p) => [p.system, p.user]));
  expect(views[0].responses).toMatchObject([{ text: op("READ (a.txt)"), reasoning: "Look first." }]);
  const reads = views.slice(1).map(({ rows }) => rows.find(({ address }) => address === "log:///1/2/2/READ"));
  expect(reads.map(({ lines, shown }) => `${shown} of ${lines}`)).toEqual(["1 of 1", "0 of 1", "0 of 1"]);
  for (const { text, weight } of views.flatMap(({ rows }) => rows)) expect(text).toContain(` · ${weight}`);
  expect(await act("turn.read", { turn: "1/1" })).toEqual(problem(404, "no-such-turn"));
  expect(await act("turn.list", { worker: "nobody" })).toEqual(problem(404, "unknown-worker"));
});

test("the status has what the log lacks: a command's output so far, waiting prompts and open interrupts", async () => {
  const command = "printf '\\033[31m10%%\\r99%%\\n'; sleep 60";
  const { act, thread } = await hosted([op('sh [{"background":true}]', command) + op("EDIT (b.txt)", "b")]);
  const { say, run } = thread();
  const { interrupts } = await run({ resume: [decide((await say("Go.")).interrupts[0], "accept")] });
  await act("loop.inject", { prompt: "Hurry." });
  await eventually(async () =>
    expect(await act("worker.status")).toMatchObject({
      state: "asking",
      interrupts: [interrupts[0].id],
      lastRow: "log:///1/2/2/sh",
      prompts: ["Hurry."],
      commands: [{ stream: "sh:///1/2/2", status: 102, channels: { stdout: "99%\n" } }],
      loops: [{ loop: 1, status: 202 }],
    }),
  );
  await act("loop.cancel");
  expect(await act("worker.status")).toMatchObject({
    state: "idle",
    loops: [{ status: 499, problem: { status: 499 } }],
  });
});

test("a watcher gets what happens from then on, with no snapshot", async () => {
  const held = gate();
  const { act, thread, model } = await hosted([op("NOTE", "a"), () => held.opened.then(() => answer())]);
  await act("loop.inject", { prompt: "Go." });
  await eventually(() => expect(model.packets).toHaveLength(2));
  const { events, result } = await thread().run({ mode: "watch", onEvent: held.open });
  expect([result, ofType(events, "MESSAGES_SNAPSHOT"), rowsOf(events).map(({ op }) => op)]).toEqual([
    "done",
    [],
    ["KILL"],
  ]);
});

test.each([
  ["a line", "one\ntwo\n", op("EDIT (a.txt) <2>", "2")],
  ["CRLF and a byte-order mark", "\uFEFFone\r\ntwo\r\n", op("EDIT (a.txt) <1>", "1\n1.5")],
  ["no final newline", "one\ntwo", op("EDIT (a.txt) <2>", "2")],
  ["lines that look like a diff's", "-- a\n++ b\n", op("EDIT (a.txt) <1>", "++ c\n@@ -1 +1 @@")],
  ["a new file", "", op("EDIT (new.txt)", "new")],
])("a proposed file is what accepting writes: %s", async (_, text, edit) => {
  const { act, thread, root } = await hosted([edit, answer()], { tree: { "a.txt": text } });
  const { say, run } = thread();
  const [interrupt] = (await say("Go.")).interrupts;
  const proposed = await act("proposal.read", { id: interrupt.id });
  await run({ resume: [decide(interrupt, "accept")] });
  expect(proposed.text).toBe(readFileSync(join(root, proposed.path), "utf8"));
  expect(await act("proposal.read", { id: interrupt.id })).toEqual(problem(404, "no-such-proposal"));
});

test.each([
  ["a command", op("sh", "true"), problem(400, "cannot-amend")],
  ["a deletion", op("KILL (b.txt)"), problem(400, "cannot-amend")],
  ["two files", op("EDIT (*.txt) /one/", "1"), problem(400, "cannot-amend")],
  ["a file that has changed since", op("EDIT (a.txt) <1>", "1"), problem(409, "edit-collision")],
])("there is no proposed file for %s", async (_, text, refusal) => {
  const { act, thread, root } = await hosted([text], { tree: { "a.txt": "one\n", "b.txt": "one\n" } });
  const [{ id }] = (await thread().say("Go.")).interrupts;
  writeFileSync(join(root, "a.txt"), "other\n");
  expect(await act("proposal.read", { id })).toEqual(refusal);
});

test("a proposed file is not given where the file may not be READ", async () => {
  const { act, thread } = await hosted([op("EDIT (a.txt) <1>", "1")]);
  const [{ id }] = (await thread().say("Go.")).interrupts;
  await act("worker.capabilities.set", { policy: { deny: [{ operation: "READ" }] } });
  expect(await act("proposal.read", { id })).toEqual(problem(403, "capability-denied"));
});

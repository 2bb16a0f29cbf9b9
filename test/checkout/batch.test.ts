import { describe, expect, test } from "vitest";
import { op, outcomes } from "../support/harness.ts";
import { anchorIn, folder, holding, kindOf, PLACES, reviewing, say, statuses } from "./support.ts";

const ABCD = "a\nb\nc\nd\n";
const edit = (heading: string, body?: string) => op(`EDIT (:f) ${heading}`, body);

const batches: [name: string, edits: string[], rows: number[], after?: string][] = [
  ["lines count as before the turn", [edit("<1>", "x\ny"), edit("<3>", "z")], [200, 200], "x\ny\nb\nz\nd\n"],
  ["both ends", [edit("<0>", "top"), edit("<-1>", "end")], [200, 200], `top\n${ABCD}end\n`],
  ["an insertion beside a replacement", [edit("<2,1,2,1>", "x"), edit("<2>", "B")], [200, 200], "a\nx\nB\nc\nd\n"],
  ["a pattern sees no other's body", [edit("/a/", "b"), edit("/b/", "a")], [200, 200], "b\na\nc\nd\n"],
  ["KILLs join", [op("KILL (:f) <1>"), op("KILL (:f) /b/"), edit("<3>", "C")], [200, 200, 200], "C\nd\n"],
  ["so does a glob", [op("EDIT (:*) /a/", "x\ny"), edit("<2>", "B")], [200, 200], "x\ny\nB\nc\nd\n"],
  ["and another spelling", [op("EDIT (:./x/../f) <1>"), edit("<2>", "B")], [200, 200], "B\nc\nd\n"],
  ["what changes nothing blocks nothing", [edit("<1>", "a"), edit("/z/"), edit("<2>")], [304, 204, 200], "a\nc\nd\n"],
  ["edits that cancel out", [edit("<2>"), edit("<3,1,3,1>", "b")], [304, 304]],
  ["overlapping ranges", [edit("<1,2>", "x"), edit("<2,3>", "y")], [409, 409]],
  ["an insertion inside a range", [edit("<1,3>", "x"), edit("<2,1,2,1>", "y")], [409, 409]],
  ["two insertions at one point", [edit("<0>", "x"), edit("<1,1,1,1>", "y")], [409, 409]],
  ["a rewrite beside anything", [edit("<1,-1>", "x"), edit("<-1>", "y")], [409, 409]],
  ["one out of range", [edit("<2>", "x"), edit("<9>", "y")], [424, 416]],
  ["one with a pattern that cannot edit", [edit("<2>", "x"), edit("~a", "y")], [424, 400]],
  ["two creations", [op("EDIT (:new)", "x"), op("EDIT (:new) <-1>", "y")], [409, 409]],
];

describe.each(PLACES)("on %s", (_, prefix) => {
  test.each(batches)("%s, in either order", async (_, edits, rows, after = ABCD) => {
    for (const order of [<T>(items: T[]) => items, <T>(items: T[]) => items.toReversed()]) {
      const { run, text } = await holding(prefix, { f: ABCD });
      expect(statuses(await run(...order(edits)))).toEqual(order(rows));
      expect([await text("f"), await text("new")]).toEqual([after, undefined]);
    }
  });

  test("a batch runs where its first member stands, and fails by itself", async () => {
    const { run, text } = await holding(prefix, { f: ABCD, g: ABCD });
    const rows = await run(op("READ (:f)"), edit("<1>"), op("EDIT (:g) <9>"), op("READ (:f)"), edit("<4>"));
    expect(outcomes(rows)).toEqual(["READ 200", "EDIT 200", "EDIT 200", "EDIT 416", "READ 200"]);
    expect([rows[0].body?.text, rows[4].body?.text, await text("g")]).toEqual(["a\nb\nc\nd", "b\nc", ABCD]);
  });

  test("it sees what an earlier COPY or MOVE did", async () => {
    const { run, text } = await holding(prefix, { f: ABCD, g: "g\n" });
    await run(op("COPY (:g) (:f) <0>"), op("MOVE (:g) (:h)"), edit("<2>", "A"), op("EDIT (:h) <1>", "H"));
    expect([await text("f"), await text("h")]).toEqual(["g\nA\nb\nc\nd\n", "H\n"]);
  });

  test("commands split it, and the later parts keep their coordinates", async () => {
    const { run, one, text } = await holding(prefix, { f: "\uFEFFa\r\nb\r\nc\r\nd" });
    const [c, sh] = [anchorIn(await one("READ (:f)"), "c"), op("sh", "true")];
    const rows = await run(edit("<1>", "x\nb"), sh, edit(`<${c}>`), sh, edit("/b/", "B"), edit("<4>", "D"));
    expect(statuses(rows.filter((row) => row.op === "EDIT"))).toEqual([200, 200, 200, 200]);
    expect(await text("f")).toBe("\uFEFFx\r\nb\r\nB\r\nD");
    expect(kindOf((await run(edit("<1,2>", "x"), sh, edit("<2>", "y")))[2])).toBe("409 edits-overlap");
  });
});

test("a command sees the edits above it, and not those below", async () => {
  const { run, read } = await holding("", { f: ABCD });
  await run(edit("<1>"), op("sh", "cp f seen"), edit("<2>"), op("sh", "cp f last"), op("KILL (f)"));
  expect([read("seen"), read("last")]).toEqual(["b\nc\nd\n", "c\nd\n"]);
});

test.each([
  ["changed", "echo e >> f", "b\nc\nd\ne\n"],
  ["deleted", "rm f", undefined],
])("the part after a command that %s the file is refused", async (_, command, after) => {
  const { run, text } = await holding("", { f: ABCD });
  const rows = await run(edit("<1>"), op("sh", command), edit("<-1>", "z"));
  expect([kindOf(rows[2]), await text("f")]).toEqual(["409 edit-collision", after]);
});

test("and so is the part after one that the reviewer rewrote", async () => {
  const setup = await folder({ f: ABCD });
  const text = op("EDIT (f) <1>", "A") + op("sh", "true") + op("EDIT (f) <3>", "C");
  const rows = await say(
    setup,
    text,
    reviewing(({ diff, accept }) => accept(diff?.includes("+A") ? `mine\n${ABCD}` : undefined)),
  );
  expect([statuses(rows), setup.read("f")]).toEqual([[200, 200, 409], `mine\n${ABCD}`]);
});

test("while a command runs, a read goes ahead and no write does", async () => {
  const setup = await folder({ f: ABCD }, { settings: { settleMs: 10 } });
  const writes = ["EDIT (f) <1>", "KILL (f)", "MOVE (f) (g)", "COPY (f) (worker:///g)"].map((heading) => op(heading));
  const rows = await say(setup, [op("sh", "sleep 60"), op("READ (f)"), ...writes, op("KILL (sh:///1/2/2)")].join(""));
  expect([statuses(rows), setup.read("f")]).toEqual([[200, 200, 425, 425, 425, 425, 200], ABCD]);
});

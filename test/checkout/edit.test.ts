import { chmodSync, existsSync, lstatSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { answer, converse, op, project } from "../support/harness.ts";
import { git } from "../support/scratch.ts";
import {
  anchorIn,
  by,
  folder,
  holding,
  kindOf,
  linesOf,
  numberedLines,
  PLACES,
  say,
  shown,
  statuses,
} from "./support.ts";

const ABCD = "a\nb\nc\nd\n";

const writes: [name: string, before: string, heading: string, body: string | undefined, after: string][] = [
  ["one line", ABCD, "<2>", "B", "a\nB\nc\nd\n"],
  ["a range, both ends included", ABCD, "<2,3>", "x", "a\nx\nd\n"],
  ["to the end", ABCD, "<3,-1>", "x\ny\nz", "a\nb\nx\ny\nz\n"],
  ["an end past the last line", ABCD, "<3,99>", "x", "a\nb\nx\n"],
  ["everything", ABCD, "<1,-1>", "x", "x\n"],
  ["no body deletes", ABCD, "<2,3>", undefined, "a\nd\n"],
  ["at the start", ABCD, "<0>", "top", `top\n${ABCD}`],
  ["at the end", ABCD, "<-1>", "end", `${ABCD}end\n`],
  ["before a line", ABCD, "<3,1,3,1>", "x", "a\nb\nx\nc\nd\n"],
  ["before the line after the last", ABCD, "<5,1,5,1>", "x", `${ABCD}x\n`],
  ["a body's own final newline is not doubled", ABCD, "<2>", "B\n", "a\nB\nc\nd\n"],
  ["columns, the last left out", "hello\nworld\n", "<1,3,2,4>", "-", "he-ld\n"],
  ["columns count code points", "😀é😀x\n", "<1,3,1,4>", "!", "😀é!x\n"],
  ["a point inside a line", "ab\n", "<1,2,1,2>", "-", "a-b\n"],
  ["an end column past the line", "abc\nd\n", "<1,2,1,99>", "-", "a-\nd\n"],
  ...["<0>", "<1>", "<-1>", "<1,-1>"].map((scope) => [`${scope} of nothing`, "", scope, "x", "x"] as never),
  ["a BOM, CRLF and no final newline stay", "\uFEFFa\r\nb\r\nc", "<2>", "B", "\uFEFFa\r\nB\r\nc"],
  ["new lines take the file's endings", "a\r\nb\r\n", "<1>", "x\ny", "x\r\ny\r\nb\r\n"],
  ["mixed endings stay where they are", "a\nb\r\nc\rd\n", "<2>", "B", "a\nB\r\nc\rd\n"],
  ["the start is after the BOM", "\uFEFFa\n", "<0>", "top", "\uFEFFtop\na\n"],
  ["a last line with no ending gets none", "a\nb", "<2>", "B", "a\nB"],
  ["appending to one starts a new line", "a\r\nb", "<-1>", "c", "a\r\nb\r\nc"],
  ["dollars are text", "x\n", "<1>", "p=$$; q='^x$'; r=$&; s=$1", "p=$$; q='^x$'; r=$&; s=$1\n"],
  ["and in a pattern's replacement", "a x\n", "/(x)/", "$$ $& $1", "a $$ $& $1\n"],
  ["every match of a regex", "a1 b22\nc333\n", "/\\d+/", "#", "a# b#\nc#\n"],
  ["a literal", "f(x) + f(x)\n", by("f(x)"), "y", "y + y\n"],
  ["a glob's whole line", "keep\nan Error here\n", by("*Error*"), "gone", "keep\ngone\n"],
  ["with no body, the line goes", "keep\nan Error here\nkeep\n", by("*Error*"), undefined, "keep\nkeep\n"],
  ["a pattern within a scope", "x\nx\nx\nx\n", "<2,3> /x/", "y", "x\ny\ny\nx\n"],
  ["each line's start", "a\r\n\r\nb\r\n", "/^/", "# ", "# a\r\n# \r\n# b\r\n"],
  ["each line's end", "a\r\nb", "/$/", ";", "a;\r\nb;"],
  ["a match never takes half a character", "😀a\n", "/^./", "x", "xa\n"],
  ["nor replaces one twice", "a😀\n", "/[^a\\n]/", "?", "a?\n"],
];

const refusals: [name: string, heading: string, outcome: string][] = [
  ["no scope", "", "400 scope-required"],
  ["a line past the end", "<5>", "416 bad-scope"],
  ["a range past the end", "<5,6>", "416 bad-scope"],
  ["a reversed range", "<3,2>", "416 bad-scope"],
  ["a fraction", "<1.5>", "416 bad-scope"],
  ["a range from 0", "<0,2>", "416 bad-scope"],
  ["a column past the line", "<1,3,1,4>", "416 bad-scope"],
  ["reversed columns", "<1,2,1,1>", "416 bad-scope"],
  ["five numbers", "<1,1,1,1,1>", "416 bad-scope"],
  ["an unknown anchor", "<@AAAAA>", "409 stale-anchor"],
  ["an anchor for a column", "<1,@AAAAA,1,2>", "400 malformed-operation"],
  ["a match across lines", "/a\\nb/", "400 match-spans-lines"],
  ["a ranking", "~a", "400 indexed-pattern"],
  ["a symbol", "&a", "400 indexed-pattern"],
  ["a pattern at the start", "<0> /a/", "400 pattern-at-edge"],
  ["a pattern at the end", "<-1> /a/", "400 pattern-at-edge"],
  ["a pattern that matches nothing", "/zzz/", "204"],
  ["the text that is there", "<2>", "304"],
];

describe.each(PLACES)("on %s", (_, prefix) => {
  test.each(writes)("%s", async (_, before, heading, body, after) => {
    const { one, text } = await holding(prefix, { "f.txt": before });
    expect(kindOf(await one(`EDIT (:f.txt) ${heading}`, body))).toBe("200");
    expect(await text("f.txt")).toBe(after);
  });

  test.each(refusals)("%s changes nothing", async (_, heading, outcome) => {
    const { one, text } = await holding(prefix, { "f.txt": ABCD });
    const row = await one(`EDIT (:f.txt) ${heading}`, "b");
    expect([kindOf(row), await text("f.txt")]).toEqual([outcome, ABCD]);
    if (row.status === 416) expect(row.problem?.detail).toContain("4 lines");
  });

  test("with no scope it creates exactly its body, and lines of what is absent cannot be edited", async () => {
    const { one, text } = await holding(prefix, { "f.txt": ABCD });
    const created = await one("EDIT (:new/deep/n.txt)", "\uFEFFone\ntwo");
    expect([created.status, await text("new/deep/n.txt")]).toEqual([201, "\uFEFFone\ntwo"]);
    expect(linesOf(created)).toEqual(linesOf(await one("READ (:new/deep/n.txt)")));
    expect([(await one("EDIT (:empty)")).status, await text("empty")]).toEqual([201, ""]);
    for (const heading of ["(:none) <2>", "(:none) /x/"]) expect((await one(`EDIT ${heading}`, "x")).status).toBe(404);
    expect(kindOf(await one("EDIT (:new)", "x"))).toBe("403 folder");
    expect((await one("EDIT (:*.txt) <1>", "x")).status).toBe(400);
  });

  test("a glob and a pattern edit every match, with a row for each resource and no page limit", async () => {
    const tree = { "a.txt": "x x\n", "b.txt": "none\n", "c/d.txt": "x\n", "e.txt": "x\n", "f.md": "x\n" };
    const { run, text } = await holding(prefix, tree, { settings: { previewLines: 1 } });
    const rows = await run(op("EDIT (:**/*.txt) /x/", "y"));
    expect(rows.map(({ operands, facts }) => [operands?.[0], facts?.matched])).toEqual([
      [`${prefix}a.txt`, 2],
      [`${prefix}c/d.txt`, 1],
      [`${prefix}e.txt`, 1],
    ]);
    expect([await text("a.txt"), await text("c/d.txt"), await text("f.md")]).toEqual(["y y\n", "y\n", "x\n"]);
    expect(statuses(await run(op("EDIT (:**/*.txt) /x/", "y")))).toEqual([204]);
  });

  test("a receipt measures the change and shows both of its ends, with anchors that work", async () => {
    const { one } = await holding(prefix, { "f.txt": numberedLines(20) });
    const row = await one("EDIT (:f.txt) <10,11>", "A\nB\nC\nD\nE\nF");
    expect(row.facts).toMatchObject({ extent: "lines 20→24", effect: "<10,11> → <10,15>", change: "-2 +6" });
    expect(shown(row).join()).toBe("8:line 8,9:line 9,10:A,11:B,14:E,15:F,16:line 12,17:line 13");

    const deleted = await one(`EDIT (:f.txt) <${anchorIn(row, "A")},${anchorIn(row, "F")}>`);
    expect(deleted.facts).toMatchObject({ removed: "A\nB\nC\nD\nE\nF\n", change: "-6 +0" });
    const columns = await one("EDIT (:f.txt) <1,1,1,5>", "😀");
    expect(columns.facts).toMatchObject({ effect: "<1,1,1,5> → <1,1,1,2>", change: "-4 +1", extent: "chars 135→132" });
    const pattern = await one("EDIT (:f.txt) /line (5|13|17)/", "hit");
    expect(linesOf(pattern).map(({ number }) => number)).toEqual([3, 4, 5, 6, 7, 13, 14, 15, 16, 17]);
  });

  test("a receipt counts syntax errors when either side has any", async () => {
    const { one } = await holding(prefix, { "p.json": '{\n"a": 1\n}\n' });
    const issues = async (body: string) => (await one("EDIT (:p.json) <2>", body)).facts?.parseIssues;
    expect([await issues('"a": 2'), await issues('"a":'), await issues('"a": 3')]).toEqual([undefined, "0→1", "1→0"]);
    expect((await one("EDIT (:q.json)", "{")).facts?.parseIssues).toBe("0→1");
  });

  test("prefixes pasted back from a READ are taken off, but only real ones", async () => {
    const { one, text } = await holding(prefix, { "f.txt": "a\nb\n\nd\n" });
    const read = await one("READ (:f.txt)");
    await one("EDIT (:f.txt) <2,3>", `2<${anchorIn(read, "b")}>B\n3<${anchorIn(read, "")}>`);
    await one("EDIT (:f.txt) <1>", "1<@AAAAA>A");
    expect(await text("f.txt")).toBe("1<@AAAAA>A\nB\n\nd\n");
  });

  test("KILL deletes a span, matching lines or the whole", async () => {
    const { one, text } = await holding(prefix, { "d/f.txt": "a1\nb\nc2 c3\nd\ne\n" });
    await one("KILL (:d/f.txt) /\\d/");
    await one("KILL (:d/f.txt) <2>");
    expect(await text("d/f.txt")).toBe("b\ne\n");
    expect(statuses([await one("KILL (:d/f.txt) /z/"), await one("KILL (:d/*)")])).toEqual([204, 400]);
    expect([(await one("KILL (:d)")).status, await text("d/f.txt")]).toEqual([404, "b\ne\n"]);
    expect([(await one("KILL (:d/f.txt)")).status, await text("d/f.txt")]).toEqual([200, undefined]);
    for (const rest of ["", "<1>", "<1,-1>"]) expect((await one(`KILL (:d/f.txt) ${rest}`)).status).toBe(404);
  });
});

test("bytes that are not UTF-8 are shown without anchors, and never written as anything else", async () => {
  const latin = Buffer.from("caf\xE9\nn=1\n", "latin1");
  const wide = Buffer.from("\uFEFFn=1\n", "utf16le");
  const { one, bytes } = await folder({ "l.txt": latin, "w.txt": wide, "ok.txt": "\uFFFD\nn=1\n" });
  expect((await one("READ (l.txt)")).body).toMatchObject({ text: "caf\uFFFD\nn=1", anchors: undefined });
  for (const heading of ["EDIT (l.txt) <2>", "EDIT (l.*) /n=1/"])
    expect(kindOf(await one(heading, "n=2"))).toBe("415 not-utf8");
  for (const heading of ["KILL (l.txt) <2>", "COPY (l.txt) <1> (n.txt)", "MOVE (l.txt) (ok.txt) <-1>"])
    expect(kindOf(await one(heading))).toBe("415 not-utf8");
  expect(kindOf(await one("EDIT (w.txt) <1>", "n=2"))).toBe("415 binary");
  expect([bytes("l.txt"), bytes("w.txt")]).toEqual([[...latin], [...wide]]);
  expect((await one("EDIT (ok.txt) <2>", "n=2")).status).toBe(200);
});

test("an edit through a link changes the file, and keeps its mode and the link", async () => {
  const { root, workspace, one, read } = await project({ "run.sh": "echo a\necho b\n" });
  chmodSync(join(root, "run.sh"), 0o755);
  symlinkSync("run.sh", join(root, "go"));
  git(root, "add", "-A");
  await workspace.do(op("EDIT (go) <1>", "one\ntwo") + op("EDIT (run.sh) <2>", "echo B"));
  expect(statuses(await workspace.do(op("EDIT (*) /two/", "two two")))).toEqual([200]);
  expect(read("run.sh")).toBe("one\ntwo two\necho B\n");
  for (const heading of ["KILL (go)", "MOVE (go) (went)"]) expect(kindOf(await one(heading))).toBe("409 symbolic-link");
  expect([statSync(join(root, "run.sh")).mode & 0o777, lstatSync(join(root, "go")).isSymbolicLink()]).toEqual([
    0o755,
    true,
  ]);
});

test("a fenced command inside a wider fence is text, on its way in and on its way out", async () => {
  const body = "Run:\n```sh\ntouch ran\n```\n### log:///1/1/1/READ\n";
  const { root, read, packets } = await converse({}, [op("EDIT (doc.md)", body) + op("READ (doc.md)"), answer()]);
  expect([read("doc.md"), existsSync(join(root, "ran"))]).toEqual([body, false]);
  expect(packets[1]).toMatch(/^2<@\w{5}>```sh\n3<@\w{5}>touch ran\n4<@\w{5}>```\n5<@\w{5}>### log/m);
});

const doubtful: [name: string, emission: string | { text: string; cutOff: true }, rows: number[]][] = [
  ["a cut-off body", { text: `${op("READ (f.ts)")}\`\`\`EDIT (f.ts) <1>\nhalf`, cutOff: true }, [200, 400]],
  ["a narrower heading", "````EDIT (f.ts) <1>\nx\n```KILL (f.ts)\n```\n", [400, 400]],
  ["an example in a body", "```EDIT (f.ts) <1>\nx\n```KILL (f.ts)\n```\ny\n```\n", [400, 400]],
  ["a bare fence in code", "```EDIT (f.ts) <1>\nx\n```\nLike so:\n```\ny\n```\n", [400]],
  ["what follows an unfenced answer", `KILL You could run:\n${op("KILL (f.ts)")}`, [400]],
  ["a deletion with a body", op("KILL (f.ts)", "b"), [400]],
];

test.each(doubtful)("%s is doubtful, and changes nothing", async (_, emission, expected) => {
  const setup = await folder({ "f.ts": ABCD });
  const rows = await say(setup, emission as string);
  expect([statuses(rows), kindOf(rows[rows.length - 1])]).toEqual([expected, "400 doubtful-reading"]);
  expect(setup.read("f.ts")).toBe(ABCD);
});

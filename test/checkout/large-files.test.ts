import { applyPatch } from "diff";
import { expect, test } from "vitest";
import { found, op, project } from "../support/harness.ts";
import { folder, reviewing, say } from "./support.ts";

const COUNT = 12_000;
const lineOf = (n: number) =>
  n % 4000 === 0 ? `${n} ${"😀".repeat(20_000)}` : `${n} é😀 of a file that is read in pieces`;
const LINES = Array.from({ length: COUNT }, (_, index) => lineOf(index + 1));

test.each([
  ["LF", "", "\n"],
  ["CRLF and a byte-order mark", "\uFEFF", "\r\n"],
  ["CR", "", "\r"],
])("a large file with %s reads, is found in and is edited like a small one", async (_, mark, ending) => {
  const { one, read } = await project({ f: mark + LINES.join(ending) });
  const all = await one("READ (f) <1,-1>");
  expect(all.body?.text).toBe(LINES.join("\n"));
  expect((await one("READ (f) <9001,6,9001,8>")).body?.text).toBe("é😀");
  expect(found(await one("FIND (f) /^9001 é./u"))).toMatchObject([{ region: "<9001,1,9001,8>", matched: "9001 é😀" }]);

  const anchor = all.body?.anchors?.slice(9000 * 5, 9001 * 5);
  const receipt = await one(`EDIT (f) <@${anchor}>`, "changed");
  expect(read("f")).toBe(mark + LINES.with(9000, "changed").join(ending));
  // The receipt's anchors come from the new text, and a READ's from the bytes on disk.
  const [[first, last]] = receipt.body?.numbers ?? [];
  expect((await one(`READ (f) <${first},${last}>`)).body).toEqual(receipt.body);
});

test("one bad byte far into a large file keeps it from being edited", async () => {
  const text = Buffer.from(LINES.join("\n"));
  const { one } = await project({ f: Buffer.concat([text, Buffer.from([10, 0xff, 10]), text]) });
  expect((await one(`READ (f) <${COUNT + 1}>`)).body?.text).toBe("\uFFFD");
  expect((await one("EDIT (f) <1>", "x")).problem?.type).toBe("urn:fenceline:not-utf8");
});

/** Each takes 32 bytes, so pieces end after lines 1,025, 2,050 and 3,075. */
const EVEN = Array.from({ length: 4000 }, (_, index) => `${`${index + 1}`.padEnd(27)}😀\n`);

test.each([
  ["the last line of a piece", [[1025, 1025]]],
  ["the first line of a piece", [[1026, 1026]]],
  [
    "each side of a cut",
    [
      [1025, 1025],
      [1026, 1026],
    ],
  ],
  [
    "lines across two cuts, and some after",
    [
      [1020, 2060],
      [2062, 2062],
      [3500, 3501],
    ],
  ],
  [
    "both ends",
    [
      [1, 1],
      [4000, 4000],
    ],
  ],
])("an edit of %s is shown, written and undone exactly", async (_, spans) => {
  const setup = await folder({ f: EVEN.join("") });
  const wanted = spans.reduceRight((lines, [first, last]) => lines.toSpliced(first - 1, last - first + 1, "é\n"), EVEN);
  const diffs: string[] = [];
  const edits = spans.map((span) => op(`EDIT (f) <${span}>`, "é")).join("");
  await say(
    setup,
    edits,
    reviewing(({ diff, accept }) => diffs.push(diff) && accept()),
  );

  expect(setup.read("f")).toBe(wanted.join(""));
  expect(diffs.map((diff) => applyPatch(EVEN.join(""), diff))).toEqual([wanted.join("")]);
  expect(diffs[0]).toContain(`@@ -${Math.max(1, spans[0][0] - 3)},`);
  await setup.workspace.undo();
  expect(setup.read("f")).toBe(EVEN.join(""));
});

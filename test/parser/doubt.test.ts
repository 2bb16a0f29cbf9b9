import fc from "fast-check";
import { parse } from "fenceline/parser";
import { expect, test } from "vitest";
import { bodyOf, lines } from "./support.ts";

const EXAMPLE = "example-in-body";
const NARROWER = "narrower-heading";
const UNCERTAIN = "uncertain-end";
const IN_MARKUP = "inside-markup";
const CUT = "cut-off";

type Case = [name: string, text: string, doubts: (string | null)[]];

const whole: Case[] = [
  ["a narrower heading, and the block it ended", "READ B EDIT4 t sh t B", [null, NARROWER, NARROWER]],
  ["later headings until one is as wide", "EDIT4 t sh t B DELETE B EDIT4 t B4", [NARROWER, NARROWER, NARROWER, null]],
  ["a closer that turns up stray", "EDIT t DELETE B t B", [EXAMPLE, EXAMPLE]],
  ["a closer that opens a quotation", "EDIT t DELETE B t B _ READ B", [EXAMPLE, EXAMPLE]],
  ["every heading before that closer", "EDIT t READ B DELETE B B _ EDIT t B", [EXAMPLE, EXAMPLE, EXAMPLE, null]],
  ["a closer swallowed by a message that runs on", "EDIT t SEND t B t B", [EXAMPLE, EXAMPLE]],
  ["a closer swallowed by tildes", "EDIT ~ DELETE B ~ B", [EXAMPLE, EXAMPLE]],
  ["a closer taken from an inner block", "READ t B NOTE t L t B sh t B t B", [null, EXAMPLE, EXAMPLE]],
  ["two EDITs, one closer missing and none left over", "EDIT t EDIT t B", [null, null]],
  ["a missing closer, and a labelled block later", "EDIT t READ B t L t B", [null, null]],
  ["a command whose body holds a bare fence", "sh t B t B t B", ["joined-body"]],
  ["an EDIT of code whose body holds one", "EDIT t B t B t B", ["joined-body"]],
  ["an EDIT of Markdown", "DOC t B t B t B", [null]],
  ["a body under a wider fence", "EDIT4 t B t B t B4", [null]],
  ["what stands below an unfenced answer", "EDIT t B =KILL·Run·this: sh t B", [null, "unfenced-answer"]],
  ["an unfenced deletion is no answer", "=KILL·(a.ts) sh t B", [null]],
  ["a deletion whose body was ignored", "DELETE t B", ["ignored-body"]],
  ["of an entry too", "=```KILL·(worker:///a.md) t B", ["ignored-body"]],
  [
    "but not of a worker, a stream or the log",
    "=```KILL·(worker://w) t B =```KILL·(sh:///1/2/3) t B =```KILL·(log:///1) t B",
    [null, null, null],
  ],
  ["a body that is a pattern or a comment", "DELETE =/x/ B DELETE =<!--·old·--> B", [null, null]],
  ["a document cut short so that a later slip is quoted", "READ B DOC B t B sh t B t B _ READ t B", [null, UNCERTAIN]],
  ["a document with no closer, ended by its own shell block", "DOC t sh t B t", [UNCERTAIN, UNCERTAIN]],
  ["code with no closer, and then a command", "EDIT t sh t B", [null, null]],
  ["a document closed by an inner block's closer", "READ B DOC t L t B t sh t B", [null, UNCERTAIN, UNCERTAIN]],
  ["a document closed by an inner block's opener", "DOC t B t B t", [UNCERTAIN]],
  ["a document closed by the block in a list item", "DOC =-·```sh =··x =··``` t sh t B", [UNCERTAIN, UNCERTAIN]],
  ["a statement that is indented throughout", "=··```EDIT·(a.md) =··a·```·b =··```", [null]],
  [
    "a wrapped example, read as a command and a surplus closer",
    "SEND t B sh t B B READ B",
    [UNCERTAIN, UNCERTAIN, UNCERTAIN],
  ],
  ["a surplus closer after a command that stands apart", "EDIT t B _ READ B B", [null, null]],
  ["a closer at the end of a line of code", "EDIT =x``` t sh t B", [UNCERTAIN, UNCERTAIN]],
  ["a closer with words after it", "EDIT t =```·Done.", [UNCERTAIN]],
  ["a closer indented too far", "sh t =····``` t", [UNCERTAIN]],
  ["a short closer after another like it", "EDIT4 t B t B t B", [UNCERTAIN]],
  ["a sentence that starts with a command", "=```sh·rm·x```·would·do·it.", [UNCERTAIN]],
  ["new text in a block below an empty EDIT", "EDIT B L t B", [UNCERTAIN]],
  ["new text below a compact EDIT", "=```EDIT·(a.ts)·<1,5>``` t B", [UNCERTAIN]],
  ["an empty EDIT, prose and a quotation", "EDIT B t L t B", [null]],
  ["a command after a quoted document that seemed to end", "L sh t B t sh t B", [UNCERTAIN]],
  ["a task that runs on past a block", "WORK t B t B t", [null]],
  [
    "a command in the argument of a tool call",
    "=<function=EDIT><parameter=text> sh t B =</parameter> READ B",
    [IN_MARKUP, null],
  ],
  ["in an answer written as an element", "=<KILL> t sh t B =</KILL>", [IN_MARKUP]],
  ["in leaked reasoning", "=<think> sh t B =</think> sh t B", [IN_MARKUP, null]],
  ["but not in a mere wrapper", "=<tool_call> sh t B =</tool_call>", [null]],
  ["nor between bodies that hold the tags", "EDIT =<think> B sh t B EDIT =</think> B", [null, null, null]],
];

const cutOff: Case[] = [
  ["the block with no closer", "EDIT t B sh t", [null, CUT]],
  ["and all after the first such", "sh t B EDIT t READ B sh t B", [null, CUT, CUT, CUT]],
  ["nothing, if every block closed", "EDIT t B COMPACT t", [null, null]],
  ["a last block closed by an inner block's closer", "DOC t L t B t", [CUT]],
  ["a last block closed by an inner block's opener", "DOC t B t B t", [CUT]],
  ["a last block closed short", "DOC4 t B", [CUT]],
  ["a document whose last fence may have opened a block", "DOC t B t", [CUT]],
];

const doubtsOf = (text, options) => parse(lines(text), options).statements.map(({ doubt }) => doubt?.kind ?? null);

test.each(whole)("%s", (_, text, doubts) => expect(doubtsOf(text)).toEqual(doubts));

test.each(cutOff)("cut off: %s", (_, text, doubts) => {
  expect(doubtsOf(text, { cutOff: true })).toEqual(doubts);
  expect(doubtsOf(text)).not.toContain(CUT);
});

const some = (pieces: string[], maxLength: number) =>
  fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength }).map((drawn) => drawn.join(" "));

const BLOCKS = ["t", "t _", "L t B", "sh t B", "t B t B", "~ t ~", "L4 L t B B4", "t B sh t B B"];
const SLIPS = ["READ t B", "READ", "sh t", "EDIT t", "EDIT t EDIT t B", "READ B B", "EDIT4 t B"];

/** The statements of a document and a slip that are unmarked, and are not the whole document or the slip. */
function misread(heading: string, body: string, slip: string) {
  const closer = body.split(" ").length + 2;
  return parse(lines(`${heading} ${body} B _ ${slip}`)).statements.filter(
    (each) => !each.doubt && each.position.line <= closer && bodyOf(each) !== lines(body),
  );
}

test("whatever slip follows a document, it is read whole or marked", () => {
  fc.assert(
    fc.property(fc.constantFrom("DOC", "SEND"), some(BLOCKS, 8), fc.constantFrom(...SLIPS), (heading, body, slip) => {
      expect(misread(heading, body, slip)).toEqual([]);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test.each(["DOC", "SEND"])("and so is a very long %s", (heading) => {
  expect(misread(heading, Array(400).fill(BLOCKS.join(" ")).join(" "), "READ t B")).toEqual([]);
});

test("well-formed turns are never marked", () => {
  const pieces = ["t", "_", "READ B", "EDIT t B", "DOC t sh t B t B", "sh t B", "SEND t B", "t L t B", "~ sh t B ~"];
  fc.assert(
    fc.property(some([...pieces, "EDIT4 B t B DELETE B B4"], 8), (text) => {
      expect(doubtsOf(text).filter(Boolean)).toEqual([]);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("a wider fence stays unmarked however much it holds and whatever follows", () => {
  const text = `DOC5 ${Array(400).fill(BLOCKS.join(" ")).join(" ")} B5 _ sh t B READ t B`;
  expect(doubtsOf(text)).toEqual([null, null, null]);
});

test.each([
  "L t EDIT4 t NOTE t L t sh t t B t NOTE t t READ SEND t B4 B EDIT4 t t NOTE t B B4 B4",
  "sh t B L t READ L t t B t B t B B B t B NOTE t t",
])("a tangle too long to search in full runs nothing that the full search would not: %s", (tangle) => {
  const unmarked = (text) => parse(text).statements.filter(({ op, doubt }) => op !== "WAIT" && !doubt);
  expect(unmarked(lines(tangle))).toEqual([]);
  expect(unmarked(`${"```WAIT```\n".repeat(6000)}${lines(tangle)}`)).toEqual([]);
});

test("a doubt says what to write instead", () => {
  expect(parse(lines("DELETE t B")).statements[0].doubt.recovery).toMatch(/pattern on the heading/);
});

import { parse } from "fenceline/parser";
import { expect, test } from "vitest";
import { lines } from "./support.ts";

const EXAMPLE = "example-in-body";
const NARROWER = "narrower-heading";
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
];

const cutOff: Case[] = [
  ["the block with no closer", "EDIT t B sh t", [null, CUT]],
  ["and all after the first such", "sh t B EDIT t READ B sh t B", [null, CUT, CUT, CUT]],
  ["nothing, if every block closed", "EDIT t B COMPACT t", [null, null]],
  ["a last block closed by an inner block's closer", "DOC t L t B t", [CUT]],
  ["a last block closed by an inner block's opener", "DOC t B t B t", [CUT]],
  ["a last block closed short", "DOC4 t B", [CUT]],
];

const doubtsOf = (text, options) => parse(lines(text), options).statements.map(({ doubt }) => doubt?.kind ?? null);

test.each(whole)("%s", (_, text, doubts) => expect(doubtsOf(text)).toEqual(doubts));

test.each(cutOff)("cut off: %s", (_, text, doubts) => {
  expect(doubtsOf(text, { cutOff: true })).toEqual(doubts);
  expect(doubtsOf(text)).not.toContain(CUT);
});

test("a doubt says what to write instead", () => {
  expect(parse(lines("DELETE t B")).statements[0].doubt.recovery).toMatch(/pattern on the heading/);
});

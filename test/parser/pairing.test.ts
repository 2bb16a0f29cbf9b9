import { parse, parseReasoning } from "fenceline/parser";
import { describe, expect, test } from "vitest";
import { compareUpTo } from "../../scripts/pairing-exhaustive.mjs";
import { vocabularyOf } from "../../src/parser/language/operations.ts";
import { pairFences } from "../../src/parser/pairing/blocks.ts";
import { bodyOf, fenced, lines, nameOf } from "./support.ts";

const README = `${"t L t B t sh t B t B t B t sh t B ".repeat(5)}t`;

/** Each statement as its name and, if it has one, its body in symbols. */
const readings: [name: string, text: string, statements: [op: string, body?: string][]][] = [
  ["a missing closer at the end", "EDIT t", [["EDIT", "t"]]],
  [
    "a missing closer before the next heading",
    "EDIT t EDIT t B",
    [
      ["EDIT", "t"],
      ["EDIT", "t"],
    ],
  ],
  ["a closer that is too short", "EDIT4 t B _ READ4 B4", [["EDIT", "t"], ["READ"]]],
  ["a closer that is too short ends an answer", "KILL4 t B", [["KILL", "t"]]],
  ["the closer of an inner block is no short closer", "EDIT4 t L t B", [["EDIT", "t L t B"]]],
  ["a closer that is too long", "NOTE t B5 READ B", [["NOTE", "t"], ["READ"]]],
  ["a surplus closer quotes nothing", "READ B B _ READ B", [["READ"], ["READ"]]],
  ["nor does one under a compact statement", "COMPACT B READ B", [["KILL"], ["READ"]]],
  ["a wider fence holds an unfinished block", "SEND4 L t B4 _ READ B", [["SEND", "L t"], ["READ"]]],
  ["a wider fence holds operations", "EDIT4 sh t B DELETE B B4", [["EDIT", "sh t B DELETE B"]]],
  ["a wider fence that never closes holds none", "SEND4 t READ B", [["SEND", "t"], ["READ"]]],
  ["an EDIT yields to a native heading of its width", "EDIT t DELETE B B", [["EDIT", "t"], ["KILL"]]],
  ["an EDIT holds an executor that closes inside it", "DOC t sh t B t B", [["EDIT", "t sh t B t"]]],
  ["however many it holds", `DOC ${README} B _ READ B`, [["EDIT", README], ["READ"]]],
  [
    "and whatever is amiss after it",
    `DOC ${README} B _ KILL t`,
    [
      ["EDIT", README],
      ["KILL", "t"],
    ],
  ],
  ["or needs repair", `DOC ${README} B _ READ`, [["EDIT", README], ["READ"]]],
  ["a compact example opens no block", "SEND t COMPACT t B", [["SEND", "t COMPACT t"]]],
  ["an answer shows operations", "KILL t DELETE B t sh t B", [["KILL", "t DELETE B t sh t B"]]],
  [
    "an answer shows wrapped operations",
    "KILL t B DELETE B t B DELETE B t B",
    [["KILL", "t B DELETE B t B DELETE B t"]],
  ],
  ["an answer shows a wrapped compact one", "KILL t B COMPACT B t B", [["KILL", "t B COMPACT B t"]]],
  ["a task shows code", "WORK t sh t B t", [["WORK", "t sh t B t"]]],
  ["a task shows all its code", "WORK t L t B t sh t B t sh t B", [["WORK", "t L t B t sh t B t sh t B"]]],
  ["a long opener with its own closer is not glued", "READ EDIT6 B5 B6", [["READ"], ["EDIT", "B5"]]],
  ["a native heading ends an unclosed message", "SEND t READ B", [["SEND", "t"], ["READ"]]],
  [
    "a command after a closed message runs",
    "SEND t B sh t B sh t",
    [
      ["SEND", "t"],
      ["sh", "t"],
      ["sh", "t"],
    ],
  ],
  [
    "a note does not shield a command",
    "NOTE t sh t B",
    [
      ["NOTE", "t"],
      ["sh", "t"],
    ],
  ],
  ["a message runs on past its last block", "KILL t L t B t", [["KILL", "t L t B t"]]],
  ["running on costs no operation", "NOTE t READ B B SEND t", [["NOTE", "t"], ["READ"], ["SEND", "t"]]],
  ["prose and a bare block join the body above", "NOTE t B t B t B", [["NOTE", "t B t B t"]]],
  ["but not one that takes no body", "READ B t B t B", [["READ"]]],
  ["tildes close no backtick block", "NOTE t ~ t B", [["NOTE", "t ~ t"]]],
  ["tildes quote", "~ DELETE B ~ READ B", [["READ"]]],
  ["a label quotes", "L DELETE B sh t B B READ B", [["READ"]]],
  ["a quotation runs to the end of the text", "B4 DELETE B", []],
  ["a naked name runs to its name again", "=NOTE t =NOTE t READ B", [["NOTE", "t"], ["READ"]]],
  ["a naked name runs to the next heading", "=NOTE t L t B READ B", [["NOTE", "t L t B"], ["READ"]]],
  ["a naked KILL takes the rest of the turn", "=KILL t DELETE B t", [["KILL", "t DELETE B t"]]],
  ["a naked KILL drops a closer", "=KILL t L t B B", [["KILL", "t L t B"]]],
  [
    "a naked name after a closer",
    "NOTE t B =KILL t",
    [
      ["NOTE", "t"],
      ["KILL", "t"],
    ],
  ],
  ["OPEN and FOLD are never naked", "=OPEN t =FOLD", []],
  ["a forgotten tag", "B =EDIT·(a.ts) t B _ B =READ·(a.ts) B", [["EDIT", "t"], ["READ"]]],
  ["a forgotten executor needs its target", "B =sh t B B =sh·(run.sh) B", [["sh"]]],
  ["a forgotten tag in a body is text", "KILL t B =KILL·(a.ts) B t B", [["KILL", "t B =KILL·(a.ts) B t"]]],
  ["three spaces are no indentation", "=···```NOTE =··x =···```", [["NOTE", "=··x"]]],
  ["four spaces are", "=····```KILL·(a) NOTE =····``` =\t```READ·(a) B", [["NOTE", "=····``` =\t```READ·(a)"]]],
  ["a closer and an opener on one line", "NOTE t =```·```READ·(a) B", [["NOTE", "t"], ["READ"]]],
  [
    "a closer glued to an opener",
    "EDIT t =``````EDIT·(b) t B",
    [
      ["EDIT", "t"],
      ["EDIT", "t"],
    ],
  ],
  ["a glued line inside a body", "SEND4 sh t =``````sh t B B4", [["SEND", "sh t =``````sh t B"]]],
  ["a closer followed by a wide space", "NOTE t =```\u3000 t", [["NOTE", "t"]]],
  ["a closer followed by words is body", "NOTE t =```·and·more B B", [["NOTE", "t =```·and·more B"]]],
];

test.each(readings)("%s", (_, text, expected) => {
  const read = parse(lines(text)).statements.map((each) => [nameOf(each), bodyOf(each)]);
  expect(read).toEqual(expected.map(([op, body]) => [op, body ? lines(body) : null]));
});

test("pairing agrees with an exhaustive search on every text of up to four lines", () => {
  expect(compareUpTo(4, { pairFences, vocabularyOf })).toEqual({ inputs: 54_240, differences: [] });
});

describe("the host's check of a body", () => {
  const text = lines('=```gitea·(list) ={"a":1} B t B t B');
  const checkBody = (_executor, body) => Boolean(JSON.parse(body));

  test("keeps prose out of it", () => {
    expect(parse(text, { executors: ["gitea"] }).statements[0].body).toContain("text");
    expect(parse(text, { executors: ["gitea"], checkBody }).statements).toMatchObject([
      { body: '{"a":1}', doubt: null },
    ]);
  });

  test("is not shown a trailing aside, which stays in the body", () => {
    const { statements } = parse(text.replace("}", "} <!-- why -->"), { executors: ["gitea"], checkBody });
    expect(statements).toMatchObject([{ body: '{"a":1} <!-- why -->' }]);
  });

  test("does not cost the statement when no reading passes", () => {
    expect(parse(fenced("gitea", "{"), { executors: ["gitea"], checkBody }).statements).toMatchObject([{ body: "{" }]);
  });
});

describe("long texts", () => {
  test("blocks nest thousands deep", () => {
    const body = lines(`${"L t ".repeat(3000)}${"B t ".repeat(3000)}t`);
    expect(parse(`${fenced("NOTE", body)}\n${lines("READ B")}`).statements).toMatchObject([{ body }, { op: "READ" }]);
  });

  test("a document keeps thousands of blocks of its own width", () => {
    const body = lines(`${"t L t B t B t B t sh t B L sh t B B ".repeat(600)}t`);
    const { statements } = parse(`${fenced("EDIT (a.md)", body)}\n\n${lines("READ B")}`);
    expect(statements.map(bodyOf)).toEqual([body, null]);
  });
});

describe("reasoning", () => {
  const notes: [name: string, text: string, bodies: string[]][] = [
    ["fenced notes count, and nothing else", "t NOTE =one B DELETE B NOTE =two B", ["one", "two"]],
    ["a note inside an operation does not", "EDIT t NOTE t B B", []],
    ["nor inside a quotation", "L NOTE t B B ~ NOTE t B ~", []],
    ["nor a naked one, or one under a bare fence", "=NOTE t B =NOTE t B", []],
    ["nor one indented, blockquoted or inline", "=····```NOTE·a``` =>·```NOTE·a``` =see·```NOTE·a```", []],
    ["nor one that follows a closer on its line", "READ =```·```NOTE t B", []],
  ];

  test.each(notes)("%s", (_, text, bodies) => {
    expect(parseReasoning(lines(text)).map(({ op, body }) => [op, body])).toEqual(bodies.map((body) => ["NOTE", body]));
  });
});

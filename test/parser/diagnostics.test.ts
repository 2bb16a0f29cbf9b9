import fc from "fast-check";
import { parse } from "fenceline/parser";
import { describe, expect, test } from "vitest";
import xpath from "xpath";
import { fenced, lines, nameOf } from "./support.ts";

const errors: [heading: string, source: string, names: string, works: string][] = [
  ["READ (a.ts) <all> /x/", "lexer", "`<all>`", "`READ (a.ts) <1,-1> /x/`"],
  ["EDIT (a.ts) <lines 4 to 6>", "lexer", "anchors", "`EDIT (a.ts) <4,6>`"],
  ["READ (a.ts) <4,6", "lexer", "`<4,6`", "`READ (a.ts) <4,6>`"],
  [`READ (a.ts) <${"😀".repeat(99)}>`, "lexer", `<${"😀".repeat(63)}…`, "<1,-1>"],
  ["READ (a.ts) <+2>", "lexer", "`<+2>`", "<2>"],
  ["READ (a.ts) <@k3Pq9:18>", "lexer", "`<@k3Pq9:18>`", "<@k3Pq9>"],
  ["READ (a.ts) <@k3Pq9-@Zt01x>", "lexer", "is not a scope", "<@k3Pq9>"],
  ["READ (a.ts) <1,@k3Pq9,2,1>", "lexer", "is not a scope", "<@k3Pq9>"],
  ["FIND (a.ts) <@k3Pq9>", "lexer", "numbers only", "`FIND (a.ts) <1,-1>`"],
  ["SEND (a) <@k3Pq9>", "lexer", "numbers only", "`SEND (a) <1,20>`"],
  ["READ (a.ts) <1> <2>", "parser", "`<2>` is a second scope", "`READ (a.ts) <1>`"],
  ["READ (a.ts) (b.ts)", "parser", "`(b.ts)`", "`READ (a.ts)`"],
  ["NOTE (a.ts)", "parser", "takes no target", "`NOTE`"],
  ["COPY (a.ts) <1>", "parser", "destination", "`COPY (a.ts) <1> (to)`"],
  ["MOVE a.ts b.ts", "parser", "source", "`MOVE (a.ts) (b.ts)`"],
  ["READ (a<b.ts)", "lexer", "`<`", "`READ (a%3Cb.ts)`"],
  ["READ (a.ts))", "lexer", "`)`", "`READ (a.ts)`"],
  ["READ (a.ts <1,5>", "lexer", "closing `)`", "`READ (a.ts)`"],
  ['READ [{"a":1}] (a.ts)', "parser", "option block", '`READ (a.ts) [{"a":1}]`'],
  ['WORK [{"a":1}]', "parser", "option block", '`WORK (worker://name) [{"a":1}]`'],
  ["READ <!-- c --> (a.ts)", "parser", "`(a.ts)` follows", "`READ (a.ts) <!-- c -->`"],
  ["READ (a.ts) <!-- c --> [x]", "parser", "`[x]` follows", "`READ (a.ts) [x] <!-- c -->`"],
  ["COPY (a) <!-- c --> (b)", "parser", "`(b)` follows", "`COPY (a) (b)`"],
  ["READ (a.ts) `total`", "parser", "backticks", '`READ (a.ts) [{"pattern":"total"}]`'],
  ["READ cart.ts <1,4>", "parser", "`cart.ts`", "`READ (cart.ts) <1,4>`"],
  ["EDIT cart.ts", "parser", "`cart.ts`", "`EDIT (cart.ts)`"],
  ["KILL ()", "visitor", "empty", "`KILL (path)"],
  ["READ (https://a:b)", "visitor", "URL", "`READ (https://host/path)`"],
  ['READ (a) [{"pattern":1}]', "visitor", "string", '{"pattern":"'],
  [String.raw`READ (a) [{"pattern":"a\nb"}]`, "visitor", "one line", "/total/"],
  ["FIND (tests) /*url*/", "visitor", "regex", "`/url/`. A glob over file names goes in the target: `FIND (**/*url*)`"],
  ["FIND (a) /sum(/i", "visitor", "regex", String.raw`/sum\(/i`],
  ["FIND (a) /x/q", "visitor", "flags", "`/x/`"],
  ["FIND (a) /", "visitor", "lone `/`", "`/text/`"],
  ["FIND (a) /x/i secret", "visitor", "trailing text", "`/x/`"],
  ["READ (a) /a/,/b/", "visitor", "sed", "`/a|b/`"],
  ["READ (a) /a/,+5", "visitor", "sed", "N plus 5"],
  ["READ (a) //a[", "visitor", "XPath", "`//item[@id]`"],
  ["READ (a) $HOME", "visitor", "JSONPath", String.raw`/\$HOME/`],
  [`READ (a) $[?${"f(".repeat(40)}`, "visitor", "nest more than 4", "JSONPath"],
  [`READ (a) //a${"[b".repeat(40)}`, "visitor", "nest more than 32", "XPath"],
  ["FIND (a) &two words", "visitor", "symbol", "`&load`"],
];

test.each(errors)("%s costs that statement alone", (heading, source, names, works) => {
  const { statements, diagnostics, outside } = parse([lines("NOTE B"), fenced(heading), lines("READ B")].join("\n"));
  expect(statements.map(nameOf)).toEqual(["NOTE", "READ"]);
  expect(outside).toEqual([]);
  expect(diagnostics).toMatchObject([{ severity: "error", source, line: 3 }]);
  expect(diagnostics[0].message).toContain(names);
  expect(diagnostics[0].recovery).toContain(works);
  expect(JSON.stringify(diagnostics)).not.toContain("secret");
});

test("an error points at its slot, and silences the statement's other diagnostics", () => {
  expect(parse(fenced("READ (😀) <all> · 9 /(/")).diagnostics).toMatchObject([{ line: 1, column: 12 }]);
});

const warnings: [text: string, about: string[]][] = [
  ["=READ·(a.md) =KILL·All·done. =NOTE:·this", ["`READ` did not run", "`KILL` did not run", "`NOTE` did not run"]],
  ["=sh(build.sh) =FOLD·(log:///1)", ["`sh` did not run", "`FOLD` did not run"]],
  ["=sh·is·a·shell =OPEN·questions =READY·now =·READ·(a) =Then·READ·(a) L =READ·(a) B", []],
  ["B4 READ B B4", ["`READ` was shown, not run"]],
  ["L4 READ B B4 ~ READ B ~", []],
  ["=```gitea·(list) B", ["no operation or executor named `gitea`"]],
  ["=```·READ·(a) B", ["must touch its fence"]],
  ["=WAIT", ["`WAIT` ran"]],
];

test.each(warnings)("%s draws %j", (text, about) => {
  const { diagnostics } = parse(lines(text), { tier: "program" });
  expect(diagnostics).toMatchObject(
    about.map((words) => ({ severity: "warning", message: expect.stringContaining(words) })),
  );
});

describe("the unparsed tail", () => {
  const tails = [
    ["```SEND (https://secret@host", /target of `SEND`.*`\)`/],
    [`\`\`\`sh [{"token":"secret]\n${lines("t B READ B t")}`, /option block of `sh`.*`]`/],
  ];

  test.each(tails)("starts at %j", (text, reason) => {
    const result = parse(`${lines("t READ B")}\n${text}`);
    expect(result).toMatchObject({ statements: [{ op: "READ" }], diagnostics: [], outside: [{ text: "text\n" }] });
    expect(result.unparsedTail).toEqual({ from: { line: 4, column: 0 }, reason: expect.stringMatching(reason) });
    expect(JSON.stringify(result)).not.toContain("secret");
  });
});

describe("limits", () => {
  const refused: [name: string, text: () => unknown, message: string][] = [
    ["too many characters", () => "x".repeat(16_000_001), "16000000 characters"],
    ["too many fence lines", () => "```\n".repeat(100_001), "100000 fence lines"],
    ["too many fences on one line", () => "```WAIT``` ".repeat(100_001), "100000 fence lines"],
    ["no text at all", () => undefined, "Only text"],
  ];

  test.each(refused)("%s", (_, text, message) => {
    const diagnostics = [{ severity: "error", line: 1, message: expect.stringContaining(message) }];
    expect(parse(text())).toMatchObject({ statements: [], diagnostics });
  });

  test("megabytes of body and thousands of statements are well within them", () => {
    const body = "a line of text\n".repeat(200_000);
    expect(parse(fenced("EDIT (a)", body)).statements[0].body).toBe(body);
    expect(parse(`${lines("READ B")}\n`.repeat(6000)).statements).toHaveLength(6000);
  });
});

test("an XPath is accepted exactly when the evaluator's own parser accepts it", () => {
  const pieces = [
    "a",
    "x:b",
    "*",
    "@id",
    ".",
    "..",
    "/",
    "//",
    "[",
    "]",
    "(",
    ")",
    "f(",
    ",",
    "text()",
    "child::",
    "1.5",
    "'s'",
    "$v",
  ];
  const operators = [" and ", " div ", " = ", " <= ", " | ", " - ", " * "];
  const expression = fc.array(fc.constantFrom(...pieces.map((piece) => ` ${piece}`), ...operators), {
    minLength: 1,
    maxLength: 6,
  });
  const verdicts = fc.sample(expression, { seed: 1, numRuns: 3000 }).map((parts) => {
    const pattern = `//a${parts.join("")}`;
    const accepted = parse(fenced(`READ (a) ${pattern}`)).statements.length === 1;
    (accepted
      ? expect(() => xpath.parse(pattern), pattern).not
      : expect(() => xpath.parse(pattern), pattern)
    ).toThrow();
    return accepted;
  });
  expect(verdicts.filter(Boolean).length).toBeGreaterThan(100);
});

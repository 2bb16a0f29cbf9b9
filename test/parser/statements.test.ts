import { parse, parseTarget } from "fenceline/parser";
import { describe, expect, test } from "vitest";
import { bodyOf, fenced, lines, only } from "./support.ts";

const local = (raw) => ({ kind: "local", raw });

test("every slot lands in its field", () => {
  expect(only(fenced('READ (src/cart.ts) <10,40> [{"tags":["a]"]}] /total/i <!-- the sum -->'))).toEqual({
    op: "READ",
    target: local("src/cart.ts"),
    scope: { marks: [10, 40] },
    metadata: ['{"tags":["a]"]}'],
    matcher: { dialect: "regex", raw: "/total/i", pattern: "total", flags: "i" },
    aside: "the sum",
    body: null,
    position: { line: 1, column: 0 },
    doubt: null,
  });
});

const headings: [heading: string, fields: object][] = [
  [
    "READ(a)<1>[x]/b/<!--c-->",
    { target: local("a"), scope: { marks: [1] }, metadata: ["x"], matcher: { raw: "/b/" }, aside: "c" },
  ],
  ["READ", { target: null }],
  ["READ (a) [1] [2]", { metadata: ["1", "2"] }],
  ["READ (a) <!-- -->", { aside: "" }],
  ["READ (a```b) [```] <!-- ``` -->", { target: local("a```b"), metadata: ["```"], aside: "```" }],
  ["READ (a) /```/", { matcher: { pattern: "```" } }],
  ["READ (app/[id]/(x) y.ts)", { target: local("app/[id]/(x) y.ts") }],
  [String.raw`READ (a\)\\\*%28)`, { target: local(String.raw`a)\\*%28`) }],
  ["READ (a) <7,3,8,5>", { scope: { marks: [7, 3, 8, 5] } }],
  ["FIND (a) <0.7,-1> ~cache", { scope: { marks: [0.7, -1] }, matcher: { dialect: "semantic", raw: "~cache" } }],
  ["EDIT (a) <@k3Pq9,1,@25889,1>", { scope: { marks: ["@k3Pq9", 1, "@25889", 1] } }],
  ["KILL (worker://a, worker://b)", { target: { raw: "worker://a, worker://b" } }],
  ["KILL <!-- done -->", { target: null, aside: "done" }],
  ["KILL <3>", { target: null, scope: { marks: [3] } }],
  ['FOLD [{"tags":["draft"]}] TODO', { target: null, metadata: ['{"tags":["draft"]}'], matcher: { raw: "TODO" } }],
  ["OPEN (log:///1/2) <@k3Pq9>", { op: "OPEN", scope: { marks: ["@k3Pq9"] } }],
  ["WAIT (build) <2.5>", { target: local("build"), scope: { marks: [2.5] } }],
  ["SEND (sh:///1/2/3) <1> []", { scope: { marks: [1] }, metadata: [""] }],
  ['FORK (worker://w) [{"branch":"b"}]', { op: "FORK", metadata: ['{"branch":"b"}'], body: "" }],
  [
    'sh [{"pattern":"x"}] (my tool.sh) <5,1>',
    { op: "EXEC", executor: "sh", target: local("my tool.sh"), metadata: ['{"pattern":"x"}'], matcher: null },
  ],
  [
    'MOVE (a) <3,9> [{"pattern":"/x/"}] (b) <-1>',
    {
      source: { target: local("a"), scope: { marks: [3, 9] }, metadata: null, matcher: { pattern: "x" } },
      destination: { target: local("b"), scope: { marks: [-1] }, matcher: null },
    },
  ],
  ['READ (a) [{"pattern":"a"},{"pattern":"(b"}]', { metadata: null, matcher: { dialect: "glob", raw: "(b" } }],
  ['READ (a) [{"pattern":"b", "tags":[]}]', { metadata: ['{"pattern":"b", "tags":[]}'], matcher: { raw: "b" } }],
  ["READ (a) [oops] b", { metadata: ["oops"], matcher: { raw: "b" } }],
  ["READ (a) <1> vec<2>", { matcher: { raw: "vec<2>" } }],
  ["READ (a) string[]", { metadata: null, matcher: { raw: "string[]" } }],
  ["READ (a) @patch", { scope: null, matcher: { dialect: "glob", raw: "@patch" } }],
  ["READ (a) //item[@id]", { matcher: { dialect: "xpath" } }],
  ["READ (a) $.scripts.*", { matcher: { dialect: "jsonpath" } }],
  ["READ (a) ^import a/b", { matcher: { dialect: "regex", pattern: "^import a/b", flags: "" } }],
  [String.raw`READ (a) /a\/[/]/`, { matcher: { pattern: String.raw`a\/[/]` } }],
  ["READ (a) /(?:a)<1>/", { scope: null, matcher: { pattern: "(?:a)<1>" } }],
  ["FIND (a) &<load", { matcher: { dialect: "graph", raw: "&<load" } }],
  ["EDIT (a) /old/", { matcher: { pattern: "old" }, body: null }],
];

test.each(headings)("%s", (heading, fields) => expect(only(fenced(heading))).toMatchObject(fields));

const url = { kind: "url", username: null, password: null, hostname: null, port: null, query: null, fragment: null };

const targets: [raw: string, target: object | undefined][] = [
  ["page.html#readable#2", { kind: "local", raw: "page.html", fragment: "readable#2" }],
  ["#notes", local("#notes")],
  ["c:/a b.md", local("c:/a b.md")],
  ["log:///2/5/1/READ", { ...url, scheme: "log", pathname: "/2/5/1/READ" }],
  ["worker://Ana", { ...url, scheme: "worker", hostname: "Ana", pathname: "" }],
  ["worker:///**/*.{js,ts}", { ...url, scheme: "worker", pathname: "/**/*.{js,ts}" }],
  ["worker:///a%28b?", { ...url, scheme: "worker", pathname: "/a%28b", query: "" }],
  [
    "HTTPS://u:p@example.com:8443/a?b=1&b='2'#c",
    {
      kind: "url",
      scheme: "https",
      username: "u",
      password: "p",
      hostname: "example.com",
      port: 8443,
      pathname: "/a",
      query: "b=1&b='2'",
      fragment: "c",
    },
  ],
  ["https://example.com:port/", undefined],
  ["", undefined],
];

test.each(targets)("the target %j", (raw, target) => expect(parseTarget(raw)).toEqual(target && { raw, ...target }));

const bodies: [after: string, body: string | null][] = [
  ["\nx\n```", "x"],
  ["\nx\n\n```", "x\n"],
  ["\r\nx\r\ny\r\n```", "x\r\ny"],
  ["\n\n  x\\n\r<!-- c -->\n", "\n  x\\n\r<!-- c -->"],
  ["\n```", null],
  ["\n\n```", null],
  ["```", null],
];

test.each(bodies)("the body of %j", (after, body) => {
  expect(only(`\`\`\`NOTE${after}`).body).toBe(body);
  expect(only(`\`\`\`BARE${after}`).body).toBe(body ?? "");
});

test("SEND parses its body if it is JSON", () => {
  expect(only(fenced("SEND", '{"a":[1]}')).body).toEqual({ raw: '{"a":[1]}', json: { a: [1] } });
  expect(only(fenced("SEND", "3 users")).body).toEqual({ raw: "3 users", json: null });
});

test("an executor must be known, and a native name comes first", () => {
  expect(parse(fenced("node", "1")).statements).toEqual([]);
  expect(only(fenced("python3.12", "1"), { executors: ["python3.12"] }).executor).toBe("python3.12");
  expect(only(fenced("READ (a)"), { executors: ["READ"] }).op).toBe("READ");
});

describe("outside text", () => {
  test("is each span between statements, exactly, with its position", () => {
    const { outside, statements } = parse(
      `First.\n\n${lines("READ")}\n\`\`\` <!-- why -->\n${lines("L t B")}\n \`\`\`WAIT\`\`\`\n\n`,
    );
    expect(outside).toEqual([
      { text: "First.\n\n", position: { line: 1, column: 0 } },
      { text: ` <!-- why -->\n${lines("L t B")}\n `, position: { line: 4, column: 3 } },
    ]);
    expect(statements[1].position).toEqual({ line: 8, column: 1 });
  });

  test("leaves out rejected statements and unfenced operations", () => {
    const { outside } = parse(`a\nKILL done\nb\n${fenced("READ (a) <all>")}`);
    expect(outside.map(({ text }) => text)).toEqual(["a\n", "\nb\n"]);
  });

  test("counts columns in code points, and a lone CR as one", () => {
    expect(parse("```READ (😀\r)``` ```WAIT```").statements[1].position).toEqual({ line: 1, column: 16 });
  });
});

describe("tiers", () => {
  test("only a model turn keeps outside text or minds having no operation", () => {
    expect(parse("ready").diagnostics).toMatchObject([{ severity: "error", line: 0, column: 0 }]);
    for (const tier of ["program", "client"]) {
      expect(parse("ready", { tier })).toEqual({ statements: [], diagnostics: [], outside: [] });
      expect(parse(`a\n${lines("=NOTE t")}`, { tier }).statements.map(bodyOf)).toEqual(["text"]);
    }
  });

  test("LOOK is the client's, and has one pattern line as its body", () => {
    expect(only(fenced("LOOK (a) <1>", "total"), { tier: "client" })).toMatchObject({
      op: "LOOK",
      matcher: { raw: "total" },
      body: null,
    });
    for (const [body, tier] of [
      ["a", "model"],
      ["a", "program"],
      ["a\nb", "client"],
    ]) {
      expect(parse(fenced("LOOK (a)", body), { tier })).toMatchObject({
        statements: [],
        diagnostics: [{ severity: "error" }],
      });
    }
  });
});

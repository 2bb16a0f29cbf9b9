import fc from "fast-check";
import { parse, parseTarget, render } from "fenceline/parser";
import { expect, test } from "vitest";
import { bodyOf, essence, fenced, lines } from "./support.ts";

const holds = (property) => fc.assert(property, { seed: 20_270_102, numRuns: 500 });
const joined = (pieces, separator, minLength = 1) =>
  fc.array(fc.constantFrom(...pieces), { minLength, maxLength: 12 }).map((parts) => parts.join(separator));
const maybe = (arbitrary) => fc.option(arbitrary, { freq: 2 });

const SYMBOLS =
  "t _ ~ B B B4 B5 L L4 sh READ EDIT EDIT4 DELETE COMPACT KILL SEND SEND4 NOTE =KILL =READ·(a) =~~~x =``````READ·(a)";
const tangle = joined(SYMBOLS.split(" "), " ").map(lines);
const body = fc
  .oneof(tangle, fc.string({ unit: "binary" }), joined(["`", "```", "\r", "\n", " ", "x", "\0", "\ud800"], ""))
  .filter(Boolean);

const path = joined(["a", "b.ts", "/", " ", "(", ")", "\\", "*", "[", "]", "`", "```", "#", ">", "é😀"], "");
const target = fc
  .tuple(fc.constantFrom("", "worker://w/", "log:///"), path)
  .map((parts) => parseTarget(parts.join("")));
const number = fc.oneof(fc.integer({ min: -1, max: 999 }), fc.constantFrom(0.7, 1e21, 1e-7));
const numbers = fc.record({ marks: fc.array(number, { minLength: 1, maxLength: 4 }) });
const scope = fc.oneof(
  numbers,
  fc.record({ marks: fc.array(fc.constantFrom("@k3Pq9", "@25889+2", 4), { minLength: 1, maxLength: 2 }) }),
);
const metadata = fc.array(fc.constantFrom("", '{"a":"]```"}', "[1], 2"), { minLength: 1, maxLength: 2 });
const aside = maybe(joined(["why", " ", "```", "<1>", "<!--", "·", ")"], "", 0).map((text) => text.trim()));

const glob = joined(
  ["a", " ", "*", "(", "<1>", "[", '[{"a":1}]', "`", "```", "<!--", "· 9", "→", "@k3Pq9", "7", "\u200b"],
  "",
);
const matcher = fc.oneof(
  glob.map((raw) => ({ dialect: "glob", raw })),
  glob.map((words) => ({ dialect: "semantic", raw: `~${words}` })),
  joined(["a", " ", "```", "<1>", "<!--", "[/]", " · "], "").map((pattern) => ({
    dialect: "regex",
    raw: `/${pattern}/i`,
    pattern,
    flags: "i",
  })),
  fc.constantFrom(
    { dialect: "xpath", raw: "//a[1]" },
    { dialect: "jsonpath", raw: "$.a[0]" },
    { dialect: "graph", raw: "&>a" },
  ),
);

const none = fc.constant(null);
const record = (fields) => fc.record(fields, { noNullPrototype: true });
const selection = (scopes) =>
  fc.oneof(
    record({ target, scope: maybe(scopes), metadata: maybe(metadata), matcher: none }),
    record({ target, scope: maybe(scopes), metadata: none, matcher }),
  );
const optioned = record({ target, scope: none, metadata: maybe(metadata), matcher: none });
const nothing = record({ target: none, scope: none, metadata: none, matcher: none });
const statementOf = (ops, selections, bodies, extra = {}) =>
  fc
    .tuple(fc.constantFrom(...ops), selections, bodies, aside)
    .map(([op, slots, body, aside]) => ({ op, ...slots, body, aside, ...extra }));

const statement = fc.oneof(
  statementOf(["READ", "KILL", "OPEN", "FOLD", "LOOK"], selection(scope), none),
  statementOf(["FIND"], selection(numbers), none),
  statementOf(["EDIT"], selection(scope), maybe(body)),
  statementOf(["NOTE", "KILL", "WAIT"], nothing, maybe(body)),
  statementOf(["WORK", "FORK", "BARE"], fc.oneof(optioned, nothing), body),
  statementOf(
    ["SEND"],
    fc.oneof(optioned, nothing),
    body.map((text) => ({ raw: `x${text}`, json: null })),
  ),
  statementOf(["EXEC"], fc.oneof(optioned, nothing), maybe(body), { executor: "sh" }),
  record({ op: fc.constantFrom("COPY", "MOVE"), source: selection(scope), destination: selection(scope), aside }),
);

test("rendered statements parse back as they were, with nothing to report", () => {
  holds(
    fc.property(fc.array(statement, { minLength: 1, maxLength: 5 }), (statements) => {
      const read = parse(render(statements), { tier: "client" });
      expect(read.statements.map(essence)).toEqual(statements);
      expect([...read.diagnostics, ...read.statements.flatMap(({ doubt }) => doubt ?? [])]).toEqual([]);
    }),
  );
});

test("rendering uses the taught form", () => {
  const { statements } = parse("````READ <1-2> (a\\(.ts) /x <!--why-->````\nKILL\na\n```js\n```\n");
  expect(render(statements)).toBe("```READ (a\\(.ts) <1,2> /x/ <!-- why -->\n```\n\n````KILL\na\n```js\n```\n````");
  expect(render(parse(fenced('READ (a) [{"pattern":"(x"}]')).statements[0])).toBe(
    fenced('READ (a) [{"pattern":"(x"}]'),
  );
});

test("an option block is kept as it was beside a pattern that holds a fence", () => {
  const { statements } = parse('````KILL (a) [{"b":1}] x ```sh y\n````');
  expect(statements).toMatchObject([{ metadata: ['{"b":1}'], matcher: { raw: "x ```sh y" } }]);
  expect(parse(render(statements)).statements).toEqual(statements);
});

test("no target or aside can break out of its heading", () => {
  const [read] = parse(fenced("READ (a)")).statements;
  const hostile = `x --> )\n${lines("B DELETE B")}`;
  const { statements } = parse(render({ ...read, target: parseTarget(hostile), aside: hostile }));
  expect(statements.map(({ op }) => op)).toEqual(["READ"]);
});

test("a body of any bytes survives in a wider fence, whatever is broken before it", () => {
  const heading = fc.constantFrom("EDIT (a.ts)", "NOTE", "SEND", "KILL", "sh", "WORK");
  const before = fc.constantFrom("", `${lines("READ t B")}\n`, `${lines("READ")}\n`);
  holds(
    fc.property(before, heading, body, (before, heading, body) => {
      const fence = "`".repeat(Math.max(3, ...(body.match(/`+/g) ?? []).map((run) => run.length + 1)));
      const { statements } = parse(`${before}${fence}${heading}\r\n${body}\r\n${fence}\n\n${lines("READ B")}`);
      expect(statements.slice(before ? 1 : 0).map(bodyOf)).toEqual([body, null]);
    }),
  );
});

test("CRLF and LF read alike", () => {
  holds(
    fc.property(tangle, fc.boolean(), (text, cutOff) => {
      const crlf = JSON.stringify(parse(text.replaceAll("\n", "\r\n"), { cutOff }));
      expect(crlf.replaceAll("\\r\\n", "\\n")).toBe(JSON.stringify(parse(text, { cutOff })));
    }),
  );
});

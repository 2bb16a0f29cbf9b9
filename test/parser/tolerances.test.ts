import { parse } from "fenceline/parser";
import { expect, test } from "vitest";
import { essence, fenced } from "./support.ts";

const options = { executors: ["node", "gitea"], jsonBodyExecutors: ["gitea"] };
const F = "```";

/** A text with no backticks at its start is a heading, and a body if it has more lines. */
const text = (written: string) => (written.startsWith(F) ? written : fenced(written));

const tolerances: [written: string, proper: string, advisories: number][] = [
  [`${F}READ (a)${F} ${F}READ (b)${F}`, `${fenced("READ (a)")}\n${fenced("READ (b)")}`, 0],
  [`${F}READ (a)${F}${F}READ (b)${F}`, `${fenced("READ (a)")}\n${fenced("READ (b)")}`, 0],
  [`${F}READ (a) /x/ ${F}NOTE\nb\n${F}`, `${fenced("READ (a) /x/")}\n${fenced("NOTE", "b")}`, 0],
  [`${F}\`READ (a) /x/${F}`, "READ (a) /x/", 0],
  [`${F}READ (a)${F} <1,5> [1] /x/ <!-- c -->\nprose`, "READ (a) <1,5> [1] /x/ <!-- c -->", 0],
  [`${F}READ (a)${F} <!-- outside -->`, "READ (a)", 0],
  [`${F}sh${F} runs commands`, "sh", 0],
  [`${F}KILL Run ${F}sh ls${F} now.\n${F}`, `${F}\`KILL\nRun ${F}sh ls${F} now.\n${F}\``, 1],
  [`${F}\nREAD (a) <1>\n${F}`, "READ (a) <1>", 1],
  ["SH", "sh", 0],
  ["Node", "node", 0],
  ["js", "node", 0],
  ["READ <1> (a)", "READ (a) <1>", 0],
  ["COPY <1> (a) [1] (b) [2] <2>", "COPY (a) <1> [1] (b) <2> [2]", 0],
  ['READ (a) <!-- c --> <1> [{"b":1}]', 'READ (a) <1> [{"b":1}] <!-- c -->', 0],
  ['READ (a) /x/ [{"b":"[<1>"}] <!-- c --> <1>', 'READ (a) <1> [{"b":"[<1>"}] /x/ <!-- c -->', 2],
  ["EDIT (a) /x/ <1,5>\ny", "EDIT (a) <1,5> /x/\ny", 1],
  ["\u200bREAD\u200c (a)\u200d <1\u2060>\ufeff /x/\u200b", "READ (a) <1> /x/", 0],
  ["READ (a) <!-- c", "READ (a) <!-- c -->", 1],
  [`${F}READ (a) /x/ <!-- c${F}`, "READ (a) /x/ <!-- c -->", 1],
  ["COPY (a<4,6>) (b <1>)", "COPY (a) <4,6> (b) <1>", 2],
  ["READ (a) <4-6>", "READ (a) <4,6>", 0],
  ["READ (a) <4, 2, 6>", "READ (a) <4,2,6>", 0],
  ["READ (a) <@42,@7>", "READ (a) <42,7>", 1],
  ["READ (a) <@k3Pq9,+2>", "READ (a) <@k3Pq9,@k3Pq9+2>", 0],
  ["READ (a) <@k3Pq9-3,+2>", "READ (a) <@k3Pq9-3,@k3Pq9-1>", 0],
  ["MOVE (a) 18<@k3Pq9> (b) 2<@Zt01x>", "MOVE (a) <@k3Pq9> (b) <@Zt01x>", 2],
  ["EDIT (a) @k3Pq9,@Zt01x <!-- c -->\nx", "EDIT (a) <@k3Pq9,@Zt01x> <!-- c -->\nx", 1],
  ["NOTE <1>\nx", "NOTE\nx", 1],
  ["WORK <1,-1> (worker://w)\nx", "WORK (worker://w)\nx", 1],
  ["SEND <all>\nx", "SEND\nx", 1],
  ["WAIT <0> [1]", "WAIT", 0],
  ["WAIT (a) <5,1>", "WAIT (a)", 0],
  ["WAIT <soon>", "WAIT", 0],
  ["READ → sh:///x#stdout <1,50>", "READ (sh:///x#stdout) <1,50>", 1],
  ["COPY → a<1> → b", "COPY (a) <1> (b)", 2],
  ["KILL → Done.", "KILL\n→ Done.", 1],
  ["READ (a) <1> · 900", "READ (a) <1>", 1],
  ["READ (a) ·", "READ (a)", 1],
  ["READ (a) /x · y/ · 320 tokens <!-- c -->", "READ (a) /x · y/ <!-- c -->", 1],
  ["FIND (a) /x/ · find it", "FIND (a) /x/ <!-- find it -->", 1],
  ["sh · 3 checks\nls", "sh <!-- 3 checks -->\nls", 1],
  ["sh ls <1> <!-- c -->\npwd", "sh <!-- c -->\nls <1>\npwd", 1],
  ["EDIT (a) <1> x = 1", "EDIT (a) <1>\nx = 1", 1],
  ["KILL /done/ now", "KILL\n/done/ now", 1],
  ['EDIT (a) [{"pattern":"b"}] /x/', 'EDIT (a) [{"pattern":"b"}]\n/x/', 1],
  ['READ (a) [{"pattern":"b"}] /x/', "READ (a) b", 1],
  ['sh {"cwd":"web"}\nls', 'sh [{"cwd":"web"}]\nls', 1],
  ['WORK (worker://w) {"a":1}', 'WORK (worker://w) [{"a":1}]', 1],
  ['BARE {"a":1}', 'BARE\n{"a":1}', 1],
  ['SEND [] {"a":1}', 'SEND []\n{"a":1}', 1],
  ['gitea (list) {"a":1}', 'gitea (list)\n{"a":1}', 1],
  ['FIND (a) {"a":1}', String.raw`FIND (a) [{"pattern":"{\"a\":1}"}]`, 1],
  ["READ (a) `/x/i`", "READ (a) /x/i", 0],
  [`${F}READ (a) \`/x/\`${F}`, "READ (a) /x/", 0],
  ["KILL (a)\n/x/", "KILL (a) /x/", 0],
  ["READ (a)\n<!-- c -->", "READ (a) <!-- c -->", 1],
  ["READ (a) <!-- b -->\n<!-- c -->", "READ (a) <!-- b -->", 1],
  ["FOLD (log:///1)\nwords", "FOLD (log:///1)", 1],
  ["COPY (a) (b) /x/\nwords", "COPY (a) (b)", 1],
  ["READ (a) /(?is)warn/im", "READ (a) /warn/ims", 1],
  ["READ (a) ^(?i)a/b", String.raw`READ (a) /^a\/b/i`, 1],
  ["READ (a) /warn", "READ (a) /warn/", 1],
];

test.each(tolerances)("%j reads as %j", (written, proper, advisories) => {
  const [loose, strict] = [parse(text(written), options), parse(text(proper), options)];
  expect(strict.diagnostics).toEqual([]);
  expect(loose.statements.map(essence)).toEqual(strict.statements.map(essence));
  expect(loose.diagnostics.map(({ severity, recovery }) => recovery ?? severity)).toEqual(
    Array(advisories).fill("warning"),
  );
});

test("an advisory gives the proper form, and never echoes an ignored body", () => {
  expect(parse(fenced("READ → a.py <1,5> · 900")).diagnostics[0].message).toContain("`READ (a.py) <1,5>`");
  expect(parse(fenced("READ (a)", "hunter2")).diagnostics[0].message).not.toContain("hunter2");
});

test("`js` is its own executor where the host has one, and unknown where it has no `node`", () => {
  expect(parse(fenced("js"), { executors: ["node", "js"] }).statements[0].executor).toBe("js");
  expect(parse(fenced("js")).statements).toEqual([]);
});

import { expect, test } from "vitest";
import { anchorOf, answer, found, foundPaths, op, outcomes } from "../support/harness.ts";
import { digestOf, kindOf, play, prose, rowsOf, sectionOf } from "./support.ts";

const TREE = { "a.txt": prose(30, "apple"), "b.txt": prose(3, "berry"), "c.json": '{"port": 8080}\n' };
const tagged = (...tags: string[]) => `[${JSON.stringify({ tags })}]`;
/** Rows 1/2/2 to 1/2/4. */
const READS =
  op(`READ (a.txt) ${tagged("fruit", "big")}`) + op(`READ (b.txt) ${tagged("+fruit")}`) + op("READ (c.json)");
const [A, B, C] = ["1/2/2/READ", "1/2/3/READ", "1/2/4/READ"];
const range = (first: number, last: number) => Array.from({ length: last - first + 1 }, (_, index) => first + index);

/** Plays some turns after the READs, and gives the rows of the last packet. */
async function after(...turns: Parameters<typeof play>[1] & unknown[]) {
  const run = await play(TREE, [READS, ...turns, answer()]);
  expect(run.result.status).toBe(200);
  return { ...run, rows: rowsOf(run.packets.at(-1) as string) };
}

test("FOLD and OPEN compose by line, and leave no receipt in the packet", async () => {
  const { rows, turn } = await after(op("FOLD (log:///1/2/2) <5,20>") + op("OPEN (log:///1/2/2) <8,10>"));
  expect(rows[A].facts.folded).toEqual(["<5,7>", "<11,20>"]);
  expect(rows[A].numbers).toEqual([...range(1, 4), ...range(8, 10), ...range(21, 30)]);
  expect(outcomes(turn(3))).toEqual(["FOLD 200", "OPEN 200"]);
  expect(Object.keys(rows).filter((address) => address.startsWith("1/3/"))).toEqual(["1/3/3/ops"]);
});

test("a folded row says what opening it costs, and opens to the bytes that it had", async () => {
  const { packets } = await after(op("FOLD (log:///1/2)"), op("OPEN (log:///1/2/2/read)"));
  const [before, folded, opened] = packets.slice(1).map((packet) => rowsOf(packet)[A]);
  expect([folded.body, folded.facts.tokensBody]).toEqual(["", before.facts.tokensBody]);
  expect(opened.text).toBe(before.text);
});

const selections: [heading: string, folded: string[]][] = [
  ["FOLD (log:///1/2/3)", [B]],
  ["FOLD (log://1/2/3)", [B]],
  ["FOLD (log:///1/2/)", [A, B, C]],
  ["FOLD (log:///1)", [A, B, C]],
  ["FOLD (log:///**/READ)", [A, B, C]],
  ["FOLD (log:///**/ops)", []],
  ["FOLD (log:///1/2/[3-4])", [B, C]],
  ["FOLD (log:///1/2/2, log:///1/2/4)", [A, C]],
  ["FOLD (log:///1/2/*) /berry 2/", [B]],
  ["FOLD (log:///**/READ) $.port", [C]],
  ["FOLD /apple 30/", [A]],
  [`FOLD ${tagged("fruit")}`, [A, B]],
  [`FOLD ${tagged("fruit", "big")}`, [A]],
  [`FOLD (log:///1/2) ${tagged("fruit")} /berry/`, [B]],
];

test.each(selections)("%s chooses %j", async (heading, folded) => {
  const { rows } = await after(op(heading));
  expect([A, B, C].filter((address) => rows[address].body === "")).toEqual(folded);
});

const turnLists: [segment: string, killed: number[]][] = [
  ["[9-12]", [9, 10, 11, 12]],
  ["9-11", [9, 10, 11]],
  ["{10..12}", [10, 11, 12]],
  ["[10,12]", [10, 12]],
  ["{3,11-12}", [3, 11, 12]],
  ["1?", [10, 11, 12, 13]],
  ["[12-9]", []],
];

test.each(turnLists)("KILL (log:///1/%s) removes turns %j and no others", async (segment, killed) => {
  const { rows } = await after(
    ...range(3, 13).map((line) => op(`READ (a.txt) <${line}>`)),
    op(`KILL (log:///1/${segment})`),
  );
  const left = new Set(Object.keys(rows).map((address) => Number(address.split("/")[1])));
  expect(range(1, 13).filter((turn) => !left.has(turn))).toEqual(killed);
});

test("mistakes in curation are rows that name them, and change nothing", async () => {
  const mistakes = [
    ["FOLD", 400, "nothing-selected"],
    ["FOLD (a.txt)", 501, "not-in-log"],
    ["OPEN (worker:///x.md)", 501, "not-in-log"],
    ["FOLD (log:///1/2/9)", 404, "not-found"],
    ["KILL (log:///1/2/2/FIND)", 404, "not-found"],
    ["KILL (log:///1/3/1)", 404, "not-found"],
    ["KILL (log:///first/2)", 400, "bad-log-address"],
    ["FOLD (log:///1/2/2) <1,1,2,1>", 416, "bad-scope"],
    [`FOLD (log:///1/2) ${tagged("+x", "-x")}`, 400, "tag-conflict"],
    [`KILL ${tagged("fruit")}`, 400, "missing-target"],
    ["EDIT (log:///1/2/2) <1>", 501, "not-writable"],
    ["COPY (a.txt) (log:///1/2/2)", 400, "log-destination"],
    ["COPY (log://other/1/2/2) (worker:///x.md)", 400, "bad-log-address"],
  ] as const;
  const { turn, rows, packets } = await after(mistakes.map(([heading]) => op(heading)).join(""));
  expect(turn(3).map(({ status, problem }) => [status, kindOf(problem)])).toEqual(mistakes.map(([, ...rest]) => rest));
  for (const address of [A, B, C]) expect(rows[address].text).toBe(rowsOf(packets[1])[address].text);
  expect(sectionOf(packets[2], "Errors")?.split("\n")).toHaveLength(mistakes.length);
});

test("a sweep that finds nothing is shown in the next packet only", async () => {
  const { packets } = await after(op("KILL (log:///7)"), op("OPEN (log:///1/3)"));
  expect(rowsOf(packets[2])["1/3/1/KILL"].facts).toEqual({ matched: 0, status: 204 });
  expect(rowsOf(packets[3])).not.toHaveProperty("1/3/1/KILL");
});

test("a turn's own rows are out of its reach", async () => {
  const { rows } = await after(op("READ (b.txt)") + op("KILL (log:///**/READ)"));
  expect(Object.keys(rows).filter((address) => address.endsWith("READ"))).toEqual(["1/3/1/READ"]);
});

test("tags label a row even if it fails, and OPEN and FOLD add and remove them", async () => {
  const { rows } = await after(
    op(`READ (gone.txt) ${tagged("lost")}`) + op(`OPEN ${tagged("big", "+kept", "-fruit")}`),
    op(`KILL (log:///**) ${tagged("fruit")}`),
  );
  expect(rows["1/3/1/READ"].facts).toMatchObject({ status: 404, tags: ["lost"] });
  expect(rows[A].facts.tags).toEqual(["big", "kept"]);
  expect(rows).not.toHaveProperty(B);
});

test("a scope takes an anchor that the row shows, or one from a READ of the row", async () => {
  const { rows } = await after(
    ({ user }) => op(`FOLD (log:///1/2/2) <${anchorOf(user, "apple 3 of some text that fills the room")},-1>`),
    op("READ (log:///1/2/3) <2>"),
    ({ user }) => op(`FOLD (log:///**/READ) <${anchorOf(user, "berry 2 of some text that fills the room")}>`),
  );
  expect([rows[A].numbers, rows[B].numbers, rows[C].numbers]).toEqual([[1, 2], [1, 3], [1]]);
});

test("the log answers FIND and READ in every dialect, folded or not", async () => {
  const tree = { ...TREE, "d.xml": "<a><b>deep</b></a>\n", "e.ts": "export function total() {}\ntotal();\n" };
  const patterns = ["berry 2", "/apple 1\\d/", "$.port", "//b", "~berry", "&total"];
  const { turn } = await play(tree, [
    READS + op("READ (d.xml)") + op("READ (e.ts)"),
    op("FOLD (log:///1/2)"),
    patterns.map((pattern) => op(`FIND (log:///1/2/*/READ) ${pattern}`)).join(""),
    op("FIND (log:///1/2/2) /apple 2[01]/") + op("READ (log:///1/2/2) /apple 7 /") + op("READ (log:///1/2/[3-4]) <1>"),
    answer(),
  ]);
  const expected = [B, A, C, "1/2/5/READ", B, "1/2/6/READ"];
  expect(turn(4).map(foundPaths)).toEqual(expected.map((address) => [`log:///${address}`]));
  const [places, ...reads] = turn(5);
  expect(found(places).map(({ region }) => region)).toEqual(["<20,1,20,9>", "<21,1,21,9>"]);
  expect(reads.map(({ body }) => body?.text.slice(0, 8))).toEqual(["apple 7 ", "berry 1 ", '{"port":']);
});

test("trimmed lines are gone from the packet, READ, FIND, COPY and OPEN", async () => {
  const { rows, turn } = await after(
    op("KILL (log:///1/2/2) <2,29>"),
    op("OPEN (log:///1/2/2)") +
      op("READ (log:///1/2/2)") +
      op("FIND (log:///1/2/2) /apple 7/") +
      op("COPY (log:///1/2/2) (worker:///kept.md)") +
      op("READ (worker:///kept.md)"),
  );
  expect([rows[A].facts.trimmed, rows[A].numbers]).toEqual([["<2,29>"], [1, 30]]);
  expect(rows["1/4/2/READ"].numbers).toEqual([1, 30]);
  expect(turn(4)[2].status).toBe(204);
  expect(turn(4)[4].body?.text.match(/apple \d+/g)).toEqual(["apple 1", "apple 30"]);
});

test("a killed row is gone for the model, and history keeps it", async () => {
  const { rows, turn, log, engine } = await after(
    op("KILL (log:///1/2)"),
    op("READ (log:///1/2/2)") +
      op("OPEN (log:///1/2/2)") +
      op("FIND (log:///**) /berry \\d/") +
      op("READ (ops:///1/2)"),
  );
  expect(Object.keys(rows).filter((address) => address.startsWith("1/2/"))).toEqual([]);
  expect(outcomes(turn(4))).toEqual(["READ 404", "OPEN 404", "FIND 204", "READ 200"]);
  expect(`${turn(4)[3].body?.text}\n`).toBe(READS);
  expect(log.find(({ address }) => address === `log:///${B}`)?.body?.text).toContain("berry 3");

  const [{ turns }] = JSON.parse((await digestOf(engine))["digest.json"]).workers;
  expect(turns[1].rows[2]).toMatchObject({ body: { text: TREE["b.txt"].trimEnd() }, now: { place: "retired" } });
  expect(turns[2].events).toMatchObject([{ type: "curated", curation: { action: "retire" } }]);
});

test("MOVE takes a row, or some of its lines, out of the log", async () => {
  const { rows, turn } = await after(
    op("MOVE (log:///1/2/3) (worker:///b.md)") + op("MOVE (log:///1/2/2) <2,30> (worker:///a.md)"),
    op("READ (worker:///b.md)"),
  );
  expect([rows[B], rows[A].numbers]).toEqual([undefined, [1]]);
  expect(turn(4)[0].body?.text).toBe(TREE["b.txt"].trimEnd());
});

test("prompts, programs and reasoning can be read and searched, and not changed", async () => {
  const { turn } = await play(TREE, [
    { text: READS, reasoning: "Perhaps the port is wrong." },
    ["prompt:///1/1", "ops://main/1/2", "reasoning:///1/2"].map((address) => op(`READ (${address}) <1>`)).join(""),
    op("FIND (ops:///1/*) /c\\.json/") + op("FIND (reasoning:///**)") + op("FIND (prompt:///1)"),
    ["READ (ops:///1/9)", "READ (reasoning:///1/3)", "READ (ops://nobody/1/2)", "KILL (ops:///1/2)"]
      .map((heading) => op(heading))
      .join("") + op("SEND (prompt:///1/1)", "x"),
    answer(),
  ]);
  expect(turn(3).map(({ body }) => body?.text)).toEqual([
    "Do the task.",
    READS.split("\n")[0],
    "Perhaps the port is wrong.",
  ]);
  expect(turn(4).map(foundPaths)).toEqual([["ops:///1/2"], ["reasoning:///1/2"], ["prompt:///1/1"]]);
  expect(outcomes(turn(5))).toEqual(["READ 404", "READ 404", "READ 404", "KILL 501", "SEND 400"]);
});

test("no row but the program's own holds an option or a URL's credentials", async () => {
  const headings = [
    'READ (b.txt) [{"headers":{"Authorization":"canary"}}]',
    'sh [{"env":{"TOKEN":"canary"}}]\ntrue',
    ...["READ", "FIND", "FOLD", "KILL", "SEND", "BARE"].map((name) => `${name} (https://me:canary@127.0.0.1/x)`),
    "READ (gopher://me:canary@127.0.0.1/x)",
    "READ (worker://me:canary@ann/x.md)",
    "READ (skill://me:canary@ann/x.md)",
    "COPY (b.txt) (https://me:canary@127.0.0.1/x)",
  ];
  const { log, packets } = await play(TREE, [headings.map((heading) => op(heading)).join(""), answer()]);
  const leaks = log.filter((row) => row.op !== "ops" && JSON.stringify(row).includes("canary"));
  expect(leaks).toEqual([]);
  expect(packets[1]).toContain("https://__redacted__@127.0.0.1/x");
  expect(packets[1]).not.toContain("canary");
});

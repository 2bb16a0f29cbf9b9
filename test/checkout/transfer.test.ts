import { chmodSync, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { unstorageFiles } from "fenceline";
import { createStorage } from "unstorage";
import { describe, expect, test } from "vitest";
import { op, testEngine } from "../support/harness.ts";
import { anchorIn, by, folder, holding, kindOf, PLACES, shown } from "./support.ts";

const [F, G] = ["a1\nb\nc2\n", "x\r\ny\r\n"];
const TREE = { f: F, g: G, same: F };

/** `after` names what differs from the tree. */
const transfers: [heading: string, outcome: string, after?: Record<string, string | undefined>][] = [
  ["COPY (:f) (:d/n)", "201", { "d/n": F }],
  ["COPY (:f) <2,3> (:n)", "201", { n: "b\nc2\n" }],
  ["COPY (:f) <1,2,2,2> (:n)", "201", { n: "1\nb" }],
  [`COPY (:f) ${by("/\\d/")} (:n)`, "201", { n: "a1\nc2\n" }],
  [`COPY (:f) <2,3> ${by("/\\d/")} (:n)`, "201", { n: "c2\n" }],
  [`COPY (:f) ${by("/z/")} (:n)`, "204"],
  ["COPY (:none) (:n)", "404 not-found"],
  ["COPY (:f) <4> (:n)", "416 bad-scope"],
  ["COPY (:f) <0> (:n)", "416 bad-scope"],
  ["COPY (:f) (:n) <-1>", "201", { n: F }],
  ["COPY (:f) (:n) <1,-1>", "201", { n: F }],
  ["COPY (:f) (:n) <1,3>", "201", { n: F }],
  ["COPY (:f) (:n) <1,2>", "404 destination-region-not-found"],
  ["COPY (:f) (:same)", "304"],
  ["COPY (:f) (:g)", "409 destination-exists"],
  ["COPY (:f) <2> (:g) <1>", "200", { g: "b\r\ny\r\n" }],
  ["COPY (:f) (:g) <-1>", "200", { g: `${G}a1\r\nb\r\nc2\r\n` }],
  ["COPY (:f) (:g) <9>", "416 bad-scope"],
  ["COPY (:f) <1> (:f) <-1>", "200", { f: `${F}a1\n` }],
  [`COPY (:f) (:g) ${by("/x/")}`, "400 pattern-on-destination"],
  ["COPY (:f) (log:///1/1/1)", "400 log-destination"],
  ["COPY (:f) (prompt:///1/1)", "501 not-writable"],
  ["COPY (:f) (nowhere:///n)", "501 unknown-scheme"],
  ["COPY (:f) (:*)", "400"],
  ["MOVE (:f) (:d/n)", "201", { f: undefined, "d/n": F }],
  ["MOVE (:f) <1,-1> (:n)", "201", { f: undefined, n: F }],
  ["MOVE (:f) <1,3> (:n)", "201", { f: "", n: F }],
  [`MOVE (:f) ${by("/\\d/")} (:n)`, "201", { f: "b\n", n: "a1\nc2\n" }],
  ["MOVE (:f) <1,1,1,2> (:g) <1,2,1,2>", "200", { f: "1\nb\nc2\n", g: "xa\r\ny\r\n" }],
  ["MOVE (:f) (:same)", "200", { f: undefined }],
  ["MOVE (:f) (:g)", "409 destination-exists"],
  ["MOVE (:f) (:g) <9>", "416 bad-scope"],
  ["MOVE (:f) <1> (:f) <-1>", "200", { f: "b\nc2\na1\n" }],
  ["MOVE (:f) <3> (:f) <1>", "200", { f: "c2\nb\n" }],
  ["MOVE (:f) <1,2> (:f) <2>", "409 edits-overlap"],
  ["MOVE (:f) (:f) <1,-1>", "409 edits-overlap"],
  ["MOVE (:f) (:./f)", "409 same-place"],
];

describe.each(PLACES)("on %s", (_, prefix) => {
  test.each(transfers)("%s is %s", async (heading, outcome, after = {}) => {
    const { one, text } = await holding(prefix, TREE);
    expect(kindOf(await one(heading))).toMatch(outcome);
    for (const [path, expected] of Object.entries({ ...TREE, n: undefined, ...after }))
      expect([path, await text(path)]).toEqual([path, expected]);
  });

  test("a row lists its effects, and has a receipt where it changed lines", async () => {
    const { one } = await holding(prefix, TREE);
    const effects = (...pairs: string[][]) => pairs.map(([effect, path]) => ({ effect, path: prefix + path }));
    expect((await one("MOVE (:same) (:n)")).facts?.effects).toEqual(effects(["create", "n"], ["delete", "same"]));
    const row = await one(`MOVE (:f) <${anchorIn(await one("READ (:f)"), "b")}> (:g) <0>`);
    expect(row.facts).toMatchObject({ effects: effects(["update", "g"], ["update", "f"]), extent: "lines 2→3" });
    expect(shown(row)).toEqual(["1:b", "2:x", "3:y"]);
  });
});

test("a whole file goes byte for byte, with its mode, and a binary only onto a binary", async () => {
  const [png, other, latin] = [new Uint8Array([137, 0, 255]), new Uint8Array([0, 1]), new Uint8Array([233, 10])];
  const { root, one, bytes } = await folder({ "d/a.png": png, "b.png": other, latin, f: F });
  chmodSync(join(root, "d/a.png"), 0o755);
  for (const heading of ["MOVE (d/a.png) (a.png)", "COPY (latin) (l2)"]) expect((await one(heading)).status).toBe(201);
  expect([bytes("a.png"), bytes("l2"), existsSync(join(root, "d"))]).toEqual([[...png], [...latin], false]);
  expect(statSync(join(root, "a.png")).mode & 0o777).toBe(0o755);

  const mixed = ["(a.png) (f) <1,-1>", "(f) (a.png) <1,-1>", "(a.png) (worker:///a)", "(a.png) <1> (n)"];
  for (const operands of [...mixed, "(a.png) (b.png) <-1>"]) expect((await one(`COPY ${operands}`)).status).toBe(415);
  expect((await one("COPY (a.png) (b.png)")).status).toBe(409);
  expect(kindOf(await one("COPY (*.png) (n)"))).toBe("400 glob-target");
  expect([(await one("COPY (a.png) (b.png) <1,-1>")).status, bytes("b.png")]).toEqual([200, [...png]]);
});

test("text comes from channels, commands and the log, and MOVE retires the row that it took", async () => {
  const { workspace, one, read } = await folder({ "p.html": "<h1>Hi</h1>" });
  const [note, command] = await workspace.do(op("NOTE", "keep this") + op("sh", "echo out"));
  await one("COPY (p.html#readable) (p.md)");
  await one(`COPY (${command.facts?.stream}) (out.txt)`);
  await one(`MOVE (${note.address}) (note.md)`);
  expect([read("p.md").trim(), read("out.txt"), read("note.md")]).toEqual(["# Hi", "out\n", "keep this\n"]);
  expect((await one(`READ (${note.address})`)).status).toBe(404);
  expect([kindOf(await one("MOVE (p.html#readable) (q.md)")), read("p.html")]).toEqual([
    "403 read-only",
    "<h1>Hi</h1>",
  ]);
});

test("a MOVE whose source cannot be removed says what it did write", async () => {
  const storage = createStorage();
  await storage.setItem("f", F);
  const files = unstorageFiles({ ...storage, removeItem: async () => {} });
  const [row] = await (await (await testEngine()).workspace({ files })).do(op("MOVE (f) (n)"));
  expect(row.problem).toMatchObject({ status: 403, destinationWritten: true });
  expect((await storage.getKeys()).sort()).toEqual(["f", "n"]);
});

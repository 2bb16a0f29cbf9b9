import { describe, expect, test } from "vitest";
import { pdf } from "../search/support.ts";
import { answer, converse, found, foundPaths, op } from "../support/harness.ts";
import { folder, holding, kindOf, PLACES, shown } from "./support.ts";

const TREE = {
  "cart.ts": "export function total(items) {\n  return sum(items);\n}\n",
  "notes.md": "Shipping is free above fifty.\n",
  "p.json": '{\n  "name": "shop",\n  "tags": [\n    "a"\n  ]\n}\n',
  "pom.xml": "<deps>\n  <dep id='x'>one</dep>\n</deps>\n",
  "sum.ts": "export function sum(list) {\n  return 0;\n}\n",
};

const searches: [pattern: string, path: string, region: string][] = [
  ["*free*", "notes.md", "<1,1,1,30>"],
  ["/RETURN \\d/i", "sum.ts", "<2,3,2,11>"],
  ["$.tags[0]", "p.json", "<4,5,4,8>"],
  ["//dep[@id='x']", "pom.xml", "<2,3,2,24>"],
  ["~free shipping", "notes.md", "<1,1,"],
  ["&<sum", "cart.ts", "<2,10,2,13>"],
];

describe.each(PLACES)("on %s", (_, prefix) => {
  test("each dialect finds the same place among many resources and in one", async () => {
    const { one } = await holding(prefix, TREE);
    for (const [pattern, path, region] of searches) {
      const located = { region: expect.stringContaining(region) };
      expect(found(await one(`FIND (:**) ${pattern}`))).toMatchObject([[{ path: prefix + path, ...located }]]);
      expect(found(await one(`FIND (:${path}) ${pattern}`))).toMatchObject([located]);
    }
  });

  test("each searches only what the target selects, and READ runs ~ and & as FIND", async () => {
    const { one } = await holding(prefix, { ...TREE, "other/x.txt": "nothing\n" });
    for (const [pattern] of searches) expect((await one(`FIND (:other/**) ${pattern}`)).status).toBe(204);
    expect(foundPaths(await one("READ (:*) &sum"))).toEqual([`${prefix}cart.ts`, `${prefix}sum.ts`]);
    await one("EDIT (:other/x.txt) <1>", "free shipping, free shipping");
    expect(foundPaths(await one("READ (:**) ~free shipping"))).toEqual([`${prefix}other/x.txt`, `${prefix}notes.md`]);
  });

  test("a node is read as its lines and replaced whole", async () => {
    const { one, text } = await holding(prefix, { ...TREE, "w.json": '\uFEFF{\r\n"é": [1,\r\n2]}' });
    expect(shown(await one("READ (:p.json) $.tags"))).toEqual(['3:  "tags": [', '4:    "a"', "5:  ]"]);
    expect(found(await one("FIND (:p.json) $.name"))).toMatchObject([{ locator: "$['name']", matched: '"shop"' }]);
    await one("EDIT (:w.json) $..*", "[\n]");
    await one("EDIT (:*) //dep", "<none/>");
    expect([await text("w.json"), await text("pom.xml")]).toEqual([
      '\uFEFF{\r\n"é": [\r\n]}',
      "<deps>\n  <none/>\n</deps>\n",
    ]);
  });

  test("what does not parse is shown raw, left out of a broad search and never edited", async () => {
    const { one, text } = await holding(prefix, { ...TREE, "bad.json": '{"name": ' });
    for (const verb of ["FIND", "READ"])
      expect(await one(`${verb} (:bad.json) $.name`)).toMatchObject({ status: 203, body: { text: '{"name": ' } });
    expect(foundPaths(await one("FIND (:*) $.name"))).toEqual([`${prefix}p.json`]);
    expect([(await one("EDIT (:bad.json) $.name", "1")).status, await text("bad.json")]).toEqual([422, '{"name": ']);
    expect([(await one("FIND (:p.json) //dep")).status, (await one("FIND (:*) $[")).status]).toEqual([415, 400]);
  });
});

test("each dialect finds the row of the log that showed a file", async () => {
  const { workspace, one } = await folder(TREE);
  const rows = await workspace.do(op("READ (*)"));
  for (const [pattern, path, region] of searches) {
    const { address } = rows.find(({ operands }) => operands?.[0] === path) ?? {};
    expect(found(await one(`FIND (log:///1/**) ${pattern}`))).toMatchObject([
      [{ path: address, region: expect.stringContaining(region) }],
    ]);
  }
  expect(shown(await one(`READ (${rows[2].address}) $.name`))).toEqual(['2:  "name": "shop",']);
  expect((await one(`EDIT (${rows[2].address}) <1>`, "x")).status).toBe(501);
});

test("~ lists a file from the index just as it lists an entry that it reads, and follows a change", async () => {
  const tree = {
    "saved.txt": '\uFEFF\r\n\r\n  😀 parcel "é" \\\r\nlast\rone',
    "long.js": `${"😀 filler, ".repeat(400)}parcel${" filler".repeat(400)}`,
    "late.md": `${"filler\n".repeat(900)}parcel parcel\n`,
    "page.html": "<h1>A parcel</h1>",
  };
  const listings = [];
  for (const [, prefix] of PLACES) {
    const { one } = await holding(prefix, tree);
    const before = await one("FIND (:*) ~parcel");
    await one("EDIT (:late.md) <1>", "one\nmore");
    const after = await one("FIND (:*) ~parcel");
    listings.push([before, after].map((row) => row.body.text.replaceAll(prefix, "")));
  }
  expect(listings[0]).toEqual(listings[1]);
  expect(listings[0]).toEqual([expect.stringContaining('"lines":901'), expect.stringContaining('"lines":902')]);
  expect(listings[0][0]).toContain("page.html#readable");
});

test("a generated page is listed without its type and line count", async () => {
  const { turn } = await converse({ "AGENTS.md": "Be brief.\n" }, [
    op("FIND (worker://~/_plurnk/agents.md)"),
    answer(),
  ]);
  const [[page]] = found(turn(2)[0]);
  expect(page).toMatchObject({ path: "worker://~/_plurnk/agents.md", tokens: expect.any(Number) });
  expect([page.mimetype, page.lines]).toEqual([undefined, undefined]);
});

test("with no embedder, a least similarity is ignored and the model is told", async () => {
  const { turn, packets } = await converse(TREE, [op("FIND (**) <0.9,1,1> ~return sum"), answer()]);
  expect(turn(2)[0].facts?.range).toBe("<1> of 2 results");
  expect(packets[1]).toContain("the threshold was ignored");
});

test("a PDF is read and searched as its text, and is not edited", async () => {
  const { one, read } = await folder({ "a.pdf": pdf("Invoice 42") });
  expect((await one("READ (a.pdf)")).body).toMatchObject({ text: "Invoice 42", anchors: undefined });
  expect(kindOf(await one("EDIT (a.pdf) /42/", "43"))).toBe("415 binary");
  await one("COPY (a.pdf) <1> (a.txt)");
  expect([foundPaths(await one("FIND (*) /^Invoice/")), read("a.txt").trim()]).toEqual([
    ["a.pdf", "a.txt"],
    "Invoice 42",
  ]);
});

test("a runaway pattern ends at its time limit and changes nothing", async () => {
  const text = `${"a".repeat(60)}!\n`;
  const { one, read } = await folder({ f: text }, { settings: { matchTimeoutMs: 50 } });
  expect([kindOf(await one("EDIT (f) /^(a|aa|a+)+\\1$/", "x")), read("f")]).toEqual(["400 match-timeout", text]);
});

import { describe, expect, test } from "vitest";
import { answer, converse, found, foundPaths, op, project } from "../support/harness.ts";
import { folder, holding, kindOf, linesOf, numberedLines, PLACES, range, shown } from "./support.ts";

const TREE = {
  ".hidden": "h\n",
  "a.md": "# Title\nretry once\n",
  "empty.txt": "",
  "src/.dot/x.ts": "x\n",
  "src/b.ts": "retry();\nretry();\n",
  "src/deep/c.ts": "c\n",
};
const SRC = ["src/.dot/x.ts", "src/b.ts", "src/deep/c.ts"];

const selections: [target: string, paths: string[]][] = [
  ["*", [".hidden", "a.md", "empty.txt", "src/**"]],
  ["**", Object.keys(TREE)],
  ["src/*", ["src/.dot/**", "src/b.ts", "src/deep/**"]],
  ["*/*", ["src/.dot/**", "src/b.ts", "src/deep/**"]],
  ["{src/deep,none}/*", ["src/deep/c.ts"]],
  ["src/", SRC],
  ["src", SRC],
  ["**/*.ts", ["src/b.ts", "src/deep/c.ts"]],
  ["src/**.ts", ["src/b.ts", "src/deep/c.ts"]],
  ["src/*.ts", ["src/b.ts"]],
  ["?.{md,ts}", ["a.md"]],
  ["src/**/@(b|c).ts", ["src/b.ts", "src/deep/c.ts"]],
  ["src/[!a].ts", ["src/b.ts"]],
  ["src/../a.md", ["a.md"]],
  ["*.none", []],
];

const reads: [heading: string, status: number, lines: number[]][] = [
  ["", 200, [1, 2, 3]],
  ["<4>", 200, [4]],
  ["<2,7>", 200, range(2, 7)],
  ["<11,-1>", 200, [11, 12]],
  ["<11,99>", 200, [11, 12]],
  ["<13,20>", 200, []],
  ["<13>", 416, []],
  ["<0>", 416, []],
  ["<3,2>", 416, []],
  ["/1/", 200, [1, 10, 11]],
  ["<2,-1> /1/", 200, [10, 11, 12]],
  ["/4\\nline 5/", 200, [4, 5]],
  ["<5,9> /4\\nline 5/", 200, [5]],
  ["/none/", 204, []],
  ["~line", 400, []],
  ["&line", 400, []],
];

describe.each(PLACES)("on %s", (_, prefix) => {
  const named = (paths: string[]) => paths.map((path) => prefix + path);

  test.each(selections)("FIND (%s)", async (target, paths) => {
    const row = await (await holding(prefix, TREE)).one(`FIND (:${target})`);
    expect([row.status, foundPaths(row)]).toEqual([200, named(paths)]);
  });

  test("FIND describes resources, rolls folders up and weighs the whole", async () => {
    const { one } = await holding(prefix, TREE);
    const row = await one("FIND (:*)");
    expect(found(row).slice(1, 4)).toMatchObject([
      [{ path: `${prefix}a.md`, mimetype: "text/markdown", tokens: 10, lines: 2, summary: "Title" }],
      [{ tokens: 0, lines: 0 }],
      [{ path: `${prefix}src/**`, items: 3, tokens: 11 }],
    ]);
    expect(row.facts).toMatchObject({ range: "4 results", itemsTokenTotal: 22 });
    expect((await one("FIND (:none.md)")).status).toBe(404);
  });

  test("FIND pages, and result N is line N", async () => {
    const { one } = await holding(prefix, TREE, { settings: { previewLines: 2 } });
    const page = async (scope: string) => {
      const row = await one(`FIND (:**) ${scope}`);
      return row.problem ? row.status : `${row.facts?.range}: ${linesOf(row).map(({ number }) => number)}`;
    };
    expect([await page(""), await page("<5,9>"), await page("<1,-1>"), await page("<7,8>")]).toEqual([
      "<1,2> of 6 results: 1,2",
      "<5,6> of 6 results: 5,6",
      "6 results: 1,2,3,4,5,6",
      "none of 6 results: ",
    ]);
    expect([await page("<0>"), await page("<3,2>"), await page("<1.5>")]).toEqual([416, 416, 416]);
  });

  test("FIND with a pattern counts in many and locates in one", async () => {
    const { one } = await holding(prefix, TREE);
    const many = await one("FIND (:**) retry");
    expect(found(many)).toMatchObject([[{ matchLocationCount: 1, region: "<2,1,2,6>" }], [{ matchLocationCount: 2 }]]);
    expect(many.facts).toMatchObject({ matched: 3, itemsTokenTotal: 19 });
    expect(found(await one("FIND (:src/b.ts) <2> /try/"))).toEqual([
      { channel: "body", region: "<2,3,2,6>", matched: "try", line: "retry();" },
    ]);
    for (const target of ["**", "a.md"]) expect((await one(`FIND (:${target}) absent`)).status).toBe(204);
  });

  test.each(reads)("READ %s is %i", async (heading, status, lines) => {
    const { one } = await holding(prefix, { f: numberedLines(12) }, { settings: { previewLines: 3 } });
    const row = await one(`READ (:f) ${heading}`);
    expect([row.status, shown(row)]).toEqual([status, lines.map((line) => `${line}:line ${line}`)]);
  });

  test("READ shows no BOM or CR, cuts a preview at a line end, and never cuts a scope", async () => {
    const tree = { f: "\uFEFFone\r\ntwo\r\nthree", long: "😀".repeat(20), empty: "" };
    const { one } = await holding(prefix, tree, { settings: { previewChars: 10 } });
    const text = async (heading: string) => (await one(`READ ${heading}`)).body?.text;
    expect([await text("(:f)"), await text("(:f) <1,3,3,2>")]).toEqual(["one\ntwo", "e\ntwo\nt"]);
    expect([await text("(:long)"), await text("(:long) <1>")]).toEqual([`${"😀".repeat(10)}…`, tree.long]);
    expect([(await one("READ (:empty)")).status, (await one("READ (:none)")).status]).toEqual([204, 404]);
  });

  test("READ on a glob gives a row for each resource that is there", async () => {
    const { run } = await holding(prefix, TREE, { settings: { previewLines: 2 } });
    const rows = async (heading: string) =>
      (await run(op(`READ ${heading}`))).map((row) => `${row.status} ${row.operands} ${shown(row)}`);
    expect(await rows("(:src/) <1>")).toEqual([`200 ${prefix}src/.dot/x.ts 1:x`, `200 ${prefix}src/b.ts 1:retry();`]);
    expect(await rows("(:**) once")).toEqual([`200 ${prefix}a.md 2:retry once`]);
    expect(await rows("(:*.none)")).toEqual([`204 ${prefix}*.none `]);
  });

  test("channels are listed, read and searched, and only the first is written", async () => {
    const { one } = await holding(prefix, { "p.html": "<h1>Hi</h1>" });
    expect(found(await one("FIND (:*)"))[0].map(({ path }) => path)).toEqual(named(["p.html", "p.html#readable"]));
    expect((await one("READ (:p.html)")).facts?.channels).toEqual({ readable: 2 });
    expect((await one("READ (:p.html#readable)")).body).toMatchObject({ text: "# Hi", anchors: undefined });
    expect(foundPaths(await one("FIND (:*.html#readable) /^# Hi/"))).toEqual(named(["p.html#readable"]));
    expect((await one("READ (:p.html#no)")).problem).toMatchObject({ status: 404, channels: ["body", "readable"] });
    expect((await one("EDIT (:p.html#readable) <1>", "x")).status).toBe(403);
  });
});

test("a READ of more than a page of files gives both counts", async () => {
  const { packets } = await converse(TREE, [op("READ (src/**)"), answer()], { settings: { previewLines: 2 } });
  expect(packets[1]).toContain("selects 3 resources, and the first 2 were read");
});

test("every spelling of a path is answered in one form, with no host path", async () => {
  const { root, one } = await folder(TREE);
  for (const path of ["src/b.ts", "/src/b.ts", "./src//b.ts", "file:///src/b.ts", `${root}/src/b.ts`]) {
    expect(foundPaths(await one(`FIND (${path})`))).toEqual(["src/b.ts"]);
    expect((await one(`READ (${path})`)).shows?.address).toBe("src/b.ts");
  }
  expect((await one("READ (src)")).problem).toMatchObject({ status: 404, recovery: expect.stringContaining("FIND") });
});

test("a name means that one file, whatever it looks like, and is printed as it is", async () => {
  const names = ["app/[id]/(x) y.ts", "app/i/(x) y.ts", "größe.txt", "C#/a.cs", "n#1", "a,b c", "{a,b}", "-n", "a*"];
  const { one, read } = await project(Object.fromEntries([...names, "a", "ab"].map((name) => [name, `is ${name}\n`])));
  for (const name of names) {
    expect(foundPaths(await one(`FIND (${name})`))).toEqual([name]);
    expect((await one(`READ (${name})`)).body?.text).toBe(`is ${name}`);
    await one(`EDIT (${name}) /^is/`, "was");
    expect(read(name)).toBe(`was ${name}\n`);
  }
  expect([read("a"), read("ab")]).toEqual(["is a\n", "is ab\n"]);
  expect((await one("EDIT (C#/new.cs)", "x")).status).toBe(201);
  expect((await one("EDIT (app/[slug]/%28z%29.ts)", "x")).status).toBe(201);

  const globs = {
    "app/[id]/*": [names[0]],
    "**/(x) y.ts": names.slice(0, 2),
    "C#/*.cs": ["C#/a.cs", "C#/new.cs"],
    "app/*/(z).ts": ["app/[slug]/(z).ts"],
  };
  for (const [glob, paths] of Object.entries(globs)) expect(foundPaths(await one(`FIND (${glob})`))).toEqual(paths);
});

test("a match in a huge line is shown in a short window, marked as cut", async () => {
  const half = "x".repeat(2_500_000);
  const { one } = await folder({ "big.txt": `${half}needle${half}` });
  const rows = [
    ...[await one("FIND (*) needle"), await one("FIND (big.txt) needle")],
    ...[await one("READ (big.txt) needle"), await one("EDIT (big.txt) /needle/", "needles")],
  ];
  for (const { body } of rows) expect(body?.text).toMatch(/^.{0,200}…x{30,}needles?x{30,}….{0,200}$/);
  expect(rows[2].facts?.cut).toEqual(["<1,2499901,1,2500301>"]);
  expect((await one("READ (big.txt)")).body?.text).toHaveLength(12_001);
});

test("a binary or oversized member is listed, and refused as text", async () => {
  const tree = { "a.txt": new Uint8Array([97, 0]), "big.txt": "a".repeat(101) };
  const { one } = await folder(tree, { settings: { maxFileBytes: 100 } });
  expect(found(await one("FIND (*)"))).toMatchObject([[{ mimetype: "application/octet-stream" }], [{ tokens: 51 }]]);
  expect([kindOf(await one("READ (a.txt)")), kindOf(await one("FIND (*) a"))]).toEqual(["415 binary", "204"]);
  for (const heading of ["READ (big.txt)", "EDIT (big.txt) <1>"])
    expect((await one(heading)).problem).toMatchObject({ status: 413, detail: expect.stringMatching(/101.*100/) });
});

test("a worker's own space is private and writable, but for what the engine generates", async () => {
  const { one, workspace } = await converse({}, [op("EDIT (worker://~/mine.md)", "mine") + answer()]);
  expect((await one("READ (worker://~/mine.md)")).status).toBe(404);
  expect((await one("READ (worker://main/mine.md)")).body).toMatchObject({ text: "mine", anchors: undefined });
  const targets = ["main/mine.md) <1>", "~/_plurnk/x.md)", "nobody/x.md)", "~)"];
  const rows = await workspace.do(targets.map((target) => op(`EDIT (worker://${target}`, "x")).join(""));
  expect(rows.map(({ status }) => status)).toEqual([403, 403, 404, 400]);
});

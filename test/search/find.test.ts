import { execFileSync } from "node:child_process";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { unwrap } from "../../src/core/contracts/result.ts";
import { scratch, writeTree } from "../support/scratch.ts";
import { BALLAST, onDisk, open, pdf, STORES, sourceOf } from "./support.ts";

describe.each(Object.entries(STORES))("%s", (_name, store) => {
  test.each([
    ["a few files", {}],
    ["many bytes", BALLAST],
  ])("%s: counts matches in the corpus and nowhere else", async (_size, ballast) => {
    const tree = {
      "a.txt": "needle needle\nhay\nneedle",
      "bom.txt": "\uFEFFneedle\r\n",
      "latin.txt": Buffer.from("caf\xe9\nneedle\n", "latin1"),
      "late-nul.txt": `${"x\n".repeat(5000)}\0\nneedle\n`,
      "-": "needle",
      "--odd [name]\n.txt": "needle",
      ".gitignore": "*\nneedle",
      "binary.txt": "\0\nneedle",
      "hay.txt": "hay",
      ...ballast,
    };
    const { find, counts } = open(await store({ ...tree, "unselected.txt": "needle" }));
    const files = [...Object.keys(tree), "gone.txt"];
    const texts = [sourceOf("log:///1", "a needle"), sourceOf("log:///2", "hay")];
    const once = ["bom.txt", "latin.txt", "late-nul.txt", "-", "--odd [name]\n.txt", ".gitignore"];
    const expected = Object.fromEntries(once.map((key) => [key, 1]));

    expect(await counts("needle", files, { texts })).toEqual({ ...expected, "a.txt": 3, "log:///1": 1 });
    expect(await counts(/^needle$/, files)).toEqual({ ...expected, "a.txt": 1 });
    expect(await counts(/hay\s+needle/, files)).toEqual({ "a.txt": 1 });
    expect(unwrap(await find("need*", files, { maxFileBytes: 12 })).skipped).toContain("a.txt");
    expect(unwrap(await find(/caf./, files)).hits).toEqual([{ key: "latin.txt", count: 1, length: 12 }]);
  });

  test("a PDF is searched through its text, and a broken one is named", async () => {
    const tree = { "a.pdf": pdf("one needle", "two needles"), "bad.pdf": "%PDF-1.4 needle", ...BALLAST };
    const found = unwrap(await open(await store(tree)).find("needle", Object.keys(tree)));
    expect(found).toMatchObject({ hits: [{ key: "a.pdf", count: 2 }], skipped: ["bad.pdf"] });
  });
});

test.each([
  ["a few files", {}],
  ["many bytes", BALLAST],
])("%s: links report where they lead, and pipes and folders are passed over", async (_size, ballast) => {
  const disk = onDisk({ "real/a.txt": "needle", ...ballast });
  symlinkSync("real/a.txt", join(disk.root, "link.txt"));
  symlinkSync("real", join(disk.root, "folder"));
  symlinkSync(join(scratch({ "b.txt": "needle" }), "b.txt"), join(disk.root, "out.txt"));
  symlinkSync("loop", join(disk.root, "loop"));
  execFileSync("mkfifo", [join(disk.root, "pipe")]);
  const files = [
    "real/a.txt",
    "link.txt",
    "folder/a.txt",
    "folder",
    "out.txt",
    "loop",
    "pipe",
    ...Object.keys(ballast),
  ];
  const { hits } = unwrap(await open(disk).find("needle", files));
  expect(Object.fromEntries(hits.map(({ key, realPath }) => [key, realPath]))).toEqual({
    "real/a.txt": undefined,
    "link.txt": "real/a.txt",
    "folder/a.txt": "real/a.txt",
    "out.txt": expect.stringMatching(/^\.\.\/.*b\.txt$/),
  });
});

test("files that change between searches are seen as they are now", async () => {
  const disk = onDisk({ "a.txt": "needle", "b.txt": "hay", "c.txt": "needle", "d.txt": "hay", ...BALLAST });
  const files = ["a.txt", "b.txt", "c.txt", "d.txt", "ballast.txt"];
  const { counts, find } = open(disk);
  expect(await counts("needle", files)).toEqual({ "a.txt": 1, "c.txt": 1 });
  writeTree(disk.root, { "b.txt": "needle", "c.txt": "\0needle" });
  rmSync(join(disk.root, "a.txt"));
  rmSync(join(disk.root, "d.txt"));
  symlinkSync("b.txt", join(disk.root, "d.txt"));
  expect(unwrap(await find("needle", files)).hits).toEqual([
    { key: "b.txt", count: 1, length: 6 },
    { key: "d.txt", realPath: "b.txt", count: 1, length: 6 },
  ]);
});

test("a match may cross lines beside a late NUL, or hold one", async () => {
  const tree = { "a.txt": `${"x".repeat(9000)}1\n\0 2\n3`, ...BALLAST };
  const { counts } = open(onDisk(tree));
  for (const pattern of [/\d\s+\d/, /1[^x]*2/, /1\n\0/, /1\W+2/])
    expect(await counts(pattern, Object.keys(tree)), String(pattern)).toEqual({ "a.txt": 1 });
});

test("a byte-order mark on a later line is text, and one at the start is not", async () => {
  const tree = { "stray.txt": "hay\n\uFEFFneedle\n", "own.txt": "\uFEFFneedle\n", ...BALLAST };
  const { counts } = open(onDisk(tree));
  expect(await counts(/\uFEFFneedle/, Object.keys(tree))).toEqual({ "stray.txt": 1 });
  expect(await counts(/^needle/, Object.keys(tree))).toEqual({ "own.txt": 1 });
});

test("a pattern that ripgrep refuses is still answered", async () => {
  const tree = { "a.txt": "needle", ...BALLAST };
  expect(await open(onDisk(tree)).counts(/needle|(?:(?:q{900}){900}){900}/, Object.keys(tree))).toEqual({ "a.txt": 1 });
});

test("long files and a 5 MB line are counted exactly", async () => {
  const half = "x".repeat(2_500_000);
  const tree = { "line.txt": `${half}needle${half}`, "dense.log": `é needle ${"-".repeat(90)}\r\n`.repeat(90_000) };
  const { counts } = open(onDisk(tree));
  for (const pattern of ["needle", "*needle*", /(?=needle)/, /.*needle.*/]) {
    expect(await counts(pattern, Object.keys(tree))).toEqual({ "line.txt": 1, "dense.log": 90_000 });
  }
});

test("a search of many files counts what locate finds in each, whatever the pattern", async () => {
  const pieces = [
    ";",
    ",",
    "a",
    "b",
    "K",
    "k",
    "\u212A",
    "é",
    "É",
    "😀",
    "_",
    "1",
    " ",
    "\u00A0",
    "\n",
    "\r\n",
    "\r",
    "\u2028",
  ];
  const piece = fc.oneof(
    { weight: 20, arbitrary: fc.constantFrom(...pieces).map((text) => Buffer.from(text)) },
    fc.constant(Buffer.from([0xe9])),
  );
  const contents = fc.sample(fc.array(piece, { minLength: 1, maxLength: 9 }), { seed: 1, numRuns: 60 });
  const tree = Object.fromEntries(contents.map((parts, at) => [`${at}.txt`, Buffer.concat(parts)]));
  const { counts, locate } = open(onDisk({ ...tree, "ballast.bin": `\0${"-\n".repeat(2 ** 19 - 1)}` }));

  const atoms = String.raw`; [^;\n] [;,] a b k é 😀 . \w \W \s \S \d \n \r [^a] [a-é] [^\n] \uFFFD \ud83d (a|é) (?:b\s|) (.)\1`;
  const repeated = fc.tuple(fc.constantFrom(...atoms.split(" ")), fc.constantFrom("", "", "", "*", "+", "?", "{2}"));
  const assertion = fc.constantFrom("^", "$", "\\b", "\\B", "(?=a)", "(?!\\n)", "(?<=\\s)", "(?<!b)", "|");
  const term = fc.oneof({ weight: 3, arbitrary: repeated.map((parts) => parts.join("")) }, assertion);
  const regex = fc
    .tuple(fc.array(term, { minLength: 1, maxLength: 4 }), fc.constantFrom("", "i", "u", "iu", "s"))
    .map(([terms, flags]) => new RegExp(terms.join(""), flags));

  await fc.assert(
    fc.asyncProperty(regex, async (pattern) => {
      const expected = {};
      for (const [key, bytes] of Object.entries(tree)) {
        const { length } = unwrap(await locate(pattern, bytes.toString()));
        if (length > 0) expected[key] = length;
      }
      expect(await counts(pattern, [...Object.keys(tree), "ballast.bin"])).toEqual(expected);
    }),
    { seed: 1, numRuns: 100 },
  );
});

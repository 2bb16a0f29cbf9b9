import { expect, test } from "vitest";
import { unwrap } from "../../src/core/contracts/result.ts";
import { onDisk, open, sourceOf } from "./support.ts";

/** Each defines `leaf`, then `trunk`, which calls it and has a variable named like the function `spare`. */
const PROGRAMS = [
  [
    "a.ts",
    "/* é😀 */ const %;\nexport class A { % }\n%",
    "leaf = (): number => 1",
    "trunk(spare: number) { return leaf() + spare; }",
  ],
  ["a.tsx", "%\n%\n%", "function leaf() {}", "function trunk(spare: B) { return <b c={spare}>{leaf()}</b>; }"],
  [
    "a.js",
    "%;\n%\n%",
    "exports.leaf = function () {}",
    "function trunk() { const spare = [].map(leaf); return spare; }",
  ],
  [
    "a.py",
    "%\nclass A:\n    %\n%",
    "def leaf(): pass",
    "def trunk(self, spare=1): return leaf(spare)",
    "def spare(): pass",
  ],
  [
    "a.go",
    "package a\n%\n%\n%\n",
    "func leaf() int { return 1 }",
    "func (b B) trunk() { spare := leaf(); _ = spare }",
    "func spare() {}",
  ],
  ["a.rs", "%\nimpl A { % }\n%", "fn leaf() {}", "fn trunk() { let spare = leaf(); spare }", "fn spare() {}"],
  [
    "a.java",
    "class A { % % % }",
    "int leaf() { return 1; }",
    "int trunk(int spare) { return leaf() + spare; }",
    "void spare() {}",
  ],
  [
    "a.cpp",
    "%\n%\n%",
    "int *leaf() { return 0; }",
    "int B::trunk(int &spare) { return *leaf() + spare; }",
    "void spare() {}",
  ],
  [
    "a.cs",
    "class A { % % % }",
    "int leaf() => 1;",
    "int trunk(int spare) { return leaf() + spare; }",
    "void spare() {}",
  ],
  ["a.rb", "%\n%\n%", "def self.leaf; end", "def trunk(spare)\n  leaf + spare\nend", "def spare; end"],
  [
    "a.php",
    "<?php %\nclass A { % }\n%",
    "function leaf() {}",
    "function trunk($spare) { return leaf($spare); }",
    "function spare() {}",
  ],
  ["a.sh", "%\n%\n%\n", "leaf() { :; }", "trunk() { local spare=1; leaf $spare; }", "spare() { :; }"],
].map(([key, frame, leaf, trunk, spare = "function spare() {}"]) => {
  const parts = [leaf, trunk, spare];
  return { key, leaf, trunk, text: frame.replace(/%/g, () => parts.shift()) };
});

test("every language gives uses, definitions and what a definition needs", async () => {
  const { find } = open(onDisk({}));
  const texts = PROGRAMS.map(({ key, text }) => sourceOf(key, text));
  for (const [pattern, expected] of [
    ["&<leaf", () => ["leaf"]],
    ["&>trunk", ({ leaf }) => [leaf]],
    ["&trunk", ({ leaf, trunk }) => [leaf, trunk]],
    ["&leaf", ({ leaf }) => [leaf, "leaf"]],
  ]) {
    const { hits } = unwrap(await find(pattern, [], { texts }));
    for (const program of PROGRAMS) {
      const matches = hits.find(({ key }) => key === program.key)?.matches ?? [];
      const found = matches.map(({ start, end }) => program.text.slice(start, end));
      expect.soft(found, `${pattern} in ${program.key}`).toEqual(expected(program));
    }
  }
});

test("a definition is looked for among all members, but only the corpus is hit", async () => {
  const tree = {
    "main.ts": "import { load, LIMIT } from './lib/io';\nfunction main() { load(LIMIT); }",
    "lib/io.ts":
      "export function load() {}\nexport const LIMIT = 1;\nexport function save() {} // load\nlet s = 'load';",
    "lib/notes.md": "load",
    "hidden.ts": "function main() { save(); }",
  };
  const { counts } = open(onDisk(tree));
  const [lib, members] = [
    ["lib/io.ts", "lib/notes.md"],
    ["main.ts", "lib/io.ts", "lib/notes.md"],
  ];
  expect(await counts("&>main", lib, { members: [...members, "hidden.ts"] })).toEqual({ "lib/io.ts": 3 });
  expect(await counts("&>main", lib, { members })).toEqual({ "lib/io.ts": 2 });
  expect(await counts("&<load", lib, { members })).toEqual({});
  expect(await counts("&<load", members)).toEqual({ "main.ts": 2 });
});

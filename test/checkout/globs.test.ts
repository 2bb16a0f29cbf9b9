import fc from "fast-check";
import picomatch from "picomatch";
import { expect, test } from "vitest";
import { checkGlob, globTest } from "../../src/core/address/globs.ts";
import { foundPaths, op, project } from "../support/harness.ts";

const LONG = "a".repeat(200);
const DEEP = "a/".repeat(60);

test.each([
  ["stars", `${"*a".repeat(30)}*b`, `${LONG}b`],
  ["stars and braces", `${"*{a,aa}".repeat(20)}b`, `${LONG}b`],
  ["stars and extglobs", `${"*@(a|aa)".repeat(20)}b`, `${LONG}b`],
  ["repeats of repeats", "+(+(a|aa)*(a))b", `${LONG}b`],
  ["exceptions of exceptions", "*!(*!(*!(*b)))b", `${LONG}b`],
  ["globstars", `${"**/a/".repeat(25)}**/b`, `${DEEP}b`],
])("a glob crafted from %s answers on a long path", async (_, glob, path) => {
  const { one } = await project({ [`${LONG}c`]: "", [`${DEEP}c`]: "", [path]: "" }, { settings: { include: [glob] } });
  expect(foundPaths(await one(`FIND (${glob})`))).toEqual([path]);
  const hiding = await project({ [`${LONG}c`]: "", [`${DEEP}c`]: "", [path]: "" }, { settings: { exclude: [glob] } });
  expect(foundPaths(await hiding.one("FIND (**)"))).toEqual([`${DEEP}c`, `${LONG}c`]);
});

test("a glob that could be slow on every path is refused, wherever it is written", async () => {
  const glob = `*1${"?".repeat(80)}`;
  const { one, engine, root, workspace } = await project({ a: "" });
  for (const heading of [`FIND (${glob})`, `READ (worker:///${glob})`, `KILL (log:///1/${glob})`]) {
    expect((await one(heading)).problem?.type).toBe("urn:fenceline:glob-too-complex");
  }
  expect((await one(`FIND (${"*a".repeat(2100)})`)).problem?.detail).toContain("4,096");
  await expect(engine.workspace({ root, settings: { exclude: [glob] } })).rejects.toThrow("too many ways");
  const adding = await one("members (add)", JSON.stringify({ alias: "slow", definition: { glob: `!${glob}` } }));
  expect(adding.problem?.detail).toContain("field glob");
  const asking = await workspace.do(op("members (discover)", JSON.stringify({ query: glob })));
  expect(JSON.stringify(asking)).toContain("too many ways");
});

test.each(["!(", "{a,", "*(", "["])("a thousand of %s, nested, are answered", async (opener) => {
  const { one } = await project({ b: "b" }, { settings: { exclude: [opener.repeat(1000) + ")}".repeat(500)] } });
  expect((await one("READ (b)")).status).toBe(200);
});

test.each([
  `**/{${Array.from({ length: 200 }, (_, index) => `module-${index * 7919}.ts`)}}`,
  "**/*-????????-????-????-????-????????????.json",
  "{src,lib,test}/**/!(*.test|*.spec|*.d|*.stories).{ts,tsx,js,jsx,mjs,cjs}",
  "**/{components,pages,hooks,utils}/**/*{Button,Modal,Dialog,Form}*.{ts,tsx,css,scss}",
])("an elaborate but ordinary glob is accepted (%#)", (glob) => {
  expect(checkGlob(glob, { dot: false }).ok).toBe(true);
});

test.each([
  ["!(a).ts", ["ab.ts", "b.ts"], ["a.ts", "x/b.ts", ".b.ts"]],
  ["!(*.d).ts", ["a.ts"], ["a.d.ts"]],
  ["!(dist)/**", ["distant/a"], ["dist/a"]],
  ["**.ts", ["a.ts", "x/y/a.ts"], [".x/a.ts"]],
  ["{src/**,*.md}", ["src/a/b", "a.md"], ["x/a.md"]],
  ["**/[id]/(shop)/*", ["x/[id]/(shop)/a", "i/(shop)/a"], ["id/(shop)/a", "i/shop/a"]],
  ["*.env", ["a.env"], [".env"]],
  ["[[:digit:]_][!a-c]{1..3}", ["1d2", "_-3"], ["1a2", "1/2", "1d4"]],
  ["a[+-9]b", ["a.b"], ["a/b"]],
  ["[]a]", ["]", "a"], ["b"]],
  ["?", ["é", "😀"], ["", "ab"]],
  ["\\*{a}(b|[c", ["*{a}(b|[c"], ["x{a}(b|[c"]],
])("%s takes %j and not %j", (glob, taken, left) => {
  expect([...taken, ...left].filter(globTest(glob, { dot: false }))).toEqual(taken);
});

test("no wildcard leaves the root, and case can be ignored", () => {
  const globs = ["**", "*/*", "??/a", ".*/a", ".?/a", "[!a][!a]/a", "!(x)/a", "**/a"];
  expect(globs.filter((glob) => globTest(glob, { dot: true })("../a"))).toEqual([]);
  expect(globTest("../*", { dot: true })("../a")).toBe(true);
  const matches = globTest(["*.PEM", "[A-C]é", "[x-z]É"], { dot: true, nocase: true });
  expect(["a.pem", "a.Pem", "bÉ", "Yé", "dé"].filter(matches)).toEqual(["a.pem", "a.Pem", "bÉ", "Yé"]);
});

const joined = (separator: string, most: number, part: fc.Arbitrary<string>) =>
  fc.array(part, { minLength: 1, maxLength: most }).map((chosen) => chosen.join(separator));

test("globs answer as picomatch does", () => {
  const pieces = fc.constantFrom(
    "*",
    "a",
    "b",
    "ab",
    "?",
    "a.",
    "[ab]",
    "{a,bb}",
    "{b*,a/b}",
    "@(a|b*)",
    "b+(a|b)",
    "a?(b)",
  );
  // Its `?` after a parenthesis is a regular expression's, and its `**` beside one crosses folders.
  const segment = joined("", 3, pieces).filter((text) => !/\)\?|\*\*/.test(text));
  const globs = joined("/", 3, fc.oneof(segment, segment, fc.constantFrom("**", ".a", ".*")));
  const paths = joined("/", 3, joined("", 3, fc.constantFrom("a", "b", "ab", ".a", "a.")));
  const property = fc.property(globs, fc.array(paths, { minLength: 20, maxLength: 20 }), (glob, some) => {
    const plain = picomatch.makeRe(glob, { dot: true, nonegate: true, posix: true });
    expect(some.filter(globTest(glob, { dot: true }))).toEqual(some.filter((path) => plain.test(path)));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("answers stay right when there are more states than are remembered", () => {
  const matches = globTest(`*a${"?".repeat(20)}`, { dot: true });
  const names = fc.sample(fc.string({ unit: fc.constantFrom("a", "b"), minLength: 60, maxLength: 60 }), {
    seed: 1,
    numRuns: 400,
  });
  expect(names.filter(matches)).toEqual(names.filter((name) => name.at(-21) === "a"));
});

test("an exclusion that names nothing excludes nothing, and an endless one is refused", async () => {
  const { one } = await project({ a: "a" }, { settings: { exclude: ["/"] } });
  expect((await one("READ (a)")).status).toBe(200);
  await expect(project({}, { settings: { exclude: ["a".repeat(70_000)] } })).rejects.toThrow("4,096");
});

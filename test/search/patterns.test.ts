import fc from "fast-check";
import { expect, test } from "vitest";
import { isBinary, mimetypeOf } from "../../src/core/text/mimetypes.ts";
import { open } from "./support.ts";

test.each([
  ["a literal is the text itself", "fix", "a fix, a Fix, a fix\n", ["fix", "fix"]],
  ["a literal's punctuation is plain", "f(x) + a.b|c", "f(x) + a.b|c\nfx + aXb\n", ["f(x) + a.b|c"]],
  ["stars take the whole line", "*Error*", "ok\n  throw new Error(a/b);\r\n", ["  throw new Error(a/b);"]],
  ["wildcards fit the whole line, indentation aside", "log*", "  log(1)\ncatalog(2)\n", ["  log(1)"]],
  ["? is one character", "a?c", "abc\na😀c\nac\nabbc\n", ["abc", "a😀c"]],
  ["classes and their negation", "v[0-9][!a]", "v1b\nv1a\nvxb\nv1\nb\n", ["v1b"]],
  ["braces", "{let,const} *", "let a\nvar b\nconst c\n", ["let a", "const c"]],
  ["an index is found as written", "a[i]", "sum += a[i] * a[i];\n", ["a[i]", "a[i]"]],
  ["optional chaining is found as written", "x?.y", "return x?.y;\n", ["x?.y"]],
  ["a star import is found as written", "import * as", "import * as v from 'v';\n", ["import * as"]],
  ["a reversed range is only text", "m[z-a]", "m[z-a] = 1\n", ["m[z-a]"]],
  ["an unclosed bracket is only text", "a[{", "b = a[{\n", ["a[{"]],
  ["a backslash is only text", "C:\\temp\\new", "cd C:\\temp\\new\n", ["C:\\temp\\new"]],
  ["an escaped star is no wildcard", "a\\*b*", "a*bc\naxbc\n", ["a*bc"]],
  ["a star alone is every line", "*", "a\n\n* b\n", ["a", "", "* b"]],
  ["^ and $ are line ends", /^b.*$/, "ab\nbc\r\nbd", ["bc", "bd"]],
  ["CRLF hides no empty line", /^$/, "a\r\n\r\nb\r\n", [""]],
  ["a class does not take the CR", /=[^;\n]*/, "a=1\r\nb=2\r\n", ["=1", "=2"]],
  ["\\n is a CRLF too", /a\nb/, "x\r\na\r\nb\r\n", ["a\r\nb"]],
  ["a class that rules out CR changes nothing", /a[^\r\n]*\nb/, "a1\r\nb", ["a1\r\nb"]],
  ["a pattern may ask for the CR", /\r$/, "a\r\nb\n", ["\r"]],
  ["empty matches end", /x*/, "a😀x", ["", "", "x", ""]],
  ["an empty text has no line", /^/, "", []],
  ["flags apply, and sticky is dropped", /É/giy, "café É", ["é", "É"]],
])("%s", async (_name, pattern, text, expected) => {
  expect(await open().matched(pattern, text)).toEqual(expected);
});

test("a pattern that starts with a repeat matches what the runtime's own search does", async () => {
  const { matched } = open();
  const start = fc.constantFrom("a+", "a*", ".*", ".+?", "[ab]{2,}", "(a+)", "(?:a+b)+", "(a+|b)", "(?:(\\w*)c)");
  const rest = fc.constantFrom("", "b", "c", "ab?", "(?<!aa)", "(?=a)", "\\b", "b\\1", "|c+a", "$");
  const text = fc.string({ unit: fc.constantFrom("a", "a", "b", "c", " "), minLength: 1 });
  await fc.assert(
    fc.asyncProperty(start, rest, text, async (head, tail, subject) => {
      const regex = new RegExp(head + tail, "g");
      expect(await matched(regex, subject)).toEqual([...subject.matchAll(regex)].map(([found]) => found));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("a pattern with classes before its first literal matches what the runtime's own search does", async () => {
  const { matched } = open();
  const classes = String.raw`\w \s . [ab] [^=] \W (\w) (?:[aB]\s)`.split(" ");
  const repeats = fc.constantFrom("", "*", "+", "?", "+?", "{2}", "{1,2}");
  const repeated = fc.tuple(fc.constantFrom(...classes), repeats).map((parts) => parts.join(""));
  const term = fc.oneof({ weight: 5, arbitrary: repeated }, fc.constantFrom("\\b", "^", "$", "(?!a)", "(?<==)", "a+"));
  const terms = (minLength) => fc.array(term, { minLength, maxLength: 3 }).map((parts) => parts.join(""));
  const regex = fc
    .tuple(terms(1), fc.constantFrom("=", "a", "a=", "(b)", "😀"), terms(0), fc.constantFrom("", "i", "u", "s"))
    .map(([lead, literal, rest, flags]) => new RegExp(lead + literal + rest, `gm${flags}`));
  const text = fc.string({ unit: fc.constantFrom(..."aaAb==  \n😀"), minLength: 20, maxLength: 40 });
  await fc.assert(
    fc.asyncProperty(regex, text, async (pattern, subject) => {
      expect(await matched(pattern, subject)).toEqual([...subject.matchAll(pattern)].map(([found]) => found));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("a long text is matched in a worker with the same offsets", async () => {
  const text = `${"é\r\n".repeat(100_000)}needle\r\n`;
  expect(await open().locate(/needle$/, text)).toEqual({ ok: true, value: [{ start: 300_000, end: 300_006 }] });
});

test.each([
  ["src/a.TS", "text/typescript"],
  ["deep/Dockerfile", "text/x-dockerfile"],
  ["Cargo.lock", "application/toml"],
  [".env.local", "text/x-dotenv"],
  [".eslintrc.json", "application/json"],
  ["a.json/notes", "text/markdown"],
  ["constructor", "text/markdown"],
])("%s is %s", (path, mimetype) => expect(mimetypeOf(path)).toBe(mimetype));

test("only a NUL in the first 8 KiB makes a file binary", () => {
  const withNul = (at) => new Uint8Array(9000).fill(65).fill(0, at, at + 1);
  expect([isBinary(withNul(8191)), isBinary(withNul(8192))]).toEqual([true, false]);
});

import { readFileSync } from "node:fs";
import * as parser from "fenceline/parser";
import { expect, test } from "vitest";
import { LIMITS } from "../../src/parser/language/limits.ts";
import { bodyOf, fenced } from "./support.ts";

const { parse, render } = parser;
const page = readFileSync(new URL("../../docs/language.md", import.meta.url), "utf8");
const matches = (pattern: RegExp) => [...page.matchAll(pattern)].map((match) => match.slice(1));

const headingOf = (statement) => /^`+(.*)/.exec(render(statement))[1];

function readingOf(text: string) {
  const { statements, diagnostics } = parse(text);
  const said = statements.map((each) => [
    headingOf(each),
    bodyOf(each) && JSON.stringify(bodyOf(each)),
    each.doubt && `{${each.doubt.kind}}`,
  ]);
  const noted = diagnostics.map(({ severity, message, recovery }) => [
    `${severity}: ${message}${recovery ? `\n  ${recovery}` : ""}`,
  ]);
  return [...said, ...noted].map((parts) => parts.filter(Boolean).join(" ")).join("\n");
}

test("each example reads as the page says", () => {
  const examples = matches(/^~{5}text\n(.*?)\n~{5}\n\n~{5}reading\n(.*?)\n~{5}$/gms);
  expect(examples).toHaveLength(matches(/^~{5}text$/gm).length);
  for (const [text, reading] of examples) expect.soft(readingOf(text)).toBe(reading);
});

test("each near miss reads as the page says", () => {
  const rows = matches(/^\| `(.*)` \| `(.*)` \| (yes|no) \|$/gm);
  expect(rows.length).toBeGreaterThan(10);
  for (const [written, proper, warns] of rows) {
    const { statements, diagnostics } = parse(fenced(written));
    expect.soft([statements.map(headingOf), diagnostics.length]).toEqual([[proper], warns === "yes" ? 1 : 0]);
  }
});

test("the code gives the values in its comments", () => {
  const [[code]] = matches(/^```js\nimport .*?\n(.*?)^```$/gms);
  expect.assertions(4);
  new Function("expect", ...Object.keys(parser), code.replace(/^(.*); \/\/ (.*)$/gm, "expect($1).toEqual($2);"))(
    expect,
    ...Object.values(parser),
  );
});

test("the limits on the page are the parser's", () => {
  const stated = matches(/^\| [^|]+ \| ([\d,]+) \|/gm).map(([value]) => Number(value.replaceAll(",", "")));
  expect(stated).toEqual(Object.values(LIMITS));
});

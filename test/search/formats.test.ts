import { expect, test } from "vitest";
import { formats } from "../../src/adapters/formats/index.ts";
import { mimetypeOf } from "../../src/core/text/mimetypes.ts";
import { pdf } from "./support.ts";

const lazy = (text) => ({ text, length: text.length });
const issues = (name, before, after) => formats.parseIssues(mimetypeOf(name), lazy(before), lazy(after));

test.each([
  ["a.ts", "const é: number = f(1);\n", "const é: number = f(1;\n"],
  ["a.tsx", "const a = <b>{c}</b>;\n", "const a = <b>{c</b>;\n"],
  ["a.py", "def f(a):\n    return a\n", "def f(a:\n    return a\n"],
  ["a.go", "package a\nfunc f() {}\n", "package a\nfunc f() {\n"],
  ["a.json", '{"a": 1, /* why */}', '{"a": 1'],
  ["a.yaml", "a: [1]\n", "a: [1\n"],
  ["a.toml", "a = 1\n", "a = \n"],
  ["a.xml", "<a><b/></a>", "<a><b></a>"],
  ["a.html", "<p class=a>x", "<p class=a class=b>x"],
  ["a.csv", "a,b\n1,2\n", "a,b\n1,2,3\n"],
])("breaking and mending %s is counted", async (name, sound, broken) => {
  expect(await issues(name, "", sound)).toEqual([0, 0]);
  const [before, after] = await issues(name, sound, broken);
  expect([before, after > 0]).toEqual([0, true]);
  expect(await issues(name, broken, sound)).toEqual([after, 0]);
});

test("edits to long files at once are each counted on their own text", async () => {
  const body = "export function f(a: number) { return [a, '😀'].length; }\n".repeat(600);
  const counted = await Promise.all([
    issues("a.ts", body, `${body}let = ;\n`),
    issues("b.ts", `f(;\n${body}`, `f(;\n${body}g(;\n`),
    issues("c.ts", body, body.replace("a: number", "a: string")),
  ]);
  expect(counted).toEqual([
    [0, 1],
    [1, 2],
    [0, 0],
  ]);
});

test.each([
  ["a.md", "# a"],
  ["a.ts", "a;\n".repeat(100_000)],
  ["a.yaml", "- a\n".repeat(100_000)],
])("%s with no parser or too long has no count (%#)", async (name, text) => {
  expect(await issues(name, text, text)).toBeUndefined();
});

test.each([
  ["a.md", "intro\r\n# The title\r\n", "The title"],
  ["a.md", `# ${"x".repeat(200)}`, `${"x".repeat(80)}…`],
  ["a.html", "<title>\n A  page </title>", "A page"],
  ["package.json", '{\n  "name": "a",\n  "description": "A tool"\n}', "A tool"],
  ["a.csv", "Report,,\nname,price\n", "name,price"],
  [".env", "KEY=secret", undefined],
])("the summary of %s", (name, text, summary) => expect(formats.summary(mimetypeOf(name), text)).toBe(summary));

test("HTML and notebooks read as Markdown", async () => {
  expect(await formats.readable("text/html", { text: "<h1>A</h1><script>x()</script><p><b>b</b></p>" })).toBe(
    "# A\n\n**b**",
  );
  const cells = [
    { cell_type: "markdown", source: ["# A\n", "text"] },
    { cell_type: "code", source: "print('```')", outputs: [{ text: ["hi\n"] }, { data: { "image/png": "AAAA" } }] },
  ];
  const notebook = JSON.stringify({ metadata: { language_info: { name: "python" } }, cells });
  expect(await formats.readable(mimetypeOf("a.ipynb"), { text: notebook })).toBe(
    "# A\ntext\n\n````python\nprint('```')\n````\n\n```output\nhi\n```\n",
  );
  expect(await formats.readable(mimetypeOf("a.ipynb"), { text: "{" })).toBeUndefined();
});

test("a long page loses nothing by being converted in pieces", async () => {
  const items = Array.from({ length: 2000 }, (_, n) => `item ${n} & é`);
  const list = items.map((item) => `<li><b>${item.replace("&", "&amp;")}</b>`).join("\n");
  const page = `<title>T</title><div><h1>A</h1><script>${"x;".repeat(20_000)}</script><ul>${list}</ul></div><p>end`;
  const lines = (await formats.readable("text/html", { text: page })).split("\n").filter((line) => line !== "");
  expect(lines).toEqual(["# A", ...items.map((item) => `* **${item}**`), "end"]);
});

test("a PDF gives its text and keeps its bytes", async () => {
  const bytes = new Uint8Array(pdf("first line", "second line"));
  expect(await formats.project("application/pdf", bytes)).toEqual({ ok: true, value: "first line\nsecond line\n" });
  expect(await formats.project("application/pdf", bytes.subarray(0, 40))).toMatchObject({ problem: { status: 422 } });
  expect(await formats.project("image/png", bytes)).toBeUndefined();
});

import { describe, expect, test } from "vitest";
import { unwrap } from "../../src/core/contracts/result.ts";
import { BALLAST, open, STORES, sourceOf } from "./support.ts";

const POM = `<?xml version="1.0"?>
<!-- é😀 -->
<project xmlns="urn:pom" xmlns:x="urn:x">
  <dep id='a' x:scope = "test">é &amp; b</dep><dep id="b"/>
  <x:note><![CDATA[<raw>]]></x:note >
</project>
`;
const PAGE = `<title>T</title>\n<ul>\n<li class=a @click="go">one<li>two <A HREF="/x">é</A></ul>\n<table><tr><td>1</table>`;
const PATCH = "--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n keep\n-old\n+new\n--- a/y\n+++ b/y\n@@ -1 +1 @@\n-p\n+q\n";

const EXACT = [
  ["a.json", '{"é😀": [1, {"b": "x"}],\n "c": null}', "$..b", ['"x"']],
  ["a.json", '{"a": [1, 2],\n "c": {}}', "$['c','a','a']", ["[1, 2]", "{}"]],
  ["a.json", String.raw`{"it's \"\\\n": 1, "__proto__": 2}`, "$.*", ["1", "2"]],
  ["tsconfig.json", '{\n// why\n"a": {"b": true,}, /* c */\n}', "$.a.b", ["true"]],
  ["a.jsonl", '{"n":1}\n\n{"n":2}\n', "$[?@.n > 1]", ['{"n":2}']],
  ["a.ipynb", '{"cells": [{"source": ["x = 1"]}]}', "$.cells[*].source[0]", ['"x = 1"']],
  ["a.yaml", "a:\n  - é # note\n  - {b: 'x'}\nc: !Ref d\n", "$.a[*]", ["é", "{b: 'x'}"]],
  ["a.yaml", "a:\n  b: 1\n\nc: 2\n", "$.a", ["b: 1"]],
  ["a.yaml", "---\nkind: A\n---\nkind: B\n---\n", "$[*].kind", ["A", "B"]],
  ["a.toml", 'x.y = 1\n[[bin]]\nname = "é" # n\n[[bin]]\nname = "b"\n', "$.bin[*].name", ['"é"', '"b"']],
  ["a.toml", "[a]\nb = { c = [1, 2024-01-02] }\n", "$.a.b.c[?@ == '2024-01-02']", ["2024-01-02"]],
  ["a.csv", 'a,b\n"x ""y"", z",1\né,2\n', "$[*].a", ['"x ""y"", z"', "é"]],
  ["a.csv", 'a,b\n5" disk,\n', "$[0].*", ['5" disk', ""]],
  ["a.csv", ",a,a\n0,1,2\n", "$[0]['1','a 3']", ["0", "2"]],
  ["a.csv", "name\nann\nbo\n", "$[1].name", ["bo"]],
  ["a.csv", "zip,n\n01234,7\n1234,9\n", "$[?@.zip == '01234' && @.n < 8]", ["01234,7"]],
  ["a.tsv", "a\tb\tc\n\tx, y\tz\n", "$[0].b", ["x, y"]],
  ["a.ini", "top=1\n[é s]\n; c\nk = 'v' ; why\ncolor=#fff\nurl: a;b\n", "$['é s'].*", ["'v'", "#fff", "a;b"]],
  ["a.ini", "[a]\nport = 80\n[b]\nport = 8080\n", "$[?@.port > 100].port", ["8080"]],
  ["setup.cfg", "[o]\nneeds =\n  a>=2\nz = 1\n", "$.o.*", ["a>=2", "1"]],
  [".gitconfig", "[r]\n\tfetch = a\n\tfetch = b\n", "$.r.fetch[*]", ["a", "b"]],
  [".env", "# c\nexport A=1 # why\nB='x y'\n", "$.*", ["1", "'x y'"]],
  ["a.patch", PATCH, "$[?@.newFileName == 'b/y'].hunks[0].lines[1]", ["+q"]],
  ["pom.xml", POM, "//dep", [`<dep id='a' x:scope = "test">é &amp; b</dep>`, '<dep id="b"/>']],
  ["pom.xml", POM, "//dep[1]/@*", ["id='a'", 'x:scope = "test"']],
  ["pom.xml", POM, "//dep[. = 'é & b']/text() | //comment()", ["<!-- é😀 -->", "é &amp; b"]],
  ["pom.xml", POM, "//x:note", ["<x:note><![CDATA[<raw>]]></x:note >"]],
  ["pom.xml", POM, "//y:note", []],
  ["a.xml", '<!DOCTYPE a [<!ENTITY e "v">]>\n<a>&e;<b/></a>\n\n', "//a", ["<a>&e;<b/></a>"]],
  ["a.html", PAGE, "//li", ['<li class=a @click="go">one', '<li>two <A HREF="/x">é</A>']],
  ["a.html", PAGE, "//a[. = 'é']/@href", ['HREF="/x"']],
];

describe.each([
  ["LF", "\n"],
  ["CRLF", "\r\n"],
  ["CR", "\r"],
])("with %s", (_name, ending) => {
  test.each(EXACT)("%s %j: %s has exact spans", async (key, clean, pattern, expected) => {
    const text = clean.replaceAll("\n", ending);
    const matches = unwrap(await open().locate(pattern, text, key));
    expect(matches.map(({ start, end, value }) => value ?? text.slice(start, end))).toEqual(expected);
    expect(matches.filter(({ value }) => value !== undefined)).toEqual([]);
  });
});

test.each([
  ["a.yaml", "base: &b {n: 1}\nuse:\n  <<: *b\n", "$.use.n", "$['use']['n']", "1"],
  ["a.yaml", "a:\nb: 1\n", "$.a", "$['a']", "null"],
  ["a.toml", "[a.b]\nn = 1\n[c]\n[a.d]\n", "$.a", "$['a']", '{"b":{"n":1},"d":{}}'],
  [".env", 'A="x\\ny"\n', "$.A", "$['A']", "x\ny"],
  ["a.html", PAGE, "//tbody", "/html[1]/body[1]/table[1]/tbody[1]", "1"],
  ["pom.xml", POM, "//dep/@id = 'b'", "/", "true"],
])("%s %j: %s has no text of its own, so it carries its value", async (key, text, pattern, locator, value) => {
  expect(unwrap(await open().locate(pattern, text, key))).toMatchObject([{ locator, value }]);
});

test.each([
  ["clean", "città,price,note\nRoma,9.5,\nForlì,12.25,x\n"],
  ["semicolons and decimal commas", "città;price;note\nRoma;9,5;\nForlì;12,25;x\n"],
  ["a declared separator", "sep=;\ncittà;price;note\nRoma;9.5;\nForlì;12.25;x\n"],
  ["tabs", "città\tprice\tnote\nRoma\t9.5\t\nForlì\t12.25\tx"],
  ["blank rows", "\ncittà,price,note\n\nRoma,9.5,\n,,\nForlì,12.25,x\n\n"],
  ["a title", "Prices, 2024\n\ncittà,price,note\nRoma,9.5,\nForlì,12.25,x\n"],
  ["a padded title", "Prices,,\nby city,,\ncittà,price,note\nRoma,9.5,\nForlì,12.25,x\n"],
  ["spaces and quotes", '"città" , price, note\n Roma, "9.5" ,\nForlì , 12.25, x\n'],
  ["trailing delimiters", "città,price,note\nRoma,9.5,,\nForlì,12.25,x,\n"],
  ["separate accents", "città,price,note\nRoma,9.5,\nForlì,12.25,x\n".normalize("NFD")],
])("a table saved with %s reads the same", async (_name, text) => {
  const { matched } = open();
  const cities = async (pattern) => (await matched(pattern, text, "a.csv")).map((city) => city.normalize());
  expect(await cities("$[*]['città']")).toEqual(["Roma", "Forlì"]);
  expect(await cities("$[?@.price > 10]['città']")).toEqual(["Forlì"]);
});

test.each([
  ["a.json", '{\n"a": 1\n"b": 2}', "$.a", /JSON, at line 3: comma expected/],
  ["a.json", "[".repeat(100_000), "$.a", /nested too deeply/],
  ["a.jsonl", '{"a":1}\n{"a":\n', "$[*]", /line 2: value expected/],
  ["a.yaml", "a: 1\nb: 2\na: 3\n", "$.a", /line 3: the key "a" is repeated/],
  ["a.yaml", "a:\n\tb: 1\n", "$.a", /line 2: Tabs/],
  ["a.toml", "a = 1\nb = \n", "$.a", /TOML, at line 2/],
  ["a.csv", 'a,b\n1,2\n"3,4\n5,6\n', "$[*]", /line 3: a quote is never closed/],
  ["a.csv", "a,b\n1,2\n3,4,5\n", "$[*]", /line 3: the row has 3 cells, and the header 2/],
  ["a.csv", 'a,n\nx,5\ny,"1,234"\n', "$[?@.n > 9]", /line 3: "1,234" in n is not a plain number/],
  ["a.csv", "a,b\ncaf\uFFFD,1\n", "$[?@.a == 'café']", /line 2: it is not UTF-8/],
  ["a.ini", "a=1\n[b\n", "$.a", /line 2: a section's name/],
  ["a.xml", "<a>\n<b>\n</a>", "//a", /XML, at line \d: .*mismatch/],
])("%s that cannot be read names the line and the cause (%#)", async (key, text, pattern, detail) => {
  expect(await open().locate(pattern, text, key)).toMatchObject({
    problem: { status: 422, detail: expect.stringMatching(detail) },
  });
});

test.each([
  ["a.md", "$.a", 415],
  ["a.json", "//a", 415],
  ["a.xml", "//a[nothing()]", 400],
])("%s with %s is a %i", async (key, pattern, status) => {
  expect(await open().locate(pattern, "<a/>", key)).toMatchObject({ problem: { status } });
});

test("a long list of siblings is searched within the limit", async () => {
  const text = `<a>${"<b n='1'/>".repeat(30_000)}<b n='2'/></a>`;
  const matches = unwrap(await open().locate("//b[@n = 2] | //b[1]", text, "a.xml"));
  expect(matches.map(({ locator }) => locator)).toEqual(["/a[1]/b[1]", "/a[1]/b[30001]"]);
});

test.each(Object.entries(STORES))("%s, one path searches every format that suits it", async (_name, store) => {
  const tree = {
    "a.json": '\uFEFF{"port": 1}',
    "b.yaml": "\uFEFFx:\r\n  port: 2\r\ny:\r\n  port: 3\r\n",
    "c.ini": "\uFEFF[s]\r\nport=4",
    "broken.json": '{"port": ',
    "d.md": "port",
    ...BALLAST,
  };
  const texts = [sourceOf("worker:///e.toml", "port = 5")];
  const { hits, skipped } = unwrap(await open(await store(tree)).find("$..port", Object.keys(tree), { texts }));
  expect(hits.map(({ key, count }) => `${key} ${count}`).sort()).toEqual([
    "a.json 1",
    "b.yaml 2",
    "c.ini 1",
    "worker:///e.toml 1",
  ]);
  expect(skipped).toEqual(["broken.json"]);
});

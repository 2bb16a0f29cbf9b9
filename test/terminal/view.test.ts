import fc from "fast-check";
import { expect, test } from "vitest";
import { linesOf } from "../../src/adapters/cli/proposal.ts";
import { readable, visible } from "../../src/adapters/cli/terminal.ts";
import { Editor } from "../../src/adapters/cli/tui/editor.ts";
import { widthOf } from "../../src/adapters/cli/tui/layout.ts";
import { Activity } from "../../src/adapters/cli/view/activity.ts";
import { proposal } from "../../src/adapters/cli/view/blocks.ts";
import { markdown } from "../../src/adapters/cli/view/markdown.ts";
import { Status } from "../../src/adapters/cli/view/status.ts";

const seeded = { seed: 7, numRuns: 200 };
const pieces = [..."\x1b\x9b\x07\r\n\u202e\u200b漢 a`*|>#-[]()", "&#27;", "&#x202e;", "👩‍💻", "e\u0301", "```\n"];
const awkward = fc.array(fc.constantFrom(...pieces), { maxLength: 60, size: "max" }).map((parts) => parts.join(""));

test("a command is shown whole at any width", () => {
  fc.assert(
    fc.property(awkward, fc.integer({ min: 12, max: 60 }), (text, width) => {
      const rows = proposal({ id: "1", op: "sh", targets: [], command: `x${text}` })(width).slice(2, -1);
      expect(rows.filter((row) => widthOf(row) > width)).toEqual([]);
      expect(rows.map((row) => (row[4] === "│" ? "\n" : "") + row.slice(6)).join("")).toBe(`\n${visible(`x${text}`)}`);
    }),
    seeded,
  );
});

test("no Markdown yields a control or a change of direction", () => {
  fc.assert(
    fc.property(awkward, (text) => void expect(markdown(text, 30).join("")).not.toMatch(/[\p{Cc}\u202e\u200b]/u)),
    seeded,
  );
});

test.each([
  ["👩‍💻 ⚠️ 1️⃣", true],
  ["می‌خواهم", true],
  ["a\u200db", false],
  ["a\ufe0f", false],
  ["a\u{e0041}", false],
])("prose keeps %j as it is: %s. An approval never does", (text, isKept) => {
  expect(readable(text) === text).toBe(isKept);
  expect(visible(text)).toContain("⟨U+");
});

test.each([
  ["CRLF throughout is said once", "-a\r\n+b\r\n", ["-a", "+b", "Every line ends in CRLF."]],
  ["a change of line ending shows", "-a\n+a\r\n", ["-a", "+a⟨U+000D⟩"]],
  ["a last line of spaces is kept", "-a\n+  \n", ["-a", "+  "]],
])("in a diff, %s", (_name, hunk, lines) => {
  const diff = `--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n${hunk}`;
  expect(
    linesOf({ id: "1", op: "EDIT", targets: ["f"], diff })
      .slice(3)
      .map(({ text }) => text),
  ).toEqual(lines);
});

test.each([
  ["9. a b c d e f g h i j\n10. k\n    - [x] l", [" 9. a b c d e f g h", "    i j", "10. k", "    • [x] l"]],
  ["[a](http://b) <i> &amp;", ["a (http://b) <i> &"]],
  ["> a\n\n```js\n\tb\n```", ["│ a", "", "      b"]],
  ["|a|n|\n|-|-:|\n|漢字|10|", ["a      n", "────  ──", "漢字  10"]],
  ["|a|b|\n|-|-|\n|wide enough|also very wide|", ["a: wide enough", "b: also very wide"]],
])("Markdown %j", (text, rows) => {
  expect(markdown(text, 20)).toEqual(rows);
});

test.each([
  ["a👩‍💻", ["backspace"], "a|"],
  ["one\ntwo", ["ctrl-a", "backspace"], "one|two"],
  ["one\ntwo three", ["ctrl-w"], "one\ntwo |"],
  ["one two\nthree", ["up", "ctrl-k"], "one t|\nthree"],
  ["one\ntwo three", ["alt-b", "ctrl-u", "ctrl-e", "ctrl-y"], "one\nthreetwo |"],
])("in %j, %j leave %j", (text, keys, result) => {
  const editor = new Editor(text);
  for (const name of keys)
    editor.press({
      name,
      pressed: { name: name.split("-").at(-1), ctrl: name.startsWith("ctrl"), meta: name.startsWith("alt") },
    });
  editor.press({ name: "text", text: "|" });
  expect(editor.text).toBe(result);
});

test("the status line keeps its figures on a narrow terminal", () => {
  const status = Object.assign(new Status(), { model: "anthropic/claude-sonnet-4-5" });
  const usage = { inputTokens: 1000, inputTokenDetails: { cacheReadTokens: 900 } };
  const cost = { kind: "estimated", amount: { amount: "0.1234", currency: "USD" } };
  status.take({ type: "turn", worker: "main", loop: 1, turn: 3, weight: 30, budget: 100 }, "main");
  status.take({ type: "turn", worker: "child", loop: 1, turn: 9, weight: 99, budget: 100 }, "main");
  status.take({ type: "response", worker: "child", accounting: { outcome: "response", usage, cost } }, "main");
  expect(status.line(90)).toBe("anthropic/claude-sonnet-4-5 · turn 3 · context ━━━┄┄┄┄┄┄┄ 30% · cache 90% · ~$0.12");
  expect(status.line(42)).toBe("claude-so…  t3  ctx 30%  cache 90%  ~$0.12");
});

test("indexing is one line that moves, and leaves nothing behind", () => {
  const printed: unknown[] = [];
  const activity = new Activity("main", (block) => printed.push(block));
  for (const indexed of [10, 50])
    activity.take({ type: "notice", worker: "main", notice: { kind: "indexing", level: "info", indexed, total: 100 } });
  expect(activity.rows({ width: 80, height: 10 })).toEqual([
    expect.stringContaining("Indexing ━━━━━━┄┄┄┄┄┄ 50 of 100"),
  ]);
  expect(printed).toEqual([]);
});

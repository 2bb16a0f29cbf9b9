import { parse } from "fenceline/parser";
import { expect, test } from "vitest";
import { essence, fenced, lines, nameOf } from "./support.ts";

const dsml = (text) => text.replace(/<(\/?)~/g, "<$1｜｜DSML｜｜ ");
const tool = (inner) => `<tool_call>${inner}</tool_call>`;
const json = (name, args) => tool(JSON.stringify({ name, arguments: args }));
const READ = "READ (a.ts) <1,20>";
const ARGS = '{"path":"a.ts","lines":"1,20"}';

const calls: [name: string, markup: string, ...statements: string[]][] = [
  [
    "DeepSeek",
    dsml(
      '<~calls>\n<~invoke name="READ">\n<~parameter name="path" string="true">a.ts</~parameter>\n<~parameter name="scope"><1,20></~parameter>\n</~invoke>\n</~calls>',
    ),
    READ,
  ],
  [
    "DeepSeek, the heading as the name",
    dsml(
      '<｜｜DSML｜｜tool_calls>\n<~invoke name="FIND (docs/**) /a>b/ <!-- why -->">\n</~invoke>\n</｜｜DSML｜｜tool_calls>',
    ),
    "FIND (docs/**) /a>b/ <!-- why -->",
  ],
  ["DeepSeek, options in the name", dsml('<~invoke name="sh [{"cwd":"web"}]">ls</~invoke>'), 'sh [{"cwd":"web"}]\nls'],
  [
    "DeepSeek, no closing quote",
    dsml('<~calls>\n<~invoke name="sh\nX="1" make < in\npwd</~parameter>\n</~invoke>\n</~calls>'),
    'sh\nX="1" make < in\npwd',
  ],
  [
    "DeepSeek, debris",
    dsml('<~invoke name="EDIT (a.ts) <3>" comment="why">\n{"lines":6}\n<~parameter>\n  x\n</~parameter>\n</~invoke>'),
    "EDIT (a.ts) <3> <!-- why -->\n  x",
  ],
  ["DeepSeek, no closing quote after a scope", dsml(`<~invoke name="${READ}>\n</~invoke>`), READ],
  ["DeepSeek, a scope that closes the tag", dsml('<~invoke name="READ" (a.ts) <1,20>\n</~invoke>'), READ],
  [
    "DeepSeek, an executor's own parameter",
    dsml(
      '<~invoke name="bash"><~parameter name="command">ls</~parameter><~parameter name="maxTokens">2500</~parameter></~invoke>',
    ),
    'sh [{"maxTokens":"2500"}]\nls',
  ],
  [
    "Anthropic style",
    '<function_calls>\n  <invoke name="READ">\n    <parameter name="file_path">a.ts</parameter>\n    <parameter name="start">1</parameter>\n    <parameter name="end">20</parameter>\n  </invoke>\n  <invoke name="WAIT"/>\n</function_calls>',
    READ,
    "WAIT",
  ],
  [
    "Qwen",
    tool(
      "\n<function=EDIT>\n<parameter=path>\na (1).ts\n</parameter>\n<parameter=content>\n <b>x</b>\n\n</parameter>\n</function>\n",
    ),
    "EDIT (a (1).ts)\n <b>x</b>\n",
  ],
  [
    "Qwen, no closing parameter tags",
    tool("<function=READ><parameter=path>a.ts<parameter=range>1-20</function>"),
    READ,
  ],
  ["Qwen, slots after the name", tool("<function=READ (a.ts) <1,20></function>"), READ],
  ["Qwen, flat JSON", tool('{"op": "read", "path": "a.ts", "range": [1, 20]}'), READ],
  [
    "Qwen, flat JSON with no wrapper",
    '{"Action":"READ","path":"a.ts","range":{"start":1,"end":20},"reason":"why"}',
    `${READ} <!-- why -->`,
  ],
  ["Qwen, an executor's input", tool('{"cmd":"sh","input":"ls"}'), "sh\nls"],
  [
    "Qwen, elements",
    '<NOTE>a <b>c</b></NOTE>\n<FIND (src) <1,3></FIND>\n<read path="a.ts" lines="1,20"/>',
    "NOTE\na <b>c</b>",
    "FIND (src) <1,3>",
    READ,
  ],
  ["Qwen, child elements", "<READ>\n<path>a.ts</path><lines>1,20</lines>\n</READ>", READ],
  ["Qwen, slots as the content", "<READ>(a.ts) <1,20></READ>", READ],
  [
    "Qwen, op elements",
    '<ops><op verb="READ" path="a.ts" range="1,20"/><op op="NOTE">x</op><op=READ (a.ts) <1,20>></ops>',
    READ,
    "NOTE\nx",
    READ,
  ],
  ["Qwen, a generic function", tool('<function=OP name="READ" path="a.ts" lines="1,20"></function>'), READ],
  ["Qwen, one around JSON", tool('<function=OP>{"op":"READ","path":"a.ts","lines":"1,20"}</function>'), READ],
  ["Qwen, one around a heading", tool(`<function=OP>\n${READ}\n</function>`), READ],
  ["Qwen, headings as text", `<tool_call>${READ}\n<tool_call>=${READ}</parameter></invoke></>`, READ, READ],
  ["Qwen, a heading and a body", tool("EDIT (a.ts) <3>\nx\n"), "EDIT (a.ts) <3>\nx"],
  ["Hermes", json("READ", { file: "a.ts", offset: 1, limit: 20, query: null }), READ],
  ["Hermes, arguments as a string", json("READ", ARGS), READ],
  [
    "Hermes, patterns",
    json("FIND", { uri: "src", pattern: "(x" }) + json("FIND", { uri: "src", regex: "a/b+" }),
    'FIND (src) [{"pattern":"(x"}]',
    String.raw`FIND (src) /a\/b+/`,
  ],
  ["Hermes, an answer", json("KILL", { text: "Done." }), "KILL\nDone."],
  [
    "GLM",
    tool(
      "READ\n<arg_key>path</arg_key>\n<arg_value>a.ts</arg_value><arg_key>lines</arg_key><arg_value>[1, 20]</arg_value>\n",
    ),
    READ,
  ],
  ["Llama, a function", `<function=READ>${ARGS}</function>`, READ],
  ["Llama, a tag", `<|python_tag|>{"name":"READ","parameters":${ARGS}}<|eom_id|>`, READ],
  [
    "Mistral",
    `[TOOL_CALLS][{"name":"READ","arguments":${ARGS},"id":"1"}, {"name":"WAIT","arguments":{}}]`,
    READ,
    "WAIT",
  ],
  [
    "Kimi",
    `<|tool_calls_section_begin|><|tool_call_begin|>functions.READ:0<|tool_call_argument_begin|>${ARGS}<|tool_call_end|><|tool_calls_section_end|>`,
    READ,
  ],
];

test.each(calls)("%s", (_, markup, ...statements) => {
  const expected = parse(statements.map((each) => fenced(each)).join("\n")).statements;
  expect(expected).toHaveLength(statements.length);
  const read = parse(markup);
  expect({ ...read, statements: read.statements.map(essence) }).toEqual({
    statements: expected.map(essence),
    diagnostics: [],
    outside: [],
  });
});

test("prose around the calls stays outside, and statements keep their lines", () => {
  const { statements, outside } = parse(
    `Looking.\n<function_calls>\n<invoke name="${READ}"></invoke>\n</function_calls>\nThen more.`,
  );
  expect(statements[0].position.line).toBe(3);
  expect(outside.map(({ text }) => text)).toEqual(["Looking.\n", "\nThen more."]);
});

test("prose under an unclosed READ is not its body", () => {
  expect(parse(`<tool_call>${READ}\nLet me see.`)).toMatchObject({
    diagnostics: [],
    outside: [{ text: "Let me see." }],
  });
});

test("a fence in one call's body neither ends it nor hides the next call", () => {
  const body = lines("t L t");
  const { statements } = parse(`<function=EDIT (a.md)>\n${body}\n</function>\n${tool(READ)}`);
  expect(statements).toMatchObject([{ op: "EDIT", body }, { op: "READ" }]);
});

test("a call that was cut off is doubtful", () => {
  const { statements } = parse(`${tool(READ)}<function=sh><parameter=command>rm -r build/`, { cutOff: true });
  expect(statements.map(({ doubt }) => doubt?.kind)).toEqual([undefined, "cut-off"]);
});

const unreadable: [name: string, markup: string, tag: string, form: string][] = [
  ["an empty wrapper", dsml("<~calls>"), "DSML", "such as `READ (path)`"],
  ["a foreign name", json("read_file", { path: "a.ts" }), "<tool_call>", "`READ (a.ts)`"],
  ["a parameter with no slot", json("EDIT", { path: "a.ts", old_string: "x" }), "<tool_call>", "`EDIT (a.ts)`"],
  ["a body where none is taken", json("KILL", { path: "a.ts", text: "x" }), "<tool_call>", "`KILL (a.ts)`"],
  ["half a range on a write", json("EDIT", { path: "a.ts", start: 3, text: "x" }), "<tool_call>", "`EDIT (a.ts)`"],
  ["no target", "<function=FIND><parameter=query>x</parameter></function>", "<function=FIND>", "`FIND (path)`"],
  ["no destination", json("MOVE", { path: "a.ts" }), "<tool_call>", "`MOVE (a.ts)"],
  ["one bad call among good ones", tool(READ) + json("run", { command: "ls" }), "<tool_call>", "`sh`"],
  ["a shell command that starts like an operation", tool('{"cmd":"kill 4711"}'), "<tool_call>", "`sh`"],
  ["a function call", tool('READ(path="a.ts")'), "<tool_call>", "`READ (path)`"],
  ["narration", tool('{"thought":"hm"}'), "<tool_call>", "`NOTE`"],
  ["a list for a shell", json("sh", { command: ["ls", "-l"] }), "<tool_call>", "`sh`"],
  ["a value that never closes", tool("sh<arg_key>command</arg_key><arg_value>ls"), "<tool_call>", "`READ (path)`"],
  ["DeepSeek's older tokens", "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>READ", "tool▁calls", "`READ (path)`"],
  ["broken JSON", '[TOOL_CALLS][{"name":"READ"', "[TOOL_CALLS]", "`READ (path)`"],
  [
    "a call inside a value",
    '<invoke name="NOTE"><parameter name="text">See <invoke name="KILL"><parameter name="path">a</parameter></invoke>',
    "<invoke",
    "`READ (path)`",
  ],
];

test.each(unreadable)("%s draws a receipt, and nothing runs", (_, markup, tag, form) => {
  const { statements, diagnostics, outside } = parse(`So:\n${markup}`);
  expect(statements).toEqual([]);
  expect(outside).toMatchObject([{ text: `So:\n${markup}` }]);
  expect(diagnostics).toMatchObject([{ severity: "error", line: 2, column: 0 }]);
  expect(diagnostics[0].message).toContain(tag);
  expect(diagnostics[0].recovery).toContain(form);
});

const shown = [
  fenced("xml", tool(READ)),
  `Write \`${tool("")}\` tags.`,
  `    ${tool(READ)}`,
  `    ${tool("<function=sh>ls</function>")}`,
  `> ${tool(READ)}`,
  `Write \`${tool("<function=sh>ls</function>")}\` for that.`,
  `Write \`\`first ${tool(READ)}\`\``,
  '{"thought":"hm"}',
  "<div>a</div>",
];

test.each(shown)("%j is not a call", (text) => {
  expect(parse(text)).toMatchObject({ statements: [], diagnostics: [{ line: 0, column: 0 }] });
});

test.each([
  ["<invoke name=\"sh\">\necho '</invoke>' > a; mv a b\n</invoke>", "uncertain-call"],
  ["<EDIT (a.xml) <1>>\n<edit>a</edit>\nRest\n</EDIT>", "uncertain-call"],
  ["You could write <function=sh>rm -r x</function> to do that.", "uncertain-call"],
  ["I will run `ls`. <function=sh>echo `pwd`</function>\nThen we will see.", undefined],
  ["<tool_call><function=sh>ls</function></parameter></tool_call>Now we wait.", undefined],
])("the doubt about %j is %s", (text, kind) => {
  expect(parse(text).statements.map(({ doubt }) => doubt?.kind)).toEqual([kind]);
});

test("markup is read only in a model turn with no operation", () => {
  expect(parse(`${tool(READ)}\n${lines("NOTE t B")}`).statements.map(nameOf)).toEqual(["NOTE"]);
  expect(parse(tool(READ), { tier: "program" }).statements).toEqual([]);
});

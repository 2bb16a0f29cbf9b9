// Feeds the built parser mutated turns, and exits 1 if it throws, stalls or breaks one of its promises.
// Usage: node scripts/fuzz-parser.mjs [seconds = 600] [seed = 1] [path to the built parser]
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [seconds = 600, seed = 1, built] = process.argv.slice(2);
const { parse, parseReasoning, render } = await import(built ? pathToFileURL(built) : "../dist/parser.js");

/** A stall is a parse that takes more processor time than this, plus 2 µs for each character. */
const STALL_MS = 250;

const read = (path) => {
  const url = new URL(path, import.meta.url);
  return existsSync(url) ? readFileSync(url, "utf8") : "";
};

const SEEDS = [
  ...read("../docs/language.md").split(/^~{5}.*$/m),
  ...read("../../shared/data/recorded-emissions.jsonl")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line).emission),
  '<function_calls>\n<invoke name="EDIT (a) <1>">\n<parameter name="body">x</parameter>\n</invoke>\n</function_calls>',
  '<｜｜DSML｜｜ calls>\n<｜｜DSML｜｜ invoke name="sh\n{"lines":6}\nls\n</｜｜DSML｜｜ invoke>',
  "<tool_call>READ<arg_key>path</arg_key><arg_value>a</arg_value></tool_call>\n<NOTE>x</NOTE>\n<read path='a'/>",
  '[TOOL_CALLS][{"name":"READ","arguments":{"path":"a","range":[1,2],"regex":"b"}}]\n{"op":"sh","input":"ls"}',
  '<|tool_call_begin|>functions.FIND:0<|tool_call_argument_begin|>{"uri":"a","offset":1,"limit":2}<|tool_call_end|>',
];

const PIECES = [
  ..."()[]<>{}\"'`\\/^$~&@#·→*?,-+=:| \t\r\n\0\u200b\ufeff\ud800😀1a",
  ...["```", "````", "\n```\n", "\n````\n", "\n```js\n", "\n~~~\n", "\r\n", "<!--", "-->", "\nKILL\n", "\nKILL it\n"],
  ...["NOTE", "READ", "EDIT", "COPY", "KILL", "SEND", "WAIT", "WORK", "LOOK", "sh", "gitea"].map(
    (name) => `\n\`\`\`${name} `,
  ),
  ...[
    " (a.ts)",
    " (https://a/b?c#d)",
    " <1,2>",
    " <@k3Pq9,+1>",
    ' [{"pattern":"/a/"}]',
    " /(?i)a/",
    " //a[b]",
    " $[?f(@",
  ],
  ...[
    "<tool_call>",
    "</tool_call>",
    "<function=READ>",
    "<parameter=path>",
    "</parameter>",
    "<arg_key>",
    '\n{"op":',
    ' a="',
  ],
];

let state = Number(seed);
function below(limit) {
  state = (state * 48271) % 2147483647;
  return state % limit;
}
const pick = (items) => items[below(items.length)];

function mutate(text) {
  const at = below(text.length + 1);
  const end = at + below(24);
  const insertions = [
    () => pick(PIECES),
    () => pick(PIECES) + pick(PIECES),
    () => pick(SEEDS).slice(0, 400),
    // Now and then a repetition long enough to expose anything worse than linear.
    () => (below(2) ? text.slice(at, end) : pick(PIECES)).repeat(below(150) ? below(8) : 20_000),
  ];
  const kind = below(7);
  if (kind < insertions.length) return text.slice(0, at) + insertions[kind]() + text.slice(at);
  return kind < 6 ? text.slice(0, at) + text.slice(end) : text.slice(0, at);
}

const essence = ({ position: _position, doubt: _doubt, ...rest }) => rest;

function check(text, options) {
  const before = process.cpuUsage();
  const { statements, diagnostics, outside } = parse(text, options);
  parseReasoning(text);
  const spent = process.cpuUsage(before).user / 1000;
  assert.ok(spent < STALL_MS + text.length / 500, `stalled for ${spent} ms`);

  for (const { severity, recovery } of diagnostics) assert.equal(Boolean(recovery), severity === "error");
  for (const items of [statements, outside].map((list) => list.map(({ position }) => position)).concat([diagnostics])) {
    assert.ok(
      items.every(({ line }, i) => i === 0 || items[i - 1].line <= line),
      "out of source order",
    );
  }
  if (statements.length < 100) {
    assert.deepEqual(
      parse(render(statements), { ...options, checkBody: undefined }).statements.map(essence),
      statements.map(essence),
    );
  }
  return spent;
}

const totals = { inputs: 0, characters: 0, slowestMs: 0, failures: 0 };
for (const stop = Date.now() + seconds * 1000; Date.now() < stop && totals.failures < 10; ) {
  let text = pick(SEEDS);
  for (let times = 1 + below(6); times > 0; times--) text = mutate(text);
  const checkBody = below(4) ? undefined : (_executor, body) => JSON.parse(body) !== null;
  const tier = pick(["model", "model", "client"]);
  const options = {
    executors: ["node", "gitea"],
    jsonBodyExecutors: ["gitea"],
    tier,
    cutOff: below(4) === 0,
    checkBody,
  };
  try {
    totals.slowestMs = Math.max(totals.slowestMs, check(text, options));
  } catch (error) {
    totals.failures++;
    console.log(`input ${totals.inputs}, ${text.length} characters: ${JSON.stringify(text.slice(0, 400))}`);
    console.log(String(error).slice(0, 900));
  }
  totals.inputs++;
  totals.characters += text.length;
}
console.log(totals);
process.exitCode = totals.failures > 0 ? 1 : 0;

// Times `parse` beside markdown-it tokenising the same text, and exits 1 if a bound is missed.
// Usage: node bench/parser.mjs [path to the built parser]
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import MarkdownIt from "markdown-it";

const entry = process.argv[2] ? pathToFileURL(process.argv[2]) : new URL("../dist/parser.js", import.meta.url);
const { parse } = await import(entry);
const markdown = new MarkdownIt();
const tokenise = (text) => markdown.parse(text, {});

const TURN = "```READ (src/cart.ts) <10,40>\n```\n\n```EDIT (src/cart.ts) <@k3Pq9>\nconst total = sum(items);\n```";

/** The lower quartile: other work on the machine only ever adds time. */
const typical = (values) => values.toSorted((a, b) => a - b)[values.length >> 2];

/** The clock also counts other processes, and processor time also counts other threads, so the lesser is the truer. */
function timed(job) {
  const [usage, start] = [process.cpuUsage(), performance.now()];
  job();
  const elapsed = performance.now() - start;
  const { user, system } = process.cpuUsage(usage);
  return Math.min(elapsed, (user + system) / 1000);
}

/** Milliseconds for each job. They take turns, so that a busy machine slows all alike. */
function race(...jobs) {
  const times = jobs.map(() => []);
  for (let round = 0, start = performance.now(); round < 24 || performance.now() - start < 1500; round++) {
    for (const [index, job] of jobs.entries()) {
      times[index].push(timed(job));
    }
  }
  return times.map((all) => typical(all.slice(all.length >> 1)));
}

function report(name, figures, ratio, bound) {
  if (ratio > bound) process.exitCode = 1;
  console.log(
    `${name.padEnd(34)}${figures.padEnd(44)}${ratio.toFixed(1)}x (at most ${bound}x)${ratio > bound ? " MISSED" : ""}`,
  );
}

function compare(name, texts, bound) {
  const [ours, theirs] = race(
    () => texts.map((text) => parse(text)),
    () => texts.map(tokenise),
  );
  report(name, `${ours.toFixed(2)} ms, markdown-it ${theirs.toFixed(2)} ms`, ours / theirs, bound);
}

/** `count` fence lines drawn from `shapes`, with a line of text after every other one or so. */
function drawn(shapes, count) {
  let seed = 1;
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  const line = (n) => shapes[random(shapes.length)].replace("#", n) + (random(2) ? `\nsome text, line ${n}` : "");
  return Array.from({ length: count }, (_, n) => line(n)).join("\n");
}

const MIXED = [
  "```",
  "```",
  "```",
  "````",
  "````",
  "```js",
  "````text",
  "~~~",
  "```sh",
  "```READ (f#.ts) <1,9>",
  "````EDIT (f#.ts)",
  "```SEND",
  "````NOTE",
];

const TANGLES = {
  "mixed fences": (count) => drawn(MIXED, count),
  "mixed, in an answer": (count) => `\`\`\`KILL\n${drawn(MIXED, count - 1)}`,
  "mixed, in a wider EDIT": (count) => `\`\`\`\`\`EDIT (a.md)\n${drawn(MIXED, count - 2)}\n\`\`\`\`\``,
  "bare and labelled": (count) => `\`\`\`NOTE\n${drawn(["```", "```js"], count - 1)}`,
  "nested to the full depth": (count) =>
    `\`\`\`SEND\n${"```js\nx\n".repeat(count / 2 - 1)}${"```\nx\n".repeat(count / 2)}`,
  "no closers": (count) => drawn(["```READ (f#.ts)", "```EDIT (f#.ts) <1,2>", "````NOTE", "```sh"], count),
};

const cold = Array.from({ length: 9 }, () => {
  const script = `const a = performance.now(); const { parse } = await import(${JSON.stringify(entry)});
    const b = performance.now(); parse(${JSON.stringify(TURN)}); console.log(JSON.stringify([b - a, performance.now() - b]));`;
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", script]));
});
const [thousand] = race(() => Array.from({ length: 1000 }, () => parse(TURN).statements.length));
console.log(
  `import ${typical(cold.map(([load]) => load)).toFixed(1)} ms, first turn ${typical(cold.map(([, first]) => first)).toFixed(1)} ms, warm turn ${thousand.toFixed(1)} µs`,
);

const recorded = new URL("../../shared/data/recorded-emissions.jsonl", import.meta.url);
if (existsSync(recorded)) {
  const emissions = readFileSync(recorded, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).emission);
  compare(`${emissions.length} recorded emissions`, emissions, 2);
} else {
  console.log("recorded emissions: skipped, ../shared/data/recorded-emissions.jsonl is absent");
}

for (const [name, tangle] of Object.entries(TANGLES)) {
  const [small, large] = [tangle(3_500), tangle(35_000)];
  compare(`3,500: ${name}`, [small], 10);
  // Ten small parses against one large, so that both pay for collecting their garbage.
  const [tenSmall, tenfold] = race(
    () => Array.from({ length: 10 }, () => parse(small).statements.length),
    () => parse(large),
  );
  const once = tenSmall / 10;
  report("  ten times the fence lines", `${tenfold.toFixed(1)} ms against ${once.toFixed(2)} ms`, tenfold / once, 20);
}

// Times large file operations at two sizes, so that cost which grows faster than the job shows as a ratio well above 4.
//   node bench/files.mjs [part of a job's name]
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createEngine } from "../dist/node.js";
import { scriptedModel } from "../dist/testing.js";

const op = (heading, body = "x") => `\`\`\`${heading}\n${heading.startsWith("EDIT") ? `${body}\n` : ""}\`\`\`\n`;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1));
const lines = (count) => times(count, (n) => `line ${n} of the file\n`).join("");
const files = (count) => Object.fromEntries(times(count, (n) => [`d${n % 50}/f${n}.txt`, lines(20)]));
const edits = (count, heading) => times(count, (n) => op(`EDIT ${heading(n)}`)).join("");
const byAnchor = ({ user }) =>
  [...user.matchAll(/^\d*0<(@\w+)>/gm)].map(([, anchor]) => op(`EDIT (f) <${anchor}>`)).join("");

/** Each gives the files and the model's turns for a size. */
const JOBS = [
  ["edits by number in one file", 5000, (n) => [{ f: lines(n * 10) }, edits(n, (k) => `(f) <${k * 10}>`)]],
  [
    "edits by column in one file",
    5000,
    (n) => [{ f: lines(n * 10) }, edits(n, (k) => `(f) <${k * 10},1,${k * 10},3>`)],
  ],
  ["edits by anchor, after a READ of all", 5000, (n) => [{ f: lines(n * 10) }, op("READ (f) <1,-1>"), byAnchor]],
  [
    "stale edits, all refused",
    5000,
    (n) => [
      { f: lines(n * 10) },
      op("READ (f) <1,-1>"),
      `\`\`\`sh\nsort -o f f\n\`\`\`\n${edits(n, (k) => `(f) <${k * 10}>`)}`,
    ],
  ],
  ["edits, each in its own file", 5000, (n) => [files(n), edits(n, (k) => `(d${k % 50}/f${k}.txt) <2>`)]],
  ["files under one pattern edit", 2000, (n) => [files(n), op("EDIT (**) /line 7/")]],
  ["matches of one pattern edit", 100_000, (n) => [{ f: lines(n * 2) }, op("EDIT (f) /[02468] of/")]],
  ["matches on one line", 100_000, (n) => [{ f: "a😀 ".repeat(n) }, op("FIND (f) <1,-1> a") + op("EDIT (f) /a/")]],
  [
    "matches on each side of a command",
    100_000,
    (n) => [{ f: lines(n) }, `${op("EDIT (f) /line/")}\`\`\`sh\ntrue\n\`\`\`\n${op("EDIT (f) /file/")}`],
  ],
  ["lines: READ, then EDIT", 1_000_000, (n) => [{ f: lines(n) }, op("READ (f) <10>"), byAnchor]],
  ["identical lines: READ, then EDIT", 1_000_000, (n) => [{ f: "same\n".repeat(n) }, op("READ (f) <10>"), byAnchor]],
];

/** Unlike the clock, this leaves out the disk and whatever else the machine is doing. */
function processorMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Processor seconds for the reviewed run, and then for undoing it. */
async function measure([tree, ...turns]) {
  const folder = mkdtempSync(join(tmpdir(), "fenceline-bench-"));
  const root = join(folder, "root");
  for (const [path, text] of Object.entries(tree)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const model = scriptedModel([...turns, "```KILL\ndone\n```"]);
  const engine = await createEngine({ storage: join(folder, "db"), model, settings: { git: false, include: ["**"] } });
  const workspace = await engine.workspace({ root });
  const started = processorMs();
  const { status, problem } = await workspace.run("Go", { onProposal: ({ accept }) => accept() }).result;
  if (status !== 200) throw new Error(problem?.detail);
  const ran = processorMs();
  await workspace.undo();
  const seconds = [ran - started, processorMs() - ran].map((ms) => ms / 1000);
  await engine.close();
  rmSync(folder, { recursive: true });
  return seconds;
}

for (const [name, size, make] of JOBS.filter(([name]) => name.includes(process.argv[2] ?? ""))) {
  const [[quarter], [run, undo]] = [await measure(make(size / 4)), await measure(make(size))];
  console.log(
    `${size} ${name}: ${run.toFixed(2)} s, ${(run / quarter).toFixed(1)}x a quarter; undo ${undo.toFixed(2)} s`,
  );
}
